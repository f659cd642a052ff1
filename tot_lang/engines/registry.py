"""From the name of a model to its engine. Each back end is imported only when it is named."""

import os
from collections.abc import Collection
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from tot_lang.engines import embedded
from tot_lang.engines.base import Capabilities, Engine, EngineSettings
from tot_lang.engines.model_names import parse_model
from tot_lang.engines.provider import ModelSpec, Provider
from tot_lang.errors import InputError, ModelError
from tot_lang.query import Role
from tot_lang.spelling import suggest

if TYPE_CHECKING:
    from tot_lang.engines.profile import Lineup

DEFAULT_MODEL = "hf:HuggingFaceTB/SmolLM2-360M-Instruct"
ENTRY_POINTS = "tot_lang.engines"
PROFILE = "profile:"

# In the form of entry points, under this package. A path or an `hf:` name has no provider.
_BUILT_IN = {
    "": "embedded:GGUF",
    "random": "embedded:RANDOM",
    "llama-server": "served.llama_server:LLAMA_SERVER",
    "ollama": "served.ollama:OLLAMA",
    "vllm": "served.gpu_servers:VLLM",
    "sglang": "served.gpu_servers:SGLANG",
    "openai": "served.openai:OPENAI",
    "azure": "served.openai:AZURE",
    "groq": "served.openai:GROQ",
    "together": "served.openai:TOGETHER",
    "openai-compatible": "served.openai:COMPATIBLE",
    "anthropic": "served.anthropic:ANTHROPIC",
    "claude": "served.commands:CLAUDE",
    "codex": "served.commands:CODEX",
}


def open_engine(model: str, settings: EngineSettings, runtime: str | None = None) -> Engine:
    """Load a model, fetching it first if need be. A server is not called until the first query."""
    check_model(model, runtime)

    def opened(spec: ModelSpec) -> Engine:
        return _runner(spec, runtime).open(spec)

    if model.startswith(PROFILE):
        from tot_lang.engines.routing import RoutedEngine

        return RoutedEngine(model, _lineups(model, settings), opened)
    return opened(replace(_resolve(model), settings=settings))


def describe_model(model: str, shapes: Collection[str], runtime: str | None = None) -> list[str]:
    """What will be native and what emulated for a tree with these shapes. Nothing is loaded or called."""
    check_model(model, runtime)
    sentences = []
    if model.startswith(PROFILE):
        lineups = _lineups(model, EngineSettings())
        for lineup in dict.fromkeys(lineups.values()):
            roles = ", ".join(role for role in lineups if lineups[role] == lineup)
            fallbacks = "".join(f", then {one.spec} if that cannot be reached" for one in lineup[1:])
            sentences.append(f"For {roles}: {lineup[0].spec}{fallbacks}.")
    for spec in _specs(model):
        provider = _runner(spec, runtime)
        can = [] if spec.provider == "random" else _abilities(provider.capabilities, shapes, spec.votes)
        sentences += (f"{spec} {sentence}" for sentence in (*can, *provider.check(spec)))
    return list(dict.fromkeys(sentences))


def check_model(model: str, runtime: str | None = None) -> None:
    """Refuse a name that cannot work, or that holds a credential, before it is stored or shown."""
    specs = _specs(model)
    if runtime != "lmql":
        return
    if all(spec.provider for spec in specs):
        raise InputError(
            f"the LMQL runtime runs a GGUF file or an hf: name, not {model}. "
            "Name such a model, or leave the runtime out."
        )
    embedded.require_lmql()


def hazard_of(model: str) -> str | None:
    """Why a stored run may not choose this model by itself."""
    for spec in _untrusted_specs(model):
        if hazard := _provider(spec.provider).hazard(spec):
            return f"{spec} {hazard}"
    return None


def destinations_of(model: str) -> list[str]:
    """The addresses that its prompts would go to, but for the providers' own."""
    found = (_provider(spec.provider).destination(spec) for spec in _untrusted_specs(model) if spec.address)
    return list(filter(None, found))


def _untrusted_specs(model: str) -> list[ModelSpec]:
    """The user's own profiles may hold anything."""
    if model.startswith(PROFILE):
        from tot_lang.engines.profile import is_users_own

        if is_users_own(model.removeprefix(PROFILE)):
            return []
    return _specs(model)


def lasting_name(model: str) -> str:
    """The name with any path in it made absolute, so that a run resumes from another folder."""
    if model.startswith(PROFILE):
        from tot_lang.engines.profile import locate_profile

        return f"{PROFILE}{locate_profile(model.removeprefix(PROFILE)).absolute()}"
    is_file = model != "random" and os.path.isfile(model)  # noqa: PTH113 (Path's raises on long names)
    return str(Path(model).absolute()) if is_file else model


def _specs(model: str) -> list[ModelSpec]:
    if not model.startswith(PROFILE):
        return [_resolve(model)]
    lineups = _lineups(model, EngineSettings())
    return list(dict.fromkeys(one.spec for lineup in lineups.values() for one in lineup))


def _lineups(model: str, settings: EngineSettings) -> "dict[Role, Lineup]":
    from tot_lang.engines.profile import read_profile

    return read_profile(model.removeprefix(PROFILE), settings, _resolve)


def _resolve(model: str) -> ModelSpec:
    spec = parse_model(model)
    if not spec.provider and spec.name in _BUILT_IN:
        return ModelSpec(spec.name)
    _provider(spec.provider)
    return spec


def _runner(spec: ModelSpec, runtime: str | None) -> Provider:
    return embedded.LMQL if runtime == "lmql" and not spec.provider else _provider(spec.provider)


def _provider(name: str) -> Provider:
    if name in _BUILT_IN:
        module, attribute = _BUILT_IN[name].split(":")
        provider = getattr(import_module(f"{__package__}.{module}"), attribute)
    else:
        provider = _plug_in(name)
    if not isinstance(provider, Provider):
        raise ModelError(f"the entry point for '{name}' does not name a tot_lang.engines.provider.Provider")
    return provider


def _plug_in(name: str) -> object:
    from importlib.metadata import entry_points

    installed = entry_points(group=ENTRY_POINTS)
    if name not in installed.names:
        known = sorted({*_BUILT_IN, *installed.names, "hf", "profile"} - {"", "random"})
        raise InputError(f"there is no provider named '{name}'. {suggest(name, known)}")
    try:
        return installed[name].load()
    except Exception as error:
        raise ModelError(f"the plug-in for '{name}' failed to load: {error!r}") from error


def _abilities(can: Capabilities, shapes: Collection[str], votes: int) -> list[str]:
    wanted = set(shapes) - {"text"}
    held = can.shapes | ({"passage"} if "grammar" in can.shapes else set())
    sentences = []
    if native := sorted(wanted & held):
        sentences.append(f"enforces these shapes while decoding: {', '.join(native)}.")
    if emulated := sorted(wanted - held):
        sentences.append(
            f"cannot enforce these shapes, so replies are checked and retried: {', '.join(emulated)}."
        )
    if can.probabilities:
        sentences.append("gives a judge's answer as probabilities.")
    else:
        sentences.append(f"gives no probabilities, so each judge votes {votes} times.")
    if "choice" in wanted:
        how = "scores each option whole." if can.ranking else "ranks options by picking from a list of them."
        sentences.append(how)
    if not can.seeds:
        sentences.append("does not promise the same reply for the same seed.")
    return sentences
