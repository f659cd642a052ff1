"""A UCI engine beside the built-in search: the real one where it is installed, and faulty stand-ins."""

import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

import psutil
import pytest

from tot_lang import InputError, load
from tot_lang.worlds.chess import Chess

FORK = "r3k3/7p/8/3N4/8/8/7P/4K3 w"
STAND_IN = """#!{python}
import os, sys, time
open(__file__ + ".pid", "w").write(str(os.getpid()))
{start}
for line in sys.stdin:
    word = line.split()[0]
    if word == "uci":
        print("uciok", flush=True)
    elif word == "isready":
        print("readyok", flush=True)
    elif word == "go":
        {go}
"""
needs_shebang = pytest.mark.skipif(sys.platform == "win32", reason="the stand-ins are scripts")
needs_stockfish = pytest.mark.skipif(
    not (os.environ.get("CI") or shutil.which("stockfish") or shutil.which("/usr/games/stockfish")),
    reason="stockfish is not installed",
)


@pytest.fixture(scope="module")
def solve():
    with load("chess", model="absent.gguf", runs=None, overrides={"reasoning.budget.seconds": 30}) as tree:
        yield tree


@pytest.fixture
def stand_in(tmp_path):
    def write(start="", go="pass"):
        path = tmp_path / "my engine"
        path.write_text(STAND_IN.format(python=sys.executable, start=start, go=go))
        path.chmod(0o755)
        return str(path)

    yield write
    pid = int((tmp_path / "my engine.pid").read_text())
    assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


def says(score, line):
    return f"print('info depth 9 score {score} pv {line}\\nbestmove {line.split()[0]}', flush=True)"


@needs_stockfish
def test_stockfish_ranks_every_move(solve):
    result = solve(FORK, engine="stockfish", plies=8)
    assert (result.answer.san, result.answer.engine, result.status) == ("Nc7+", "stockfish", "unverified")
    assert "the built-in search agrees" in result.evidence
    assert {(rival.depth, rival.bound) for rival in result.answer.rivals} == {(8, "exact")}


@needs_shebang
@pytest.mark.parametrize(
    ("shown", "line"),
    [
        (["depth 8 score cp 30 pv h2h3 e8d8", "depth 9 score cp 40 pv d5c7 e8d8"], ("h3", "Kd8")),
        (["depth 9 score cp 40 pv d5c7 e8d8", "depth 9 multipv 2 score cp 30 pv h2h3 e8d8"], ("h3", "Kd8")),
        (["depth 9 score cp 40 pv d5c7 e8d8"], None),
        ([], None),
    ],
)
def test_the_engines_move_is_its_bestmove_whatever_lines_it_showed(solve, stand_in, shown, line):
    reply = "".join(f"info {one}\n" for one in shown) + "bestmove h2h3"
    result = solve(FORK, engine=stand_in(go=f"print({reply!r}, flush=True)"), plies=2)
    assert (result.answer.san, result.answer.engine) == ("h3", "my engine")
    assert (result.answer.line == line) if line else ("showed none for its move" in result.evidence)
    assert "h3" not in [rival.san for rival in result.answer.rivals]


@needs_shebang
def test_what_an_engine_starts_ends_with_it(solve, stand_in):
    start = (
        "import subprocess; open(__file__ + '.pid', 'w').write(str(subprocess.Popen(['sleep', '50']).pid))"
    )
    assert solve(FORK, engine=stand_in(start, says("cp 1", "h2h3")), plies=2).answer.san == "h3"


def test_building_and_showing_the_root_starts_no_program(monkeypatch):
    monkeypatch.setattr(subprocess.Popen, "__init__", lambda *_, **__: pytest.fail("a program was started"))
    world, budget = Chess(), SimpleNamespace(seconds=3, nodes=None, iterations=None)
    root = world.start(FORK, sys.executable, None, budget)
    assert (world.view(root)["player"], world.moves(root), world.partial(root).engine) == ("White", (), None)


@needs_shebang
def test_a_false_mate_is_not_verified(solve, stand_in):
    result = solve(FORK, engine=stand_in(go=says("mate 2", "h2h3 e8d8 h3h4")), plies=4)
    assert (result.answer.san, result.status) == ("h3", "unverified")
    assert "the mate was not proved" in result.evidence and "preferred Nc7+" in result.evidence


@needs_shebang
def test_a_true_mate_beyond_the_search_is_proved_and_then_verified(solve, stand_in):
    fen = "8/k7/8/2K5/8/8/8/7R w"
    assert solve(fen, plies=2).status == "unverified"
    result = solve(fen, engine=stand_in(go=says("mate 3", "c5c6")), plies=2)
    assert (result.answer.san, result.answer.mate, result.status) == ("Kc6", 3, "verified")


@needs_shebang
@pytest.mark.parametrize(
    ("fault", "note"),
    [
        ({"start": "sys.exit(1)"}, "exited before it answered"),
        ({"go": "os._exit(1)"}, "exited before it answered"),
        ({"start": "time.sleep(60)"}, "did not answer in time"),
        ({"go": "time.sleep(60)"}, "did not answer in time"),
        ({"go": says("mate 1", "0000")}, "gave no legal move"),
        ({"go": says("mate 1", "a1a8")}, "failed (illegal uci"),
    ],
)
def test_a_faulty_engine_is_set_aside_and_named(solve, stand_in, fault, note):
    waiting = solve.using(overrides={"reasoning.budget.seconds": 4 if "in time" in note else 30})
    result = waiting(FORK, engine=stand_in(**fault), plies=4)
    assert (result.answer.san, result.answer.engine, result.status) == ("Nc7+", None, "unverified")
    assert f"my engine {note}" in result.evidence


@pytest.mark.parametrize("name", ["no-such-engine", "stockfish --bench", ".", "nul\0", "~nobody-here/x"])
def test_an_engine_that_is_no_program_is_refused(solve, name):
    with pytest.raises(InputError, match="is not a program"):
        solve(FORK, engine=name)
