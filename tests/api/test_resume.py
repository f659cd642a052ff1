import json
import random
import shutil
from pathlib import Path

import pytest

from tests.scripted import Scripted, shape_of, write_tree
from tot_lang import InputError, ModelError, TreeOfThoughts, load
from tot_lang.events import Called, Proposed
from tot_lang.store import RunLog, read_events, read_tree_of

REASONING = {
    "steps": [{}, {"choice": ["a", "b", "c"]}],
    "graded": {"items": ["Good."]},
    "search": {"branches": 2, "max_iterations": 5, "stop": "exhaust"},
}


def engine():
    return Scripted(judge=lambda prompt: random.Random(prompt).randint(1, 9) if "Rating" in prompt else None)


def tree(model, **changes):
    return TreeOfThoughts({}, REASONING | changes, {"callback_fn": lambda text: (text,)}, model=model)


def test_a_run_killed_at_any_point_resumes_to_the_same_tree_and_repeats_no_call():
    whole = tree(engine())("problem")
    lines = (whole.run / "events.jsonl").read_bytes().splitlines(keepends=True)
    for cut in range(1, len(lines) - 1):
        folder = Path(shutil.copytree(whole.run, f"cut{cut}"))
        (folder / "events.jsonl").write_bytes(b"".join(lines[:cut]) + lines[cut][:9])
        logged = sum(isinstance(event, Called) for event in read_events(folder))
        result = tree(model := engine()).resume(folder)
        assert logged + len(model.queries) == whole.usage.calls == result.usage.calls
        assert result.answers == whole.answers
        assert shape_of(read_tree_of(folder)) == shape_of(read_tree_of(whole.run))
        assert len(read_events(folder)) == len(lines) + 1


def test_a_finished_run_replays_with_no_model_and_is_left_as_it_was():
    first = load("game24", model="random")("1 1 4 6")
    before, events = (first.run / "events.jsonl").read_bytes(), []
    again = load("game24", model="missing.gguf", on_event=events.append).resume(first.run)
    assert (again.answer, again.status, again.usage.calls) == (first.answer, "verified", first.usage.calls)
    assert sum(isinstance(event, Proposed) for event in events) == len(read_tree_of(first.run).nodes)
    assert (first.run / "events.jsonl").read_bytes() == before


@pytest.mark.parametrize("budget", [{"tokens": 120}, {"nodes": 3}])
def test_a_spent_budget_is_granted_again_on_resuming(budget):
    whole = tree(engine())("problem")
    model = engine()
    result = tree(model, budget=budget)("problem")
    sittings = 1
    while result.stopped_by in budget:
        result = tree(model, budget=budget).resume(result.run)
        sittings += 1
        assert sittings < 20
    assert sittings > 1
    assert result.answers == whole.answers
    assert len(model.queries) == len(set(model.queries)) == whole.usage.calls
    assert shape_of(read_tree_of(result.run)) == shape_of(read_tree_of(whole.run))


def test_a_model_that_fails_loses_nothing():
    def dies(prompt):
        if len(failing.queries) > 5:
            raise ModelError("the server went away")
        return engine().judge(prompt)

    failing = Scripted(judge=dies)
    with pytest.raises(ModelError):
        tree(failing)("problem")
    stored = read_tree_of(next(Path("runs").iterdir()))
    assert (stored.finished.stopped_by, stored.finished.evidence) == ("error", "the server went away")
    result = tree(model := engine()).resume("last")
    assert len(model.queries) == result.usage.calls - 5
    assert result.answers == tree(engine())("problem").answers


def test_checks_are_not_run_again():
    checked = []
    changes = {"vital": {"items": [lambda thought, thoughts: not checked.append(tuple(thoughts))]}}
    run = tree(engine(), budget={"nodes": 2}, **changes)("problem").run
    tree(engine(), **changes).resume(run)
    assert len(checked) == len(set(checked)) > 2


def test_another_tree_or_changed_code_cannot_resume_a_run():
    with pytest.raises(InputError, match="different tree"):
        tree(engine(), steps=[{}]).resume(tree(engine())("problem").run)
    files = {"reasoning": "steps: []", "answer": "callback_fn: checks.py:f"}
    with load(write_tree(checks="def f(x): return 1", **files), model="random") as solve:
        run = solve("x").run
    with pytest.raises(InputError, match="code has changed"):
        load(write_tree(checks="def f(x): return 2", **files), model="random").resume(run)


def test_a_run_has_one_writer():
    run = tree(engine())("problem").run
    writer = RunLog(run)
    with pytest.raises(InputError, match="another process"):
        tree(engine()).resume(run)
    writer.close()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("{", "not an event"),
        ("[]", "not an event"),
        ('{"type": "settled"}', "node: Field required"),
        ('{"type": "settled", "node": "9", "stage": "pruned"}', "no node '9'"),
        ("[" * 100_000, "not an event"),
    ],
    ids=range(5),
)
def test_a_damaged_log_is_refused_by_line(line, cause):
    log = tree(engine())("problem").run / "events.jsonl"
    lines = log.read_text().splitlines()
    log.write_text("\n".join([*lines[:2], line, *lines[2:], ""]))
    with pytest.raises(InputError, match=f"events.jsonl:3: .*{cause}"):
        read_tree_of(log.parent)


def test_a_log_from_a_later_release_says_so():
    log = tree(engine())("problem").run / "events.jsonl"
    first = json.loads(log.read_text().splitlines()[0])
    assert first["format"] == 2
    log.write_text(json.dumps(first | {"format": 3}) + "\n")
    with pytest.raises(InputError, match="format 3; upgrade"):
        read_tree_of(log.parent)


def test_a_folder_that_cannot_be_written_is_named():
    Path("file").touch()
    with pytest.raises(InputError, match="cannot write the run to file"):
        load("game24", model="random", runs="file")("1 1 4 6")


def test_an_old_verdict_is_not_put_on_what_a_callback_gives_now():
    gives = ["good"]
    answer = {
        "callback_fn": lambda text: (gives[0],),  # A log cannot hold a tuple, so it is made again.
        "validation": {"items": [{"call": lambda result: result == ("good",), "proves": True}]},
    }
    tree = TreeOfThoughts({}, {"steps": [], "search": {"stop": "exhaust"}}, answer, 1, model=Scripted())
    first = tree("x")
    gives[0] = "bad"
    assert (first.status, tree.resume(first.run).status) == ("verified", "no_answer")
