import asyncio
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.scripted import Scripted, in_turn
from tot_lang import InputError, evaluate, load
from tot_lang.api.tree_of_thoughts import program_of
from tot_lang.lang.source import SHIPPED
from tot_lang.query import Completion
from tot_lang.search.problem import pose
from tot_lang.shapes.matching import fits

PROGRAM = program_of(load("sql", model="random", runs=None))
SHOP = """
CREATE TABLE products (id INTEGER PRIMARY KEY, name TEXT, category TEXT, price REAL);
INSERT INTO products VALUES
  (1, 'Saw', 'tools', 25), (2, 'Drill', 'tools', 80), (3, 'Cook''s pan', 'kitchen', 22);
CREATE TABLE orders (product_id INTEGER REFERENCES products, customer TEXT, quantity INTEGER);
INSERT INTO orders VALUES (1, 'Ada', 2), (2, 'Ada', 1), (1, 'Zoë', 5);
"""
AWKWARD = '''
CREATE TABLE "order lines" ("group" TEXT, "it's ""so""" INT, "a`b" INT, "null" INT, "größe/€" INT, "${x}|.*");
INSERT INTO "order lines" VALUES (CAST(x'41ff' AS TEXT), 1, 2, 3, 4, x'00ff');
CREATE TABLE "select" (n INTEGER PRIMARY KEY AUTOINCREMENT, twice AS (2 * n));
CREATE VIEW seen AS SELECT "group" FROM "order lines";
CREATE VIEW endless AS WITH RECURSIVE up(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up) SELECT n FROM up;
CREATE VIEW broken AS SELECT a FROM gone;
'''


def database(script=SHOP, name="shop.sqlite"):
    with closing(sqlite3.connect(name)) as connection:
        connection.executescript(f"BEGIN; {script}; COMMIT;")
    return str(Path(name).resolve())


def posed(file, question="What is there?"):
    """The prompt, and a test of whether the model could write a query."""
    view = asyncio.run(pose(PROGRAM, {"question": question, "database": file})).view
    shape = PROGRAM.conclusion.shape_at(view.scope())
    return view.opening.text, lambda sql: fits(shape, sql)


def ask(file, *replies, question="What is there?", **options):
    engine = Scripted(in_turn(*replies))
    with load("sql", model=engine, runs=None, **options) as solve:
        return solve(question, database=file), engine


def run(sql, file):
    return PROGRAM.callback.target(sql, file, [])


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setitem(PROGRAM.callback.target.__globals__["rows_of"].__globals__, "SECONDS", 0.05)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM products;",
        "select distinct CATEGORY from Products where price between 1 and 30.5 order by price desc limit 2",
        "SELECT name FROM products WHERE price = (SELECT MAX(price) FROM products WHERE category = 'tools')",
        "SELECT name FROM products WHERE id NOT IN (SELECT product_id FROM orders) OR name = 'Cook''s pan'",
        "SELECT p.name, SUM(o.quantity * p.price) AS total FROM products p JOIN orders AS o "
        "ON o.product_id = p.id GROUP BY p.name HAVING COUNT(*) > 1 ORDER BY total DESC",
        "SELECT T1.name FROM products AS T1 LEFT JOIN orders AS T2 ON T1.id = T2.product_id "
        "WHERE T2.customer IS NULL",
        "SELECT COUNT( DISTINCT products2.name ) FROM orders , products products2 "
        "WHERE (orders.product_id = products2.id) AND NOT (customer LIKE 'A%')",
        "SELECT MAX(n) FROM (SELECT COUNT(*) AS n FROM orders GROUP BY customer)",
        "SELECT name FROM products p WHERE NOT EXISTS (SELECT * FROM orders o WHERE o.product_id = p.id)",
        "SELECT name FROM products WHERE category IN ('a', 'b') EXCEPT SELECT customer FROM orders",
        "SELECT ROUND(100.0 * SUM(CASE WHEN price > 24 THEN 1 ELSE 0 END) / COUNT(*), 1) FROM products",
        "SELECT STRFTIME('%Y', name), CAST(price AS INTEGER) FROM products",
    ],
)
def test_the_grammar_writes_everyday_sql(sql):
    _, can_write = posed(file := database())
    assert can_write(sql)
    assert "rows" in run(sql, file)


def test_the_grammar_writes_no_invented_name_and_no_change():
    _, can_write = posed(database())
    refused = [
        "SELECT name FROM customers",
        "SELECT cost FROM products",
        "SELECT total FROM products",
        "SELECT p.cost FROM products p",
        "SELECT orders.price FROM orders",
        "SELECT name FROM products WHERE cost > 1",
        "SELECT name FROM products ORDER BY cost",
        "SELECT name FROM sqlite_master",
        "SELECT load_extension(name) FROM products",
        "SELECT name FROM products; DROP TABLE products",
        "DELETE FROM products",
    ]
    assert [sql for sql in refused if can_write(sql)] == []


def test_awkward_names_are_quoted_and_a_broken_view_is_left_out():
    prompt, can_write = posed(file := database(AWKWARD, "a b?#%.sqlite"))
    assert "`order lines` (`group` TEXT" in prompt
    assert "broken" not in prompt and "sqlite_sequence" not in prompt
    for sql, rows in {
        'SELECT `it\'s "so"`, `a``b`, `null`, `größe/€`, `${x}|.*` FROM `order lines`': [
            [1, 2, 3, 4, "00ff"]
        ],
        "SELECT twice FROM `select`": [],
        "SELECT seen.`group` FROM seen": [["A\ufffd"]],
    }.items():
        assert can_write(sql)
        assert run(sql, file) == {"sql": sql, "rows": rows}
    assert run("SELECT `group` FROM `select`", file)["error"] == "no such column: group"


def test_keys_are_shown_and_the_values_that_the_question_names_are_found():
    values = PROGRAM.prepare.target("Did Zoë or adam buy a cook's pan, or any TOOLS?", database())
    assert "(product_id INTEGER REFERENCES products, customer TEXT" in values["schema"]
    assert values["named_values"] == ["'Cook''s pan'", "'Zoë'", "'tools'"]


@pytest.mark.parametrize(
    ("test", "returned"),
    [("name = 'COOK''S PAN'", "name = 'Cook''s pan'"), ("lower(name) = 'cook''s pan'",) * 2],
)
def test_a_named_value_gets_its_stored_case_unless_the_query_sees_to_that(test, returned):
    start = "SELECT price FROM products WHERE "
    result, _ = ask(database(), start + test, question="How much is the cook's pan?")
    assert result.answer == {"sql": start + returned, "rows": [[22]]}


def test_a_value_that_is_stored_in_two_cases_stays_as_it_is_written():
    file = database(SHOP + "INSERT INTO products VALUES (4, 'saw', 'tools', 9)")
    for name, price in (("Saw", 25), ("saw", 9)):
        sql = f"SELECT price FROM products WHERE name = '{name}'"
        assert ask(file, sql, question="How much is a saw?")[0].answer["rows"] == [[price]]


def test_a_table_of_huge_values_can_be_queried():
    file = database(
        "CREATE TABLE photos (name, data); INSERT INTO photos VALUES ('a', hex(zeroblob(3000000)))"
    )
    assert posed(file)[1]("SELECT name FROM photos")
    assert run("SELECT name FROM photos", file)["rows"] == [["a"]]
    assert "too big" in run("SELECT data FROM photos", file)["error"]


def test_of_200_tables_those_that_the_question_points_to_are_shown():
    columns = ", ".join(f"measurement_{letter} REAL" for letter in "abcdefghijkl")
    ledgers = "".join(f"CREATE TABLE ledger_{n} (name TEXT, {columns});" for n in range(198))
    prompt, can_write = posed(database(SHOP + ledgers), "How many products did Ada buy in ledger 17?")
    assert len(prompt) < 6000
    assert can_write("SELECT quantity, measurement_l FROM orders, products, ledger_17")


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "unable to open"), (b"name,price\nsaw,25\n" * 20, "not a database"), (b"", "no table")],
)
def test_a_file_that_is_no_database_is_refused_before_a_model_loads(content, cause):
    file = Path("shop.sqlite")
    if content is not None:
        file.write_bytes(content)
    with pytest.raises(InputError, match=f"shop.sqlite.*{cause}"):
        load("sql", model="missing.gguf", runs=None)("What is there?", database=str(file))
    assert file.exists() == (content is not None)


@pytest.mark.parametrize("question", [" ", "why " * 501])
def test_a_blank_or_endless_question_is_refused(question):
    with pytest.raises(InputError, match="question"):
        ask(database(), "SELECT * FROM orders", question=question)


def test_a_locked_file_is_refused(impatient):
    with closing(sqlite3.connect(file := database())) as writer:
        writer.execute("BEGIN EXCLUSIVE")
        with pytest.raises(ValueError, match="locked"):
            PROGRAM.prepare.target("What is there?", file)


def test_no_statement_writes_anything():
    before = Path(file := database()).read_bytes()
    for sql in ("DELETE FROM orders", "PRAGMA user_version = 3", "VACUUM INTO 'copy'", "ATTACH 'new' AS new"):
        assert "error" in run(sql, file)
    assert [(path.name, path.read_bytes()) for path in Path().iterdir()] == [("shop.sqlite", before)]


def test_an_endless_query_is_stopped(impatient):
    assert run("SELECT COUNT(*) FROM endless", database(AWKWARD))["error"] == "it took too long"


def test_rows_are_never_cut_short():
    assert "over 10,000 rows" in run("SELECT n FROM endless", database(AWKWARD))["error"]


def test_queries_with_equal_rows_outvote_a_likelier_one():
    result, _ = ask(
        database(),
        Completion("SELECT MIN(price) FROM products", logprob=-0.1),
        "SELECT MAX(price) FROM products;",
        "SELECT price FROM products ORDER BY price DESC LIMIT 1",
        "SELECT price FROM products WHERE id = 2",
        "SELECT price FROM orders",
    )
    assert (result.status, result.answer) == (
        "unverified",
        {"sql": "SELECT MAX(price) FROM products", "rows": [[80.0]]},
    )


def test_finding_nothing_loses_to_finding_something_but_is_an_answer():
    file, nothing = database(), "SELECT name FROM products WHERE price > 100"
    assert ask(file, nothing, "SELECT name FROM products WHERE id = 1", nothing)[0].answer["rows"] == [
        ["Saw"]
    ]
    assert ask(file, nothing)[0].answer == {"sql": nothing, "rows": []}


def test_a_query_that_only_gives_back_its_own_text_loses():
    echo, price = (f"SELECT {column} FROM products WHERE name = 'Saw'" for column in ("name", "price"))
    assert ask(database(), echo, price, echo, question="How much is a saw?")[0].answer["sql"] == price


def test_a_query_that_ignores_what_the_question_names_loses():
    every, hers = "SELECT quantity FROM orders", "SELECT quantity FROM orders WHERE customer = 'Ada'"
    assert ask(database(), every, hers, every, question="What did ada order?")[0].answer["sql"] == hers


def test_a_query_that_fails_is_never_returned():
    result, _ = ask(database(), "SELECT price FROM orders")
    assert result.status == "no_answer"
    assert "no such column: price" in result.evidence


@pytest.mark.parametrize(
    ("sql", "answer", "is_right"),
    [
        ("SELECT customer FROM orders", "SELECT DISTINCT customer FROM orders", True),
        ("SELECT SUM(price) FROM products", "SELECT 127", True),
        ("SELECT 0.1 + 0.2", "SELECT 0.3", True),
        (
            "SELECT id FROM products ORDER BY -id",
            "SELECT id FROM (SELECT id FROM products ORDER BY id)",
            True,
        ),
        ("SELECT id FROM products ORDER BY -id", "SELECT id FROM products order\nby abs(id)", False),
        ("SELECT id, name FROM products", "SELECT id FROM products", False),
        ("SELECT '1'", "SELECT 1", False),
        ("SELECT price FROM orders", "SELECT id FROM products WHERE 0", False),
    ],
)
def test_a_result_is_graded_by_its_rows(sql, answer, is_right):
    grade = PROGRAM.callback.target.__globals__["same_rows"]
    assert grade(run(sql, file := database()), answer, file) is is_right


def test_rows_of_questions_and_answers_serve_as_examples_and_as_labels():
    rows = [
        {"question": "Who ordered?", "answer": "SELECT customer FROM orders"},
        {"question": "What is sold?", "answer": "SELECT name FROM products"},
    ]
    Path("train.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows), "utf-8")
    picking = {"initial.examples": {"from": str(Path("train.jsonl").resolve()), "pick": "nearest"}}
    engine = Scripted(in_turn("SELECT DISTINCT customer FROM orders"))
    with load("sql", model=engine, runs=None, overrides=picking) as tree:
        card = evaluate(tree, rows, inputs={"database": database()})
    assert [problem.correct for problem in card.problems] == [True, False]
    prompt = engine.prompts("SQL: SELECT name FROM products")[0]
    assert prompt.count("CREATE TABLE orders") == 1
    assert prompt.index("CREATE TABLE orders") < prompt.index("What is sold?")


def test_it_has_under_150_lines_of_python():
    assert 0 < sum(len(file.read_bytes().splitlines()) for file in (SHIPPED / "sql").glob("*.py")) < 150


@pytest.mark.model
def test_a_real_model_writes_a_query_that_runs(small_model):
    file, few = database(), {"reasoning.search.branches": 3, "answer.conclusion.max_tokens": 32}
    with load("sql", model=str(small_model), runs=None, overrides=few) as solve:
        answer = solve("how many products are there", database=file).answer
    with closing(sqlite3.connect(file)) as shop:
        assert answer["rows"] == [list(row) for row in shop.execute(answer["sql"])]


def test_a_relative_database_is_not_taken_for_its_namesake_in_another_folder(tmp_path, monkeypatch):
    database()
    tree = load("sql", model=Scripted(in_turn("SELECT name FROM products")))
    first = tree("Which products are there?", "shop.sqlite")
    run = first.run.resolve()
    assert tree.resume(run).answer == first.answer
    (tmp_path / "other").mkdir()
    monkeypatch.chdir(tmp_path / "other")
    database()
    with pytest.raises(InputError, match="go to the folder where it was started"):
        tree.resume(run)
