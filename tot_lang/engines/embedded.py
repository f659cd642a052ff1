"""The providers that run in this process."""

from tot_lang.engines.base import Engine
from tot_lang.engines.provider import ModelSpec, Provider


def _open_gguf(spec: ModelSpec) -> Engine:
    from tot_lang.engines.llamacpp.engine import LlamaCppEngine
    from tot_lang.engines.llamacpp.model_files import locate_model

    return LlamaCppEngine(locate_model(spec.name), spec.settings, name=spec.name)


def _check_gguf(spec: ModelSpec) -> list[str]:
    if spec.name.startswith("hf:"):
        return ["runs in this process, and is downloaded on first use."]

    from tot_lang.engines.llamacpp.model_files import locate_model

    locate_model(spec.name)
    return ["runs in this process."]


def _open_random(spec: ModelSpec) -> Engine:
    from tot_lang.engines.random import RandomEngine

    return RandomEngine()


GGUF = Provider(_open_gguf, check=_check_gguf)
RANDOM = Provider(
    _open_random, check=lambda spec: ["uses no model: it is uniform over what each shape allows."]
)
