"""A thought's own likelihood as its grade, which costs no call."""

from collections.abc import Sequence
from dataclasses import dataclass

from tot_lang.events import Judged
from tot_lang.lang.criteria.judges import Judges, Subject
from tot_lang.lang.program import Criterion


@dataclass(frozen=True, kw_only=True)
class Likelihood(Criterion):
    key = "likelihood"
    turn = 3

    async def judge(self, judges: Judges, nodes: Sequence[Subject]) -> list[Judged]:
        nodes = [node for node in nodes if not node.is_by_code]
        known = [node for node in nodes if node.chance is not None]
        if len(known) < len(nodes):
            judges.notice("the model gives no likelihoods, so that criterion is left out of the scores")
        return [self.judged(node.id, "model", True, value=node.chance, weight=self.weight) for node in known]
