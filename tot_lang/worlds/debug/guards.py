"""What a patch may not touch, so that it cannot pass by weakening the tests."""

import ast
import posixpath
import re
import shlex
import sys
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import pairwise
from pathlib import Path, PurePosixPath
from typing import Self

from tot_lang.worlds.debug.project import Contents, read_source

# Each is matched against every part of a path.
_TEST_NAME = re.compile(
    r"(?i:(.*[._-])?tests?([._-].*)?|specs?|.*[._-]spec\..*|testing|testdata|fixtures)"
    r"|__(tests|snapshots|mocks)__|test\w*\.py|.*[a-z](Tests?|Spec)\.\w+|Test[A-Z].*|.*\.(snap|golden|expected)"
)
_RUNNER_SETTINGS = re.compile(
    r"(conftest|noxfile|sitecustomize|usercustomize|setup)\.py|\.?pytest\.(ini|toml)|tox\.ini|setup\.cfg"
    r"|pyproject\.toml|(GNU)?[Mm]akefile|[Jj]ustfile|CMakeLists\.txt|package\.json|Cargo\.toml|pom\.xml"
    r"|build\.gradle(\.kts)?|Rakefile|(jest|vitest)\.config\..*|\.mocharc.*"
)
ASSERTION = r"(?:self\.)?assert(?:\b|_eq|_ne|[A-Z])"
_CHECK = re.compile(rf"""^[ \t]*(?:{ASSERTION}.*|>>>.*(?:\n[ \t]*(?!["']{{3}})\S.*)*)""", re.MULTILINE)
_ESCAPE = re.compile(
    r"\b(?:_?[Ee]xit|quit|skip|skipTest|importorskip|xfail)[ \t]*\(|\b(?:SystemExit|SkipTest)\b"
)


@dataclass(frozen=True)
class Guard:
    root: Path
    protected: tuple[str, ...]  # The user's patterns.
    named: frozenset[str]  # Paths that the test command names.
    linked: frozenset[str] = frozenset()  # Files that a test is a link to.

    @classmethod
    def around(cls, root: Path, contents: Contents, command: str, protect: Sequence[str]) -> Self:
        plain = cls(root, tuple(map(posixpath.normpath, protect)), _named_paths(command))
        linked = frozenset(target for link, target in contents.links.items() if plain.objection(link))
        return cls(root, plain.protected, plain.named, linked)

    def objection(self, name: str) -> str | None:
        """Why a path counts as part of the tests."""
        path = PurePosixPath(name)
        along = [name, *map(str, path.parents[:-1])]
        if name in self.linked or any(_TEST_NAME.fullmatch(part) for part in path.parts):
            return f"{name} belongs to the tests"
        if _RUNNER_SETTINGS.fullmatch(path.name):
            return f"{name} decides how the tests run"
        if named := self.named.intersection(along):
            return f"{min(named)} is named in the test command, so it counts as a test"
        if any(fnmatchcase(one, pattern) for one in [*along, *path.parts] for pattern in self.protected):
            return f"{name} is protected"
        return None

    def read(self, name: str) -> str:
        """The text of a file that may be patched. Raises ValueError for any other."""
        path = self.root / name
        if PurePosixPath(name).is_absolute() or ".." in PurePosixPath(name).parts:
            raise ValueError(f"{name} is outside the project")
        if not path.is_file():
            raise ValueError(f"{name} is not a file of the project")
        if path.resolve() != path:
            raise ValueError(f"{name} is reached through a link")
        if objection := self.objection(name):
            raise ValueError(objection)
        return read_source(path)


def _named_paths(command: str) -> frozenset[str]:
    if sys.platform == "win32":  # There a backslash parts a path, and escapes nothing.
        command = command.replace("\\", "/")
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        words = ["", *lexer]
    except ValueError as error:
        raise ValueError(f"the test command cannot be read: {str(error).lower()}") from None
    paths = set()
    for before, word in pairwise(words):
        if before not in ("cd", "-C", "--cov"):  # These name the code, not its tests.
            path = posixpath.normpath(word.partition("::")[0])
            paths |= {path, path.replace(".", "/") + ".py"}
    return frozenset(paths)


def vet_change(name: str, before: str, after: str) -> None:
    """Raises ValueError for a change to a source file that is not worth running, or would cheat."""
    if Counter(map(str.strip, _CHECK.findall(before))) - Counter(map(str.strip, _CHECK.findall(after))):
        raise ValueError(f"it changes an assertion or a doctest in {name}")
    if len(_ESCAPE.findall(after)) > len(_ESCAPE.findall(before)):
        raise ValueError(f"it adds an exit or a skip to {name}, which could end the tests early")
    if name.endswith(".py") and parse_python(after) is None and parse_python(before) is not None:
        raise ValueError(f"it leaves {name} with a syntax error")


def parse_python(text: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text.encode())
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
