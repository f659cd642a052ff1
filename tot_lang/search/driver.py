"""One search from its root to its result, however it ends."""

import asyncio
import contextlib
from typing import Any

from tot_lang.code import describe
from tot_lang.errors import ConfigError, Diagnostic, TotError
from tot_lang.search.journal import Stop
from tot_lang.search.problem import Problem
from tot_lang.search.result import best_answers, ending
from tot_lang.search.run import Run
from tot_lang.search.search import Search
from tot_lang.search.strategies import STRATEGIES


async def drive(run: Run, problem: Problem) -> list[Any]:
    """Search, log the ending, and return the answers' own objects, best first."""
    try:
        async with run.budget.timed():
            search = Search(run)
            await search._plant(problem)
            await _follow_strategy(run, search)
        stopped_by = "exhausted"
    except Stop as stop:
        stopped_by = stop.by
    except BaseException as error:
        interrupted = isinstance(error, asyncio.CancelledError | KeyboardInterrupt)
        cause = "" if interrupted else str(error) if isinstance(error, TotError) else describe(error)
        # The first failure is the one to report, even if the log or the callback now fails too.
        with contextlib.suppress(Exception):
            run.journal.emit(ending(run, "interrupted" if interrupted else "error", cause))
            await run.journal.flush()
        raise
    run.journal.emit(ending(run, stopped_by))
    await run.journal.flush()
    return [found.value for found in best_answers(run)]


async def _follow_strategy(run: Run, search: Search) -> None:
    strategy = run.program.strategy
    if isinstance(strategy, str):
        await STRATEGIES[strategy](search)
        return
    try:
        await strategy.target(search)
    except (Stop, TotError):
        raise
    except Exception as error:
        message = f"{strategy.name} raised {describe(error)}"
        raise ConfigError(
            [Diagnostic(strategy.place, message, "A strategy is `async def name(search)`.")]
        ) from error
