"""From the name of a model to its engine."""

from tot_lang.engines.base import Engine, EngineSettings

DEFAULT_MODEL = "hf:HuggingFaceTB/SmolLM2-360M-Instruct"


def open_engine(model: str, settings: EngineSettings) -> Engine:
    """Load a model, fetching it first if need be. Each back end is imported only when it is named."""
    if model == "random":
        from tot_lang.engines.random import RandomEngine

        return RandomEngine()

    from tot_lang.engines.llamacpp.engine import LlamaCppEngine
    from tot_lang.engines.llamacpp.model_files import locate_model

    return LlamaCppEngine(locate_model(model), settings, name=model)
