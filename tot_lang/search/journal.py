"""The one way in which a search changes its tree: by emitting events."""

import inspect
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence

from tot_lang.abbreviations import Abbreviator
from tot_lang.events import Answered, Edited, Event, Finished, Loaded, Noticed, Proposed, Resumed, Reviewed
from tot_lang.store import RunLog
from tot_lang.tree import Tree

OnEvent = Callable[[Event], object]


class Stop(Exception):
    """Raise this in an event callback to end the run with the best that it has so far."""

    by = "callback"


class Halt(Stop):
    """The search has ended for a reason of its own, which becomes the result's `stopped_by`."""

    def __init__(self, by: str) -> None:
        self.by = by


class Journal:
    """Sends each event to the tree, the log and the callback.

    A resumed search starts again from the root, with the model's replies taken from the log. The events
    that it thus repeats rebuild the tree, but are not logged or announced a second time.
    """

    def __init__(
        self,
        log: RunLog | None,
        on_event: OnEvent | None,
        tree: Tree,
        run: str,
        earlier: Sequence[Event] = (),
    ) -> None:
        self.tree = tree
        self._run = run
        self.earlier = earlier
        self._log = log
        self._on_event = on_event
        conclusions = {e.node for e in earlier if isinstance(e, Proposed) and e.kind == "conclusion"}
        self._repeats = Counter(
            event.to_json()
            for event in earlier
            if not isinstance(event, Resumed | Loaded | Edited | Reviewed | Finished)
            and not (isinstance(event, Answered) and event.node not in conclusions)
        )
        self._abbreviator = Abbreviator()
        self._pending: list[Awaitable[object]] = []
        self._stop: Stop | None = None

    def emit(self, event: Event) -> None:
        self.tree.apply(event)
        if self._log is not None:
            if self._repeats and self._repeats[line := event.to_json()] > 0:
                self._repeats[line] -= 1
                return
            self._log.append(event.to_json(self._abbreviator.shortened))
        if self._on_event is not None:
            # Only now, since the log names its run once. A copy would cost as much as the logging.
            object.__setattr__(event, "run", self._run)
            try:
                if (reply := self._on_event(event)) is not None and inspect.isawaitable(reply):
                    self._pending.append(reply)
            except Stop as stop:
                self._stop = stop

    def notice(self, text: str) -> None:
        if text not in self.tree.notices:
            self.emit(Noticed(text))

    async def flush(self) -> None:
        """Run the async callbacks, in the order of their events."""
        while self._pending:
            try:
                await self._pending.pop(0)
            except Stop as stop:
                self._stop = stop

    async def checkpoint(self) -> None:
        """A point at which the tree is whole, so that a callback's Stop may take effect."""
        await self.flush()
        if self._stop is not None:
            raise self._stop
