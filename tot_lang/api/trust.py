"""A stored run or eval is data, and may be somebody else's: what its folder may not choose for the user."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from tot_lang.engines.registry import hazard_of
from tot_lang.errors import InputError, quoted
from tot_lang.lang.source import SHIPPED, Source, overridden, read_tree, shipped_trees

_NEVER_STORED = ("allow_exec", "runs", "on_event")
_WORLDS = "tot_lang.worlds."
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
    if not given.get("model") and model and (hazard := hazard_of(str(model))):
        raise InputError(
            f"{folder} names a model that only you can choose: {hazard}. "
            f"If that is what you want, add --model {quoted(str(model))}"
        )
    source = overridden(source, options.get("overrides") or {})
    require_consent(source, inputs, folder, allow_exec=options.get("allow_exec") is True)
    return options


def require_consent(source: Source, inputs: Mapping[str, object], folder: Path, *, allow_exec: bool) -> None:
    """Refuse a stored run that brings its own code, or that chooses a program for a shipped world.

    What a world runs is read from its shipped tree, since a stored copy can leave that out.
    """
    if allow_exec:
        return
    if source.folder and Path(os.path.realpath(source.folder)).is_relative_to(os.path.realpath(folder)):
        raise InputError(f"{folder} would run code that it holds itself. {_IF_TRUSTED}")
    for shipped in _sharing_a_world(source):
        if _at(shipped.data, "initial", "executes") == "true":
            raise InputError(f"{folder} runs commands or code, with your rights. {_IF_TRUSTED}")
        for name, declared in (_at(shipped.data, "initial", "inputs") or {}).items():
            default = _at(source.data, "initial", "inputs", name, "default")
            value = inputs.get(name) or (None if default in ("null", "~") else default)
            if _at(declared, "local") == "true" and value and value != _at(declared, "default"):
                raise InputError(
                    f"{folder} names a program or a file of this machine: {name} is {value!r:.200}. "
                    f"{_IF_TRUSTED}"
                )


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
