"""The user's project: what belongs to it, and a bounded copy from which no link leads back."""

import os
import shutil
from dataclasses import dataclass, field
from pathlib import Path

from tot_lang.errors import InputError
from tot_lang.files import read_bytes

MOST_ENTRIES = 20_000
MOST_MEGABYTES = 200
MOST_SOURCE_BYTES = 1_000_000
_LEFT_OUT = {
    ".git",
    ".hg",
    ".svn",
    "__pycache__",
    ".mypy_cache",
    ".pytest_cache",
    ".ruff_cache",
    ".tox",
    ".nox",
}


@dataclass
class Contents:
    """Paths relative to the project, with forward slashes."""

    folders: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)  # Regular ones, reached through no link.
    links: dict[str, str] = field(default_factory=dict)  # Those that stay inside, with their targets.
    outward_links: list[str] = field(default_factory=list)
    environments: list[str] = field(default_factory=list)  # Installed packages, copied by packages.py.


def survey(root: Path) -> Contents:
    """Raises ValueError as soon as the project proves too large or unreadable. `root` is resolved."""
    contents, waiting, entries, size = Contents(), [root], 0, 0
    try:
        while waiting:
            for path in sorted(waiting.pop().iterdir()):
                name = path.relative_to(root).as_posix()
                if path.name in _LEFT_OUT or _is_run(path):
                    continue
                if _is_environment(path):
                    contents.environments.append(name)
                elif path.is_symlink():
                    _add_link(contents, root, name)
                elif path.is_dir():
                    contents.folders.append(name)
                    waiting.append(path)
                elif path.is_file():
                    contents.files.append(name)
                    size += path.stat().st_size
                entries += 1
                if entries > MOST_ENTRIES or size > MOST_MEGABYTES * 10**6:
                    raise ValueError(
                        f"{root} is too large to copy: the limits are {MOST_MEGABYTES} MB and "
                        f"{MOST_ENTRIES:,} files and folders, passed at {name}. Name a smaller folder."
                    )
    except OSError as error:
        raise ValueError(f"cannot read {error.filename}: {error.strerror}") from None
    return contents


def _is_run(path: Path) -> bool:
    """Searches that are started inside the project write their logs there."""
    return (path / "events.jsonl").is_file() and (path / "config").is_dir()


def _is_environment(path: Path) -> bool:
    return path.name == "node_modules" or (path / "pyvenv.cfg").is_file()


def _add_link(contents: Contents, root: Path, name: str) -> None:
    target = Path(os.path.realpath(root / name))
    if target.is_relative_to(root):
        contents.links[name] = target.relative_to(root).as_posix()
    else:
        contents.outward_links.append(name)


def copy(root: Path, contents: Contents, to: Path, changes: dict[str, str]) -> None:
    """Only files that the survey found can be changed, so no path and no link can lead a change outside."""
    if gone := changes.keys() - set(contents.files):
        raise ValueError(f"{min(gone)} is not a regular file of the project")
    for name in ["", *contents.folders]:
        (to / name).mkdir(parents=True, exist_ok=True)
    for name in contents.files:
        if name in changes:
            (to / name).write_bytes(changes[name].encode())  # Its new date tells a build to redo it.
            shutil.copymode(root / name, to / name)
        else:
            shutil.copy2(root / name, to / name)
    for name, target in contents.links.items():
        (to / name).symlink_to(to / target, (root / target).is_dir())


def read_source(path: Path) -> str:
    """Text that gives the same bytes back. Raises ValueError for anything but a small UTF-8 file."""
    try:
        return read_bytes(path, MOST_SOURCE_BYTES).decode()
    except InputError as error:
        raise ValueError(str(error)) from None
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 text: see byte {error.start}") from None


def lines_of(text: str) -> list[str]:
    """As diff counts them: str.splitlines would also break at a form feed."""
    *whole, last = text.split("\n")
    return [line + "\n" for line in whole] + ([last] if last else [])
