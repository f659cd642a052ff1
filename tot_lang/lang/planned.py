"""Steps and criteria whose words come from a run. They are literal, so a `${` that the model wrote stays."""

from tot_lang.lang.criteria.ask import Ask
from tot_lang.lang.program import Step
from tot_lang.lang.template import Template
from tot_lang.query import Text


def free_step(action: str, prompt: str) -> Step:
    return Step(Text(), str, 48, None, Template((prompt,)), Template(("\n",)), action=action)


def planned_action(number: int, text: str) -> Step:
    return free_step(f"planned_{number}", f"{text.rstrip('.:')}:")


def planned_criterion(index: int, text: str) -> Ask:
    return Ask(group="graded", index=index, label=text, ask=Template((text,)))
