"""The LMQL runtime: queries run on the lmql package, and lmql runs on the embedded engine."""

from importlib.util import find_spec

from tot_lang.engines.base import Engine, EngineSettings
from tot_lang.engines.model_names import parse_model
from tot_lang.errors import InputError


def open_lmql(model: str, settings: EngineSettings) -> Engine:
    """Load a GGUF file or an `hf:` name, fetching it first if need be."""
    check_lmql(model)

    from tot_lang.engines.llamacpp.model_files import locate_model
    from tot_lang.engines.lmql.engine import LmqlEngine

    return LmqlEngine(locate_model(model), settings, name=model)


def check_lmql(model: str) -> None:
    """Refuse at once what `open_lmql` could not run. Nothing is loaded."""
    if provider := parse_model(model).provider:
        raise InputError(
            f"the LMQL runtime runs a GGUF file or an hf: name, not '{provider}'. "
            "Name such a model, or leave the runtime out."
        )
    if find_spec("lmql") is None:
        raise InputError('the LMQL runtime is not installed. In the checkout, run: pip install ".[lmql]"')
