"""An engine whose every call is an LMQL query."""

import weakref
from collections import Counter
from collections.abc import Callable, Coroutine
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np

from tot_lang.engines.base import Engine, EngineSettings, Traits
from tot_lang.engines.llamacpp.prompts import Encoded
from tot_lang.engines.llamacpp.sampler import Sampler, log_total
from tot_lang.engines.lmql.backend import Backend
from tot_lang.engines.lmql.capabilities import CAPABILITIES
from tot_lang.engines.lmql.compiling import compile_query
from tot_lang.engines.lmql.replies import Tokens, Transcript, finish_of, whole_scores
from tot_lang.engines.lmql.token_model import TokenModel
from tot_lang.engines.lmql.tokenizer import Vocabulary
from tot_lang.engines.own_loop import OwnLoop
from tot_lang.engines.segments import CHANGED_RESULT, changes_result, goes_on, lead_of, up_to_end
from tot_lang.errors import ContextOverflow, ModelError, TotError
from tot_lang.lmql_source import Inexpressible, lower
from tot_lang.query import Choice, Completion, Query, Spent, Text, Weights
from tot_lang.shapes.matching import misfit
from tot_lang.shapes.options import allowing_for_prior

Reply = TypeVar("Reply", Completion, Weights)


class LmqlEngine(Engine):
    capabilities = CAPABILITIES

    def __init__(self, path: str | Path, settings: EngineSettings, name: str | None = None) -> None:
        self.name = name or str(path)
        with ExitStack() as held:
            self.model = TokenModel(path, settings, self.name)
            held.callback(self.model.close)
            self.files = self.model.files
            self._vocabulary = Vocabulary(self.model.masks)
            held.callback(self._vocabulary.close)
            self._loop = OwnLoop(self.name)  # LMQL's interpreter computes for long between awaits.
            held.callback(self._loop.close)
            self._close = weakref.finalize(self, held.pop_all().close)

    def backend(self, seed: int = 0) -> Backend:
        return Backend(self.model, self._vocabulary, seed)

    async def generate(self, query: Query) -> Completion:
        return await self._run(self._choose if isinstance(query.shape, Choice) else self._write, query)

    async def weigh(self, query: Query) -> Weights:
        return await allowing_for_prior(partial(self._run, self._weigh), query)

    async def traits(self) -> Traits:
        return await self.model.traits()

    def most_tokens(self, query: Query) -> int:
        return self.model.most_tokens(query)

    def close(self) -> None:
        self._close()

    async def _run(self, work: Callable[[Query, Encoded], Coroutine[Any, Any, Reply]], query: Query) -> Reply:
        async def guarded() -> Reply:
            try:
                return await work(query, self.model.encode(query.prompt))
            except TotError:
                raise
            except Inexpressible as reason:
                raise ModelError(f"the LMQL runtime cannot run this query: {reason}") from None
            except Exception as error:
                raise ModelError(f"LMQL failed on a query: {error!r}") from error

        return await self._loop.run(guarded)

    # All that follows runs on the LMQL thread.

    async def _write(self, query: Query, prompt: Encoded) -> Completion:
        room = self._room(len(prompt.tokens))
        cap = max(min(query.max_tokens, room), 0)
        lead = lead_of(query)
        lowered = lower(query.shape, lead, cap)
        if goes_on(query.shape):  # It may be blank.
            lowered = replace(lowered, arguments={**lowered.arguments, "pattern": lead + r"[\s\S]*"})
        backend, transcript = self.backend(query.seed), Transcript()
        backend.guard_numbers(query.shape, lowered.arguments["pattern"])
        reply: str = await compile_query(lowered.body)(
            prompt=backend.tokenizer.argument_for(query.prompt, prompt),
            **lowered.arguments,
            model=backend.llm,
            temperature=max(query.temperature, 0.0),
            output_writer=transcript,
            cache=False,  # The engine's cache serves, and a seed must not meet an earlier sample.
            max_len=len(prompt.tokens) + 8 * (cap + 1024),  # Never reached: `limit` ends the reply.
        )
        tokens = transcript.tokens
        text = reply.removeprefix(lead)
        finish: Literal["stop", "length", "misfit", "context"]
        finish = finish_of(backend.tokenizer, lowered.arguments["pattern"], tokens, cap)
        if isinstance(query.shape, Text):
            # LMQL cuts at a token's last stop string, and misses one that ends inside a later token.
            written, ended = up_to_end(query.shape, backend.tokenizer.decode(tokens).removeprefix(lead))
            if ended:
                text, finish = text[: len(written)], "stop"
            if not (text.strip() or query.shape.goes_on) or text.lstrip().startswith("<think"):
                finish = "misfit"
        await backend.finish(backend.tokenizer.convert_bytes_to_ids(tokens))
        reason = CHANGED_RESULT if changes_result(query, text) else backend.changed_number
        if finish != "misfit" and not isinstance(query.shape, Text):
            reason = reason or misfit(query.shape, text) or ""
        finish = "misfit" if reason else finish
        if backend.out_of_room or (finish != "stop" and len(tokens) >= room < query.max_tokens):
            finish = "context"
        mean = sum(backend.logprobs) / len(backend.logprobs) if backend.logprobs else None
        spent = Spent(len(prompt.tokens) + len(tokens), backend.evaluated, len(tokens))
        return Completion(text, finish, mean, spent, notices=prompt.notices, reason=reason)

    async def _weigh(self, query: Query, prompt: Encoded) -> Weights:
        options, scores, evaluated = await self._score(query, prompt)
        total, copies = log_total(np.array(list(scores.values()))), Counter(options)
        probabilities = tuple(float(np.exp(scores[option] - total)) / copies[option] for option in options)
        return Weights(probabilities, Spent(self._requested(query), evaluated), notices=prompt.notices)

    async def _choose(self, query: Query, prompt: Encoded) -> Completion:
        assert isinstance(query.shape, Choice)
        options, scores, evaluated = await self._score(query, prompt)
        draws = Sampler(query.seed, query.temperature).draws(np.array(list(scores.values())))
        chosen = list(scores)[next(draws)]
        text, mean = query.shape.options[options.index(chosen)], scores[chosen] / max(len(chosen), 1)
        spent = Spent(self._requested(query), evaluated, len(chosen))
        return Completion(text, "stop", mean, spent, notices=prompt.notices)

    async def _score(self, query: Query, prompt: Encoded) -> tuple[list[Tokens], dict[Tokens, float], int]:
        """The options' tokens, the log-probability of each distinct one, and the tokens evaluated."""
        if not isinstance(query.shape, Choice) or not query.shape.options:
            raise ModelError("only a choice with at least one option can be weighed")
        lowered, backend = lower(query.shape, prompt.lead), self.backend()
        texts = lowered.arguments["options"]
        options = [tuple(backend.tokenizer(text)["input_ids"]) for text in texts]
        self._room(len(prompt.tokens) + max(map(len, options)))
        # LMQL cannot score an empty option. Sorted, their order cannot change a batch.
        asked = {option: text for option, text in sorted(zip(options, texts, strict=True)) if option}
        [result] = await compile_query(lowered.body)(
            prompt=backend.tokenizer.argument_for(query.prompt, prompt),
            options=list(asked.values()),
            model=backend.llm,
        )
        logprobs: dict[Tokens, list[float]] = {option: [] for option in options}
        logprobs.update(zip(asked, (scores.tolist() for scores in result.token_scores), strict=True))
        return options, whole_scores(logprobs), backend.evaluated

    def _requested(self, query: Query) -> int:
        """For these options alone, without their priors."""
        assert isinstance(query.shape, Choice)
        return self.most_tokens(replace(query, shape=Choice(query.shape.options)))

    def _room(self, needed: int) -> int:
        if needed > self.model.window:
            raise ContextOverflow(needed, self.model.window)
        return self.model.window - needed
