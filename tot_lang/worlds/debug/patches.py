"""Unified diffs, applied in memory: a patch becomes new texts for files, and never writes by itself."""

import difflib
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tot_lang.files import decode, read_bytes
from tot_lang.worlds.debug.guards import Guard
from tot_lang.worlds.debug.project import MOST_SOURCE_BYTES, lines_of

MOST_PATCHES = 200
_HUNK = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@")
_UNSUPPORTED = re.compile(r"(rename|copy) from |(new|deleted) file mode |old mode |GIT binary|Binary files ")
_ONLY_EDITS = (
    "a patch may only edit text files that exist, not add, delete or rename them or change their mode"
)
_NO_NEWLINE = "\\ No newline at end of file\n"


@dataclass(frozen=True)
class Patch:
    name: str
    diff: str


@dataclass(frozen=True)
class Change:
    file: str
    before: str
    after: str

    def diff(self) -> str:
        # The tab marks the end of a name that holds a space.
        name = self.file + "\t" * (" " in self.file)
        lines = difflib.unified_diff(lines_of(self.before), lines_of(self.after), f"a/{name}", f"b/{name}")
        return "".join(line if line.endswith("\n") else f"{line}\n{_NO_NEWLINE}" for line in lines)


@dataclass(frozen=True)
class _Hunk:
    headers: tuple[str, ...]  # The old and the new path, as the diff writes them.
    start: int  # From 0.
    body: list[tuple[str, str]]  # Each line's sign, and its text with a plain line end or none.


def read_patches(names: Sequence[str]) -> tuple[Patch, ...]:
    """From files, and from the .diff and .patch files of folders."""
    paths: list[Path] = []
    for path in (Path(name).expanduser() for name in names):
        found = sorted([*path.glob("*.diff"), *path.glob("*.patch")]) if path.is_dir() else [path]
        if not found:
            raise ValueError(f"{path} holds no .diff or .patch file")
        paths += found
    paths = list(dict.fromkeys(paths))
    if len(paths) > MOST_PATCHES:
        raise ValueError(f"give at most {MOST_PATCHES} patches, not {len(paths)}")
    are_distinct = len({path.name for path in paths}) == len(paths)
    diffs = {path: decode(read_bytes(path, MOST_SOURCE_BYTES), path) for path in paths}
    return tuple(Patch(path.name if are_distinct else str(path), diff) for path, diff in diffs.items())


def apply(patch: Patch, guard: Guard) -> list[Change]:
    """Raises ValueError if it is malformed, does not fit, or touches what it may not."""
    by_file: dict[str, list[_Hunk]] = {}
    for hunk in _hunks(patch.diff):
        by_file.setdefault(_file(hunk.headers, guard.root), []).append(hunk)
    if not by_file:
        raise ValueError("it is not a unified diff: make it with `git diff` or `diff -u`")
    texts = {file: guard.read(file) for file in sorted(by_file)}
    return [Change(file, text, _patched(file, text, by_file[file])) for file, text in texts.items()]


def _file(headers: Sequence[str], root: Path) -> str:
    """The first name that the project has, with or without a first folder such as a/."""
    names = []
    for header in headers:
        if header.startswith('"'):  # Git quotes a name that is not ASCII, with its bytes in octal.
            header = header.strip('"').encode().decode("unicode_escape").encode("latin-1").decode()
        first, _, rest = header.partition("/")
        if first in ("", ".", "..") or not rest:
            names.append(header)
        else:
            names += [rest, header] if first in ("a", "b") else [header, rest]
    names = [posixpath.normpath(name) for name in names]
    inside = (name for name in names if not name.startswith(("/", "../")) and (root / name).is_file())
    return next(inside, names[0])


def _hunks(diff: str) -> Iterator[_Hunk]:
    lines = lines_of(diff.replace("\r\n", "\n").removesuffix("\n") + "\n")[::-1]
    headers: tuple[str, ...] = ()
    while lines:
        line = lines.pop()
        if _UNSUPPORTED.match(line) or line.startswith(("--- /dev/null", "+++ /dev/null")):
            raise ValueError(_ONLY_EDITS)
        if line.startswith("--- ") and lines and lines[-1].startswith("+++ "):
            headers = tuple(one[4:].partition("\t")[0].strip() for one in (line, lines[-1]))
        elif headers and (match := _HUNK.match(line)):
            start, old, new = (int(number or 1) for number in match.groups())
            yield _Hunk(headers, start - bool(old), _body(lines, old, new, match[0]))


def _body(lines: list[str], old: int, new: int, title: str) -> list[tuple[str, str]]:
    body: list[tuple[str, str]] = []
    while old or new:
        line = lines.pop() if lines else "?"
        sign, text = (" ", line) if line == "\n" else (line[0], line[1:])  # Editors strip a lone space.
        old, new = old - (sign != "+"), new - (sign != "-")
        if sign not in " +-" or min(old, new) < 0:
            raise ValueError(f"the hunk {title} does not have the lines that it announces")
        if lines and lines[-1].startswith("\\"):
            lines.pop()
            text = text.removesuffix("\n")
        body.append((sign, text))
    return body


def _patched(file: str, text: str, hunks: Sequence[_Hunk]) -> str:
    """A hunk may have moved, but its lines must match. New lines get the file's own line end."""
    lines, ending = lines_of(text), "\r\n" if "\r\n" in text else "\n"
    bare = [line.rstrip("\r\n") for line in lines]
    result: list[str] = []
    done = 0
    for hunk in hunks:
        old = [line.rstrip("\r\n") for sign, line in hunk.body if sign != "+"]
        places = sorted(range(done, len(lines) - len(old) + 1), key=lambda at: abs(at - hunk.start))
        place = next((at for at in places if bare[at : at + len(old)] == old), None)
        if place is None:
            raise ValueError(f"it does not apply: {file} lacks the lines that it expects at {hunk.start + 1}")
        result += lines[done:place]
        done = place
        for sign, line in hunk.body:
            if sign != "-":
                result.append(lines[done] if sign == " " else line.replace("\n", ending))
            done += sign != "+"
    return "".join(result + lines[done:])
