"""One iteration of every search: select, review, generate, evaluate."""

from tot_lang.search.evaluate.scoring import evaluate
from tot_lang.search.generate import BranchRequest, conclude_finished, generate, generate_again
from tot_lang.search.review import review
from tot_lang.search.run import Run
from tot_lang.search.select import select
from tot_lang.search.state import SearchNode


async def iterate(run: Run, wanted: list[SearchNode], branches: int | None) -> list[SearchNode]:
    """Take the leaves that a strategy wants through the four phases. Returns the new leaves."""
    leaves = await select(run, wanted)
    return await grow(run, leaves, branches)


async def grow(run: Run, leaves: list[SearchNode], branches: int | None = None) -> list[SearchNode]:
    reviewed = await review(run, leaves)
    new = await generate(run, reviewed, branches)
    evaluated = await evaluate(run, new)

    living = evaluated.living
    living += await _revise(run, evaluated.conclusions_to_revise)
    living += await _revise(run, evaluated.thoughts_to_revise)
    living = list(dict.fromkeys(living))

    # A world's answer costs nothing, so a finished state need not wait to be selected.
    await evaluate(run, await conclude_finished(run, living), announce=False)
    return [node for node in living if node.stage == "evaluated"]


async def _revise(run: Run, requests: list[BranchRequest]) -> list[SearchNode]:
    """Write rejected nodes again, with the reason in view."""
    living = []
    while requests and not run.is_answered:
        evaluated = await evaluate(run, await generate_again(run, requests))
        living += evaluated.living
        requests = evaluated.conclusions_to_revise + evaluated.thoughts_to_revise
    return living
