"""How much of a long job is done, on stderr: a bar in a terminal, and a line now and then elsewhere."""

import contextlib
import time
from collections.abc import Iterator

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn, TimeRemainingColumn
from rich.text import Text

SECONDS_BETWEEN_LINES = 10


class Count:
    def __init__(self, bar: Progress, total: int, unit: str, done: int) -> None:
        self._bar = bar
        self._task = bar.add_task(unit, total=total, completed=done)
        self._last_line = time.monotonic()

    def advance(self) -> None:
        self._bar.advance(self._task)
        is_due = time.monotonic() - self._last_line >= SECONDS_BETWEEN_LINES
        if is_due and not self._bar.disable and not self._bar.console.is_interactive:
            self._last_line = time.monotonic()
            self._bar.console.print(self._bar.get_renderable())

    def say(self, text: str) -> None:
        """Above the bar, and also where that is hidden."""
        self._bar.console.print(Text(text), soft_wrap=True)


@contextlib.contextmanager
def counted(total: int, unit: str, *, quiet: bool, done: int = 0) -> Iterator[Count]:
    console = Console(stderr=True, highlight=False)
    drawn = [BarColumn()] if console.is_interactive else []
    bar = Progress(
        *drawn,
        MofNCompleteColumn(),
        "{task.description} in",
        TimeElapsedColumn(),
        "with",
        TimeRemainingColumn(),
        "left",
        console=console,
        disable=quiet or not total,
        redirect_stdout=False,
        refresh_per_second=2,
        speed_estimate_period=600,  # One result can take minutes.
    )
    # Even a hidden bar ends with a blank line.
    with contextlib.nullcontext() if bar.disable else bar:
        yield Count(bar, total, unit, done)
