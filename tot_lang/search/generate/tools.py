"""Tools in mid-line: a thought is written in segments, and code's result goes in between them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from tot_lang.concurrency import together
from tot_lang.events import Called, worded
from tot_lang.lang.program import MOST_TOOL_CALLS, Tool
from tot_lang.query import Query, Text, split_boundary
from tot_lang.search.code_calls import TOOL
from tot_lang.search.generate.requests import BranchRequest
from tot_lang.search.run import Run
from tot_lang.user_code.runner import Unknown
from tot_lang.user_code.world import Verdict


@dataclass(frozen=True)
class Sample:
    """One thought that is being written."""

    request: BranchRequest
    query: Query
    calls: tuple[Called, ...]
    before: str = ""  # What stands before its last segment, results included.
    defect: str | None = None

    @property
    def text(self) -> str:
        return self.before + (self.calls[-1].text or "")

    @property
    def thinking(self) -> str | None:
        return self.query.prompt.thinking.text if self.query.prompt.thinking else None

    @property
    def likelihood(self) -> float | None:
        """From the mean over the tokens that the model chose."""
        known = [(call.logprob, max(1, call.generated)) for call in self.calls if call.logprob is not None]
        if len(known) <= 1:
            return math.exp(min(0.0, known[0][0])) if known else None
        return math.exp(
            min(0.0, sum(mean * count for mean, count in known) / sum(count for _, count in known))
        )


async def use_tools(run: Run, samples: Sequence[Sample]) -> list[Sample]:
    """Write each to its end. All take their next segment together, so that the engine batches them."""
    samples = list(samples)
    while paused := {index: found for index, one in enumerate(samples) if (found := _first_call(one))}:
        answered = await together(_answer(run, samples[index], *found) for index, found in paused.items())
        for index, sample in zip(paused, answered, strict=True):
            samples[index] = sample
        going_on = [index for index in paused if not samples[index].defect]
        calls = await run.model.ask_whole([_next_segment(run, samples[index]) for index in going_on])
        for index, call in zip(going_on, calls, strict=True):
            samples[index] = replace(samples[index], calls=(*samples[index].calls, call))
    return samples


def _first_call(sample: Sample) -> tuple[Tool, int, int] | None:
    """The tool that the last segment calls first, and where its argument begins and ends there."""
    segment, found = sample.calls[-1].text or "", []
    for tool in () if sample.defect else sample.request.step.tools:
        if (first := segment.find(tool.opens)) >= 0:
            end = segment.find(tool.closes, first + len(tool.opens))
            if end >= 0:
                found.append((tool, segment.rindex(tool.opens, 0, end) + len(tool.opens), end))
    return min(found, key=lambda one: one[2], default=None)


async def _answer(run: Run, sample: Sample, tool: Tool, start: int, end: int) -> Sample:
    segment, (leaf, step) = sample.calls[-1].text or "", (sample.request.leaf, sample.request.step)
    # Whatever the model wrote after the call is its own guess at the result.
    *earlier, last = sample.calls
    sample = replace(sample, calls=(*earlier, replace(last, text=segment[: end + len(tool.closes)])))
    if len(sample.calls) > MOST_TOOL_CALLS:
        return replace(sample, defect=f"it called tools more than {MOST_TOOL_CALLS} times")
    argument = segment[start:end].strip()
    value = await run.compute(
        TOOL + tool.name, tool.code, leaf, step.timeout, as_thought, argument, step.bound
    )
    if isinstance(value, Unknown | Verdict):
        return replace(sample, defect=f"{tool.name}({argument}) {value.reason or 'was refused'}")
    return replace(
        sample, before=sample.text + tool.insert.render(leaf.view.scope(**step.bound, value=value))
    )


def _next_segment(run: Run, sample: Sample) -> tuple[str, Query]:
    query, leaf = sample.query, sample.request.leaf
    assert isinstance(query.shape, Text)
    prompt = replace(query.prompt, text="".join(split_boundary(query.prompt.text)) + sample.before)
    seed = run.seed_for(leaf.id, query.seed, len(sample.calls)) if query.temperature else 0
    return leaf.id, replace(query, prompt=prompt, shape=replace(query.shape, goes_on=True), seed=seed)


def as_thought(result: object) -> str | Verdict:
    """What code has returned, as text; or its refusal."""
    return Verdict(False, result.reason) if isinstance(result, Verdict) and not result else worded(result)
