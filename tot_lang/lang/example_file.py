"""Compiling `examples: {from: FILE}`. Its rows are read when a problem first needs them."""

import os
from pathlib import Path

from tot_lang.errors import InputError
from tot_lang.lang.context import Context
from tot_lang.lang.tree_file import TreeFile, read_tree_file

_PATH = ("initial", "examples")


def compile_example_file(context: Context) -> TreeFile | None:
    named = [(index, one.file) for index, one in enumerate(context.spec.initial.examples) if one.file]
    if not named:
        return None
    for index, _ in named[1:]:
        context.report((*_PATH, index), "a tree takes one file of examples", "Join the files.")
    index, name = named[0]
    try:
        return read_tree_file(name, context.source.folder)
    except InputError as error:
        advice = "Its path starts at the tree's folder."
        if context.source.folder and os.path.isfile(name) and not Path(name).is_absolute():  # noqa: PTH113
            advice += f" For the one in the working folder, write {Path(name).absolute()}."
        path = (*_PATH, index) if (*_PATH, index) in context.source.values else _PATH
        context.report((*path, "from"), str(error), advice)
        return None
