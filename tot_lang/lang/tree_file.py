"""A file beside the YAML that is not code, such as examples. A tree keeps it as it was when it was loaded."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from pydantic import Field

from tot_lang.errors import InputError
from tot_lang.files import digest, read_bytes

FILE_MARK = "a file of the tree's"
# A key of this type joins the tree's hashed list of files, and travels with the tree.
FileName = Annotated[str | None, Field(min_length=1), FILE_MARK]


@dataclass(frozen=True)
class TreeFile:
    name: str  # As the YAML has it.
    path: Path
    digest: str
    content: bytes = field(compare=False, repr=False)


def read_tree_file(name: str, folder: Path | None) -> TreeFile:
    """From the tree's folder; or from the working folder, for a tree that has none. Raises InputError."""
    if "\0" in name:
        raise InputError(f"{name!r} cannot name a file")
    path = Path(os.path.abspath((folder or Path()) / os.path.expanduser(name)))  # noqa: PTH100, PTH111
    from tot_lang.data.rows import MAX_BYTES

    content = read_bytes(path, MAX_BYTES)
    return TreeFile(name, path, digest(content), content)
