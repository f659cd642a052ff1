"""A stored run or eval is data, and may be somebody else's: what its folder may not choose for the user."""

import contextlib
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from tot_lang.api.records import code_names, file_names, memory_file
from tot_lang.api.seals import is_sealed, seal
from tot_lang.api.tree_files import named_by
from tot_lang.engines.registry import destinations_of, hazard_of
from tot_lang.errors import InputError, TotError, quoted
from tot_lang.lang.linker import installed
from tot_lang.lang.program import Program
from tot_lang.lang.source import SHIPPED, Source, overridden, read_tree, shipped_trees

_NEVER_STORED = ("allow_exec", "runs", "on_event")
_WORLDS = "tot_lang.worlds."
_SHIPPED_WORLD = re.compile(r"tot_lang\.worlds\.\w+(\.world)?:[A-Z]\w*")
_IN_FOLDER = re.compile(r"([\w-]+/)*[\w-]+\.py:\w+")
_IF_TRUSTED = "If you trust it, add --allow-exec, or allow_exec=True in Python."


def reopening_options(
    folder: Path,
    source: Source,
    stored: Mapping[str, Any],
    given: Mapping[str, Any],
    inputs: Mapping[str, object],
) -> dict[str, Any]:
    """The options to load a stored tree with: those `given` now, over the folder's. It imports no code."""
    options = {name: value for name, value in stored.items() if name not in _NEVER_STORED}
    options |= {name: value for name, value in given.items() if value is not None}
    model = options.get("model")
    if not given.get("model") and model and (hazard := _hazard(str(model), folder)):
        raise InputError(
            f"{folder} names a model that only you can choose: {hazard}. "
            f"If that is what you want, add --model {quoted(str(model))}"
        )
    source = overridden(source, options.get("overrides") or {})
    require_consent(source, inputs, folder, allow_exec=options.get("allow_exec") is True)
    return options


def seal_choices(folder: Path, program: Program, model: str, inputs: Mapping[str, object]) -> None:
    """For a folder that the user has just asked for, so that going on with it needs no flag."""
    memory, home = program.spec.initial.memory, program.source.folder
    choices = [_file(one.name, home) for one in named_by(program) if one.file]
    choices += [_file(memory.file)] if memory else []
    choices += [
        _input(one.name, inputs[one.name]) for one in program.inputs if one.local and one.name in inputs
    ]
    seal(folder, choices)
    seal_addresses(folder, model)


def seal_addresses(folder: Path, model: str) -> None:
    with contextlib.suppress(TotError):  # An engine that a program has made may have any name.
        seal(folder, destinations_of(model))


def require_memory_file(folder: Path, file: str, *, allow_exec: bool) -> None:
    if not (allow_exec or is_sealed(folder, _file(file))):
        raise InputError(
            f"{folder} names the memory file {file!r:.200}, which only you can choose. {_IF_TRUSTED}"
        )


def require_own_memory(folder: Path, source: Source, options: Mapping[str, Any]) -> None:
    """For an eval, whose new runs recall from the memory and add to it."""
    file = options.get("memory") or memory_file(overridden(source, options.get("overrides") or {}))
    if file:
        require_memory_file(folder, str(file), allow_exec=options.get("allow_exec") is True)


def require_consent(
    source: Source,
    inputs: Mapping[str, object],
    folder: Path,
    *,
    allow_exec: bool,
    loaded: Source | None = None,
) -> None:
    """Refuse a stored run that by itself chooses code to run, a program, or a file of the user's.

    What it runs is read from its original and its world's tree, since a stored copy can leave that out.
    The code of a tree that the caller has `loaded` already is the caller's choice.
    """
    if allow_exec:
        return
    original = _original(source, folder)
    _require_own_files(source, original, inputs, folder)
    chosen = _beyond_shipped_worlds(loaded) if loaded else []
    for name in _beyond_shipped_worlds(source):
        if name not in chosen:
            is_its_own = original is not None and (_IN_FOLDER.fullmatch(name) or name in str(original.data))
            if not (is_its_own or name in (*installed("worlds").values(), *installed("strategies").values())):
                raise InputError(
                    f"{folder} would run {name!r:.200}, which no tree outside that folder names. "
                    f"{_IF_TRUSTED}"
                )
    for tree in filter(None, [original, *_sharing_a_world(source)]):
        if str(_at(tree.data, "initial", "executes")).lower() in ("true", "yes", "on"):
            raise InputError(f"{folder} runs commands or code, with your rights. {_IF_TRUSTED}")
    for shipped in _sharing_a_world(source):
        for name, value in _local_inputs(shipped, source, inputs):
            raise _names_local(folder, name, value)


def require_shipped_code(source: Source, folder: Path) -> None:
    """For a command that only looks at a run, where nobody expects its author's code to start."""
    names = _beyond_shipped_worlds(source)
    if names and not (source.folder and source.folder.parent.resolve() == SHIPPED.resolve()):
        raise InputError(f"this would run {names[0]!r:.200}, which {folder} names. {_IF_TRUSTED}")


def _hazard(model: str, folder: Path) -> str | None:
    foreign = (
        f"its prompts would go to {one}" for one in destinations_of(model) if not is_sealed(folder, one)
    )
    return hazard_of(model) or next(foreign, None)


def _require_own_files(
    source: Source, original: Source | None, inputs: Mapping[str, object], folder: Path
) -> None:
    for name in file_names(source):
        if not (is_sealed(folder, _file(name, source.folder)) or (original and name in file_names(original))):
            raise InputError(
                f"{folder} would read {name!r:.200}, which no tree outside that folder names. {_IF_TRUSTED}"
            )
    for name, value in _local_inputs(original, source, inputs) if original else ():
        if not is_sealed(folder, _input(name, value)):
            raise _names_local(folder, name, value)


def _local_inputs(tree: Source, stored: Source, inputs: Mapping[str, object]) -> Iterator[tuple[str, object]]:
    """Those that `tree` declares as programs or files, and to which a stored run gives values of its own."""
    declarations = _at(tree.data, "initial", "inputs")
    for name, declared in declarations.items() if isinstance(declarations, Mapping) else ():
        default = _at(stored.data, "initial", "inputs", name, "default")
        value = inputs.get(name) or (None if default in ("null", "~") else default)
        is_local = str(_at(declared, "local")).lower() in ("true", "yes", "on")
        if is_local and value and value != _at(declared, "default"):
            yield name, value


def _names_local(folder: Path, name: str, value: object) -> InputError:
    return InputError(
        f"{folder} names a program or a file of this machine: {name} is {value!r:.200}. "
        f"If the run is yours, go to the folder where it was started. {_IF_TRUSTED}"
    )


def _file(name: str, home: Path | None = None) -> str:
    return f"file {((home or Path()) / os.path.expanduser(name)).absolute()}"  # noqa: PTH111 (Path's can raise)


def _input(name: str, value: object) -> str:
    """From another working folder, a relative path is another file, which the user has not chosen."""
    is_path = isinstance(value, str) and os.path.exists(value)  # noqa: PTH110 (Path's can raise)
    return f"input {name} {os.path.realpath(str(value)) if is_path else value}"


def _beyond_shipped_worlds(source: Source) -> list[str]:
    return [name.strip() for name in code_names(source) if not _SHIPPED_WORLD.fullmatch(name.strip())]


def _original(source: Source, run: Path) -> Source | None:
    """The tree that the run's copy was made from, if it is on this machine and no part of the run."""
    home = source.folder
    if home is None or Path(os.path.realpath(home)).is_relative_to(os.path.realpath(run)):
        return None
    with contextlib.suppress(OSError, InputError):
        for path in (*(file for file in home.glob("*.y*ml") if file.stem == source.name), home):
            if (original := read_tree(path)).files:
                return original
    return None


def _sharing_a_world(source: Source) -> Iterator[Source]:
    """The shipped trees whose world this one uses, by whichever of its modules or files."""
    world = str(_at(source.data, "reasoning", "world")).replace("/", ".").replace("\\", ".")
    for name in shipped_trees():
        if f"{_WORLDS}{name}" in world:
            yield read_tree(SHIPPED / name)


def _at(data: object, *keys: str) -> Any:
    """The tree is not validated yet, so anything may stand anywhere."""
    for key in keys:
        data = data.get(key) if isinstance(data, Mapping) else None
    return data
