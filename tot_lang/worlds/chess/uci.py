"""Asking a UCI engine, such as Stockfish, to rank the root moves."""

import asyncio
import contextlib
import logging
import os
import shutil
import subprocess
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import chess
import chess.engine
import psutil

from tot_lang.worlds.chess.alphabeta import MATE, MATING, MAX_PLY
from tot_lang.worlds.chess.deepening import Bound, Candidate
from tot_lang.worlds.chess.position import encode

_GAMES_FOLDER = "/usr/games"  # Where Debian puts engines; it is often not on PATH.
_THINKING_SHARE = 0.8  # The rest is for the engine to stop and report.
_EXIT_SECONDS = 0.05

# Without a handler, each line that it cannot parse would print a traceback.
logging.getLogger("chess.engine").addHandler(logging.NullHandler())


class EngineFailed(Exception):
    """The message follows the engine's name."""


@dataclass(frozen=True)
class Ranking:
    choice: int  # Its `bestmove`, which need not begin any line that it showed.
    candidates: list[Candidate]  # Best first. An engine without MultiPV has one line at a time.


def find_engine(name: str) -> str:
    """Raises ValueError if there is no such program."""
    with contextlib.suppress(OSError, ValueError, RuntimeError):
        wanted = str(Path(name).expanduser()) if name.startswith("~") else name
        folders = os.pathsep.join([*os.get_exec_path(), _GAMES_FOLDER])
        if found := shutil.which(wanted, path=folders):
            return str(Path(found).absolute())
    raise ValueError(
        f"the engine {name!r:.200} is not a program on PATH or an executable file; "
        "give its name or its path, with no arguments"
    )


def rank(program: str, board: chess.Board, deadline: float, depth: int | None) -> Ranking:
    faults: list[object] = []
    try:
        choice, reports = asyncio.run(_ask(program, board, deadline, depth, faults))
    except TimeoutError:
        raise EngineFailed(f"failed ({faults[0]!s:.200})" if faults else "did not answer in time") from None
    except chess.engine.EngineTerminatedError:
        raise EngineFailed("exited before it answered") from None
    except (chess.engine.EngineError, OSError) as error:
        raise EngineFailed(f"failed ({error!s:.200})") from None
    if choice is None or not board.is_legal(choice):
        raise EngineFailed("gave no legal move")
    candidates = [candidate for report in reports if (candidate := _candidate(board, report))]
    return Ranking(encode(choice), candidates)


async def _ask(
    program: str, board: chess.Board, deadline: float, depth: int | None, faults: list[object]
) -> tuple[chess.Move | None, list[chess.engine.InfoDict]]:
    """Its move, and its last report on each line. Then, if the move has one, its last report on that."""
    transport, engine = await chess.engine.UciProtocol.popen([program], stderr=subprocess.DEVNULL)
    try:
        async with asyncio.timeout(deadline - time.monotonic()) as limit:
            # On an illegal best move, python-chess tells only the event loop, and then waits for ever.
            def give_up(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
                if not limit.expired():
                    faults.append(context.get("exception", context["message"]))
                    with contextlib.suppress(RuntimeError):  # It has answered already.
                        limit.reschedule(loop.time())

            asyncio.get_running_loop().set_exception_handler(give_up)
            await engine.initialize()
            await engine.ping()
            option = engine.options.get("MultiPV")
            lines = min(board.legal_moves.count(), (option and option.max) or 1)
            seconds = max(0.001, _THINKING_SHARE * (deadline - time.monotonic()))
            analysis = await engine.analysis(
                board, chess.engine.Limit(time=seconds, depth=depth), multipv=lines
            )
            latest = {one["pv"][0]: one async for one in analysis if one.get("pv") and "score" in one}
            choice = (await analysis.wait()).move
            return choice, [*analysis.multipv, *([latest[choice]] if choice in latest else [])]
    finally:
        if transport.get_returncode() is None:
            _kill_children(transport.get_pid())
        transport.close()
        await asyncio.wait([engine.returncode], timeout=_EXIT_SECONDS)


def _kill_children(pid: int) -> None:
    """An engine may be a script that starts the real one. All stay in the worker's group, to end with it."""
    with contextlib.suppress(psutil.Error):
        for child in psutil.Process(pid).children(recursive=True):
            with contextlib.suppress(psutil.Error):
                child.kill()


def _candidate(board: chess.Board, report: chess.engine.InfoDict) -> Candidate | None:
    line = _legal_part(board, report.get("pv", [])[:MAX_PLY])
    if not line or "score" not in report:
        return None
    score = report["score"].relative
    if mate := score.mate():
        plies = min(2 * abs(mate) - (mate > 0), 2 * MAX_PLY - 1)
        value = MATE - plies if mate > 0 else plies - MATE
    else:
        value = max(-MATING, min(MATING, score.score() or 0))
    bound: Bound = (
        "at least" if report.get("lowerbound") else "at most" if report.get("upperbound") else "exact"
    )
    return Candidate(tuple(map(encode, line)), value, max(1, report.get("depth", 1)), bound)


def _legal_part(board: chess.Board, line: Iterable[chess.Move]) -> list[chess.Move]:
    """python-chess lets a null move into a line."""
    board = board.copy(stack=False)
    for move in line:
        if not board.is_legal(move):
            break
        board.push(move)
    return board.move_stack
