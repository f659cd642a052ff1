"""Tools in mid-line, and steps that are code, another tree, or one for each item of a list."""

from fractions import Fraction

import pytest

from tests.scripted import Scripted, in_turn, search, shape_of, write_tree
from tests.search.random_trees import Known, full_tree
from tot_lang import ConfigError, InputError, Outcome, TreeOfThoughts, Verdict, load
from tot_lang.events import Answered, Computed
from tot_lang.store import read_events, read_tree_of

ONE = {"branches": 1, "widen": False}
LAST = {"conclusion": {"choice": ["${thought}"]}}


def with_adder(engine, add=lambda text: sum(map(int, text.split("+")))):
    tools = {"add": {"between": ["<<", "="], "call": add, "insert": "${value}>>"}}
    return TreeOfThoughts({}, {"steps": [{"tools": tools}], "search": ONE}, LAST, model=engine)


def test_a_tools_result_replaces_the_models_guess_and_writing_goes_on_from_it():
    engine = Scripted(in_turn("a = b, so <<2+3=6>>6 and", "5 and <<5+4=", "9 in all"))
    result = with_adder(engine)("problem")
    assert result.answer == "a = b, so <<2+3=5>>5 and <<5+4=9>>9 in all"
    assert engine.prompts()[1] == "problem\na = b, so <<2+3=5>>"
    assert [event.value for event in read_events(result.run) if isinstance(event, Computed)] == ["5", "9"]


@pytest.mark.parametrize(
    "kinds", [{"steps": [{"choice": ["<<1="]}, {}]}, {"actions": [{"name": "sum", "concludes": True}]}]
)
def test_the_tools_of_thought_serve_the_steps_beside_it_that_write_free_text(kinds):
    tools = {"add": {"between": ["<<", "="], "call": lambda text: 5, "insert": "${value}>>"}}
    reasoning = {"thought": {"tools": tools}, **kinds, "search": ONE}
    result = TreeOfThoughts({}, reasoning, LAST, model=Scripted(in_turn("<<2+3=", " it is")))("x")
    assert result.path == ["<<1=", "<<2+3=5>> it is"][-len(result.path) :]


def test_replay_repeats_no_tool_call():
    calls = []
    tree = with_adder(Scripted(in_turn("<<1+1=", "")), lambda text: calls.append(text) or Fraction(2))
    first = tree("x")
    assert (first.answer, tree.resume(first.run).answer, calls) == ("<<1+1=2>>", "<<1+1=2>>", ["1+1"])


@pytest.mark.parametrize(
    ("tool", "reason"),
    [
        (lambda text: Verdict(False, "is no sum"), "add(1) is no sum"),
        (lambda text: 1 / 0, "add(1) raised ZeroDivisionError"),
        (lambda text: 1, "more than 16 times"),
    ],
)
def test_a_tool_that_refuses_fails_or_is_called_without_end_rejects_the_thought(tool, reason):
    result = with_adder(Scripted(in_turn("<<1=")), tool)("x")
    assert result.status == "no_answer" and reason in result.evidence


def test_a_step_of_code_takes_the_last_thought_and_what_it_names():
    steps = [{}, {"call": lambda thought, arg: f"{thought} of {arg}", "prompt": "Found: "}, {}]
    result, _ = search(engine := Scripted(in_turn("key", "end")), {"steps": steps, "search": ONE})
    assert result.path == ["key", "key of problem", "end"]
    assert engine.prompts()[1] == "problem\nkey\nFound: key of problem\n"


def test_a_sub_trees_doubt_lowers_the_outer_confidence():
    inner = write_tree(reasoning="steps: []", answer="conclusion: {choice: [a, b, c]}")

    def confidence(**chances):
        engine = Scripted(judge=lambda _: chances)
        return TreeOfThoughts({}, {"steps": [{"tree": str(inner)}]}, LAST, model=engine)("x").confidence

    assert confidence(a=0.34, b=0.33, c=0.33) < 0.5 < 0.8 < confidence(a=1)


def test_a_path_is_taken_for_an_input_of_text(tmp_path):
    tree = TreeOfThoughts({}, {"steps": []}, {"conclusion": {"choice": ["${arg}"]}}, model=Scripted())
    assert tree(tmp_path).answer == str(tmp_path)


@pytest.mark.parametrize("shape", ["regex", "span", "json"])
@pytest.mark.parametrize("is_last", [False, True])
def test_a_thought_that_makes_no_shape_ends_only_its_own_line(shape, is_last):
    bad, good = {"regex": ("(", "7"), "span": (" ", "7"), "json": ("no", '{"const": 7}')}[shape]
    steps = [{"choice": ["bad", "good"]}, {"call": lambda thought: bad if thought == "bad" else good}]
    shaped = {shape: "${thought}"}
    reasoning = {"steps": steps if is_last else [*steps, shaped], "search": {"stop": "exhaust"}}
    result = TreeOfThoughts({}, reasoning, {"conclusion": shaped} if is_last else LAST, model="random")("x")
    assert (str(result.answer), result.path[0]) == ("7", "good")


@pytest.mark.parametrize("listed", [["a b", 2], "a b\n2"])
def test_a_thought_that_is_a_list_is_a_choice_of_its_items(listed):
    reasoning = {"steps": [{"call": lambda thought: listed}, {"choice": "${thought}"}]}
    result = TreeOfThoughts({}, reasoning, LAST, model="random")("x")
    assert sorted(result.answers) == ["2", "a b"]


def test_each_takes_its_step_once_for_each_item_of_an_input_or_a_thought():
    initial = {"inputs": {"clues": "list[str]"}, "prompt": "Solve."}
    steps = [
        {"each": "${clues}", "prompt": "${item} means ", "choice": ["${item}!"]},
        {"call": lambda thought: [1, 2]},
        {"each": "${thought}", "call": lambda thought, item: item * 10},
    ]
    clues = [f"c{n}" for n in range(20)]
    result, _ = search(engine := Scripted(), {"steps": steps, "search": ONE}, initial=initial, argument=clues)
    assert result.path == [*(f"{clue}!" for clue in clues), "[1, 2]", "10", "20"]
    assert "c0 means c0!\nc1 means c1!\n" in engine.prompts()[-1]
    assert search(Scripted(), {"steps": steps}, initial=initial, argument=[])[0].path == [
        "[1, 2]",
        "10",
        "20",
    ]


@pytest.mark.parametrize(
    ("reasoning", "message"),
    [
        ({"thought": {"each": "${arg}"}}, "only an item of steps"),
        ({"steps": [{"call": str, "regex": "a"}]}, "exclude each other"),
        ({"steps": [{"regex": "a", "tools": {"t": {"between": ["<", ">"], "call": str}}}]}, "need free text"),
        ({"steps": [{"tree": "nowhere"}]}, "no file, folder or shipped tree"),
        ({"steps": [{"tree": "game24"}]}, "needs the input 'numbers'"),
        ({"steps": [{}, {"tree": "game24", "inputs": {"number": "1"}}]}, "Did you mean 'numbers'"),
        ({"steps": [{}, {"tree": "chess", "inputs": {"engine": "${thought}"}}]}, "names a file or a program"),
    ],
)
def test_mistakes_in_steps_are_found_before_the_run(reasoning, message):
    with pytest.raises(ConfigError, match=message):
        TreeOfThoughts({}, reasoning)


def test_a_tree_cannot_call_itself():
    write_tree("two", reasoning="steps: [{tree: ../one}]")
    with pytest.raises(ConfigError, match="cannot call itself: one → two → one"):
        load(write_tree("one", reasoning="steps: [{tree: ../two}]"))


def outer_of_game24(**budget):
    steps = [{"choice": ["1 4 6", "1 1"]}, {"tree": "game24"}]
    reasoning = {"steps": steps, "search": {"stop": "exhaust"}, "budget": budget}
    return TreeOfThoughts({}, reasoning, LAST, model=Scripted())


def test_a_sub_tree_shares_the_log_and_usage_and_its_proof_stays_its_own():
    result = outer_of_game24()("x")
    assert (result.path[0], result.status) == ("1 4 6", "unverified")
    assert sorted(filter(str.isdigit, result.answer)) == ["1", "4", "6"]
    events, tree = read_events(result.run), read_tree_of(result.run)
    assert [event.status for event in events if isinstance(event, Answered)] == ["unverified"]
    solved, unsolvable = sorted(tree.root.children, key=lambda node: node.text, reverse=True)
    assert any((node.reason or "").startswith("verified") for node in solved.sub_trees[0].walk())
    assert unsolvable.reason.startswith("game24: no solution exists")
    assert result.usage.calls == sum(map(len, tree.calls.values())) > len(tree.calls["0"])


@pytest.mark.parametrize(("limit", "size"), [("nodes", 3), ("tokens", 70)])
def test_a_sub_tree_spends_the_outer_budget_and_resumes(limit, size):
    whole, tree = outer_of_game24()("x"), outer_of_game24(**{limit: size})
    result = tree("x")
    assert result.stopped_by == limit
    while result.stopped_by == limit:
        result = tree.resume(result.run)
    assert (result.answer, result.usage.calls) == (whole.answer, whole.usage.calls)
    assert shape_of(read_tree_of(result.run)) == shape_of(read_tree_of(whole.run))


def test_a_step_of_code_keeps_the_score_of_the_thought_before_it():
    reasoning = {
        "steps": [{"choice": ["a", "b"]}, {"call": lambda thought: thought.upper()}],
        "graded": {"items": [{"likelihood": True}]},
        "search": {"stop": "exhaust"},
    }
    result = TreeOfThoughts({}, reasoning, LAST, model="random")("x")
    made = [node for node in read_tree_of(result.run).walk() if node.depth == 2]
    assert ([node.score for node in made], result.notices) == ([0.5, 0.5], [])


def test_a_sub_tree_that_executes_needs_consent():
    write_tree("inner", initial="executes: true")
    with pytest.raises(InputError, match="allow-exec"):
        load(write_tree(reasoning="steps: [{tree: ../inner}]"), model="random")("x")


def test_a_world_may_stop_at_a_state_and_also_go_on():
    class Prefixes(Known):
        def judge(self, state):
            return Outcome.may_stop(score=len(state) / 2) if state else Outcome.open()

    reasoning = {"world": Prefixes(*full_tree(len, 2, "ab")), "search": {"stop": "exhaust"}}
    result, _ = search(Scripted(), reasoning)
    assert (sorted(result.answers), result.stopped_by) == (["a", "aa", "ab", "b", "ba", "bb"], "exhausted")
    assert len(result.answer) == 2


def test_a_search_out_of_iterations_concludes_its_best_line():
    reasoning = {"graded": {"items": [lambda text: len(text) / 10]}, "search": {"max_iterations": 1}}
    result, _ = search(Scripted(in_turn("a", "best", "cc", "42")), reasoning)
    assert (result.answer, result.path, result.stopped_by) == ("42", ["best"], "iterations")


def test_a_judge_that_rejects_everything_is_named(capsys):
    tree = TreeOfThoughts({}, {"vital": {"items": ["Sound?"]}}, model=Scripted(judge=lambda prompt: 0.1))
    assert tree.reason("x") == []
    assert "the model as judge rejected every thought" in capsys.readouterr().err
