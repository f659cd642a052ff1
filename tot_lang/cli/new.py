"""`tot new`."""

import json
from argparse import Namespace
from pathlib import Path

from tot_lang.cli.flags.trees import STARTERS
from tot_lang.cli.trees import schema_of
from tot_lang.errors import InputError, quoted
from tot_lang.files import write_outputs
from tot_lang.lang.source import SECTIONS
from tot_lang.narration import printable


def new(flags: Namespace) -> int:
    folder, starter = Path(flags.name), Path(__file__).parent / "starters" / flags.kind
    try:
        if folder.exists() and (folder.is_file() or any(folder.iterdir())):
            raise InputError(f"{folder} already exists. Choose another name.")
    except OSError as error:
        raise InputError(f"cannot create {folder}: {error.strerror}") from None
    files = {folder / file.name: file.read_bytes() for file in starter.iterdir() if file.is_file()}
    rows = next(file for file in files if file.stem == "rows")
    for section in SECTIONS:
        files[folder / ".schema" / f"{section}.json"] = json.dumps(schema_of(section), indent=1).encode()
    write_outputs(files, private=False)
    name = quoted(folder)
    steps = (f"check {name}", f'run {name} "{STARTERS[flags.kind]}"', f"eval {name} {quoted(rows)}")
    print(printable(f"Created {name}. Next:"), *(printable(f"  tot {step}") for step in steps), sep="\n")
    return 0
