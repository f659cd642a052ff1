"""What can be said about a tree without a model."""

from collections.abc import Mapping

from tot_lang.api.blocking import block_on
from tot_lang.code import describe
from tot_lang.errors import InputError
from tot_lang.lang.preview import Preview, blank_view, preview
from tot_lang.lang.program import Program
from tot_lang.search.problem import pose, worked_examples
from tot_lang.search.world_calls import shape_of


def preview_of(program: Program, inputs: Mapping[str, object] | None = None) -> Preview:
    """Its queries, for these inputs or with placeholders. This also runs its examples through its code."""
    if inputs is None:
        return preview(program, blank_view(program, block_on(worked_examples(program))))
    problem = block_on(pose(program, inputs))
    try:
        moves = program.world.target.moves(problem.state) if program.world else None
    except Exception as error:
        raise InputError(f"the world's moves raised {describe(error)}") from None
    return preview(program, problem.view, shape_of(moves))
