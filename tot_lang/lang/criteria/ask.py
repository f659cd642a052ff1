"""A question to the model: yes or no, or a grade from 1 to 9."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tot_lang.events import Called, Judged, worded
from tot_lang.lang import prompts
from tot_lang.lang.context import Context
from tot_lang.lang.criteria.judges import NO_REPLY, Judges, Subject
from tot_lang.lang.program import Declaration, Question


@dataclass(frozen=True, kw_only=True)
class Ask(Question):
    key = "ask"
    turn = 1

    @classmethod
    def settings(cls, context: Context, item: Declaration) -> dict[str, Any]:
        ask = context.template(item.spec.ask, (*item.path, "ask"), item.names)
        return {"label": item.spec.ask.strip() or "question", "ask": ask, "wrap": item.wrap}

    @property
    def waits_for_others(self) -> bool:
        return self.group != "graded" and not self.advisory

    async def judge(self, judges: Judges, nodes: Sequence[Subject]) -> list[Judged]:
        queries = [
            prompts.validation_query(judges.program, self, node.view, worded(node.value))
            if self.group == "validation"
            else prompts.criterion_query(judges.program, self, node.view)
            for node in nodes
        ]
        calls = await judges.ask([(node.id, query) for node, query in zip(nodes, queries, strict=True)])
        return [self._read(node.id, call) for node, call in zip(nodes, calls, strict=True)]

    def _read(self, node: str, call: Called) -> Judged:
        if not call.probabilities or not call.options:
            return self.judged(node, "model", False, reason=call.too_long or NO_REPLY)
        if self.group == "graded":
            weighed = zip(call.options, call.probabilities, strict=True)
            grade = sum((int(option) - 1) / 8 * probability for option, probability in weighed)
            return self.judged(node, "model", True, value=grade, weight=self.weight)
        yes = chance_of_yes(call) or 0.0
        # An even chance is no answer against the node.
        return self.judged(node, "model", yes >= 0.5 if self.expect else yes <= 0.5, value=yes)


def chance_of_yes(call: Called) -> float | None:
    if not call.probabilities or not call.options:
        return None
    weighed = zip(call.options, call.probabilities, strict=True)
    return sum(probability for option, probability in weighed if option.lower() == "yes")
