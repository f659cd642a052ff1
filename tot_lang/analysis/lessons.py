"""Running a tree on a labelled row, to get what a judge is fitted on."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from tot_lang.analysis.right_lines import MOST_NODES, IsRight, RightLines, can_enumerate, without_model
from tot_lang.api.shared import SharedModel
from tot_lang.api.tree_of_thoughts import TreeOfThoughts, altered, program_of, setup_of
from tot_lang.concurrency import together
from tot_lang.engines.base import EngineSettings
from tot_lang.errors import ContextOverflow
from tot_lang.lang.criteria.learned import features_prompt, learned, prompts_digest, sibling_groups
from tot_lang.lang.program import Program
from tot_lang.lang.spec.reasoning import BranchesSpec
from tot_lang.learning.judge import Kind, is_option
from tot_lang.learning.judge_fitting import Lesson, Siblings
from tot_lang.query import Choice, Query
from tot_lang.search.consulting import features, origin_of
from tot_lang.search.result import Result
from tot_lang.search.state import SearchNode
from tot_lang.search.strategies.search import Search
from tot_lang.tree import score_of

FEWEST_SAMPLES = 4
MOST_OPTIONS = 64  # The likeliest, of one choice.

Strategy = Callable[[Search], Awaitable[None]]
Labels = Mapping[SearchNode, bool]  # Whether a node led to a right answer. Some are not known.


async def gather(tree: TreeOfThoughts, inputs: Mapping[str, object], is_right: IsRight) -> Lesson:
    """Search wide enough to have right and wrong siblings. It writes no run folder."""
    program = program_of(tree)
    graded = tuple(one for one in program.criteria["graded"] if one not in learned(program))
    program = _searching(replace(program, criteria={**program.criteria, "graded": graded}), negligible=0.0)
    if can_enumerate(program):
        lines = RightLines(is_right)
        await _find(tree, program, inputs, lines)
        if lines.onward:
            wide = _searching(program, branches=_branches(MOST_OPTIONS), stop="exhaust", max_iterations=None)
            _, nodes = await _run(altered(tree, program=wide, runs=None), inputs, lines.follow)
            return await _lesson(tree, nodes, {node: node in lines.followed for node in nodes})
    else:
        are_options = not program.steps and isinstance(program.conclusion.shape, Choice)
        own = program.spec.reasoning.search.branches.max
        branches = _branches(max(own, MOST_OPTIONS if are_options else FEWEST_SAMPLES))
        program = _searching(program, branches=branches, stop="exhaust", widen=False)
    return (await observe(altered(tree, program=program, runs=None), inputs, is_right))[1]


async def observe(
    tree: TreeOfThoughts, inputs: Mapping[str, object], is_right: IsRight
) -> tuple[Result, Lesson]:
    """An ordinary run, and what its nodes teach."""
    result, nodes = await _run(tree, inputs, program_of(tree).strategy.target)
    answers = [node for node in nodes if node.answered]
    labels: dict[SearchNode, bool] = {}
    for answer, right in zip(answers, await together(is_right(one.value) for one in answers), strict=True):
        for node in answer.path():
            labels[node] = labels.get(node, False) or right
    return result, await _lesson(tree, nodes, labels)


async def _find(
    tree: TreeOfThoughts, program: Program, inputs: Mapping[str, object], lines: RightLines
) -> None:
    program = _searching(program, branches=BranchesSpec.model_validate("all"), stop="exhaust", widen=True)
    spec = _searching(program, max_iterations=None).spec
    budget = spec.reasoning.budget.model_copy(update={"nodes": MOST_NODES})
    quiet = {
        "initial": spec.initial.model_copy(update={"memory": None}),
        "reasoning": spec.reasoning.model_copy(update={"budget": budget}),
        "answer": spec.answer.model_copy(update={"choose": "score", "tournament": None}),
    }
    program = without_model(replace(program, spec=spec.model_copy(update=quiet)))
    model = SharedModel("random", EngineSettings(), None)  # For a state whose moves are not listed.
    finder = altered(tree, program=program, model=model, runs=None, on_event=None, explain=False)
    await _run(finder, inputs, lines.find)


async def _run(
    tree: TreeOfThoughts, inputs: Mapping[str, object], strategy: Strategy
) -> tuple[Result, list[SearchNode]]:
    roots = []

    async def watched(search: Search) -> None:
        roots.append(search.root)
        await strategy(search)

    program, engine = program_of(tree), await setup_of(tree).model.engine()
    engine.keep_states(origin_of(engine, "").layers)
    program = replace(program, strategy=replace(program.strategy, target=watched))
    result = await altered(tree, program=program).acall(**inputs)
    return result, [node for root in roots for node in root.walk()]


async def _lesson(tree: TreeOfThoughts, nodes: Sequence[SearchNode], labels: Labels) -> Lesson:
    program, engine = program_of(tree), await setup_of(tree).model.engine()
    origin = origin_of(engine, prompts_digest(program.spec))

    async def read(kind: Kind, group: Sequence[SearchNode]) -> Siblings | None:
        prompt = features_prompt(program, group[0], reads_states=bool(origin.layers))
        try:
            rows, _ = await features(
                engine, Query(prompt, Choice(tuple(n.text for n in group))), origin.layers
            )
        except ContextOverflow:
            return None
        chances = tuple(node.chance for node in group)
        return Siblings(kind, rows, chances, tuple(labels.get(node, False) for node in group))

    # A judge sees no node that was merged or rejected. An option that was passed over counts as wrong
    # beside a right one, but nothing is known of a text that was not followed to an answer.
    seen = [node for node in nodes if node in labels or node.is_ranked]
    groups = sibling_groups(node for node in seen if node.stage in ("evaluated", "expanded", "final"))
    teaching = [
        (kind, group)
        for kind, group in groups
        if not is_option(kind) or len({labels.get(node, False) for node in group}) > 1
    ]
    read_groups = await together(read(kind, group) for kind, group in teaching)
    ends = [node for node in nodes if node.answered and labels.get(node)]
    best = max(ends, key=score_of).path() if ends else []
    right_line = tuple(node.text for node in best if node.kind == "thought")
    return Lesson(origin, tuple(group for group in read_groups if group), right_line)


def _branches(count: int) -> BranchesSpec:
    return BranchesSpec(min=count, max=count)


def _searching(program: Program, **settings: Any) -> Program:
    """With other search settings, and without compiling it again."""
    reasoning = program.spec.reasoning
    reasoning = reasoning.model_copy(update={"search": reasoning.search.model_copy(update=settings)})
    return replace(program, spec=program.spec.model_copy(update={"reasoning": reasoning}))
