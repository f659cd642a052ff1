"""Suspects: stretches of source in which the model looks for the wrong line."""

import ast
import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Self

from tot_lang.worlds.debug.guards import ASSERTION, Guard, parse_python
from tot_lang.worlds.debug.patches import Change
from tot_lang.worlds.debug.project import lines_of

MOST_SUSPECTS = 200
WINDOW = 40  # Lines. Longer stretches are split, so that each fits a small model's context.
CONTEXT = 6
LONGEST_LINE = 200
_SOURCE = re.compile(r".*\.(py|js|mjs|cjs|jsx|ts|tsx|c|cc|cpp|h|hpp|go|rs|java|kt|cs|rb|php|lua|swift|sh)")
_PLACE = re.compile(r"(?P<file>.+?)(?::(?P<first>\d{1,9})(?:-(?P<last>\d{1,9}))?)?")
_NO_CODE = re.compile(rf"""\W*$|\s*(#\s|#!|//|{ASSERTION}|>>>|["']{{3}})""")


@dataclass(frozen=True)
class Suspect:
    file: str
    text: str  # The whole file.
    first: int  # Lines count from 1, and both ends are included.
    last: int

    @property
    def name(self) -> str:
        return f"{self.file}:{self.first}" + (f"-{self.last}" if self.last > self.first else "")

    def line(self, number: int) -> str:
        return lines_of(self.text)[number - 1]

    def candidates(self) -> dict[str, int]:
        """Its lines of code, as the listing shows them."""
        numbered = enumerate(lines_of(self.text)[self.first - 1 : self.last], self.first)
        return {
            f"{number}: {line.strip()}": number
            for number, line in numbered
            if len(line) <= LONGEST_LINE and not _NO_CODE.match(line)
        }

    def listing(self) -> str:
        first = max(1, self.first - CONTEXT)
        numbered = enumerate(lines_of(self.text)[first - 1 : self.last + CONTEXT], first)
        return "\n".join(
            f"{number}: {line.rstrip()[:LONGEST_LINE]}" for number, line in numbered if line.strip()
        )

    def windows(self) -> list[Self]:
        starts = range(self.first, self.last + 1, WINDOW)
        return [replace(self, first=start, last=min(self.last, start + WINDOW - 1)) for start in starts]

    def rewritten(self, number: int, code: str) -> Change:
        """The line keeps its indentation and its line end."""
        lines = lines_of(self.text)
        lines[number - 1] = lines[number - 1].replace(lines[number - 1].strip(), code, 1)
        return Change(self.file, self.text, "".join(lines))

    def with_tripwire(self, number: int, marker: Path) -> str | None:
        """The file, changed to make `marker` and exit at this line, if a Python statement starts there."""
        lines = lines_of(self.text)
        if not self.file.endswith(".py") or "__future__" in lines[number - 1]:
            return None
        indentation = lines[number - 1].removesuffix(lines[number - 1].lstrip())
        wire = f"__import__('os').makedirs({str(marker)!a}, exist_ok=True); __import__('os')._exit(1)"
        lines.insert(number - 1, f"{indentation}{wire}\n")
        module = parse_python(text := "".join(lines))
        # Inside a string, the wire would be mere text.
        starts = {node.lineno for node in ast.walk(module) if isinstance(node, ast.stmt)} if module else set()
        return text if {number, number + 1} <= starts else None


def read_suspects(places: Sequence[str], guard: Guard) -> tuple[Suspect, ...]:
    """From `file`, `file:line` or `file:first-last`."""
    suspects: list[Suspect] = []
    for place in places:
        try:
            suspects += _windows(place, guard)
        except ValueError as error:
            raise ValueError(f"the suspect '{place}' cannot be used: {error}") from None
        if len(suspects) > MOST_SUSPECTS:
            raise ValueError(f"the suspects come to more than {MOST_SUSPECTS} stretches of {WINDOW} lines")
    return tuple(dict.fromkeys(suspects))


def _windows(place: str, guard: Guard) -> list[Suspect]:
    if not (match := _PLACE.fullmatch(place)):
        raise ValueError("write file, file:line or file:first-last")
    file = posixpath.normpath(match["file"].removeprefix(f"{guard.root}/"))
    count = len(lines_of(text := guard.read(file)))
    first, last = int(match["first"] or 1), int(match["last"] or match["first"] or count)
    if not 1 <= first <= last <= count:
        raise ValueError(f"{file} has lines 1 to {count}" if count else f"{file} is empty")
    if not (windows := [one for one in Suspect(file, text, first, last).windows() if one.candidates()]):
        raise ValueError("it holds no line that could be rewritten: only blanks, comments or assertions")
    return windows


def default_suspects(files: Sequence[str], guard: Guard, failure: str) -> tuple[Suspect, ...]:
    """Every source file, those that the failure mentions first."""
    suspects: list[Suspect] = []
    for file in sorted(
        files, key=lambda file: (file not in failure, PurePosixPath(file).stem not in failure)
    ):
        if len(suspects) < MOST_SUSPECTS and _SOURCE.fullmatch(file):
            try:
                suspects += _windows(file, guard)
            except ValueError:
                continue
    return tuple(suspects[:MOST_SUSPECTS])
