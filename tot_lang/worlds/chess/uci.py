"""Asking a UCI engine, such as Stockfish, to rank the root moves."""

import asyncio
import contextlib
import logging
import os
import shutil
import subprocess
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import chess
import chess.engine

from tot_lang.worlds.chess.alphabeta import MATE, MATING, MAX_PLY
from tot_lang.worlds.chess.deepening import Candidate
from tot_lang.worlds.chess.position import encode

_GAMES_FOLDER = "/usr/games"  # Where Debian puts engines; it is often not on PATH.
_THINKING_SHARE = 0.8  # The rest is for the engine to stop and report.
_EXIT_SECONDS = 0.05

# Without a handler, each line that it cannot parse would print a traceback.
logging.getLogger("chess.engine").addHandler(logging.NullHandler())


class EngineFailed(Exception):
    """The message follows the engine's name."""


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


def rank(program: str, board: chess.Board, deadline: float, depth: int | None) -> list[Candidate]:
    """The engine's moves, best first. An engine without MultiPV gives only one."""
    faults: list[object] = []
    try:
        reports = asyncio.run(_ask(program, board, deadline, depth, faults))
    except TimeoutError:
        raise EngineFailed(f"failed ({faults[0]!s:.200})" if faults else "did not answer in time") from None
    except chess.engine.EngineTerminatedError:
        raise EngineFailed("exited before it answered") from None
    except (chess.engine.EngineError, OSError) as error:
        raise EngineFailed(f"failed ({error!s:.200})") from None
    candidates = [_candidate(board, report) for report in reports]
    if not candidates or candidates[0] is None:
        raise EngineFailed("gave no legal line with a score")
    return [candidate for candidate in candidates if candidate]


async def _ask(
    program: str, board: chess.Board, deadline: float, depth: int | None, faults: list[object]
) -> list[chess.engine.InfoDict]:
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
            return await engine.analyse(board, chess.engine.Limit(time=seconds, depth=depth), multipv=lines)
    finally:
        transport.close()
        await asyncio.wait([engine.returncode], timeout=_EXIT_SECONDS)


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
    return Candidate(tuple(map(encode, line)), value, max(1, report.get("depth", 1)))


def _legal_part(board: chess.Board, line: Iterable[chess.Move]) -> list[chess.Move]:
    """python-chess lets a null move into a line."""
    board = board.copy(stack=False)
    for move in line:
        if not board.is_legal(move):
            break
        board.push(move)
    return board.move_stack
