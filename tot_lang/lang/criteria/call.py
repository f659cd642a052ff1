"""A check by the tree's own code."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

from tot_lang.code import Code
from tot_lang.concurrency import together
from tot_lang.errors import ConfigError, Diagnostic
from tot_lang.events import Judged
from tot_lang.lang.context import Context
from tot_lang.lang.criteria.judges import Judges, Subject
from tot_lang.lang.program import Criterion, Declaration
from tot_lang.user_code.runner import Unknown
from tot_lang.user_code.world import Verdict

MAX_REASON_CHARACTERS = 2_000


@dataclass(frozen=True, kw_only=True)
class Call(Criterion):
    key = "call"
    turn = 0
    code: Code
    timeout: float = 10.0

    @classmethod
    def settings(cls, context: Context, item: Declaration) -> dict[str, Any] | None:
        code = context.function(item.spec.call, (*item.path, "call"))
        return {"label": code.name, "code": code, "timeout": item.spec.timeout} if code else None

    async def judge(self, judges: Judges, nodes: Sequence[Subject]) -> list[Judged]:
        return await together(self._check(judges, node) for node in nodes)

    async def _check(self, judges: Judges, node: Subject) -> Judged:
        said = await judges.compute(self.name, self.code, node, self.timeout, lambda it: self._read(it, node))
        weight = self.weight if self.group == "graded" else None
        reason = getattr(said, "reason", "")[:MAX_REASON_CHARACTERS] or None
        if isinstance(said, Unknown):
            return self.judged(node.id, "code", False, verdict="unknown", weight=weight, reason=reason)
        if not isinstance(said, Verdict):
            return self.judged(node.id, "code", True, value=said, weight=weight)
        verdict, value = "yes" if said else "no", float(said.ok) if weight else None
        passed = weight is not None or said.ok == self.expect
        return self.judged(
            node.id, "code", passed, verdict=verdict, value=value, weight=weight, reason=reason
        )

    def _read(self, result: object, node: Subject) -> Verdict | float:
        if _is_truth(result) or (isinstance(result, Verdict) and _is_truth(result.ok)):
            return Verdict(bool(result), str(getattr(result, "reason", ""))[:MAX_REASON_CHARACTERS])
        if self.group == "graded" and isinstance(result, Real) and 0 <= float(result) <= 1:
            return float(result)
        wanted = "a number from 0 to 1, a bool" if self.group == "graded" else "True, False"
        message = f"{self.code.name} returned {result!r:.80} for {node.value!r:.80}"
        raise ConfigError([Diagnostic(self.code.place, message, f"Return {wanted} or Verdict(ok, reason).")])


def _is_truth(value: object) -> bool:
    return isinstance(value, bool) or (type(value).__module__, type(value).__name__) == ("numpy", "bool")
