import json
import stat
import sys
from pathlib import Path

import pytest

from tests.scripted import Scripted, write_tree
from tot_lang import ConfigError, InputError, TreeOfThoughts, evaluate, load
from tot_lang.api.tree_files import users_files
from tot_lang.api.tree_of_thoughts import program_of
from tot_lang.cli.main import main
from tot_lang.data import read_problems
from tot_lang.search.examples import shelf
from tot_lang.search.examples.rows import as_examples
from tot_lang.store import read_tree_of

PETS = [
    {"arg": "my dog barks at night", "answer": "dog"},
    {"arg": "the cat purrs on the sofa", "answer": "cat"},
    {"arg": "a fish swims", "answer": "fish"},
    {"arg": "the cat sleeps", "answer": "cat"},
]
CHOICE = {"conclusion": {"choice": ["dog", "cat", "fish"]}}
DIRECT = {"steps": [], "search": {"branches": 1}}
SCHEMA = {
    "type": "object",
    "description": "Where somebody is going, and for how many days they mean to stay there.",
    "properties": {"city": {"type": "string"}, "days": {"type": "integer"}},
    "additionalProperties": False,
}
TRIPS = [
    {"text": "Oslo for 3", "answer": {"days": 3, "city": "Oslo"}},
    {"text": "to Rome", "answer": {"city": "Rome"}},
]


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TOT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(shelf, "_shelves", {})


def save(rows, name="train.jsonl"):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")


def started(rows, *inputs, initial=None, reasoning=DIRECT, answer=CHOICE, name="train.jsonl", **picking):
    if rows is not None:
        save(rows)
    initial = {"examples": {"from": name, "k": 2, **picking}} | (initial or {})
    with TreeOfThoughts(initial, reasoning, answer, 1, model="random") as tree:
        return read_tree_of(tree(*inputs).run).started


def rows_of(run):
    return [one.row for one in run.recalled or ()]


def pets_tree(examples="{from: train.jsonl, k: 2}", reasoning="steps: []\nsearch: {branches: 1}"):
    folder = write_tree("mine", f"examples: {examples}", reasoning, "conclusion: {choice: [dog, cat, fish]}")
    save(PETS, folder / "train.jsonl")
    return folder


def test_the_nearest_rows_are_shown_with_the_nearest_last():
    run = started(PETS, "the cat purrs")
    assert (
        run.prompt == "the cat sleeps\nAnswer: cat\n\nthe cat purrs on the sofa\nAnswer: cat\n\nthe cat purrs"
    )
    assert rows_of(run) == [4, 2]


def test_in_a_chat_each_row_is_a_turn_after_the_written_examples():
    examples = [{"from": "train.jsonl", "k": 1}, {"inputs": {"arg": "woof"}, "answer": "dog"}]
    assert started(PETS, "fish", initial={"chat": True, "examples": examples}).prompt == (
        "[user]\nwoof\n[assistant]\nAnswer: dog\n[user]\na fish swims\n[assistant]\nAnswer: fish\n"
        "[user]\nfish\n[assistant]\n"
    )


@pytest.mark.parametrize(("pick", "expected"), [("first", [2, 3, 4]), ("nearest", [4, 3, 2])])
def test_no_row_is_its_own_example_and_none_is_shown_twice(pick, expected):
    twins = [{"arg": "My dog barks at night!", "answer": "dog"}, {"arg": "A FISH swims", "answer": "fish"}]
    assert rows_of(started(PETS + twins, " MY dog  barks at night", pick=pick, k=9)) == expected


def test_near_twins_can_be_kept_out():
    problem = "the cat purrs on the sofa today"
    assert rows_of(started(PETS, problem, k=1)) == [2]
    assert rows_of(started(PETS, problem, k=1, max_similarity=0.6)) == [4]


def test_an_eval_on_the_examples_own_file_leaves_each_row_out_in_every_arm():
    engine = Scripted()
    with load(pets_tree("{from: train.jsonl, k: 3}"), model=engine) as tree:
        assert evaluate(tree, "mine/train.jsonl", baselines=["plain", "chain"]).n == 4
    prompts = engine.prompts("\nAnswer: ")
    assert len(prompts) >= 12
    assert all(prompt.count(row["arg"]) == 1 for prompt in prompts for row in PETS)


@pytest.mark.parametrize("chat", [False, True])
@pytest.mark.parametrize("in_rows", [False, True])
@pytest.mark.parametrize(
    "prompt",
    [
        "Schema:\n```\n${schema}\n```\n\nText:\n${text}",
        "Text:\n${text}\nSchema: ${schema}\nJSON follows.",
        "Fill ${schema} from this. Text:\n${text}",
        "Fill ${schema} from ${text}",
        f"Use {json.dumps(SCHEMA)}\nText:\n${{text}}",
    ],
)
def test_a_long_text_that_all_share_is_said_once(prompt, in_rows, chat):
    rows = [row | {"schema": SCHEMA} for row in TRIPS] if in_rows else TRIPS
    initial = {"inputs": {"text": "str", "schema": "json"}, "prompt": prompt, "chat": chat}
    text = started(
        rows, "to Lima", SCHEMA, initial=initial, answer={"conclusion": {"json": "${schema}"}}
    ).prompt
    assert text.count(SCHEMA["description"]) == 1
    assert 'Answer: {"city": "Oslo", "days": 3}' in text
    assert text.count("Text:\n") == 3 * ("Text:" in prompt) or "Fill" in prompt
    assert text.count("JSON follows.") == 3 * ("follows" in prompt)
    assert text.count("```") == prompt.count("```")


def test_a_long_text_that_differs_stays_with_its_row():
    initial = {"inputs": {"story": "str", "ask": "str"}, "prompt": "${story}\nQ: ${ask}"}
    rows = [{"story": "woof " * 50, "ask": "who?", "answer": "dog"}]
    text = started(rows, "meow " * 50, "who is it?", initial=initial).prompt
    assert text == f"{'woof ' * 50}\nQ: who?\nAnswer: dog\n\n{'meow ' * 50}\nQ: who is it?"


@pytest.mark.parametrize(
    ("conclusion", "label", "shown"),
    [
        ({"choice": ["cat", "top_up"]}, "Top up", "top_up"),
        ({"choice": ["(A)", "(B)"]}, "B", "(B)"),
        ({"regex": r"\([A-F]\)"}, "B", "(B)"),
        ({"choice": ["cat", "dog"]}, ["kitten", "Cat"], "cat"),
        ({}, ["New York", "NYC"], "New York"),
        ({"type": "bool"}, 0, "false"),
        ({"type": "int"}, 51.0, "51"),
        ({"type": "int"}, "$1,200", "1200"),
        ({"type": "bool"}, "Yes", "true"),
        ({"type": "list[int]"}, "[1,2]", "[1, 2]"),
        ({"json": SCHEMA}, {"days": None, "city": "Århus"}, '{"city": "Århus"}'),
    ],
)
def test_a_label_is_shown_as_the_model_must_write_it(conclusion, label, shown):
    run = started([{"arg": "one", "answer": label}], "two", answer={"conclusion": conclusion})
    assert run.prompt == f"one\nAnswer: {shown}\n\ntwo"


def test_a_spreadsheet_is_read_by_the_evals_columns_and_may_have_thoughts():
    Path("t.csv").write_bytes(
        'Text;Label;Thoughts\r\ncafé dog;dog;"barks\nloudly"\r\nno label;;\r\n'.encode("cp1252")
    )
    answer = CHOICE | {"eval": {"columns": {"arg": "text", "answer": "label"}}}
    reasoning = {"steps": [{"prompt": "It "}, {"prompt": "How: "}]}
    run = started(None, "x", name="t.csv", answer=answer, reasoning=reasoning)
    assert run.prompt == "café dog\nIt barks\nHow: loudly\nAnswer: dog\n\nx"
    assert rows_of(started(PETS, "fish", answer=answer, reasoning=reasoning, k=1)) == [3]


def test_gsm8k_brings_its_working_as_thoughts():
    rows = [{"question": "Two and two?", "answer": "Add them.\n2+2=4\n#### 4"}]
    run = started(rows, "x", reasoning={}, answer={"conclusion": {"type": "int"}})
    assert run.prompt == "Two and two?\nAdd them.\n2+2=4\nAnswer: 4\n\nx"


def test_a_label_that_only_repeats_the_one_thought_is_shown_as_that_thought():
    reasoning, answer = (
        {"steps": [{"prompt": "Animal: "}]},
        {"conclusion": {"choice": ["${thought}", "none"]}},
    )
    run = started(PETS, "fish", reasoning=reasoning, answer=answer, k=1)
    assert run.prompt == "a fish swims\nAnimal: fish\nAnswer: fish\n\nfish"


def test_a_row_that_does_not_suit_this_problem_is_passed_over_with_a_notice():
    save(PETS)
    initial = {"inputs": {"arg": "str", "pets": "list[str]"}, "prompt": "${arg}"}
    initial["examples"] = {"from": "train.jsonl", "k": 1}
    with TreeOfThoughts(initial, DIRECT, {"conclusion": {"choice": "${pets}"}}, model="random") as tree:
        run = tree("the cat swims", ["dog", "fish"]).run
    assert rows_of(read_tree_of(run).started) == [3]
    assert "train.jsonl:4:1: row 4 cannot be an example" in (run / "events.jsonl").read_text()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "initial.yaml:1:18: error: initial.examples.from: cannot read"),
        ("", "train.jsonl is empty"),
        ('{"text": "a", "answer": "cat"}', "train.jsonl has no column 'arg' (found: 'text', 'answer')"),
        ('{"arg": "a", "label": "cat"}', "train.jsonl has no column 'answer'"),
        ('{"arg": "a", "answer": "cat", "thoughts": "\\ud800"}', "half of a surrogate pair"),
        ('{"arg": "a", "answer": ""}', "has an answer or thoughts"),
        ('{"arg": "a", "answer": "cat"}\n\n{"arg": "b", "answer": "cow"}', "train.jsonl:3:1: error: row 2"),
        ('{"arg": "a", "answer": "cat"}\n{"arg": "", "answer": "cat"}', "train.jsonl:2:1: error: row 2"),
        ('{"arg": "a", "answer": "cat"}\n{"arg": "b", "ans', "train.jsonl:2:1: error: row 2"),
        ('{"arg": "a", "answer": "cat", "thoughts": ["hm"]}', "1 thoughts, but the tree has 0 steps"),
    ],
)
@pytest.mark.parametrize("command", [["check"], ["run", "x"], ["eval", "test.jsonl"]])
def test_a_bad_file_is_refused_before_a_model_loads(command, content, message, capsys):
    file = pets_tree() / "train.jsonl"
    file.unlink() if content is None else file.write_text(content)
    save(PETS, "test.jsonl")
    model = ["--model", "absent.gguf"] * (command[0] != "check")
    assert main([command[0], "mine", *command[1:], *model]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("examples", "message"),
    [
        ("{from: train.jsonl, k: 0}", "initial.yaml:1:34: error: initial.examples.k cannot be"),
        ("{from: train.jsonl, pick: closest}", "initial.examples.pick cannot be 'closest'"),
        ("{form: train.jsonl}", "Did you mean 'from'?"),
        ("train.jsonl", "Write {from: train.jsonl}."),
        ('{from: "a\\0b"}', "cannot name a file"),
        ("{k: 3}", "there is no file to pick from"),
        ("[{from: train.jsonl}, {from: train.jsonl}]", "a tree takes one file of examples"),
    ],
)
def test_bad_keys_are_refused(examples, message):
    with pytest.raises(ConfigError) as caught:
        load(pets_tree(examples))
    assert message in str(caught.value)


def test_a_misspelt_column_is_not_taken_for_a_shared_input():
    initial = {"inputs": {"story": "str", "question": "str"}, "prompt": "${story} ${question}"}
    with pytest.raises(ConfigError, match="a column 'questoin', but the input is 'question'"):
        started([{"story": "a", "questoin": "b", "answer": "cat"}], "c", "d", initial=initial)


def test_check_puts_rows_through_shapes_that_depend_on_them(capsys):
    folder = write_tree("mine", "examples: {from: t.jsonl}", "steps: []", "conclusion: {regex: '${arg}!'}")
    save([{"arg": "a", "answer": "a!"}, {"arg": "b", "answer": "a!"}], folder / "t.jsonl")
    assert main(["check", "mine"]) == 2
    assert "t.jsonl:2:1: error: row 2" in capsys.readouterr().err


def test_meaning_is_never_silently_replaced_by_words():
    with pytest.raises(InputError, match="needs the meaning extra"):
        started(PETS, "kitten", by="meaning")


@pytest.mark.model
def test_meaning_finds_a_row_that_shares_no_word(sentence_model):
    assert rows_of(started(PETS, "salmon and trout", by="meaning", k=1)) == [3]


def test_a_run_resumes_with_its_logged_rows_and_refuses_another_file(monkeypatch, capsys):
    engine, folder = Scripted(), pets_tree(reasoning="steps: [{}, {}]\nsearch: {max_iterations: 1}").resolve()
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    with load(folder, model=engine) as tree:
        run = tree("the cat purrs").run
        engine.queries.clear()
        monkeypatch.setattr(shelf.Shelf, "candidates", lambda *_: iter([0, 2]))
        tree.resume(run)
    assert engine.prompts() and engine.prompts() == engine.prompts(read_tree_of(run).started.prompt)
    save(PETS[:3], folder / "train.jsonl")
    assert main(["resume", str(run), "--model", "random"]) == 2
    assert "train.jsonl has changed" in capsys.readouterr().err


def test_the_file_travels_with_the_tree_as_it_was_loaded():
    file = pets_tree() / "train.jsonl"
    content, program = file.read_bytes(), program_of(load("mine"))
    file.unlink()
    assert users_files(program) == {"train.jsonl": content}


def test_a_large_file_is_indexed_once_for_all_processes_and_only_picked_rows_are_prepared(monkeypatch):
    save([{"arg": f"pet number {n}", "answer": "cat"} for n in range(shelf.STORED_FROM)])
    prepared, built, build = [], [], shelf._build
    monkeypatch.setattr(shelf, "_build", lambda *given: built.append(1) or build(*given))
    initial = {"examples": {"from": "train.jsonl", "k": 1}, "prepare": lambda arg: prepared.append(arg) or {}}

    def in_a_new_process(**options):
        shelf._shelves.clear()
        TreeOfThoughts(initial, DIRECT, CHOICE, model="random", **options).map(["is 1234", "is 77"])
        return list(Path("cache").glob("examples/*"))

    assert in_a_new_process(runs=None) == [] and len(built) == 1
    (stored,) = in_a_new_process()
    in_a_new_process()
    assert len(built) == 2
    assert sys.platform == "win32" or stat.S_IMODE(stored.stat().st_mode) == 0o600
    stored.write_bytes(stored.read_bytes()[:5000])
    in_a_new_process()
    assert len(built) == 3
    assert set(prepared) == {"is 1234", "is 77", "pet number 1234", "pet number 77"}


def test_rows_that_cannot_be_examples_can_be_sifted_out():
    data = read_problems([*PETS[:2], {"arg": "moo", "answer": "cow"}, PETS[2]], ["arg"], ["arg"])
    assert [one.row for one in as_examples(program_of(load(pets_tree())), data.problems)] == [1, 2, 4]
