"""An LMTP back end in this process: it answers LMQL's GENERATE and SCORE from the embedded engine.

It stands in for LMQL's transports and scheduler, which poll, block their loop or dial a server.
"""

from collections.abc import AsyncIterator, Mapping
from typing import Any

import numpy as np
from lmql.api.llm import LLM
from lmql.models.lmtp.lmtp_dcmodel import LMTPDcModel

from tot_lang.engines.llamacpp.masks import Mask
from tot_lang.engines.llamacpp.native import Logprobs
from tot_lang.engines.llamacpp.sampler import Sampler, log_total
from tot_lang.engines.llamacpp.whole_numbers import NumberGuard, Ruling
from tot_lang.engines.lmql.token_model import TokenModel
from tot_lang.engines.lmql.tokenizer import GgufTokenizer, Vocabulary
from tot_lang.errors import ModelError
from tot_lang.query import Shape


class Backend:
    """Serves one query, with its seed, and counts what it costs. `llm` is the model to give LMQL."""

    model_identifier = "tot_lang"

    def __init__(self, model: TokenModel, vocabulary: Vocabulary, seed: int = 0) -> None:
        self._model = model
        self._seed = seed
        self._sampler: Sampler | None = None
        self._prompt: list[int] = []
        self.tokenizer = GgufTokenizer(vocabulary)
        self.evaluated = 0
        self.logprobs: list[float] = []  # Of the tokens that the model chose.
        self.num_queries = 0  # LMQL counts here.
        self.changed_number = ""  # Why the reply is a misfit, if its shape changed a number.
        self.out_of_room = False  # The context ended where a number may have gone on.
        self._guarded: tuple[NumberGuard, str] | None = None

    def guard_numbers(self, shape: Shape, pattern: str) -> None:
        """`pattern` is what the query holds the reply to."""
        self._guarded = NumberGuard(self._model.masks, shape), pattern

    @property
    def llm(self) -> Any:
        return LLM(self.model_identifier, adapter=self, configuration={})

    # What LMQL asks of a model's adapter.

    def get_tokenizer(self) -> GgufTokenizer:
        return self.tokenizer

    def get_dclib_model(self) -> Any:
        # With a client in place and no endpoint, it has nothing to connect to.
        decoder = LMTPDcModel(self, self.tokenizer, endpoint=None)
        decoder.client = self
        decoder.connected_signal.set()
        return decoder

    # LMTP's two requests.

    async def generate(
        self, prompt: list[int], temperature: float, logit_bias: Mapping[int, float] | None, **_: object
    ) -> AsyncIterator[dict[str, Any]]:
        """Stream one token only: the mask changes with each, so any more would be thrown away."""
        if self._sampler is None:
            self._sampler, self._prompt = Sampler(self._seed, temperature), prompt
        row, evaluated = await self._model.predict(self._prompt, prompt[len(self._prompt) :])
        self.evaluated += evaluated
        allowed = self._allowed(logit_bias or {})
        # A model ends a number by writing a full stop, so all that the shape forbids counts as ending.
        logprobs = np.append(row, np.float32(log_total(row[~allowed[:-1]])))
        token = next(self._sampler.draws(np.where(allowed, logprobs, -np.inf)), None)
        if token is None:
            raise ModelError("the model gives no chance to any token that the shape allows")
        ruling = await self._rule(prompt[len(self._prompt) :], row, allowed[:-1], token)
        if ruling.meant:  # LMQL's text is its tokens, so no comma can be left out.
            self.changed_number = self.changed_number or ruling.reason
        elif ruling.redraw:
            allowed[token] = False
            allowed[:-1] &= ~self._model.masks.digits
            token = next(self._sampler.draws(np.where(allowed, logprobs, -np.inf)), token)
        elif ruling.instead is not None:
            token = ruling.instead
        logprob = float(logprobs[token])
        if token != self.tokenizer.eos_token_id:
            self.logprobs.append(logprob)
        yield {"token": token, "logprob": logprob, "top_logprobs": {token: logprob}}

    async def score(self, prompt: list[int], scored: list[int]) -> AsyncIterator[dict[str, Any]]:
        logprobs, evaluated = await self._model.score(prompt, scored)
        self.evaluated += evaluated
        for token, logprob in zip(scored, logprobs, strict=True):
            yield {"token": token, "logprob": logprob}

    async def _rule(self, written: list[int], row: Logprobs, allowed: Mask, drawn: int) -> Ruling:
        if not self._guarded:
            return Ruling()
        guard, pattern = self._guarded
        cursor, text = self.tokenizer.cursor(pattern, written), self.tokenizer.decode(written)
        room = self._model.window - len(self._prompt) - len(written)
        looking = guard.rule(cursor, text, row, allowed, drawn, room)
        try:
            ahead = next(looking)
            while True:
                later, evaluated = await self._model.predict(self._prompt, written + ahead)
                self.evaluated += evaluated
                ahead = looking.send(later)
        except StopIteration as stop:
            ruling: Ruling = stop.value
        self.out_of_room |= ruling.out_of_room
        return ruling

    async def finish(self, written: list[int]) -> None:
        """Where a pattern allows nothing more, LMQL ends the reply without asking the model."""
        if not self._guarded or not self._guarded[0].number(self.tokenizer.decode(written)):
            return
        allowed = self.tokenizer.cursor(self._guarded[1], written).allowed()
        if not allowed.any() and len(self._prompt) + len(written) <= self._model.window:
            row, evaluated = await self._model.predict(self._prompt, written)
            self.evaluated += evaluated
            if (ruling := await self._rule(written, row, allowed, self.tokenizer.eos_token_id)).meant:
                self.changed_number = self.changed_number or ruling.reason

    def _allowed(self, bias: Mapping[int, float]) -> np.typing.NDArray[np.bool_]:
        """LMQL sends a mask as +100 on what it allows or -100 on the rest. Here neither can be outweighed."""
        lists_allowed = next(iter(bias.values()), 0) > 0
        allowed = np.full(self.tokenizer.vocab_range, not lists_allowed)
        allowed[np.fromiter(bias, dtype=np.intp, count=len(bias))] = lists_allowed
        return allowed
