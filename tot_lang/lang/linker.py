"""Finding the code that a tree names, and what it takes and gives."""

import ast
import inspect
import textwrap
import traceback
from collections.abc import Collection
from pathlib import Path
from typing import Any

from tot_lang import snapshot
from tot_lang.code import Reference, describe
from tot_lang.imports import Folder, is_installed, module_file
from tot_lang.spelling import suggest


class BadCode(Exception):
    def __init__(self, message: str, suggestion: str) -> None:
        self.message, self.suggestion = message, suggestion


def installed(kind: str) -> dict[str, str]:
    """The `strategies` or `worlds` that installed packages offer, each as `module:object`."""
    from importlib.metadata import entry_points

    return {point.name: point.value for point in entry_points(group=f"tot_lang.{kind}")}


def locate(name: str, folder: Path | None) -> Reference:
    """Find and read `file.py:object`, relative to the tree's folder, or `module:object`. Nothing is run."""
    location, _, attribute = name.strip().rpartition(":")
    if not location or not attribute:
        raise BadCode(f"'{name}' does not name Python code", "Write file.py:object or module:object.")
    if folder is None:
        raise BadCode("only a tree read from disk may name code", "In a dict, pass the object itself.")
    try:
        if not location.endswith(".py"):
            return Reference(location, attribute, files=_module_files(location))
        path = (folder / location).resolve()
        home = Folder(path.parent)
        files = home.used_by(path.name)
        return Reference(str(path), attribute, snapshot.take(home, path.name), files)
    except OSError as error:
        advice = suggest(location, (file.name for file in folder.glob("*.py"))) or f"Put it in {folder}."
        is_helper = error.filename and Path(error.filename).name != Path(location).name
        raise BadCode(
            f"cannot read {error.filename if is_helper else location}: {error.strerror}", advice
        ) from None


def _module_files(module: str) -> dict[str, bytes]:
    file = None if module.partition(".")[0] == "tot_lang" else module_file(module)
    if file is None or not file.is_file():
        return {}
    home = Folder(file.parents[module.count(".") + (file.stem == "__init__")])
    name = file.relative_to(home.path).as_posix()
    return {name: home.read(name)} if is_installed(file) else home.used_by(name)


def resolve(name: str, folder: Path | None) -> tuple[Any, Reference]:
    """Import what `locate` finds."""
    reference = locate(name, folder)
    location, _, attribute = name.strip().rpartition(":")
    try:
        module = reference.module()
    except (Exception, SystemExit) as error:
        lines = [
            f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == reference.location
        ]
        at = f" at line {lines[-1]}" if lines else ""
        advice = f"Mend {location}."
        if isinstance(error, ModuleNotFoundError):
            advice = "" if "pip install" in str(error) else "Install it."
        raise BadCode(f"importing {location} failed{at}: {describe(error)}", advice) from None
    try:
        return reference.load(), reference
    except AttributeError:
        own = [key for key, value in vars(module).items() if callable(value) and not key.startswith("_")]
        raise BadCode(f"{location} has no '{attribute}'", suggest(attribute, own) or "Define it.") from None


def wanted_names(function: Any, offered: Collection[str] | None, *, takes_subject: bool) -> tuple[str, ...]:
    """The named values that a function asks for. `offered` is None where they are not all known yet."""
    if not callable(function):
        raise BadCode(f"{function!r:.60} is not a function", "Name a function.")
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except (ValueError, TypeError):
        return ()  # Built-ins such as int have no signature, and take just the subject.
    if takes_subject:
        if not parameters or parameters[0].kind > inspect.Parameter.VAR_POSITIONAL:
            raise BadCode("the function takes no argument", "Give it one for the thought or the result.")
        parameters = parameters[1:]
    wanted = []
    for parameter in parameters:
        if parameter.kind is parameter.VAR_KEYWORD:
            wanted.append("**")
        elif parameter.kind in (parameter.VAR_POSITIONAL, parameter.POSITIONAL_ONLY):
            continue
        elif offered is None or parameter.name in offered:
            wanted.append(parameter.name)
        elif parameter.default is parameter.empty:
            message = f"the function takes '{parameter.name}', which is not an input"
            raise BadCode(message, suggest(parameter.name, offered) or "Declare it under inputs.")
    return tuple(wanted)


def returned_keys(function: Any, reference: Reference | None) -> set[str] | None:
    """The keys of the dict that a function returns, if its source spells them all out."""
    try:
        if reference is not None and reference.source is not None:
            code = function.__code__
            if code.co_filename != reference.location:
                return None
            definitions = (node for node in ast.walk(ast.parse(reference.source)) if _is_function(node))
            body = next(node for node in definitions if getattr(node, "lineno", 0) == code.co_firstlineno)
        else:
            body = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
    except (OSError, TypeError, SyntaxError, AttributeError, StopIteration):
        return None
    returns = [node.value for node in ast.walk(body) if isinstance(node, ast.Return)]
    if not _is_function(body) or not returns:
        return None
    keys = set()
    for value in returns:
        if not isinstance(value, ast.Dict):
            return None
        for key in value.keys:
            if not isinstance(key, ast.Constant):
                return None
            keys.add(str(key.value))
    return keys


def _is_function(node: ast.AST) -> bool:
    return isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
