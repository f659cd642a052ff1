"""The queries that plan, compare and refute. Like all others, each follows the text that it is about."""

import string
from collections.abc import Sequence
from typing import Literal

from tot_lang.lang import prompts
from tot_lang.lang.program import SAMPLING_TEMPERATURE, Program
from tot_lang.lang.prompts import View
from tot_lang.lang.template import Template
from tot_lang.query import Choice, Prompt, Query, Role, Text, continued

Planning = Literal["routes", "actions", "criteria"]
PLANNING: dict[Planning, str] = {
    "routes": "Do not answer yet. List different approaches to this, one short sentence each.",
    "actions": "Do not answer yet. List kinds of step that would help here, each as a short instruction.",
    "criteria": "Do not answer yet. List what is true of good reasoning on this, one short sentence each.",
}
PLANNING_TRIES = 2
MOST_COMPARED = 8


def plan_query(program: Program, root: View, kind: Planning, earlier: Sequence[str], seed: int) -> Query:
    """The next item of a list. The earlier ones are in view, so that it differs from them."""
    asked = prompts.follow_up(root.opening, PLANNING[kind])
    listed = "".join(f"{number}. {item}\n" for number, item in enumerate(earlier, 1))
    text = f"{asked.text}\n".lstrip("\n") + f"{listed}{len(earlier) + 1}."
    max_tokens = program.spec.reasoning.plan.max_tokens
    return Query(Prompt(text, asked.messages), Text(), max_tokens, SAMPLING_TEMPERATURE, seed, "plan")


def comparison_query(view: View, question: Template, candidates: Sequence[str], role: Role) -> Query:
    letters = tuple(string.ascii_uppercase[: len(candidates)])
    # A line break in a candidate could pass for the start of another.
    listed = "".join(
        f"\n{letter}. {' '.join(text.split())}" for letter, text in zip(letters, candidates, strict=True)
    )
    cue = "Answer with one letter." if view.opening.messages else "Letter:"
    request = f"Candidates:{listed}\nQuestion: {question.render(view.scope())}\n{cue}"
    return Query(prompts.follow_up(prompts.reasoned(view), request), Choice(letters), role=role)


def objection_query(program: Program, view: View, result: str) -> Query:
    template, spec = program.deliberation.objection, program.spec.answer.refute
    assert template is not None and spec is not None
    asked = prompts.follow_up(
        prompts.concluded(program, view, result), template.render(view.scope(result=result))
    )
    text = f"{asked.text}\n".lstrip("\n") + "Objection:"
    return Query(Prompt(text, asked.messages), Text(), spec.max_tokens, role="review")


def refuted_query(program: Program, view: View, result: str, objection: str) -> Query:
    assert program.deliberation.refuted is not None
    asked = objection_query(program, view, result).prompt
    question = program.deliberation.refuted.render(view.scope(result=result))
    return prompts.yes_or_no(Prompt(continued(asked.text, objection), asked.messages), question)


def consistency_query(program: Program, view: View, result: str) -> Query:
    assert program.deliberation.consistent is not None
    question = program.deliberation.consistent.render(view.scope(result=result))
    return prompts.yes_or_no(prompts.concluded(program, view, result), question)


def removal_query(line: Prompt, step: str, reason: str) -> Query:
    """Whether a user's wish to remove the last step of a line is sound."""
    because = f" The reason given: {' '.join(reason.split())}" if reason else ""
    return prompts.yes_or_no(
        line, f'Should "{" ".join(step.split())}" be dropped as wrong or unhelpful?{because}'
    )


def removal_reason_query(asked: Query, *, approved: bool) -> Query:
    text = continued(asked.prompt.text, "Yes, because" if approved else "No, because")
    return Query(Prompt(text, asked.prompt.messages), Text(), 48, role="review")
