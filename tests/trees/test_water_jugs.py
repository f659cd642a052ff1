"""The example world of docs/worlds.md, against Bézout's identity."""

import math
import re
import shutil
from itertools import combinations
from pathlib import Path

import pytest

from tot_lang import InputError, load

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "water_jugs"


@pytest.fixture(scope="module")
def solve():
    with load(EXAMPLE, model="random", runs=None) as tree:
        yield tree


def played(sizes, moves):
    held = dict.fromkeys(sizes, 0)
    for move in moves:
        source, *target = map(int, re.findall(r"\d+", move))
        if not target:
            held[source] = source if move.startswith("fill") else 0
        while target and held[source] and held[target[0]] < target[0]:
            held[source] -= 1
            held[target[0]] += 1
    return held.values()


def test_it_solves_exactly_the_solvable_problems(solve):
    statuses = set()
    for sizes in [*combinations((2, 3, 4, 5, 6), 2), (4, 6, 8), (3, 5, 7)]:
        for goal in range(1, 8):
            result = solve(sizes, goal)
            if goal <= max(sizes) and goal % math.gcd(*sizes) == 0:
                assert result.status == "verified" and goal in played(sizes, result.answer)
            else:
                assert result.evidence.startswith("no solution exists"), (sizes, goal)
            statuses.add(result.status)
    assert statuses == {"verified", "no_answer"}


def test_start_refuses_bad_input(solve):
    with pytest.raises(InputError, match="the sizes must differ"):
        solve("3 3", 2)


@pytest.mark.parametrize("name", ["installed_jugs:Jugs", "jugs"])
def test_a_world_is_named_by_module_or_entry_point(tmp_path, monkeypatch, name):
    shutil.copy(EXAMPLE / "checks.py", tmp_path / "installed_jugs.py")
    (package := tmp_path / "installed_jugs-1.dist-info").mkdir()
    (package / "METADATA").write_text("Name: installed_jugs\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[tot_lang.worlds]\njugs = installed_jugs:Jugs\n")
    monkeypatch.syspath_prepend(tmp_path)
    with load(EXAMPLE, model="random", runs=None, overrides={"reasoning.world": name}) as tree:
        assert tree("3 5", 4).status == "verified"


@pytest.mark.parametrize("name", ["initial.yaml", "reasoning.yaml", "checks.py"])
def test_the_manual_shows_the_files_as_they_are(name):
    assert (EXAMPLE / name).read_text() in (ROOT / "docs" / "worlds.md").read_text()
