"""A GGUF model run in this process, with one cache for the whole tree."""

import weakref
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

from tot_lang.engines.base import Engine, EngineSettings, Reading, Traits
from tot_lang.engines.llamacpp import ranking
from tot_lang.engines.llamacpp.disk_cache import CellFiles, DiskCache
from tot_lang.engines.llamacpp.drafts import Drafts
from tot_lang.engines.llamacpp.hidden_states import HiddenStates, file_of, interior_of
from tot_lang.engines.llamacpp.masks import Masks
from tot_lang.engines.llamacpp.native import Context, Logprobs, Model
from tot_lang.engines.llamacpp.prompts import Encoded, PromptEncoder
from tot_lang.engines.llamacpp.sampler import Sampler
from tot_lang.engines.llamacpp.scheduler import Routine, Scheduler
from tot_lang.engines.llamacpp.snapshot_cache import SnapshotCache
from tot_lang.engines.llamacpp.tokenizer import Tokenizer
from tot_lang.engines.llamacpp.tree_cache import TreeCache
from tot_lang.engines.llamacpp.trie import Trie, shared_length
from tot_lang.engines.llamacpp.worker import Worker
from tot_lang.engines.llamacpp.writing import Writer
from tot_lang.engines.segments import lead_of
from tot_lang.errors import ContextOverflow, ModelError
from tot_lang.query import Choice, Completion, Query, Spent, Text, Weights
from tot_lang.shapes.options import allowing_for_prior, prior_query

# Recent logits are kept, so that a repeated prompt or reply evaluates nothing.
KEPT_LOGIT_BYTES = 64 << 20

Reply = TypeVar("Reply", Completion, Weights, Reading)


class LlamaCppEngine(Engine):
    def __init__(
        self,
        path: str | Path,
        settings: EngineSettings | None = None,
        name: str | None = None,
        *,
        sequences: int | None = None,
    ) -> None:
        """`sequences` limits how many branches the cache holds at once."""
        self.name = name or str(path)
        # On the main thread, Ctrl-C would be raised inside llama.cpp's log callback, and be lost.
        with ThreadPoolExecutor(1) as loader:
            loader.submit(self._load, Path(path), settings or EngineSettings(), sequences).result()

    def _load(self, path: Path, settings: EngineSettings, sequences: int | None) -> None:
        with ExitStack() as held:
            model = Model(path, settings.gpu_layers)
            held.callback(model.close)
            self._context = context = Context(model, settings, sequences)
            held.callback(context.close)
            tokenizer = Tokenizer(model.tokens(), model.tokenize, model.chat_template)
            self._prompts = PromptEncoder(
                tokenizer, model.chat_template, model.bos, model.eos, model.adds_bos, model.parameters
            )
            self._option_tokens = lru_cache(maxsize=8192)(lambda text: tuple(tokenizer.continuation(text)))
            self._masks = Masks(tokenizer)
            self._trie = Trie()
            self._writer = Writer(self._trie, self._masks, context.window)
            cache = (SnapshotCache if model.recurrent else TreeCache)(context, context.limits)
            self._disk_cache = None
            if isinstance(cache, TreeCache) and not model.sliding_window:
                self._disk_cache = DiskCache(CellFiles(path, settings.gpu_layers), context, cache, self._trie)
            self.files = (file_of(model),)
            self.interior, self._hidden = interior_of(model, self.files[0]), HiddenStates(context, self._trie)
            self._traits = Traits(
                has_template=bool(model.chat_template),
                wraps_plain=self._prompts.wraps_plain,
                thinking_ends_at=marks.end_of_thinking if (marks := self._prompts.marks) else "",
                forks="at snapshots" if model.recurrent else "anywhere",
                branches=context.limits.sequences,
            )
            rows_kept = KEPT_LOGIT_BYTES // (4 * model.vocabulary_size)
            self._drafts = Drafts(self._trie)
            drafts = None if model.recurrent else self._drafts  # Its state cannot take a wrong guess back.
            self._scheduler = Scheduler(context, cache, rows_kept, self._hidden.keep, drafts)
            self._worker = Worker(self._scheduler, held.pop_all().close)
        # This also runs at exit, when the thread must be out of llama.cpp before the library unloads.
        self._close = weakref.finalize(self, self._worker.close)

    @property
    def tokens_decoded(self) -> int:
        """All the tokens that the model has run."""
        return self._context.tokens_decoded

    async def generate(self, query: Query) -> Completion:
        return await self._run(self._generate(query), writes=not isinstance(query.shape, Choice))

    async def weigh(self, query: Query) -> Weights:
        return await allowing_for_prior(lambda plain: self._run(self._weigh(plain)), query)

    async def read(self, query: Query, layers: Sequence[int]) -> Reading:
        if self.interior is None:
            return await super().read(query, layers)
        if not layers or not all(0 <= layer < self.interior.layers for layer in layers):
            raise ModelError(f"{self.name} has layers 0 to {self.interior.layers - 1}, not {list(layers)}")
        self.keep_states(layers)
        return await self._run(self._read(query, layers))

    async def traits(self) -> Traits:
        return self._traits

    def keep_states(self, layers: Sequence[int]) -> None:
        if self.interior:
            self._hidden.ask_for([layer for layer in layers if 0 <= layer < self.interior.layers])

    def most_tokens(self, query: Query) -> int:
        prompt = self._prompts.encode(query.prompt)
        if isinstance(query.shape, Choice):
            own = ranking.requested(prompt, self._tokenize_options(query.shape, prompt))
            return own + (self.most_tokens(prior) if (prior := prior_query(query)) else 0)
        return len(prompt.tokens) + max(query.max_tokens, 0)

    def tokens(self, query: Query, reply: str = "") -> list[ranking.Tokens]:
        prompt = self._prompts.encode(query.prompt)
        if isinstance(query.shape, Choice):  # An option's last token is only predicted.
            tails = [option[:-1] for option in self._tokenize_options(query.shape, prompt)]
        else:
            tails = [self._option_tokens(lead_of(query) + reply)] if reply else []
        priors = self.tokens(prior) if (prior := prior_query(query)) else []
        return [prompt.tokens, *(prompt.tokens + tail for tail in tails), *priors]

    def close(self) -> None:
        self._close()

    async def _run(self, routine: Routine[Logprobs, Reply], *, writes: bool = False) -> Reply:
        task = await self._worker.run(routine, writes=writes)
        reply: Reply = task.result
        return replace(reply, spent=replace(reply.spent, evaluated=task.evaluated, rejected=task.rejected))

    # Jobs are generators, so all that follows runs on the worker's thread.

    def _generate(self, query: Query) -> Routine[Logprobs, Completion]:
        prompt = self._prompts.encode(query.prompt)
        if isinstance(query.shape, Choice):
            options = self._options(query, prompt)
            yield from self._open(query, prompt)
            sampler = Sampler(query.seed, query.temperature)
            return (yield from ranking.choose(self._trie, prompt, options, query.shape.options, sampler))
        self._check_room(len(prompt.tokens))
        if query.prompt.thinking and query.prompt.thinking.is_open and (marks := self._prompts.marks):
            query = replace(query, shape=Text((marks.end_of_thinking,)))
        yield from self._open(query, prompt)
        reply = yield from self._writer.write(prompt, query)
        self._drafts.remember(prompt.tokens, self._masks.tokenizer.continuation(prompt.lead + reply.text))
        return reply

    def _weigh(self, query: Query) -> Routine[Logprobs, Weights]:
        prompt = self._prompts.encode(query.prompt)
        options = self._options(query, prompt)
        yield from self._open(query, prompt)
        return (yield from ranking.weigh(self._trie, prompt, options, query.negligible))

    def _read(self, query: Query, layers: Sequence[int]) -> Routine[Logprobs, Reading]:
        prompt = self._prompts.encode(query.prompt)
        options = self._options(query, prompt)
        yield from self._open(query, prompt)
        last, mean = yield from self._hidden.read(prompt.tokens, options, layers)
        return Reading(last, mean, Spent(ranking.requested(prompt, options)))

    def _open(self, query: Query, prompt: Encoded) -> Routine[Logprobs, None]:
        if self._hidden.catch_up():
            self._scheduler.forget_rows()  # A row at hand would stand in for a pass that kept no state.
        if query.fixed_opening and self._disk_cache:
            opening = self._prompts.encode(query.fixed_opening.prompt).tokens
            if query.fixed_opening.prompt.messages:  # The template closes the last message, which goes on.
                opening = opening[: shared_length([opening, prompt.tokens])]
            yield from self._disk_cache.prepare(opening, prompt.tokens, storable=query.fixed_opening.storable)

    def _options(self, query: Query, prompt: Encoded) -> list[ranking.Tokens]:
        if not isinstance(query.shape, Choice) or not query.shape.options:
            raise ModelError("only a choice with at least one option can be weighed")
        options = self._tokenize_options(query.shape, prompt)
        self._check_room(len(prompt.tokens) + max(map(len, options)))
        return options

    def _tokenize_options(self, choice: Choice, prompt: Encoded) -> list[ranking.Tokens]:
        return [self._option_tokens(prompt.lead + option) for option in choice.options]

    def _check_room(self, needed: int) -> None:
        if needed > self._context.window:
            raise ContextOverflow(needed, self._context.window)
