"""Letting the model think freely before it writes in a shape."""

from collections.abc import Sequence
from dataclasses import replace

from tot_lang.lang.thinking import after_thinking, before_thinking
from tot_lang.query import Query, Text
from tot_lang.search.generate.requests import BranchRequest
from tot_lang.search.run import Run

Asked = tuple[BranchRequest, Query]


async def with_thinking(run: Run, asked: Sequence[Asked]) -> list[Asked]:
    """The same queries, each after its thinking if its step has `think`. The budget may cut that short."""
    thinking = {}
    for index, (request, query) in enumerate(asked):
        if think := request.step.think:
            first = Query(before_thinking(query), Text(()), think.max_tokens)
            sampled = replace(first, temperature=query.temperature, seed=query.seed)
            thinking[index] = request.leaf.id, first if think.shared else sampled
    ready = list(asked)
    for index, call in zip(thinking, await run.ask(list(thinking.values())), strict=True):
        request, query = ready[index]
        ready[index] = request, replace(query, prompt=after_thinking(query, (call.text or "").strip()))
    return ready
