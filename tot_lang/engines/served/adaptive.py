"""A hosted API whose models differ in what they take. It learns from refusals, not from models' names."""

import re
from abc import abstractmethod
from dataclasses import replace
from typing import Any, ClassVar

from tot_lang.engines.provider import ModelSpec
from tot_lang.engines.served.backend import Reply, Request, ShapeRefused, most_bytes
from tot_lang.engines.served.http import HttpBackend, Refused

_ABOUT_SHAPE = re.compile(
    r"schema|response.format|output_config|grammar|regex|ebnf|structured|json_valid", re.I
)
_NOTICED = {"temperature": "so it samples at its own", "seed": "so its replies may not repeat"}


class AdaptiveBackend(HttpBackend):
    optional: ClassVar[tuple[str, ...]] = ("temperature",)  # What a request can do without.

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__(spec)
        self.dropped: set[str] = set()

    @abstractmethod
    def lowered(self, request: Request) -> tuple[str, dict[str, Any]]:
        """The URL and the body."""

    @abstractmethod
    def reply(self, data: Any, request: Request) -> Reply: ...

    async def complete(self, request: Request) -> Reply:
        while True:
            url, whole = self.lowered(request)
            body = {key: value for key, value in whole.items() if key not in self.dropped}
            try:
                reply = await self.call(
                    url, body, lambda data: self.reply(data, request), most_bytes(request)
                )
                break
            except Refused as refusal:
                self._learn(refusal, request, body)
        lost = (f"{self.name} takes no {key}, {so}" for key, so in _NOTICED.items() if key in self.dropped)
        return replace(reply, notices=(*reply.notices, *lost))

    def _learn(self, refusal: Refused, request: Request, body: dict[str, Any]) -> None:
        if refusal.status not in (400, 422):
            raise refusal
        if request.shape is not None and _ABOUT_SHAPE.search(refusal.detail):
            self.refused_shapes.add(request.shape)
            raise ShapeRefused from None
        named = {key for key in self.optional if key in body and re.search(rf"\b{key}\b", refusal.detail)}
        if not named:
            raise refusal
        if named & {"logprobs", "top_logprobs"}:
            named |= {"logprobs", "top_logprobs"}
            self.gives_probabilities = False
        self.dropped |= named
