"""A profile: which model takes each role, and how to reach it. Errors never quote a value of the file."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from platformdirs import user_config_path
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from tot_lang.engines.base import EngineSettings
from tot_lang.engines.hub_names import is_hub_name
from tot_lang.engines.model_names import checked_address
from tot_lang.engines.provider import ModelSpec
from tot_lang.errors import ConfigError, Diagnostic, InputError, Place
from tot_lang.files import read_bytes
from tot_lang.query import Role, Spent
from tot_lang.spelling import suggest
from tot_lang.yaml_reader import KeyPath, read_yaml

MAX_BYTES = 100_000
_SERVED_ONLY = ("address", "key_env", "timeout", "retries", "concurrency", "votes")

_Amount = Annotated[float, Field(ge=0)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Price(_Section):
    """For a million tokens. `cached` is for input that the server did not evaluate again."""

    input: _Amount
    output: _Amount
    cached: _Amount | None = None

    def of(self, spent: Spent) -> float:
        read = max(spent.requested - spent.generated, 0)
        cached = min(max(spent.requested - spent.evaluated, 0), read)
        cached_price = self.input if self.cached is None else self.cached
        return ((read - cached) * self.input + cached * cached_price + spent.generated * self.output) / 1e6


class _Model(_Section):
    model: str
    address: str | None = None
    key_env: str | None = None
    price: Price | None = None
    timeout: float = Field(default=ModelSpec.timeout, gt=0)
    retries: int = Field(default=ModelSpec.retries, ge=0, le=20)
    concurrency: int | None = Field(default=None, ge=1, le=1024)
    votes: int = Field(default=ModelSpec.votes, ge=1, le=99)
    threads: int | None = Field(default=None, ge=1)
    context: int | None = Field(default=None, ge=1)
    gpu_layers: int | None = Field(default=None, ge=-1)
    fallback: str | None = None


class _Profile(_Section):
    version: Literal["1"]
    default: str
    roles: dict[Role, str] = {}
    models: dict[str, _Model] = {}


_SECTIONS: dict[int, type[_Section]] = {1: _Profile, 3: _Model}  # By the depth of their keys.


@dataclass(frozen=True)
class PricedModel:
    spec: ModelSpec
    price: Price | None = None


Lineup = tuple[PricedModel, ...]  # A model, then its fallbacks.


def profiles_folder() -> Path:
    return user_config_path("tot_lang", appauthor=False) / "profiles"


def read_profile(
    name: str, settings: EngineSettings, resolve: Callable[[str], ModelSpec]
) -> dict[Role, Lineup]:
    """The lineup of each role. `settings` apply to the models for which the profile sets none."""
    file = _File(locate_profile(name))
    profile = file.validated()
    priced = {
        label: _priced(file, ("models", label), entry, settings, resolve)
        for label, entry in profile.models.items()
    }

    def lineup(label: str, at: KeyPath, seen: tuple[str, ...] = ()) -> Lineup:
        if label in seen:
            raise file.mistake(at, "the fallbacks go round in a circle")
        if label not in priced:
            if re.fullmatch(r"[\w-]+", label) and not file.attempt(at, resolve, label).provider:
                raise file.mistake(
                    at, "there is no such model", f"Under models: {', '.join(priced) or 'none'}."
                )
            return (_priced(file, at, _Model(model=label), settings, resolve),)
        fallback = profile.models[label].fallback
        later = lineup(fallback, ("models", label, "fallback"), (*seen, label)) if fallback else ()
        return (priced[label], *later)

    for label in priced:
        lineup(label, ("models", label))
    lineups = dict.fromkeys(get_args(Role), lineup(profile.default, ("default",)))
    return lineups | {role: lineup(label, ("roles", role)) for role, label in profile.roles.items()}


def locate_profile(name: str) -> Path:
    if re.fullmatch(r"[\w.-]*", name) and not name.endswith((".yaml", ".yml")):
        folder = profiles_folder()
        known = {path.stem: path for path in sorted(folder.glob("*.y*ml"))}
        if name not in known:
            others = f"It holds {', '.join(known)}." if known else "Or give the path of a .yaml file."
            raise InputError(f"there is no profile {name}.yaml in {folder}. {others}")
        return known[name]
    return _from_home(name)


def is_users_own(name: str) -> bool:
    return os.path.realpath(locate_profile(name).parent) == os.path.realpath(profiles_folder())


def _from_home(path: str) -> Path:
    return Path.home() / path[2:] if path.startswith(("~/", "~\\")) else Path(path)


def _priced(
    file: "_File", at: KeyPath, entry: _Model, settings: EngineSettings, resolve: Callable[[str], ModelSpec]
) -> PricedModel:
    if entry.model.startswith("profile:"):
        raise file.mistake((*at, "model"), "a profile cannot name another profile")
    spec = file.attempt((*at, "model"), resolve, entry.model)
    if spec.provider in ("", "random"):
        for key in entry.model_fields_set.intersection(_SERVED_ONLY):
            raise file.mistake((*at, key), "this is for a served model, and this model runs in the process")
    if not spec.provider and not is_hub_name(spec.name):
        spec = replace(spec, name=str(file.path.parent / _from_home(spec.name)))
    if entry.address is not None:
        if spec.address:
            raise file.mistake((*at, "address"), "the model's name already holds an address")
        spec = replace(spec, address=file.attempt((*at, "address"), checked_address, entry.address))
    # Capitals only, so that a key pasted here is not shown later as the name of a missing variable.
    if entry.key_env is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]{0,63}", entry.key_env):
        raise file.mistake((*at, "key_env"), "this must be a variable's name in capitals, and not the key")
    own = entry.model_dump(include={"threads", "context", "gpu_layers"}, exclude_none=True)
    served = entry.model_dump(include=set(_SERVED_ONLY) - {"address"})
    return PricedModel(replace(spec, settings=replace(settings, **own), **served), entry.price)


class _File:
    """The YAML as text values, with the place of each key."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            document = read_yaml(read_bytes(path, MAX_BYTES), str(path))
        except InputError as error:
            raise InputError(f"cannot read the profile: {str(error).removeprefix('cannot read ')}") from None
        if document.mistakes:
            raise ConfigError(document.mistakes)
        self.data = {} if document.data is None else document.data
        self.places = document.keys | {(): Place(str(path))}

    def validated(self) -> _Profile:
        try:
            return _Profile.model_validate(self.data)
        except ValidationError as error:
            raise ConfigError(map(self._explained, error.errors(include_input=False))) from None

    def mistake(self, at: KeyPath, message: str, suggestion: str = "") -> ConfigError:
        known = next(at[:length] for length in range(len(at), -1, -1) if at[:length] in self.places)
        where = ".".join(str(key) for key in at if key != "[key]") or "the profile"
        return ConfigError([Diagnostic(self.places[known], f"{where}: {message}", suggestion)])

    def attempt(self, at: KeyPath, parse: Callable[[str], Any], text: str) -> Any:
        try:
            return parse(text)
        except InputError as error:
            raise self.mistake(at, str(error)) from None

    def _explained(self, error: Any) -> Diagnostic:
        at, message, advice = error["loc"], error["msg"][0].lower() + error["msg"][1:], ""
        if at == ("version",):
            message, advice = "this release reads profiles of version 1", "Write version: 1."
        elif error["type"] == "missing":
            message = "this is missing"
        elif error["type"] in ("model_type", "dict_type"):
            message = "this must be keys with values"
        elif error["type"] == "extra_forbidden":
            message = "there is no such key"
            advice = suggest(at[-1], _SECTIONS.get(len(at), Price).model_fields)
            if re.search("key|token|secret|password", at[-1], re.IGNORECASE):
                advice = "Keep the key in an environment variable, and give its name as key_env."
        return self.mistake(at, message, advice).diagnostics[0]
