"""All the sessions under one folder of runs, and the limits on them."""

import asyncio
import logging
import shutil
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from tot_lang.api.live import LiveSearch
from tot_lang.errors import InputError
from tot_lang.events import Event
from tot_lang.server.background import BackgroundTask
from tot_lang.server.bodies import NewSession, Summary
from tot_lang.server.catalog import Catalog
from tot_lang.server.record import RECORD, Record
from tot_lang.server.refusal import Refusal
from tot_lang.server.session import Session, tree_of

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Caps:
    expansions: int
    searches: int
    holds_completions: bool = False  # Otherwise a chat completion is held only by its tree's own limits.


class Sessions:
    def __init__(self, catalog: Catalog, caps: Caps) -> None:
        """Takes up the sessions that an earlier server left. None of them runs until it is asked to."""
        self.catalog = catalog
        self.caps = caps
        self._all: dict[str, Session] = {}
        self._creating = 0
        self._pairing = asyncio.Lock()
        for file in catalog.runs.glob(f"*/{RECORD}"):
            try:
                record = Record.read(file.parent)
                self._all[file.parent.name] = Session(file.parent, record, catalog, self._require_room)
            except InputError as error:
                _log.warning("left out: %s", error)
        for session in self._all.values():
            if original := self._all.get(session.record.plain_of or ""):
                original.plain = session.id

    @property
    def running(self) -> int:
        return self._creating + sum(session.busy for session in self._all.values())

    def __getitem__(self, session_id: str) -> Session:
        if session_id not in self._all:
            raise Refusal(404, f"there is no session {session_id!r:.80}")
        return self._all[session_id]

    async def summaries(self) -> list[Summary]:
        """Newest first."""
        summaries = []
        for session in sorted(self._all.values(), key=lambda one: one.record.created, reverse=True):
            try:
                summaries.append(await session.summary())
            except (InputError, Refusal) as error:
                _log.warning("left out: %s", error)
        return summaries

    async def create(self, asked: NewSession) -> Session:
        self._require_within_cap("max_expansions", asked.max_expansions)
        tree, profile, inputs = await asyncio.to_thread(self.catalog.resolve, asked)
        cap = asked.max_expansions or self.caps.expansions
        record = Record(tree=tree, profile=profile, max_expansions=cap, seed=asked.seed)
        return await self._create(record, inputs, asked.run_on_create)

    async def complete(self, asked: NewSession, observer: Callable[[Event], None]) -> Session:
        """A search that nobody will be there to continue."""
        session = await self.create(asked.model_copy(update={"run_on_create": False}))
        session.observer = observer
        session.launch(self.caps.expansions if self.caps.holds_completions else sys.maxsize)
        return session

    async def run(self, session: Session, expansions: int | None, *, step: bool = False) -> None:
        self._require_within_cap("expansions", expansions)
        await session.start(expansions, step=step)

    async def plain(self, session: Session) -> Session:
        if session.record.plain_of:
            return session
        async with self._pairing:
            if session.plain is None:
                same = session.record.model_dump(include={"tree", "profile", "seed"})
                record = Record(**same, max_expansions=self.caps.expansions, plain_of=session.id)
                session.plain = (await self._create(record, (await session.summary()).inputs, run=True)).id
            return self[session.plain]

    async def delete(self, session: Session) -> None:
        del self._all[session.id]
        session.deleted = True
        if original := self._all.get(session.record.plain_of or ""):
            original.plain = None
        await session.close()
        (session.folder / RECORD).unlink(missing_ok=True)
        await asyncio.to_thread(shutil.rmtree, session.folder, ignore_errors=True)
        if twin := self._all.get(session.plain or ""):
            await self.delete(twin)

    async def close(self) -> None:
        await asyncio.gather(*(session.close() for session in self._all.values()))

    async def _create(self, record: Record, inputs: Mapping[str, object], run: bool) -> Session:
        async def begin() -> LiveSearch:
            live = await LiveSearch.create(tree_of(record, self.catalog), inputs)
            record.write(live.folder)
            return live

        self._require_room()
        self._creating += 1
        try:
            live = await BackgroundTask(begin()).outcome
        finally:
            self._creating -= 1
        session = Session(live.folder, record, self.catalog, self._require_room)
        self._all[session.id] = session
        if run:
            session.launch(record.max_expansions)
        return session

    def _require_room(self) -> None:
        if self.running >= self.caps.searches:
            cause = f"the server is at its limit of {self.caps.searches} searches at once"
            raise Refusal(429, f"{cause}. Pause one, or try later.")

    def _require_within_cap(self, name: str, count: int | None) -> None:
        if count is not None and count > self.caps.expansions:
            raise InputError(f"{name}: this server allows at most {self.caps.expansions}")
