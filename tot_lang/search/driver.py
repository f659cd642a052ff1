"""One search from its root to its result, however it ends."""

import asyncio
import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from tot_lang.code import describe
from tot_lang.errors import ConfigError, Diagnostic, InputError, ModelError, TotError
from tot_lang.events import Edited, worded
from tot_lang.lang.inputs import bind
from tot_lang.lang.program import Program
from tot_lang.lang.prompts import explanation_query
from tot_lang.search.answers.choosing import choose, choose_at_once
from tot_lang.search.answers.ending import ending
from tot_lang.search.answers.last_resort import fall_back
from tot_lang.search.budget import PAUSED, SubBudget
from tot_lang.search.evaluate.judging import judge_by_world
from tot_lang.search.journal import Halt, Stop
from tot_lang.search.loop import grow
from tot_lang.search.planning import plan
from tot_lang.search.problem import Problem, pose
from tot_lang.search.run import Run
from tot_lang.search.select import Frontier
from tot_lang.search.state import Answer, SearchNode, SearchTree
from tot_lang.search.steering import Steering
from tot_lang.search.strategies.search import Search
from tot_lang.search.world_calls import WorldCalls
from tot_lang.user_code.runner import Unknown
from tot_lang.user_code.world import Verdict


async def drive(run: Run, problem: Problem, edits: Sequence[Edited], *, explain: bool) -> list[Any]:
    """Search, log the ending, and return the answers' own objects, best first."""
    journal, world = run.tree.journal, run.program.world
    try:
        if world and world.target.timeout:
            await run.code.runner.warm_up(world)
        run.tree.add(None, "root", "", problem.view, problem.state)
        stopped_by = await _search(run, edits)
        if stopped_by != PAUSED:
            await fall_back(run)
        chosen = await choose(run, may_ask=stopped_by != PAUSED)
        finished = ending(run, chosen, stopped_by)
        if explain and chosen.answers:
            finished = replace(finished, explanation=await _explanation(run, chosen.answers[0]))
    except BaseException as error:
        interrupted = isinstance(error, asyncio.CancelledError | KeyboardInterrupt)
        cause = "" if interrupted else str(error) if isinstance(error, TotError) else describe(error)
        # The first failure is the one to report, even if the log or the callback now fails too.
        with contextlib.suppress(Exception):
            journal.emit(ending(run, choose_at_once(run), "interrupted" if interrupted else "error", cause))
            await journal.flush()
        raise
    journal.emit(finished)
    await journal.flush()
    return [answer.value for answer in chosen.answers]


async def _search(run: Run, edits: Sequence[Edited]) -> str:
    """Returns what stopped it."""
    frontier = Frontier(run.program.spec.reasoning.search)
    steering = Steering(edits, frontier)
    try:
        async with run.budget.timed():
            run.budget.pass_gate(0)
            await _judge_root(run)
            frontier.note([], [run.tree.root])
            await steering.apply_due(run)
            if run.tree.root.stage != "pruned" and not run.is_answered:
                run = replace(run, program=await plan(run))
            try:
                await _follow_strategy(run, search := Search(run, frontier, steering))
            except Halt as halt:
                if halt.by == "iterations":
                    await _conclude_best_lines(run, frontier)
                raise
    except Stop as stop:
        if run.tree.outer and stop.by not in ("answer", "iterations", "nodes"):
            raise
        if stop.by == "seconds" and (outage := run.model.outage()):
            raise outage from None
        return stop.by
    return "answer" if run.is_answered else "rollouts" if search.rollouts_left == 0 else "exhausted"


async def _conclude_best_lines(run: Run, frontier: Frontier) -> None:
    """A line of repeated steps may stop anywhere, and an answer from it is better than none."""
    program = run.program
    if run.tree.answers or not program.repeats or program.world_defines("judge"):
        return
    if run.tree.journal.tree.started.format == 1:  # Its replay must end where the run did.
        return
    best = frontier.best(program.spec.reasoning.search.width)
    if leaves := [leaf for leaf in best if leaf.stage == "evaluated" and leaf.depth]:
        run.notice("the iterations ran out, so the best lines were concluded as they stood")
        for leaf in leaves:
            leaf.concludes = True
        await grow(run, leaves)


async def solve_sub_tree(
    outer: Run, leaf: SearchNode, program: Program, inputs: Mapping[str, object]
) -> tuple[str, float] | Verdict:
    """On the outer run's model, code, budget and log."""
    try:
        problem = await pose(program, bind(program.inputs, (), inputs))
    except InputError as error:
        return Verdict(False, str(error))
    budget = SubBudget(program.limits, outer.budget)
    tree = SearchTree(outer.tree.journal, budget, leaf)
    world = WorldCalls(program.world, outer.code) if program.world else None
    run = Run(program, tree, budget, outer.model, outer.code, world, solve_sub_tree)
    given = ", ".join(worded(value) for value in problem.inputs.values())
    tree.add(leaf, "root", f"{program.name}({given})", problem.view, problem.state)
    stopped_by = await _search(run, ())
    if stopped_by == "nodes" and not outer.budget.allow_nodes(1):
        raise Halt("nodes")
    await fall_back(run)
    chosen = await choose(run, may_ask=True)
    if not chosen.answers:
        return Verdict(False, ending(run, chosen, stopped_by).evidence)
    return worded(chosen.answers[0].value), 1.0 if chosen.confidence is None else chosen.confidence


async def _judge_root(run: Run) -> None:
    root = run.tree.root
    if run.world:
        if isinstance(arrival := await run.world.arrival(root.world_state), Unknown):
            raise InputError(arrival.reason)
        run.tree.twins[run.state_key(arrival.key, 0)] = root
    if failure := (await judge_by_world(run, [root])).get(root):
        run.tree.prune(root, failure)
    else:
        run.tree.settle(root, "evaluated")


async def _follow_strategy(run: Run, search: Search) -> None:
    strategy = run.program.strategy
    try:
        await strategy.target(search)
    except (Stop, TotError):
        raise
    except Exception as error:
        if error is search.failure:  # It came from below, such as from the user's event callback.
            raise
        message = f"{strategy.name} raised {describe(error)}"
        raise ConfigError(
            [Diagnostic(strategy.place, message, "A strategy is `async def name(search)`.")]
        ) from error


async def _explanation(run: Run, best: Answer) -> str | None:
    """It was asked for apart from the search, so a search that used all its time still gets one."""
    query = explanation_query(run.program, best.node.view, best.answered.answer)
    run.budget.limits = replace(run.budget.limits, seconds=None)
    try:
        (call,) = await run.model.ask_whole([(best.node.id, query)])
    except Stop:
        return None
    except ModelError as error:
        run.notice(f"there is no explanation: {error}")
        return None
    if call.finish in ("length", "context"):
        run.notice("there is no explanation: the model did not finish it")
        return None
    return call.text
