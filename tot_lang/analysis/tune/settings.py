"""The search settings that are worth trying on a tree, the likeliest gain first."""

from collections.abc import Iterator

from tot_lang.analysis.tune.race import Prior
from tot_lang.analysis.tune.variants import Edit, Part
from tot_lang.lang.program import SAMPLING_TEMPERATURE, Program
from tot_lang.query import Choice

MOST_BRANCHES = 32
FEWEST_VOTERS = 5
COOLER = 0.5


def proposals(program: Program) -> Iterator[tuple[Part, Prior]]:
    """No prior is high enough for a setting to be kept unseen, since most of them cost time."""
    search, last = program.spec.reasoning.search, program.conclusion
    writers = [step for step in program.steps or [last] if step.asks_model]
    sampled = [step for step in writers if not step.moves and not isinstance(step.shape, Choice)]
    if not sampled and not program.steps:  # One ranking of options has nothing to set.
        return
    branches, iterations = search.branches.max, search.max_iterations
    if sampled and program.spec.answer.choose != "agreement" and not program.can_prove:
        voters = {"reasoning.search.branches": FEWEST_VOTERS} if branches < FEWEST_VOTERS else {}
        yield _part({"answer.choose": "agreement", **voters}), Prior(0.014, 0.06)
    if branches < MOST_BRANCHES and not search.branches.all:
        more = min(MOST_BRANCHES, max(2 * branches, 3))
        yield _part({"reasoning.search.branches": more}), Prior(0.01, 0.05)
    if program.steps:
        longer = {"reasoning.search.max_iterations": 2 * iterations} if iterations else {}
        yield _part({"reasoning.search.width": 2 * search.width, **longer}), Prior(0.005, 0.05)
    now = sampled[0].temperature if sampled else 0
    if branches > 1 and now != 0 and (now is None or now == search.temperature or not program.steps):
        key = "reasoning.search.temperature" if program.steps else "answer.conclusion.temperature"
        yield _part({key: round(COOLER * (now or SAMPLING_TEMPERATURE), 2)}), Prior(0.0, 0.05)


def _part(values: dict[str, object]) -> Part:
    words = ", ".join(f"{key.rpartition('.')[2]} {value}" for key, value in values.items())
    edits = tuple(Edit(key=key, value=value) for key, value in values.items())
    return Part(kind="settings", words=f"settings: {words}", edits=edits)
