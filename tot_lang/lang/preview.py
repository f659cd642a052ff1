"""Every query of a tree, with placeholders for what only a run can know."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import cast

from tot_lang.lang import deliberation, prompts
from tot_lang.lang.criteria.vote import votes
from tot_lang.lang.planned import planned_action, planned_criterion
from tot_lang.lang.program import Program, Step
from tot_lang.lang.prompts import Attempt, View
from tot_lang.lang.template import Placeholder, Template
from tot_lang.lang.thinking import after_thinking, before_thinking
from tot_lang.query import Choice, Message, Prompt, Query, Shape, Text, split_boundary

MOVES = Choice((Placeholder.named("moves"),))
REASONING = Placeholder.named("reasoning")
PICKED = Placeholder.named("picked_examples")
_RESULT = Placeholder.named("result")
_PAIR = (Placeholder.named("first"), Placeholder.named("second"))
_UNKNOWN_STATE = cast("Mapping[str, object]", Placeholder.named("state"))


@dataclass(frozen=True)
class Preview:
    opening: Prompt
    queries: Mapping[str, Query]
    # The queries whose shape a world picks, each with the shape that serves where it picks none.
    own_shapes: Mapping[str, Shape] = field(default_factory=dict)
    sub_trees: Mapping[str, "Preview"] = field(default_factory=dict)  # By the title of their step.

    def walk(self, prefix: str = "") -> Iterator[tuple[str, "Preview"]]:
        """Itself and its sub-trees, each with the prefix that keeps its titles apart."""
        yield prefix, self
        for title, inner in self.sub_trees.items():
            yield from inner.walk(f"{prefix}{title}_")


def blank_view(program: Program, examples: Sequence[str | Prompt], *, in_full: bool = False) -> View:
    """The root as it is before there are any inputs."""
    names = {path[0] for template in (program.prompt, *program.templates) for path in template.paths}
    values = {name: Placeholder.named(name) for name in names - {"state", "result", "reason", "attempt"}}
    if in_full and PICKED in examples:  # What the problem shares with its examples moves above them.
        program = replace(program, prompt=Template((Placeholder.named("problem.text"),)))
    if not (program.spec.initial.chat and PICKED in examples):
        return View(prompts.opening(program, values, examples), values, _UNKNOWN_STATE)
    *earlier, problem = prompts.opening(program, values, [one for one in examples if one != PICKED]).messages
    return View(Prompt("", (*earlier, Message("user", PICKED), problem)), values, _UNKNOWN_STATE)


def preview(program: Program, root: View, moves: Shape | None = None, *, in_full: bool = False) -> Preview:
    """`moves` are the root's, if known. `in_full` adds what only source needs, such as each revision."""
    unknown = {name: Placeholder.named(name) for name in ("thought", "depth")}
    later = View(root.opening, {**unknown, **root.values}, _UNKNOWN_STATE, (), REASONING + "\n")
    queries: dict[str, Query] = {}
    own_shapes = {}
    for title, step, view, attempts in _thoughts(program, root, later, in_full):
        query = _writing(step, prompts.thought_prompt(program, step, view, attempts), view, varied=True)
        if moves and view is root:
            query = replace(query, shape=moves)
        elif step.moves:
            own_shapes[title] = query.shape
            query = replace(query, shape=MOVES, temperature=step.temperature_for(Text(), varied=True))
        queries |= _in_turn(title, step, query)
    if not program.steps:
        later = root
    for criterion in program.questions("vital", "fatal", "graded", "stopping"):
        queries[criterion.name] = prompts.criterion_query(program, criterion, later)
    if not program.world_defines("answer"):
        revisions = _revisions("revision", program.spec.answer.revise.max, in_full)
        for title, attempts in {"conclusion": [], **revisions}.items():
            prompt = prompts.conclusion_prompt(program, later, attempts)
            query = _writing(program.conclusion, prompt, later, varied=program.conclusions_vary)
            queries |= _in_turn(title, program.conclusion, query)
    for criterion in program.questions("validation"):
        queries[criterion.name] = prompts.validation_query(program, criterion, later, _RESULT)
    queries |= _plans(program, root, later) | _deliberations(program, root, later)
    if in_full or "explain" in program.spec.answer.model_fields_set:
        queries["explanation"] = prompts.explanation_query(program, later, _RESULT)
    return Preview(root.opening, queries, own_shapes)


def title_of(program: Program, step: Step) -> str:
    if step.action:
        return f"action_{step.action}"
    return "thought" if program.repeats else f"step_{cast('int', step.path[-1]) + 1}"


def _thoughts(
    program: Program, root: View, later: View, in_full: bool
) -> Iterator[tuple[str, Step, View, list[Attempt]]]:
    if not all(step.after.parts and str(step.after.parts[-1]).endswith("\n") for step in program.steps):
        later = replace(later, reasoning=REASONING)  # A thought may go on in the line of the last.
    for depth, step in enumerate(program.steps):
        is_ranked = isinstance(step.shape, Choice) and not step.moves
        if not step.asks_model or ((is_ranked or step.moves) and not step.rank):
            continue
        title = title_of(program, step)
        step = replace(step, bound={"item": Placeholder.named("item")}) if step.each else step
        is_first = step.when == "first" if program.repeats else not depth and not step.each
        may_be_first = step.when == "always" if program.repeats else not depth and step.each
        # Thinking lays out a line with no thoughts in fewer turns.
        if title == "thought" or (step.think and may_be_first):
            yield f"first_{title}", step, root, []
        yield title, step, root if is_first else later, []
        most = 0 if is_ranked else program.spec.reasoning.revise.max
        for name, attempts in _revisions(f"{title}_revision", most, in_full).items():
            yield name, step, later, attempts


def _in_turn(title: str, step: Step, query: Query) -> dict[str, Query]:
    """All that one reply takes: its thinking, itself, and what follows a tool's result."""
    queries = {}
    if think := step.think:
        temperature = 0.0 if think.shared or isinstance(query.shape, Choice) else query.temperature
        thinking = Query(before_thinking(query), Text(()), think.max_tokens, temperature)
        queries[f"{title}_thinking"] = thinking
        query = replace(query, prompt=after_thinking(query, Placeholder.named("thinking.text")))
    queries[title] = query
    if step.tools:
        text = "".join(split_boundary(query.prompt.text)) + Placeholder.named("thought.so_far")
        queries[f"{title}_after_tool"] = replace(query, prompt=replace(query.prompt, text=text))
    return queries


def _revisions(title: str, most: int, in_full: bool) -> dict[str, list[Attempt]]:
    """Each has all the attempts before it in view."""
    ends = [f"_{number}" if number > 1 else "" for number in range(1, most + 1)][: None if in_full else 1]
    # As plain text, since a template would give a placeholder its own name for it.
    attempts = [
        Attempt(str(Placeholder.named(f"attempt{end}")), str(Placeholder.named(f"reason{end}")))
        for end in ends
    ]
    return {title + end: attempts[:count] for count, end in enumerate(ends, 1)}


def _plans(program: Program, root: View, later: View) -> dict[str, Query]:
    plan, queries = program.spec.reasoning.plan, {}
    for kind in deliberation.PLANNING:
        if getattr(plan, kind):
            query = deliberation.plan_query(program, root, kind, (), 0)
            text = query.prompt.text.removesuffix("1.") + Placeholder.named("plan.so_far")
            queries[f"plan_{kind}"] = replace(query, prompt=replace(query.prompt, text=text))
    if plan.actions:
        step = planned_action(1, Placeholder.named("plan.action"))
        queries["planned_action"] = _writing(
            step, prompts.thought_prompt(program, step, later), later, varied=True
        )
    if plan.criteria:
        criterion = planned_criterion(0, Placeholder.named("plan.criterion"))
        queries["planned_criterion"] = prompts.criterion_query(program, criterion, later)
    return queries


def _deliberations(program: Program, root: View, later: View) -> dict[str, Query]:
    asked, queries = program.deliberation, {}
    for vote in votes(program):
        if program.spec.initial.chat:  # With no reasoning yet, the question joins the problem's turn.
            queries[f"first_{vote.name}"] = _vote(root, vote.question)
        queries[vote.name] = _vote(later, vote.question)
    if asked.objection:
        queries["objection"] = deliberation.objection_query(program, later, _RESULT)
        queries["refuted"] = deliberation.refuted_query(
            program, later, _RESULT, Placeholder.named("objection")
        )
    if asked.consistent:
        queries["discriminator"] = deliberation.consistency_query(program, later, _RESULT)
    if asked.match:
        queries["tournament"] = deliberation.comparison_query(root, asked.match, _PAIR, "review")
    return queries


def _vote(view: View, question: Template) -> Query:
    """Only a run knows how many siblings there are."""
    query = deliberation.comparison_query(view, question, _PAIR, "evaluate")

    def opened(text: str) -> str:
        return text.replace(f"A. {_PAIR[0]}\nB. {_PAIR[1]}", Placeholder.named("vote.candidates"))

    messages = tuple(replace(one, content=opened(one.content)) for one in query.prompt.messages)
    letters = Choice((Placeholder.named("vote.letters"),))
    return replace(query, prompt=Prompt(opened(query.prompt.text), messages), shape=letters)


def _writing(step: Step, prompt: Prompt, view: View, *, varied: bool) -> Query:
    shape = step.template.previewed(view.scope(**step.bound)) if step.template else step.shape
    return Query(prompt, shape, step.max_tokens, step.temperature_for(shape, varied=varied))
