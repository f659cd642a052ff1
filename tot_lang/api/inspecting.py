"""What can be said about a tree without a model."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from tot_lang.api.blocking import block_on
from tot_lang.code import describe
from tot_lang.errors import InputError
from tot_lang.lang.preview import Preview, blank_view, preview, title_of
from tot_lang.lang.program import Program
from tot_lang.query import Choice, Shape
from tot_lang.search.problem import pose, worked_examples


def preview_of(
    program: Program, inputs: Mapping[str, object] | None = None, *, in_full: bool = False
) -> Preview:
    """Its queries, for these inputs or with placeholders. This also runs its examples through its code."""
    if inputs is None:
        root, moves = blank_view(program, block_on(worked_examples(program)), in_full=in_full), None
    else:
        problem = block_on(pose(program, inputs))
        root, moves = problem.view, _moves(program.world.target, problem.state) if program.world else None
    sub_trees = {
        title_of(program, step): preview_of(step.tree.program, in_full=in_full)
        for step in program.steps
        if step.tree
    }
    return replace(preview(program, root, moves, in_full=in_full), sub_trees=sub_trees)


def _moves(world: Any, state: object) -> Shape | None:
    from tot_lang.search.world_calls import shape_of

    try:
        moves = shape_of(world.moves(state))
        return (isinstance(moves, Choice) and shape_of(world.pool(state))) or moves
    except Exception as error:
        raise InputError(f"the world's moves raised {describe(error)}") from None
