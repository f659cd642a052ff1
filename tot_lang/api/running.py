"""Starting and resuming runs."""

import asyncio
import contextlib
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tot_lang.api import records, trust
from tot_lang.api.compiling import compiled
from tot_lang.api.shared import SharedModel
from tot_lang.engines.registry import lasting_name
from tot_lang.errors import InputError
from tot_lang.events import (
    ENDED_FOR_GOOD,
    Called,
    Edited,
    Entered,
    Event,
    Finished,
    Fork,
    Noticed,
    Resumed,
    Started,
    Trajectory,
)
from tot_lang.lang.program import Program
from tot_lang.lang.source import overridden
from tot_lang.lang.targets import lmql
from tot_lang.memory import Memory
from tot_lang.query import FixedOpening
from tot_lang.search.budget import Budget, Gate
from tot_lang.search.calls import ModelCalls
from tot_lang.search.code_calls import CodeCalls, Kept
from tot_lang.search.consulting import keeping_states
from tot_lang.search.driver import drive, solve_sub_tree
from tot_lang.search.journal import Journal, OnEvent
from tot_lang.search.problem import Problem, pose
from tot_lang.search.result import Result
from tot_lang.search.run import Run
from tot_lang.search.state import SearchNode, SearchTree
from tot_lang.search.world_calls import WorldCalls
from tot_lang.store import RunLog, fold, read_events
from tot_lang.tree import Tree
from tot_lang.user_code.runner import CodeRunner


@dataclass(frozen=True)
class Setup:
    """Everything that a run needs but its inputs."""

    program: Program
    model: SharedModel
    runner: CodeRunner
    seed: int
    runs: Path | None
    on_event: OnEvent | None
    explain: bool = False
    allow_exec: bool = False
    last_memory: int | None = None  # Later entries are not recalled.
    recalled: Sequence[Trajectory] | None = None  # In place of asking the memory.
    fork: Fork | None = None
    gate: Gate | None = None
    strict: bool = False
    kept: Kept | None = None

    def __post_init__(self) -> None:
        if self.model.runtime == "lmql":
            lmql.check(self.program)

    def require_consent(self, program: Program) -> None:
        if program.executes and not self.allow_exec:
            raise InputError(
                f"{program.name} runs commands or code from its inputs or the model, with your rights and "
                "in no sandbox. Allow that with --allow-exec, or allow_exec=True in Python."
            )


async def start(setup: Setup, inputs: Mapping[str, object]) -> Result:
    program = setup.program
    setup.require_consent(program)
    memory, recalled = program.spec.initial.memory, setup.recalled or ()
    if memory and setup.recalled is None:
        recall = Memory(memory.file).recall
        recalled = await asyncio.to_thread(recall, program.name, inputs, memory.examples, setup.last_memory)
    problem = await pose(program, inputs, recalled, may_store=setup.runs is not None)
    started = records.start_of(program, problem, setup.model, setup.seed)
    with contextlib.ExitStack() as stack:
        log = None
        if setup.runs is not None:
            log = RunLog.create(setup.runs, program.name, records.files_of(program.source))
            stack.callback(log.close)
            trust.seal_choices(log.folder, program, started.model, inputs)
        folder = log.folder if log else None
        name = folder.name if folder else secrets.token_hex(8)
        journal = Journal(log, setup.on_event, Tree(node_type=SearchNode), name)
        journal.emit(replace(started, run=folder.name if folder else None, fork=setup.fork))
        return await _search(setup, program, problem, journal, Budget(started.limits, 0, setup.gate), folder)


async def resume(setup: Setup, folder: Path, edit: Edited | None = None) -> Result:
    """Search again from the root, with every finished call and result of code taken from the log."""
    with contextlib.closing(RunLog(folder)) as log:
        events = read_events(folder)
        earlier = fold(events, folder)
        started, source = earlier.started, setup.program.source
        # A log's overrides can name code, which compiling would import.
        source = overridden(source, started.overrides | source.overrides)
        records.require_same_source(source, started, folder)
        trust.require_consent(
            source, started.inputs, folder, allow_exec=setup.allow_exec, loaded=setup.program.source
        )
        program = compiled(source)
        records.require_same_tree(program, started, folder)
        setup.require_consent(program)
        problem = await pose(program, started.inputs, started.recalled or ())
        limits = records.limits_on_resuming(program, earlier)
        is_replay = edit is None and has_ended(events)
        on_event = None if is_replay and setup.gate else setup.on_event
        tree = Tree(node_type=SearchNode)
        journal = Journal(None if is_replay else log, on_event, tree, started.run or folder.name, events)
        for event in events:
            if isinstance(event, Started | Resumed | Called | Noticed | Finished):
                journal.tree.apply(event)
        journal.emit(Resumed(lasting_name(setup.model.name), limits, records.now()))
        trust.seal_addresses(folder, setup.model.name)
        edits = [event for event in events if isinstance(event, Edited)]
        if edit:
            edits.append(replace(edit, iteration=_last_iteration(events)))
            journal.emit(edits[-1])
        budget = Budget(limits, _last_iteration(events) + is_replay, setup.gate)
        return await _search(setup, program, problem, journal, budget, folder, edits)


def has_ended(events: Sequence[Event]) -> bool:
    last = next((event for event in reversed(events) if isinstance(event, Finished | Resumed)), None)
    return isinstance(last, Finished) and last.stopped_by in ENDED_FOR_GOOD


def _last_iteration(events: Sequence[Event]) -> int:
    return max((event.iteration for event in events if isinstance(event, Entered)), default=0)


async def _search(
    setup: Setup,
    program: Program,
    problem: Problem,
    journal: Journal,
    budget: Budget,
    folder: Path | None,
    edits: Sequence[Edited] = (),
) -> Result:
    for message in (*(warning.message for warning in program.warnings), *problem.notices):
        journal.notice(message)
    opening = (
        FixedOpening(problem.fixed_opening, storable=folder is not None) if problem.fixed_opening else None
    )
    tree, fork = SearchTree(journal, budget), journal.tree.started.fork
    if fork:
        program = program.at_temperature(fork.temperature)
        tree.given |= fork.given
    model = ModelCalls(keeping_states(setup.model.engine, program), journal, budget, opening)
    code = CodeCalls(setup.runner, journal, strict=setup.strict, kept=setup.kept)
    run = Run(
        program,
        tree,
        budget,
        model,
        code,
        WorldCalls(program.world, code) if program.world else None,
        solve_sub_tree,
    )
    answers = await drive(run, problem, edits, explain=setup.explain)
    if tree.has_proof and not fork and (memory := program.spec.initial.memory):
        try:
            if folder and journal.earlier:
                trust.require_memory_file(folder, memory.file, allow_exec=setup.allow_exec)
            await asyncio.to_thread(Memory(memory.file).keep, journal.tree)
        except InputError as error:
            journal.notice(f"the answer was not remembered: {error}")
            await journal.flush()
    return Result.of(journal.tree, folder, answers)
