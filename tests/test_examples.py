import asyncio
import json
import operator
import re
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import pytest

from tot_lang import InputError, load

EXAMPLES = Path(__file__).parents[1] / "examples"


def output_of(name, *arguments):
    command = [sys.executable, "-X", "utf8", EXAMPLES / name, *arguments]
    return subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout.splitlines()


def test_call_a_tree():
    statuses = [line.split()[0] for line in output_of("call_a_tree.py")]
    assert statuses == ["found", "verified", "verified", "no_answer", "verified"]


def test_many_at_once():
    assert output_of("many_at_once.py") == ["verified stopped by answer", "no_answer stopped by callback"]


@pytest.mark.model
def test_tree_from_dicts(small_model):
    assert output_of("tree_from_dicts.py", small_model)[0].split()[:2] in (
        ["verified", "7"],
        ["verified", "13"],
    )


def solve(tree, *inputs, seed=0, **named):
    with load(EXAMPLES / tree, model="random", seed=seed, runs=None) as solver:
        return solver(*inputs, **named)


@pytest.mark.parametrize("seed", range(3))
def test_a_ladder_changes_one_letter_at_a_time(seed):
    result = solve("word_ladder", "Cold", seed=seed)
    rungs = result.answer
    assert (result.status, rungs[0], rungs[-1]) == ("verified", "cold", "warm")
    assert set(rungs) <= set((EXAMPLES / "word_ladder" / "words.txt").read_text("utf-8").split())
    assert all(sum(map(operator.ne, *pair)) == 1 for pair in pairwise(rungs))


def test_a_word_with_no_neighbour_has_no_ladder():
    result = solve("word_ladder", "cold", goal="echo")
    assert result.status == "no_answer"
    assert "no solution exists" in result.evidence


# Worked out from the offsets: on 16 March New York is on summer time, and London is not.
@pytest.mark.parametrize(
    ("day", "minutes", "starts"),
    [
        ("2026-03-02", 60, {"Mon 13:00 UTC"}),
        ("2026-03-16", 60, {"Mon 13:00 UTC"}),
        ("2026-03-16", 30, {"Mon 12:00 UTC", "Mon 13:00 UTC"}),
        ("2026-07-06", 120, {"Mon 12:00 UTC"}),
    ],
)
def test_a_meeting_suits_every_zone(day, minutes, starts):
    result = solve("meeting_slot", day, minutes=minutes)
    assert result.status == "verified"
    assert result.answer in starts


def test_a_meeting_that_fits_nowhere_is_not_offered():
    assert solve("meeting_slot", "2026-03-16", minutes=120).status == "no_answer"


@pytest.mark.parametrize(
    ("tree", "inputs", "cause"),
    [
        ("word_ladder", {"start": "xyzzy"}, "words.txt"),
        ("meeting_slot", {"day": "2026-03-16", "free": {"Paris": ["09:00-10:00"]}}, "not a time zone"),
        ("meeting_slot", {"day": "Monday"}, "Monday"),
    ],
)
def test_bad_inputs_are_refused(tree, inputs, cause):
    with pytest.raises(InputError, match=cause):
        solve(tree, **inputs)


def test_the_notebook_runs(monkeypatch, capsys):
    cells = json.loads((EXAMPLES / "tour.ipynb").read_text("utf-8"))["cells"]
    assert not any(cell.get("outputs") for cell in cells)
    monkeypatch.chdir(EXAMPLES)
    monkeypatch.syspath_prepend(EXAMPLES)  # As a kernel does.
    program = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")

    async def kernel():  # A notebook's cells run inside an event loop.
        exec(program, {})  # noqa: S102

    asyncio.run(kernel())
    statuses = re.findall(r"^(\w*verified|no_answer)", capsys.readouterr().out, re.MULTILINE)
    assert statuses[:-1] == ["verified", "no_answer", "verified", "verified"]
    assert statuses[-1] in ("unverified", "no_answer")
