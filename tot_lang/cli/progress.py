"""The tree growing on stderr: redrawn in place in a terminal, and a line a node elsewhere."""

import sys
import threading
import time
from collections import deque

from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from tot_lang.cli.drawing import draw
from tot_lang.events import Answered, Called, Entered, Event, Noticed, Proposed, Settled
from tot_lang.narration import Narrator
from tot_lang.tree import Node, Tree

# A search without a model settles thousands of nodes a second, which nobody can read.
LINES_BEFORE_THINNING = 300


class Progress:
    """An event callback, which also keeps the tree for when the run is interrupted."""

    def __init__(
        self, *, quiet: bool, earlier: Tree | None = None, known: frozenset[str] = frozenset()
    ) -> None:
        self._narrator = Narrator()
        self.tree = self._narrator.tree = earlier or Tree()
        self._quiet = quiet
        self._known = known  # Notices that the user has already seen as warnings.
        self._console = Console(stderr=True, highlight=False)
        self._live: Live | None = None
        self._lock = threading.Lock()
        self._recent: deque[str] = deque(maxlen=100)
        self._phase = ""
        self._began = self._last_line = time.monotonic()
        self._lines = 0

    def __call__(self, event: Event) -> None:
        with self._lock:
            line = self._narrator.tell(event)
            if isinstance(event, Proposed | Settled | Answered):
                self._recent.append(event.node)
            elif isinstance(event, Entered):
                self._phase = f"iteration {event.iteration}: {event.phase}"
        if isinstance(event, Noticed):
            if event.text not in self._known:
                self._console.print(Text(line or ""), soft_wrap=True)
        elif self._quiet:
            return
        elif not self._console.is_terminal:
            self._print(line, is_answer=isinstance(event, Answered))
        # Until the model has answered, the terminal may belong to a download's progress bar.
        elif self._live is None and (line or isinstance(event, Called)):
            self._live = Live(console=self._console, get_renderable=self._frame, refresh_per_second=8)
            self._live.start()

    def _print(self, line: str | None, *, is_answer: bool) -> None:
        if line is None:
            return
        self._lines += 1
        if self._lines <= LINES_BEFORE_THINNING or is_answer:
            print(line, file=sys.stderr)
        elif time.monotonic() - self._last_line >= 1:
            self._last_line = time.monotonic()
            print(self._status(), file=sys.stderr)

    def _status(self) -> str:
        usage, seconds = self.tree.usage, time.monotonic() - self._began
        return f"{self._phase} · {len(self.tree.nodes) - 1} nodes · {usage.calls} calls · {seconds:.0f} s"

    def _frame(self) -> Group:
        height = max(3, self._console.height - 8)
        with self._lock:
            kept: set[Node] = set()
            finished = self.tree.finished
            chosen = [finished.node] if finished and finished.node else []
            for id in [*chosen, *reversed(self._recent)]:
                path = self.tree.nodes[id].path()
                if kept and len(kept.union(path)) > height:
                    break
                kept.update(path)
            lines = [*draw(self.tree, kept.__contains__)][-height - 1 :]
            if not finished:
                lines.append(Text(self._status(), "dim"))
        for line in lines:
            line.truncate(self._console.width, overflow="ellipsis")
        return Group(*lines)

    def close(self) -> None:
        if self._live is not None:
            self._live.stop()
