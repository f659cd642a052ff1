"""A project's installed packages, such as node_modules, and a copy of them that names no original.

Package managers link to folders elsewhere and write absolute paths into scripts. So whatever the links
reach is copied too, in the same layout, and links and scripts are pointed at the copy.
"""

import os
import re
import shutil
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event

MOST_ENTRIES = 500_000
MOST_MEGABYTES = 10_000
_LONGEST_SCRIPT = 1_000_000
_SCRIPT_FOLDERS = ("bin", "Scripts", ".bin")


@dataclass
class Packages:
    """Absolute paths, each in a folder that is reached through no link."""

    tops: list[Path]  # The project, and then whatever the links reach outside it.
    folders: list[Path] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)
    links: dict[Path, Path] = field(default_factory=dict)

    def is_copied(self, path: Path) -> bool:
        return any(path.is_relative_to(top) for top in self.tops)


@dataclass(frozen=True)
class Mirror:
    """Where the copy of each original lies."""

    folder: Path
    base: Path  # The folder that holds all the originals.
    spellings: dict[str, Path]  # Each original, under the names that it goes by.

    @classmethod
    def of(cls, packages: Packages, folder: Path, alias: Path | None) -> "Mirror":
        spellings = {str(top): top for top in packages.tops}
        spellings |= {str(alias): packages.tops[0]} if alias else {}
        return cls(folder, Path(os.path.commonpath([top.parent for top in packages.tops])), spellings)

    def place(self, original: Path) -> Path:
        return self.folder / original.relative_to(self.base)

    def in_text(self, text: str) -> str:
        names = "|".join(map(re.escape, sorted(self.spellings, key=len, reverse=True)))
        return re.sub(
            rf"(?<![\w./-])(?:{names})(?![\w.-])", lambda name: str(self.place(self.spellings[name[0]])), text
        )

    def in_variable(self, value: str) -> str:
        """For a path or a list of paths, such as PATH. Any other value stays."""
        return os.pathsep.join(map(self._moved, value.split(os.pathsep)))

    def _moved(self, entry: str) -> str:
        if Path(entry).is_absolute():
            for path in (Path(os.path.normpath(entry)), Path(os.path.realpath(entry))):
                for name, top in self.spellings.items():
                    if path.is_relative_to(name):
                        return str(self.place(top) / path.relative_to(name))
        return entry


def survey_packages(root: Path, environments: Iterable[str]) -> Packages:
    """Raises ValueError as soon as they prove too large or unreadable."""
    packages, waiting = Packages([root]), [root / name for name in environments]
    seen, size = set[Path](), 0
    try:
        while waiting:
            if (path := waiting.pop()) in seen or path.name == ".git":
                continue
            seen.add(path)
            if path.is_symlink():
                packages.links[path] = target = Path(os.path.realpath(path))
                if not packages.is_copied(target) and not _is_interpreter(path):
                    if top := _top_of(target, root):
                        packages.tops.append(top)
                        waiting.append(top)
                    else:
                        del packages.links[path]
            elif path.is_dir():
                packages.folders.append(path)
                waiting += path.iterdir()
            elif path.is_file():
                packages.files.append(path)
                size += path.stat().st_size
            if len(seen) > MOST_ENTRIES or size > MOST_MEGABYTES * 10**6:
                raise ValueError(
                    f"the packages installed in {root} are too large to copy: the limits are "
                    f"{MOST_MEGABYTES:,} MB and {MOST_ENTRIES:,} files and folders, passed at {path}. "
                    "Move them out of the project."
                )
    except OSError as error:
        raise ValueError(f"cannot read {error.filename}: {error.strerror}") from None
    return packages


def _is_interpreter(link: Path) -> bool:
    """It finds its own library by where it lies, so a copy of it would not start."""
    return link.name.startswith(("python", "pypy")) and (link.parent.parent / "pyvenv.cfg").is_file()


def _top_of(target: Path, root: Path) -> Path | None:
    """A package needs its neighbours in the node_modules that holds it."""
    stores = [folder for folder in reversed(target.parents) if folder.name == "node_modules"]
    return next((top for top in (*stores, target) if top.exists() and not root.is_relative_to(top)), None)


def copy_packages(packages: Packages, mirror: Mirror, stopped: Event) -> None:
    for folder in (*(top.parent for top in packages.tops), *packages.folders):
        mirror.place(folder).mkdir(parents=True, exist_ok=True)
    for file in packages.files:
        if stopped.is_set():
            return
        copied = shutil.copy2(file, mirror.place(file))
        if _may_name_paths(file) and b"\0" not in (script := file.read_bytes()):
            _rewrite(Path(copied), os.fsencode(mirror.in_text(os.fsdecode(script))))
    for link, target in packages.links.items():
        leads_to = mirror.place(target) if packages.is_copied(target) else target
        mirror.place(link).symlink_to(leads_to, target.is_dir())


def _may_name_paths(file: Path) -> bool:
    """Launchers, `activate`, and the records of an editable install."""
    is_record = file.suffix in (".pth", ".egg-link") or file.name.startswith("__editable__")
    return (is_record or file.parent.name in _SCRIPT_FOLDERS) and file.stat().st_size <= _LONGEST_SCRIPT


def _rewrite(file: Path, content: bytes) -> None:
    mode = file.stat().st_mode
    file.unlink()  # It may be read-only.
    file.write_bytes(content)
    file.chmod(mode)
