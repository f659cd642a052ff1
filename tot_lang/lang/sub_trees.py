"""Compiling a step that is another tree."""

from collections.abc import Callable, Collection
from pathlib import Path

from tot_lang.errors import ConfigError, InputError
from tot_lang.lang.context import Context
from tot_lang.lang.program import Program, SubTree
from tot_lang.lang.source import SHIPPED, Source, read_tree, shipped_trees
from tot_lang.lang.spec.reasoning import ThoughtSpec
from tot_lang.spelling import suggest
from tot_lang.yaml_reader import KeyPath

MAX_NESTED_TREES = 8
Compile = Callable[[Source], Program]


def inner_source(name: str, folder: Path | None) -> Source:
    """By a path from the outer tree's folder, or a shipped name. It runs no code."""
    path = (folder or Path()) / name
    return read_tree(SHIPPED / name if name in shipped_trees() and not path.exists() else path)


def compile_sub_tree(
    context: Context, spec: ThoughtSpec, path: KeyPath, names: Collection[str], compile_inner: Compile
) -> SubTree | None:
    if spec.tree is None:
        return None
    try:
        inner = compile_inner(inner_source(spec.tree, context.source.folder))
    except ConfigError as error:
        context.diagnostics.extend(error.diagnostics)
        return None
    except InputError as error:
        context.report((*path, "tree"), str(error), "Give a path from this tree's folder, or a shipped name.")
        return None
    context.code.extend(inner.code)
    declared = {one.name: one for one in inner.inputs}
    outer = {name: one.local for name, one in (context.spec.initial.inputs or {}).items()} or {"arg": False}
    for name in spec.inputs.keys() - declared.keys():
        context.report((*path, "inputs", name), f"{inner.name} has no such input", suggest(name, declared))
    # Left out, the first input is the last thought, and the others are this tree's of the same name.
    is_first_step = path[-2:] == ("steps", 0)
    written = {name: f"${{{name}}}" for name in declared if name in outer}
    written |= {one.name: "${thought}" for one in inner.inputs[:1] if not is_first_step} | spec.inputs
    templates = {
        name: context.template(text, (*path, "inputs", name), names) for name, text in written.items()
    }
    for name, one in declared.items():
        if one.required and name not in templates:
            context.report(path, f"{inner.name} needs the input '{name}'", f"Add inputs: {{{name}: ...}}.")
        heads = {head for head, *_ in templates[name].paths} if one.local and name in templates else set()
        if loose := [h for h in heads if h in names or outer.get(h) is False]:
            message = f"'{name}' names a file or a program, which ${{{loose[0]}}} must not choose"
            context.report((*path, "inputs", name), message, "Pass an input that is declared local.")
    return SubTree(inner, {name: template for name, template in templates.items() if name in declared})
