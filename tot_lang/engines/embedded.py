"""The providers that run in this process."""

from importlib import import_module
from importlib.util import find_spec

from tot_lang.engines.base import Engine
from tot_lang.engines.hub_names import is_hub_name
from tot_lang.engines.lmql.capabilities import CAPABILITIES
from tot_lang.engines.provider import ModelSpec, Provider
from tot_lang.errors import InputError, ModelError, needs_extra


def _load_library() -> None:
    from tot_lang.engines.llamacpp import probe

    probe.extra_buffers_work()  # First, since even loading a build for another CPU can kill the process.
    try:
        import_module("llama_cpp")
    except (OSError, RuntimeError) as error:
        raise ModelError(f"llama.cpp cannot be loaded: {error}\n{probe.how_to_rebuild()}") from error


def _open_gguf(spec: ModelSpec) -> Engine:
    _load_library()
    from tot_lang.engines.llamacpp.engine import LlamaCppEngine
    from tot_lang.engines.llamacpp.model_files import locate_model

    return LlamaCppEngine(locate_model(spec.name), spec.settings, name=spec.name)


def _check_gguf(spec: ModelSpec) -> list[str]:
    if is_hub_name(spec.name):
        return ["runs in this process, and is downloaded on first use."]

    from tot_lang.engines.llamacpp.model_files import locate_model

    locate_model(spec.name)
    return ["runs in this process."]


def require_lmql() -> None:
    if find_spec("lmql") is None:
        raise InputError(needs_extra("the LMQL runtime", "lmql"))


def _open_lmql(spec: ModelSpec) -> Engine:
    _load_library()
    from tot_lang.engines.llamacpp.model_files import locate_model
    from tot_lang.engines.lmql.engine import LmqlEngine

    return LmqlEngine(locate_model(spec.name), spec.settings, name=spec.name)


def _check_lmql(spec: ModelSpec) -> list[str]:
    return [*_check_gguf(spec), "is driven by the LMQL runtime."]


def _open_random(spec: ModelSpec) -> Engine:
    from tot_lang.engines.random import RandomEngine

    return RandomEngine()


GGUF = Provider(_open_gguf, check=_check_gguf)
LMQL = Provider(_open_lmql, CAPABILITIES, _check_lmql)
RANDOM = Provider(
    _open_random, check=lambda spec: ["uses no model: it is uniform over what each shape allows."]
)
