"""The exact text of every query.

Each prompt is the same opening, then the reasoning, then what is particular to the query, so that all the
queries about one node share that node's cache. Only a `prefix` that the user wrote goes before it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from tot_lang.lang.program import Program, Question, Step
from tot_lang.lang.template import Template
from tot_lang.query import Choice, Message, Prompt, Query, continued

# Both letter cases are weighed, since a model's choice between them says nothing about its answer.
YES_NO = Choice(("Yes", "No", "yes", "no"))
GRADES = Choice(tuple("123456789"))
_CONCLUSION_CUE = "Answer:"


@dataclass(frozen=True, slots=True)
class View:
    """What the templates can see at one node."""

    opening: Prompt
    values: Mapping[str, object]  # The inputs, and what `prepare` derived from them.
    state: Mapping[str, object] = field(default_factory=dict)
    thoughts: tuple[str, ...] = ()
    reasoning: str = ""

    @property
    def last_thought(self) -> str:
        return self.thoughts[-1] if self.thoughts else ""

    def scope(self, **more: object) -> dict[str, object]:
        return {
            "thought": self.last_thought,
            "depth": len(self.thoughts),
            **self.values,
            "state": self.state,
            **more,
        }


@dataclass(frozen=True)
class Attempt:
    """A thought or a conclusion that was rejected, and why."""

    text: str
    reason: str
    node: str = ""


def opening(program: Program, values: Mapping[str, object], examples: Sequence[str | Prompt]) -> Prompt:
    """The root's prompt. An example is text, or the prompt that `worked_example` gave."""
    problem = _notes(program) + program.prompt.render(values)
    return _laid_out(program, program.preamble.render(values), examples, problem)


def fixed_opening(program: Program, examples: Sequence[str | Prompt]) -> Prompt | None:
    """The root's prompt up to its first input."""
    if program.preamble.paths:
        return None
    literal = takewhile(lambda part: isinstance(part, str), () if _notes(program) else program.prompt.parts)
    return _laid_out(program, program.preamble.render({}), examples, "".join(map(str, literal)))


def _laid_out(program: Program, preamble: str, examples: Sequence[str | Prompt], problem: str) -> Prompt:
    if not program.spec.initial.chat:
        shown = [example if isinstance(example, str) else example.text for example in examples]
        return Prompt("".join(part.rstrip("\n") + "\n\n" for part in [preamble, *shown] if part) + problem)
    texts = [preamble, *(example for example in examples if isinstance(example, str))]
    system = "\n\n".join(text.rstrip("\n") for text in texts if text)
    messages = [Message("system", system)] if system else []
    for example in examples:
        if isinstance(example, Prompt):
            messages += [example.messages[-1], Message("assistant", example.text.rstrip("\n"))]
    return Prompt("", (*messages, Message("user", problem.rstrip("\n"))))


def _notes(program: Program) -> str:
    """They go before the problem, whose last words may be the cue for the first thought."""
    initial = program.spec.initial
    return "".join(
        title + "".join(f"\n- {name}: {text}" for name, text in notes.items()) + "\n\n"
        for title, notes in (("Keep in mind:", initial.inject), ("The answer must meet:", initial.conditions))
        if notes
    )


def noted(prompt: Prompt, note: str) -> Prompt:
    """An opening with a user's note after its problem."""
    if not prompt.messages:
        return Prompt(f"{_on_new_line(prompt.text)}Note: {note}\n")
    return follow_up(prompt, f"Note: {note}")


def bare_opening(program: Program, values: Mapping[str, object]) -> Prompt:
    """The problem alone, as an example states it."""
    problem = program.prompt.render(values)
    if program.spec.initial.chat:
        return Prompt("", (Message("user", problem.rstrip("\n")),))
    return Prompt(problem)


def worked_example(program: Program, view: View, answer: str | None) -> Prompt:
    text = _so_far(view)
    if answer is not None:
        text = continued(
            _followed(view, _render(program.conclusion_wrap.suffix, view, _CONCLUSION_CUE)), answer
        )
    return Prompt(text, view.opening.messages)


def extended(step: Step, view: View, thought: str, state: Mapping[str, object]) -> View:
    """The view after one more thought, which led to `state`."""
    written = continued(step.prompt.render(view.scope(**step.bound)), thought)
    after = step.after.render(
        view.scope(**step.bound, thought=thought, depth=len(view.thoughts) + 1, state=state)
    )
    return View(view.opening, view.values, state, (*view.thoughts, thought), view.reasoning + written + after)


def thought_prompt(program: Program, step: Step, view: View, attempts: Sequence[Attempt] = ()) -> Prompt:
    before = _so_far(view) if step.history else _on_new_line(view.opening.text)
    cue = step.prompt.render(view.scope(**step.bound))
    text = _with_attempts(before + cue, cue, program.thought_revision, view, attempts)
    return Prompt(text, view.opening.messages)


def conclusion_prompt(program: Program, view: View, attempts: Sequence[Attempt] = ()) -> Prompt:
    wrap = program.conclusion_wrap
    cue = _render(wrap.suffix, view, _CONCLUSION_CUE)
    text = _with_attempts(_followed(view, cue), cue, program.revision, view, attempts)
    return _prefixed(Prompt(text, view.opening.messages), _render(wrap.prefix, view))


def _with_attempts(text: str, cue: str, revision: Template, view: View, attempts: Sequence[Attempt]) -> str:
    for attempt in attempts:
        feedback = revision.render(view.scope(reason=attempt.reason, attempt=attempt.text))
        if ("attempt",) in revision.paths:  # The feedback shows the attempt itself.
            before = _on_new_line(text.removesuffix(cue.lstrip("\n")))
        else:
            before = f"{continued(text, attempt.text)}\n"
        text = _on_new_line(before + feedback) + cue.lstrip("\n")
    return text


def reasoned(view: View) -> Prompt:
    """The problem and the thoughts so far."""
    return Prompt(_so_far(view), view.opening.messages)


def concluded(program: Program, view: View, result: str) -> Prompt:
    prompt = conclusion_prompt(program, view)
    return Prompt(continued(prompt.text, result), prompt.messages)


def follow_up(about: Prompt, request: str) -> Prompt:
    """A request about what has been written: the user's next turn in a chat, and otherwise the next line."""
    if not about.messages:
        return Prompt(
            about.text + request if request.startswith("\n") else _on_new_line(about.text) + request
        )
    request = request.lstrip("\n")
    if about.text:
        return Prompt(
            "", (*about.messages, Message("assistant", about.text.rstrip("\n")), Message("user", request))
        )
    *earlier, problem = about.messages
    return Prompt("", (*earlier, Message("user", f"{problem.content}\n\n{request}")))


def yes_or_no(about: Prompt, question: str) -> Query:
    cue = "\nAnswer yes or no." if about.messages else "\nYes or no:"
    return Query(follow_up(about, f"Question: {question}{cue}"), YES_NO, role="review")


def criterion_query(program: Program, criterion: Question, view: View) -> Query:
    """A question about the reasoning so far."""
    question = _question(criterion, view.scope())
    if program.spec.initial.chat:
        about = Prompt(view.reasoning, view.opening.messages)
        about = _prefixed(about, _render(criterion.wrap.prefix, view))
        prompt = follow_up(about, question + _cue(criterion, chat=True))
    else:
        text = _followed(view, question) + _cue(criterion, chat=False)
        prompt = Prompt(_render(criterion.wrap.prefix, view) + text)
    return Query(prompt, GRADES if criterion.group == "graded" else YES_NO, role="evaluate")


def validation_query(program: Program, criterion: Question, view: View, result: str) -> Query:
    """A question about a result: after its reasoning, or alone if the tree wraps it in a prefix."""
    scope = view.scope(result=result)
    chat = program.spec.initial.chat
    question = _question(criterion, scope) + _cue(criterion, chat=chat)
    if criterion.wrap.prefix is not None:
        text = (
            criterion.wrap.prefix.render(scope) + result + ("" if criterion.wrap.suffix else "\n") + question
        )
        prompt = Prompt("", (Message("user", text),)) if chat else Prompt(text)
    else:
        prompt = follow_up(concluded(program, view, result), question)
    return Query(prompt, YES_NO, role="review")


def explanation_query(program: Program, view: View, result: object) -> Query:
    step = program.explanation
    request = step.prompt.render(view.scope(result=result))
    if program.spec.initial.chat:
        prompt = follow_up(Prompt(view.reasoning, view.opening.messages), request)
    else:
        prompt = Prompt(_followed(view, request))
    return Query(prompt, step.shape, step.max_tokens, role="review")


def _question(criterion: Question, scope: Mapping[str, object]) -> str:
    # The instruction comes before the item, so that a group's questions share its tokens.
    default = "Rate from 1 (false) to 9 (true): " if criterion.group == "graded" else "Question: "
    lead = default if criterion.wrap.suffix is None else criterion.wrap.suffix.render(scope)
    question = (lead + criterion.ask.render(scope)).rstrip()
    names_scale = criterion.group != "graded" or criterion.wrap.suffix is None
    return question if names_scale else f"{question} (1 is false, 9 is true)"


def _cue(criterion: Question, *, chat: bool) -> str:
    if criterion.group == "graded":
        return "\nAnswer with one digit." if chat else "\nRating:"
    return "\nAnswer yes or no." if chat else "\nYes or no:"


def _prefixed(prompt: Prompt, prefix: str) -> Prompt:
    if not prefix or not prompt.messages:
        return Prompt(prefix + prompt.text, prompt.messages)
    *earlier, problem = prompt.messages
    return Prompt(prompt.text, (*earlier, Message("user", prefix + problem.content)))


def _render(template: Template | None, view: View, default: str = "") -> str:
    return default if template is None else template.render(view.scope())


def _on_new_line(text: str) -> str:
    return text if not text or text.endswith("\n") else text + "\n"


def _so_far(view: View) -> str:
    return _on_new_line(view.opening.text) + view.reasoning


def _followed(view: View, text: str) -> str:
    """The reasoning and then `text`, with one line break between them whichever of the two brings it."""
    if not text and not view.reasoning:
        return view.opening.text
    before = _so_far(view)
    return before.removesuffix("\n") + text if text.startswith("\n") else _on_new_line(before) + text
