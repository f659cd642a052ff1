"""A run's calls of the tree's own code: each made once, and logged, so that resuming does not repeat it."""

import contextlib
import hashlib
import json
import math
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from tot_lang.code import Code
from tot_lang.errors import CodeError
from tot_lang.events import Computed, Event, Judged, Proposed, rendered
from tot_lang.search.journal import Journal
from tot_lang.search.state import SearchNode, line_digest
from tot_lang.user_code.runner import CodeRunner, Unknown
from tot_lang.user_code.world import Verdict

CALLBACK = "callback"
TOOL = "tool_"  # How the purpose of a tool's call begins.
Kept = dict[str, Any]  # Results by key, as they are. A live search keeps them from one step to the next.


class CodeCalls:
    def __init__(self, runner: CodeRunner, journal: Journal, *, strict: bool, kept: Kept | None) -> None:
        self.runner = runner
        self._journal = journal
        self._strict = strict
        self._kept = kept
        self._logged = {e.key: e for e in journal.earlier if isinstance(e, Computed) and e.kind != "object"}
        self._verdicts = _verdicts_of_format_1(journal.earlier)
        self._remade: set[SearchNode] = set()  # Their callback has run now, and gave an object.
        self._raised: set[str] = set()
        self._forgives = False

    async def call(
        self,
        purpose: str,
        code: Code,
        node: SearchNode,
        subject: Any,
        named: Mapping[str, Any],
        timeout: float,
        read: Callable[[Any], Any] | None = None,
    ) -> Any:
        """What the function returns, after `read`; or Unknown. `purpose` tells a node's calls apart."""
        key = _key(purpose, node, rendered(subject))
        if self._kept is not None and key in self._kept:
            return self._kept[key]
        # An old verdict does not cover an object that has been made anew.
        if node not in self._remade:
            if logged := self._logged.get(key):
                return _result_of(logged)
            if (verdict := self._verdicts.get((purpose, node.digest))) is not None:
                return verdict
        result = self.checked(code.name, await self.runner.call(code, (subject,), named, timeout))
        result = read(result) if read and not isinstance(result, Unknown) else result
        event = _event_of(key, node.id, code.name, result)
        self._journal.emit(replace(event, argument=subject) if purpose.startswith(TOOL) else event)
        if purpose == CALLBACK and (event.kind == "object" or self._verdicts):
            self._remade.add(node)
        if self._kept is not None:
            self._kept[key] = result
        return result

    async def once(
        self, purpose: str, node: SearchNode, move: object, call: Callable[[], Awaitable[Any]]
    ) -> Any:
        """For a slow world, whose states no log can hold: only a live search keeps its results."""
        if self._kept is None:
            return await call()
        if (key := _key(purpose, node, move)) not in self._kept:
            self._kept[key] = await call()
        return self._kept[key]

    @contextlib.contextmanager
    def forgiving(self) -> Iterator[None]:
        """Meanwhile, an exception only rejects its node."""
        self._forgives = True
        try:
            yield
        finally:
            self._forgives = False

    def checked(self, name: str, result: Any) -> Any:
        """A bug must not pass for a hard problem, so each function's first exception is shown in full."""
        if (
            isinstance(result, Unknown)
            and result.traceback
            and name not in self._raised
            and not self._forgives
        ):
            self._raised.add(name)
            message = f"{name} {result.reason}\n{result.traceback.rstrip()}"
            if self._strict:
                raise CodeError(message)
            self._journal.notice(message)
        return result


def _key(purpose: str, node: SearchNode, subject: object) -> str:
    return hashlib.blake2b(node.digest + json.dumps([purpose, subject]).encode(), digest_size=12).hexdigest()


def _event_of(key: str, node: str, name: str, result: Any) -> Computed:
    if isinstance(result, Unknown):
        return Computed(key, node, name, "unknown", reason=result.reason)
    if type(result) is Verdict and _is_json([result.ok, result.reason]):
        return Computed(key, node, name, "verdict", result.ok, result.reason or None)
    return (
        Computed(key, node, name, "value", rendered(result))
        if _is_json(result)
        else Computed(key, node, name, "object")
    )


def _result_of(event: Computed) -> Any:
    if event.kind == "unknown":
        return Unknown(event.reason or "")
    return Verdict(event.value, event.reason or "") if event.kind == "verdict" else event.value


def _is_json(value: Any, depth: int = 0) -> bool:
    """Whether JSON gives it back as it is, down to its types."""
    if depth > 50:
        return False
    if type(value) is dict:
        return all(type(key) is str and _is_json(item, depth + 1) for key, item in value.items())
    if type(value) is list:
        return all(_is_json(item, depth + 1) for item in value)
    if type(value) is int:
        return value.bit_length() < 1000
    return value is None or type(value) in (str, bool) or (type(value) is float and math.isfinite(value))


def _verdicts_of_format_1(events: Sequence[Event]) -> dict[tuple[str, bytes], Any]:
    """That format logged no results, but its judgements give those of the checks."""
    if not events or getattr(events[0], "format", None) != 1:
        return {}
    digests: dict[str | None, bytes] = {None: b""}
    verdicts: dict[tuple[str, bytes], Any] = {}
    for event in events:
        if isinstance(event, Proposed):
            digests[event.node] = line_digest(digests[event.parent], event.node, event.text)
        elif isinstance(event, Judged) and event.by == "code":
            reason = event.reason or ""
            said = Unknown(reason) if event.verdict == "unknown" else Verdict(event.verdict == "yes", reason)
            verdicts[event.criterion, digests[event.node]] = said if event.verdict else event.value
    return verdicts
