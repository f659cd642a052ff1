"""Choosing the rows that one problem is shown."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from itertools import islice
from typing import TypeVar

from tot_lang.errors import ConfigError, Diagnostic, InputError
from tot_lang.events import Trajectory
from tot_lang.lang.program import Program
from tot_lang.lang.spec.initial import ExampleSpec
from tot_lang.lang.tree_file import TreeFile
from tot_lang.learning.examples import in_prompt_order
from tot_lang.search.examples.rows import MOST_FAULTS, fault_at
from tot_lang.search.examples.shelf import Shelf, shelf_of

MOST_PASSED_OVER = 50
MOST_CHECKED = 1_000
Shown = TypeVar("Shown")


async def pick(
    program: Program,
    file: TreeFile,
    how: ExampleSpec,
    inputs: Mapping[str, object],
    work: Callable[[Trajectory], Awaitable[Shown]],
    *,
    may_store: bool,
) -> tuple[list[tuple[Trajectory, Shown]], tuple[str, ...]]:
    """The rows in the prompt's order, each with what `work` made of it; and notices.

    A row that `work` refuses may suit another problem, so the next one takes its place.
    """
    shelf = await asyncio.to_thread(shelf_of, program, file, how, may_store=may_store)
    shown: dict[int, tuple[Trajectory, Shown]] = {}
    faults: list[Diagnostic] = []
    for position in islice(shelf.candidates(inputs, how), how.k + MOST_PASSED_OVER):
        row = shelf.row(position)
        try:
            shown[position] = row, await work(row)
        except InputError as error:
            faults.append(fault_at(file, shelf.line(position), row.row, error))
        if len(shown) == how.k:
            break
    if len(faults) > 1 and not shown and _stands_alone(program, shelf, inputs):
        raise ConfigError(faults[:MOST_FAULTS])
    more = f" So were {len(faults) - 1} more." if faults[1:] else ""
    notices = tuple(
        f"{one.place}: {one.message.rstrip('.')}. It was passed over.{more}" for one in faults[:1]
    )
    order = in_prompt_order(list(shown)) if how.pick == "nearest" else list(shown)
    return [shown[position] for position in order], notices


async def check_rows(
    program: Program, file: TreeFile, how: ExampleSpec, work: Callable[[Trajectory], Awaitable[object]]
) -> None:
    """Put the first rows through the tree's code and shapes, if they need nothing from a problem."""
    shelf, faults = shelf_of(program, file, how, may_store=True), []
    for position in range(min(len(shelf), MOST_CHECKED) if _stands_alone(program, shelf, {}) else 0):
        try:
            await work(row := shelf.row(position))
        except InputError as error:
            faults.append(fault_at(file, shelf.line(position), row.row, error))
        if len(faults) == MOST_FAULTS:
            break
    if faults:
        raise ConfigError(faults)


def _stands_alone(program: Program, shelf: Shelf, inputs: Mapping[str, object]) -> bool:
    """Whether the rows take nothing from a problem with these inputs, so that their faults are their own."""
    lacking = (one for one in program.inputs if one.name not in shelf.row(0).inputs)
    return all(not one.required and inputs.get(one.name, one.default) == one.default for one in lacking)
