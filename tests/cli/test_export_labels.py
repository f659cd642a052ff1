"""An export calls right only what was verified, graded right or accepted, and the unknown never wrong."""

import json
import time
from pathlib import Path

import pytest

from tests.scripted import Scripted, in_turn, write_tree
from tot_lang import Outcome, TreeOfThoughts, Verdict, World
from tot_lang.cli.main import main
from tot_lang.memory import Memory

PROVED = {"validation": {"items": [{"call": lambda result: True, "proves": True}]}}


def rows(capsys, *arguments):
    capsys.readouterr()
    status = main(["export", *map(str, arguments)])
    found = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert status == (0 if found else 1)
    return found


def test_of_many_unproved_answers_only_the_accepted_one_is_exported(capsys):
    reasoning = {"steps": [], "search": {"branches": 4, "stop": "exhaust", "max_iterations": 1}}
    answer = {"reward": lambda result: float(result == "9")}
    result = TreeOfThoughts({}, reasoning, answer, model=Scripted(in_turn("19", "9", "4", "84")))("How many?")
    assert len(result.answers) == 4
    assert [rows(capsys, result.run, "--format", form) for form in ("chat", "steps", "pairs")] == [[], [], []]
    assert main(["memory", "accept", "last", "--memory", "mine.sqlite"]) == 0
    (row,) = rows(capsys, "last", "--format", "steps", "--memory", "mine.sqlite")
    assert (row["completions"], row["labels"], row["judged_by"]) == (["Answer: 9"], [True], "user")


def test_a_check_that_gave_no_verdict_rejects_nothing(capsys):
    def check(thought):
        if thought == "slow":
            time.sleep(2)
        return {"good": True, "slow": True, "bad": False}[thought]

    reasoning = {
        "steps": [{}],
        "vital": {"items": [{"call": check, "timeout": 0.5}]},
        "search": {"branches": 4},
    }
    engine = Scripted(in_turn("slow", "raises", "bad", "good", "4"))
    run = TreeOfThoughts({}, reasoning, PROVED, model=engine)("2 + 2?").run
    assert [pair["rejected"] for pair in rows(capsys, run, "--format", "pairs")] == ["bad\n"]
    labels = {row["completions"][0]: row["labels"][0] for row in rows(capsys, run, "--format", "steps")}
    assert labels == {"bad": False, "good": True}


class Doors(World):
    def start(self, arg):
        return ""

    def moves(self, state):
        return ["illegal", "dead", "step raises", "judge raises", "endless", "right"]

    def step(self, state, move):
        assert move != "step raises"
        return Verdict(False, "it is locked") if move == "illegal" else move

    def judge(self, state):
        assert state != "judge raises"
        ends = {"dead": Outcome.dead("a wall"), "right": Outcome.complete("out", proved=True)}
        return ends.get(state, Outcome.open())

    def answer(self, state):
        return state


def test_a_worlds_rules_reject_a_step_but_its_bugs_and_the_depth_limit_do_not(capsys):
    search = {"branches": "all", "width": 9, "max_depth": 1, "stop": "exhaust"}
    run = TreeOfThoughts({}, {"world": Doors(), "search": search}, {}, model="random")("Which?").run
    assert {pair["rejected"] for pair in rows(capsys, run, "--format", "pairs")} == {"illegal\n", "dead\n"}


@pytest.mark.parametrize("chat", [False, True])
@pytest.mark.parametrize("steps", [[], [{}]])
@pytest.mark.parametrize("prefix", ["", "Conclude. "])
def test_the_answer_follows_the_trees_own_suffix_even_after_a_revision(capsys, chat, steps, prefix):
    initial = {"chat": chat, "prepare": lambda arg: {"unit": "pear"}}
    answer = {
        "callback_prompt": {"prefix": prefix, "suffix": "The ${unit} count is "},
        "validation": {"items": [{"call": lambda result: result == "4", "proves": True}]},
        "revise": {"max": 1},
    }
    engine = Scripted(in_turn(*["count"] * len(steps), "5", "4"))
    run = TreeOfThoughts(initial, {"steps": steps, "search": {"branches": 1}}, answer, model=engine)(
        "Pears?"
    ).run
    (row,) = rows(capsys, run)
    assert row["messages"][1]["content"] == "count\n" * len(steps) + "The pear count is 4"
    (pair,) = rows(capsys, run, "--format", "pairs")
    assert (pair["chosen"], pair["rejected"]) == ("The pear count is 4\n", "The pear count is 5\n")


@pytest.mark.parametrize("proves", [False, True])
def test_an_eval_gives_only_its_right_runs_to_an_export_and_to_the_memory(capsys, proves):
    Path("data.csv").write_text("arg,answer\none,9\ntwo,7\nthree,9\n")
    checks = f"validation: {{items: [{{call: 'builtins:bool', proves: {proves}}}]}}"
    tree = write_tree(
        reasoning="steps: []\nsearch: {branches: 1}", answer=f"conclusion: {{regex: '9'}}\n{checks}"
    )
    assert main(["eval", str(tree), "data.csv", "--model", "random", "-q"]) == 0
    (folder,) = Path("runs").iterdir()
    for named in ([folder], ["last"], [*(folder / "runs").iterdir(), folder]):
        found = sorted((row["messages"][0]["content"], row["judged_by"]) for row in rows(capsys, *named))
        assert found == [(problem, "code" if proves else "grade") for problem in ("one", "three")]
    assert main(["memory", "accept", str(folder)]) == 0
    assert [entry.trajectory.inputs["arg"] for entry in Memory("memory.sqlite").entries()] == ["one", "three"]
