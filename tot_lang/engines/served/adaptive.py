"""A hosted API whose models differ in what they take. It learns from refusals, not from models' names."""

import re
from abc import abstractmethod
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

from tot_lang.engines.provider import ModelSpec
from tot_lang.engines.served.backend import Reply, Request, ShapeRefused, most_bytes
from tot_lang.engines.served.http import HttpBackend, Refused

_ABOUT_SHAPE = re.compile(
    r"schema|response.format|output_config|grammar|regex|ebnf|structured|json_valid", re.I
)
_MOST_TOP = re.compile(
    r"\btop_logprobs\b.*?(?:less than or equal to|at most|<=|between \d+ and|\[\d+,) ?(\d{1,4})\b",
    re.I | re.S,
)
_LEAST_CAP = re.compile(
    r"\bmax_\w*tokens\b.*?(?:greater than or equal to|at least|>=|\\u003e=) ?(\d{1,3})\b", re.I | re.S
)
_NOTICED = {"temperature": "so it samples at its own", "seed": "so its replies may not repeat"}


class AdaptiveBackend(HttpBackend):
    optional: ClassVar[tuple[str, ...]] = ("temperature",)  # What a request can do without.

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__(spec)
        self.dropped: set[str] = set()
        self._most_top: int | None = None

    @abstractmethod
    def lowered(self, request: Request) -> tuple[str, dict[str, Any]]:
        """The URL and the body."""

    @abstractmethod
    def reply(self, data: Any, request: Request) -> Reply: ...

    async def complete(self, request: Request) -> Reply:
        while True:
            top = min(request.top, self._most_top or request.top)
            request = replace(request, max_tokens=max(request.max_tokens, self.least_cap), top=top)
            url, whole = self.lowered(request)
            body = {key: value for key, value in whole.items() if key not in self.dropped}
            try:
                reply = await self.call(url, body, partial(self.reply, request=request), most_bytes(request))
                break
            except Refused as refusal:
                self._learn(refusal, request, body)
        lost = (f"{self.name} takes no {key}, {so}" for key, so in _NOTICED.items() if key in self.dropped)
        return replace(reply, notices=(*reply.notices, *lost))

    def _learn(self, refusal: Refused, request: Request, body: dict[str, Any]) -> None:
        if refusal.status not in (400, 403, 422):
            raise refusal
        if (most := _MOST_TOP.search(refusal.detail)) and 0 < int(most[1]) < request.top:
            self._most_top = int(most[1])
            return
        if (least := _LEAST_CAP.search(refusal.detail)) and int(least[1]) > request.max_tokens:
            self.least_cap = int(least[1])
            return
        if request.shape is not None and _ABOUT_SHAPE.search(refusal.detail):
            self.refused_shapes.add(request.shape)
            raise ShapeRefused from None
        detail = refusal.detail.lower()
        named = {key for key in self.optional if key in body and re.search(rf"\b{key}\b", detail)}
        if not named:
            raise refusal
        if named & {"logprobs", "top_logprobs"}:
            named |= {"logprobs", "top_logprobs"}
            self.gives_probabilities = False
        self.dropped |= named
