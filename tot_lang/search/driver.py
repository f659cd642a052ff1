"""One search from its root to its result, however it ends."""

import asyncio
import contextlib
from dataclasses import replace
from typing import Any

from tot_lang.code import describe
from tot_lang.errors import ConfigError, Diagnostic, ModelError, TotError
from tot_lang.lang.prompts import explanation_query
from tot_lang.search.budget import PAUSED
from tot_lang.search.calls import Request
from tot_lang.search.choosing import choose, deliberate
from tot_lang.search.journal import Stop
from tot_lang.search.last_resort import fall_back
from tot_lang.search.planning import plan
from tot_lang.search.problem import Problem
from tot_lang.search.result import ending
from tot_lang.search.run import Run
from tot_lang.search.search import Search
from tot_lang.search.strategies import STRATEGIES


async def drive(run: Run, problem: Problem, *, explain: bool) -> list[Any]:
    """Search, log the ending, and return the answers' own objects, best first."""
    try:
        stopped_by = await _search(run, problem)
        if stopped_by != PAUSED:
            await fall_back(run, stopped_by)
        await deliberate(run, may_ask=stopped_by != PAUSED)
        finished = ending(run, stopped_by)
        if explain and run.found:
            finished = replace(finished, explanation=await _explanation(run))
    except BaseException as error:
        interrupted = isinstance(error, asyncio.CancelledError | KeyboardInterrupt)
        cause = "" if interrupted else str(error) if isinstance(error, TotError) else describe(error)
        # The first failure is the one to report, even if the log or the callback now fails too.
        with contextlib.suppress(Exception):
            run.journal.emit(ending(run, "interrupted" if interrupted else "error", cause))
            await run.journal.flush()
        raise
    run.journal.emit(finished)
    await run.journal.flush()
    return [found.value for found in choose(run)[0]]


async def _search(run: Run, problem: Problem) -> str:
    """Returns what stopped it."""
    world = run.program.world
    if world and world.target.timeout:
        await run.runner.warm_up(world)
    search = Search(run, problem)
    try:
        async with run.budget.timed():
            run.budget.admit(0, 0)
            await search._judge_root()
            await search._apply_edits()
            if search.root.stage != "pruned":
                await plan(run)
            await _follow_strategy(run, search)
    except Stop as stop:
        return stop.by
    return "exhausted"


async def _explanation(run: Run) -> str | None:
    """It was asked for apart from the search, so a search that used all its time still gets one."""
    best = choose(run)[0][0]
    query = explanation_query(run.program, run.positions[best.node.id].view, best.answered.answer)
    run.budget.limits = replace(run.budget.limits, seconds=None)
    try:
        (call,) = await run.calls.ask([Request(best.node.id, query)])
    except Stop:
        return None
    except ModelError as error:
        run.journal.notice(f"there is no explanation: {error}")
        return None
    return call.text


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
