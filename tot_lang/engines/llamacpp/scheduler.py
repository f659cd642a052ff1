"""Runs many routines on one model, a batch at a time. It knows nothing of text, threads or llama.cpp."""

from collections import OrderedDict
from collections.abc import Callable, Generator, Iterable, Sequence
from typing import Any, Generic, TypeVar

from tot_lang.engines.llamacpp.batch import Cache, Decoder, Interrupted, Slot
from tot_lang.engines.llamacpp.drafts import Drafts
from tot_lang.engines.llamacpp.trie import Node

Row = TypeVar("Row")
Result = TypeVar("Result")

# A routine yields the nodes whose logits it now wants as well, and is resumed with each as it is ready.
Routine = Generator[Iterable[Node], tuple[Node, Row], Result]


class Task(Generic[Row]):
    def __init__(self, routine: Routine[Row, Any], *, writes: bool = False) -> None:
        self.routine = routine
        self.writes = writes  # It goes on token by token, so a draft can serve it.
        self.wants: dict[Node, None] = {}
        self.evaluated = 0
        self.rejected = 0  # Drafted tokens that it did not take. They are not among the evaluated.
        self.cancelled = False
        self.done = False
        self.result: Any = None
        self.error: Exception | None = None


class Scheduler(Generic[Row]):
    """Older tasks go first. Only `cancel` and `stop` may be called from other threads."""

    def __init__(
        self,
        decoder: Decoder[Row],
        cache: Cache,
        rows_kept: int,
        on_batch: Callable[[Sequence[Slot]], None] = lambda slots: None,
        drafts: Drafts | None = None,
    ) -> None:
        self._drafts = drafts
        self._on_batch = on_batch
        self._decoder = decoder
        self._cache = cache
        self._rows_kept = rows_kept
        self._rows: OrderedDict[Node, Row] = OrderedDict()
        self._payers: list[Task[Row]] = []  # For each token of the running batch.
        self.tasks: list[Task[Row]] = []
        self.stopped = False

    def add(self, task: Task[Row]) -> None:
        self.tasks.append(task)
        if not (task.cancelled or self.stopped):
            self._resume(task, None)

    def cancel(self, task: Task[Row]) -> None:
        task.cancelled = True
        self._interrupt_if_futile()

    def stop(self) -> None:
        self.stopped = True
        self._interrupt_if_futile()

    def forget_rows(self) -> None:
        self._rows.clear()

    def step(self) -> list[Task[Row]]:
        """Run one batch, unless tasks have ended without it, and return those that have ended."""
        ended = self._collect()
        if self.tasks and not ended:
            self._run_batch()
            ended = self._collect()
        return ended

    def _collect(self) -> list[Task[Row]]:
        ended: list[Task[Row]] = []
        live: list[Task[Row]] = []
        for task in self.tasks:
            (ended if task.done or task.cancelled else live).append(task)
        self.tasks = live
        for task in ended:
            task.routine.close()
            task.wants.clear()
        return ended

    def _run_batch(self) -> None:
        wanted: dict[Node, list[Task[Row]]] = {}
        for task in self.tasks:
            for node in task.wants:
                wanted.setdefault(node, []).append(task)
        writing = [node for node, tasks in wanted.items() if tasks[0].writes]
        drafts = self._drafts.after(wanted, writing) if self._drafts else {}
        bases = {node: base for base, path in drafts.items() for node in path}
        slots = self._cache.plan(dict.fromkeys([*wanted, *bases]))
        payers = [wanted[bases.get(slot.reason, slot.reason)][0] for slot in slots]
        self._decoder.interrupt(False)
        self._payers = payers
        self._interrupt_if_futile()
        try:
            rows = self._decoder.decode([slot.entry for slot in slots])
        except Exception as error:
            self._cache.settle(decoded=False)
            if not isinstance(error, Interrupted):
                for task in payers:
                    task.done, task.error = True, error
            return
        finally:
            self._payers = []
        self._cache.settle(decoded=True)
        self._on_batch(slots)
        for task in payers:
            task.evaluated += 1
        ready = dict(zip((slot.node for slot in slots if slot.entry.output), rows, strict=True))
        self._rows.update(ready)
        asked: list[Node] = []
        for node, row in ready.items():
            for task in wanted.get(node, ()):
                asked += self._resume(task, (node, row))
        for base, path in drafts.items():
            self._reject(wanted[base][0], [node for node in path if node in ready], asked)
        while len(self._rows) > self._rows_kept:
            self._rows.popitem(last=False)

    def _reject(self, payer: Task[Row], draft: Sequence[Node], asked: Sequence[Node]) -> None:
        """Take back the end of a draft that leads to no node that a routine has asked for."""
        if rejected := [node for node in draft if not any(node.leads_to(other) for other in asked)]:
            payer.evaluated -= len(rejected)
            payer.rejected += len(rejected)
            self._cache.take_back(rejected)
            for node in rejected:
                del self._rows[node]

    def _resume(self, task: Task[Row], first: tuple[Node, Row] | None) -> list[Node]:
        """Feed a routine this row, then each that it asks for and is at hand. Returns what it asked for."""
        at_hand, asked = [first], []
        while at_hand and not task.done:
            given = at_hand.pop()
            if given:
                task.wants.pop(given[0], None)
            try:
                for node in task.routine.send(given) if given else next(task.routine):
                    asked.append(node)
                    if node in self._rows:
                        self._rows.move_to_end(node)
                        at_hand.append((node, self._rows[node]))
                    else:
                        task.wants[node] = None
            except StopIteration as stop:
                task.done, task.result = True, stop.value
            except Exception as error:
                task.done, task.error = True, error
        return asked

    def _interrupt_if_futile(self) -> None:
        payers = self._payers
        is_futile = 2 * sum(task.cancelled for task in payers) > len(payers)
        if self.stopped or (is_futile and self._cache.survives_interrupts):
            self._decoder.interrupt(True)
