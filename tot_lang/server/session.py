"""One live search: running it in the background, pausing it and editing it."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import ValidationError

from tot_lang.analysis.baselines import plain
from tot_lang.api.live import LiveSearch
from tot_lang.api.tree_of_thoughts import TreeOfThoughts, program_of
from tot_lang.code import describe
from tot_lang.errors import InputError, TotError
from tot_lang.events import ENDED_FOR_GOOD, Event, Proposed
from tot_lang.server.background import BackgroundTask
from tot_lang.server.bodies import Result, Review, State, Summary
from tot_lang.server.catalog import Catalog
from tot_lang.server.errors import as_refusal
from tot_lang.server.progress import LogProgress
from tot_lang.server.record import Record
from tot_lang.server.refusal import Refusal
from tot_lang.store import LOG, read_events, read_tree_of

T = TypeVar("T")
Steering = Literal["note", "resample"]


def tree_of(record: Record, catalog: Catalog) -> TreeOfThoughts:
    tree = catalog.tree(record.tree, record.profile).using(seed=record.seed)
    return plain(tree) if record.plain_of else tree


class Session:
    """Used from the server's loop alone. Its commands take turns, and do their work in the background."""

    def __init__(
        self, folder: Path, record: Record, catalog: Catalog, require_room: Callable[[], None]
    ) -> None:
        self.id = folder.name
        self.folder = folder
        self.record = record
        self.plain: str | None = None
        self.closed = False
        self.deleted = False
        self.changed = asyncio.Event()  # Set once, and then replaced.
        self._catalog = catalog
        self._require_room = require_room
        self._loop = asyncio.get_running_loop()
        self._progress = LogProgress()
        self.failure: Refusal | None = None
        self.observer: Callable[[Event], None] | None = None  # It is called on the search's thread.
        self._turn = asyncio.Lock()
        self._commands = 0
        self._task: BackgroundTask[Any] | None = None
        self._live: LiveSearch | None = None
        self._background: asyncio.Task[int | None] | None = None
        self._is_waking = False
        self._reviews: set[asyncio.Future[None]] = set()  # Cancelling one gives up its review.
        self._listing = asyncio.Lock()

    @property
    def busy(self) -> bool:
        return self._commands > 0 or self._background is not None

    async def summary(self) -> Summary:
        # Read first, so that a session never looks idle before its last events are counted.
        busy, error = self.busy, str(self.failure) if self.failure else None
        progress = await self._catch_up()
        try:
            return self._summary(progress, busy, error)
        except ValidationError:
            raise InputError(f"{self.folder / LOG}: the log is damaged") from None

    def _summary(self, progress: LogProgress, busy: bool, error: str | None) -> Summary:
        finished = None if busy else progress.finished
        result = finished and Result.model_validate(dict.fromkeys(Result.model_fields) | finished)
        if result and result.stopped_by == "error":
            error = error or result.evidence
        state: State = "finished" if result and result.stopped_by in ENDED_FOR_GOOD else "paused"
        return Summary(
            session_id=self.id,
            state="running" if busy else "failed" if error else state,
            error=error,
            expansions=progress.expansions,
            events=progress.events,
            plain=self.plain,
            result=result or None,
            inputs=progress.inputs,
            **self.record.model_dump(mode="json", exclude={"seed", "version"}),
        )

    async def start(self, expansions: int | None = None, *, step: bool = False) -> None:
        """Go on in the background. A search that is running already is left as it is."""
        async with self._command():
            if self._background is not None:
                if step or expansions:
                    raise Refusal(409, "the search is running. Pause it first.")
                return
            progress, cap = await self._catch_up(), self.record.max_expansions
            needed = self._needed(progress, step=step and bool(expansions))
            until = progress.expansions + max(expansions, needed) if expansions else cap
            if until - progress.expansions < needed:
                raise Refusal(
                    409,
                    f"another iteration would pass the cap of {cap} expansions. "
                    f'To go on, run it with {{"expansions": {needed}}} or more.',
                )
            if until > cap:
                raised = self.record.model_copy(update={"max_expansions": until})
                raised.write(self.folder)
                self.record = raised
            self.launch(until, step=step)

    def launch(self, until: int, *, step: bool = False) -> None:
        """For a caller that has made sure of its room and its turn."""
        self.failure = None
        self._background = asyncio.create_task(self._run(until, step))

    async def pause(self) -> None:
        self._give_up_reviews()
        async with self._turn:
            await self._stop()

    async def stopped(self) -> None:
        if self._background is not None:
            await asyncio.wait([self._background])

    async def cancel(self, *, edits_too: bool = False) -> None:
        """Stop at once, even in the middle of a model call. It can go on later."""
        while self._background is not None or (edits_too and self.busy):
            if self._task is not None:
                self._task.cancel()
            await asyncio.sleep(0.02)
            self.failure = None

    async def steer(self, kind: Steering, node: str, text: str = "") -> None:
        async with self._editing(node):
            await self._work(lambda live: live.edit(kind, node, text))

    async def add_thought(self, node: str, text: str) -> str | None:
        """Returns the id of the node that it has become."""
        async with self._editing(node):
            before = (await self._catch_up()).events
            await self._work(lambda live: live.edit("thought", node, text))
            events = (await asyncio.to_thread(read_events, self.folder))[before:]
        # An iteration that was cut short is finished first, so the model's thoughts may come before it.
        made = (one for one in reversed(events) if isinstance(one, Proposed) and one.parent == node)
        return next((one.node for one in made if one.kind == "thought"), None)

    async def review(self, node: str, reason: str, unwanted: asyncio.Future[None]) -> Review:
        """Prune it if the review model agrees. The review is given up once `unwanted` is done."""
        self._reviews.add(unwanted)
        unwanted.add_done_callback(self._reviews.discard)
        async with self._editing(node):
            review = await self._work(lambda live: live.review_pruning(node, reason), unwanted)
            if unwanted.done():
                raise Refusal(409, "the review was given up")
            if review.approved:
                await self._work(lambda live: live.edit("prune", node, reason=reason))
        return Review.model_validate(review, from_attributes=True)

    async def prune(self, node: str, reason: str) -> None:
        self._give_up_reviews()
        async with self._editing(node):
            await self._work(lambda live: live.edit("prune", node, reason=reason))

    async def moves(self, node: str) -> Sequence[str]:
        async def listed() -> Sequence[str]:
            return await LiveSearch(tree_of(self.record, self._catalog), self.folder).moves(node)

        await self._require_node(node)
        self._require_offered()
        async with self._listing:
            return await BackgroundTask(listed()).outcome

    async def close(self) -> None:
        """Stop at once, even in the middle of a model call."""
        self.closed = True
        self._announce()
        if task := self._task:
            task.cancel()
            await asyncio.wait([task.outcome])

    @contextlib.asynccontextmanager
    async def _command(self) -> AsyncIterator[None]:
        self._require_offered()
        if not self.busy:
            self._require_room()
        self._commands += 1
        try:
            async with self._turn:
                yield
        finally:
            self._commands -= 1
            self._announce()

    @contextlib.asynccontextmanager
    async def _editing(self, node: str) -> AsyncIterator[None]:
        """Hold a running search still meanwhile."""
        await self._require_node(node)
        async with self._command():
            until = await self._stop()
            try:
                yield
                self.failure = None
            finally:
                if until is not None:
                    self.launch(until)

    async def _stop(self) -> int | None:
        """Returns how far the search was to go, if this has cut it short."""
        if (background := self._background) is None:
            return None
        # Asked again and again, since a task that is only starting has no search to pause yet.
        while not background.done():
            if self._task is not None:
                self._task.call(self._pause_live)
            await asyncio.wait([background], timeout=0.02)
        return background.result()

    def _pause_live(self) -> None:
        if live := self._live:
            live.pause()

    async def _run(self, until: int, step: bool) -> int | None:
        try:
            left = until - (await self._catch_up()).expansions
            iterations = 1 if step else None
            if left > 0:
                result = await self._work(lambda live: live.run(expansions=left, iterations=iterations))
                return until if result.stopped_by == "callback" and not step else None
        except TotError as error:
            self.failure = as_refusal(error)
        except Exception as error:
            self.failure = Refusal(500, describe(error))
            logging.getLogger(__name__).exception("%s has failed", self.id)
        finally:
            self._background = self.observer = None
            self._announce()
        return None

    async def _work(
        self, use: Callable[[LiveSearch], Awaitable[T]], unwanted: asyncio.Future[None] | None = None
    ) -> T:
        async def work() -> T:
            self._live = LiveSearch(tree_of(self.record, self._catalog), self.folder, self._on_event)
            return await use(self._live)

        self._require_open()
        self._task = task = BackgroundTask(work())
        if unwanted is not None:
            unwanted.add_done_callback(lambda _: task.cancel())
        try:
            return await task.outcome
        finally:
            self._task = self._live = None

    async def _catch_up(self) -> LogProgress:
        try:
            self._progress = progress = await asyncio.to_thread(self._progress.advanced, self.folder)
        except InputError:
            self._require_open()
            raise
        return progress

    def _needed(self, progress: LogProgress, *, step: bool) -> int:
        """For one more iteration. Those are whole, so a wide search may stop a little short of its cap."""
        stopped_by = progress.finished and progress.finished["stopped_by"]
        if stopped_by in ENDED_FOR_GOOD:
            return 0
        program = program_of(self._catalog.tree(self.record.tree, self.record.profile))
        return program.spec.reasoning.search.width if step or stopped_by == "expansions" else 1

    def _give_up_reviews(self) -> None:
        for unwanted in self._reviews:
            unwanted.cancel()

    async def _require_node(self, node: str) -> None:
        if node not in (await asyncio.to_thread(read_tree_of, self.folder)).nodes:
            raise Refusal(404, f"the session has no node {node!r:.80}")

    def _require_offered(self) -> None:
        try:
            self._catalog.tree(self.record.tree, self.record.profile)
        except InputError as error:
            raise Refusal(409, f"this session can only be read now: {error}") from None

    def _require_open(self) -> None:
        if self.closed:
            raise Refusal(404, f"the session {self.id} is closed")

    def _on_event(self, event: Event) -> None:
        """Called on the task's thread. A burst of events wakes the server's loop once."""
        if self.observer:
            self.observer(event)
        if not self._is_waking:
            self._is_waking = True
            self._loop.call_soon_threadsafe(self._announce)

    def _announce(self) -> None:
        self._is_waking = False
        changed, self.changed = self.changed, asyncio.Event()
        changed.set()
