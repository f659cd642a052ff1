"""A learned judge's scores as model calls, so that they are logged, replayed and counted like any other."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from tot_lang.concurrency import in_thread
from tot_lang.engines.base import Engine
from tot_lang.engines.registry import lasting_name
from tot_lang.engines.wrapping import WrappedEngine
from tot_lang.errors import ModelError
from tot_lang.lang.criteria.learned import Consultation, layers_read
from tot_lang.lang.program import Program
from tot_lang.meaning import sentences
from tot_lang.query import Choice, Query, Spent, Text, Weights

if TYPE_CHECKING:
    from tot_lang.learning.judge import Floats, Origin

DEPTHS = (0.6, 0.82)  # The layers that a new judge reads, as shares of the model's depth.
NEEDS_EXTRA = 'needs the sentence model, as in pip install "tot_lang[meaning]"'


def origin_of(engine: Engine, prompts: str) -> "Origin":
    """What a judge that is fitted on this engine reads."""
    from tot_lang.learning.judge import Origin

    if inside := engine.interior:
        layers = tuple(dict.fromkeys(int(depth * inside.layers) for depth in DEPTHS))
        return Origin(inside.description, inside.fingerprint, layers, prompts)
    name = lasting_name(engine.name)
    return Origin(name, name, (), prompts)


def keeping_states(
    get_engine: Callable[[], Awaitable[Engine]], program: Program
) -> Callable[[], Awaitable[Engine]]:
    """The engine is told before its first call which layers the tree's judges will read."""

    async def told() -> Engine:
        engine = await get_engine()
        if layers := layers_read(program):
            engine.keep_states(layers)
        return engine

    return told


async def features(engine: Engine, query: Query, layers: Sequence[int]) -> tuple["Floats", Spent]:
    """A row for each option: its hidden states, or without layers, a sentence model's view of it."""
    import numpy as np

    if layers:
        reading = await engine.read(query, layers)
        return np.hstack([reading.last, reading.mean]).reshape(len(reading.last), -1), reading.spent
    context, texts = query.prompt.text, _options(query)
    vectors = await _vectors([context, *texts, *(context + text for text in texts)])
    alone, in_context = np.split(vectors[1:], 2)
    # The product lets a linear judge see whether a text suits its problem.
    return np.hstack([in_context, alone * vectors[0]]), Spent()


class ConsultingEngine(WrappedEngine):
    """An engine whose `weigh` also answers a query that names a judge."""

    async def weigh(self, query: Query) -> Weights:
        if not isinstance(query.judge, Consultation):
            return await self.inner.weigh(query)
        if fault := self._fault(query.judge):
            return _without(query.judge, fault)
        return await self._score(query.judge, replace(query, judge=None))

    def most_tokens(self, query: Query) -> int:
        return self.inner.most_tokens(query) if self._runs_model(query) else 0

    def tokens(self, query: Query, reply: str = "") -> Sequence[Sequence[int]] | None:
        if query.judge is None:
            return self.inner.tokens(query, reply)
        # As written replies, since an option's last token is evaluated too.
        written = replace(query, shape=Text())
        texts = _options(query) if self._runs_model(query) else ()
        return [tokens for text in texts for tokens in self.inner.tokens(written, text) or ()]

    def _runs_model(self, query: Query) -> bool:
        if not isinstance(query.judge, Consultation):
            return True
        from tot_lang.learning.judge import Probe

        judge = query.judge.judge
        return isinstance(judge, Probe) and bool(judge.origin.layers) and not self._fault(query.judge)

    def _fault(self, consultation: Consultation) -> str | None:
        from tot_lang.learning.judge import Probe

        judge = consultation.judge
        if not isinstance(judge, Probe):
            return None if judge.terms or sentences.is_installed() else NEEDS_EXTRA
        then, now = judge.origin, origin_of(self.inner, judge.origin.prompts)
        if then.layers and not self.interior:
            return f"reads the hidden states of {then.model}, and {now.model} shows none"
        if then.fingerprint != now.fingerprint:
            other = "other weights of that name" if then.model == now.model else now.model
            return f"was fitted on {then.model}, not on {other}"
        return None if then.layers or sentences.is_installed() else NEEDS_EXTRA

    async def _score(self, consultation: Consultation, query: Query) -> Weights:
        from tot_lang.learning.judge import Probe

        judge, text = consultation.judge, query.prompt.text
        if isinstance(judge, Probe):
            head = judge.heads[consultation.kind]
            rows, spent = await features(self.inner, query, judge.origin.layers)
            if rows.shape[1] != len(head.weights):
                return _without(consultation, _misfit(len(head.weights), rows.shape[1]), spent)
            return Weights((), spent, scores=tuple((rows @ head.weights + head.bias).tolist()))
        vector = judge.vector(text) if judge.terms else (await _vectors([text]))[0]
        if len(vector) != judge.weights.shape[1]:
            return _without(consultation, _misfit(judge.weights.shape[1], len(vector)))
        return Weights((), scores=tuple(judge.logits(vector, _options(query))))


def _without(consultation: Consultation, fault: str, spent: Spent | None = None) -> Weights:
    notice = f"{consultation.file} {fault}, so the search goes on without it"
    return Weights((), spent or Spent(), notices=(notice,))


def _misfit(weights: int, features: int) -> str:
    return f"has {weights} weights for {features} features"


def _options(query: Query) -> tuple[str, ...]:
    assert isinstance(query.shape, Choice)
    return query.shape.options


async def _vectors(texts: Sequence[str]) -> "Floats":
    if not sentences.is_installed():
        raise ModelError(f"a judge for a model that shows no hidden states {NEEDS_EXTRA}")
    return await asyncio.wrap_future(in_thread(lambda: sentences.vectors(texts)))
