"""Tree-of-thoughts search over language models, declared in YAML and checked by code."""

import importlib

TYPE_CHECKING = False  # Importing typing would delay `tot` in taking over Ctrl-C.
if TYPE_CHECKING:
    from tot_lang.analysis.scorecard import Scorecard, evaluate
    from tot_lang.analysis.tune.figures import Tuning
    from tot_lang.analysis.tune.tuning import tune
    from tot_lang.api.tree_of_thoughts import TreeOfThoughts, load
    from tot_lang.errors import CodeError, ConfigError, InputError, ModelError, TotError
    from tot_lang.events import Event
    from tot_lang.search.journal import Stop
    from tot_lang.search.result import Result
    from tot_lang.search.strategies.search import Search
    from tot_lang.shapes.spans import Span
    from tot_lang.user_code.world import Outcome, Verdict, World

__all__ = [
    "CodeError",
    "ConfigError",
    "Event",
    "InputError",
    "ModelError",
    "Outcome",
    "Result",
    "Scorecard",
    "Search",
    "Span",
    "Stop",
    "TotError",
    "TreeOfThoughts",
    "Tuning",
    "Verdict",
    "World",
    "evaluate",
    "load",
    "tune",
]

# Names load on first use, so that `tot --help` and the workers that run checks start at once.
_HOMES = {
    "analysis.scorecard": ("Scorecard", "evaluate"),
    "analysis.tune.figures": ("Tuning",),
    "analysis.tune.tuning": ("tune",),
    "api.tree_of_thoughts": ("TreeOfThoughts", "load"),
    "errors": ("CodeError", "ConfigError", "InputError", "ModelError", "TotError"),
    "events": ("Event",),
    "search.journal": ("Stop",),
    "search.result": ("Result",),
    "search.strategies.search": ("Search",),
    "shapes.spans": ("Span",),
    "user_code.world": ("Outcome", "Verdict", "World"),
}

if not TYPE_CHECKING:

    def __getattr__(name):
        for module, names in _HOMES.items():
            if name in names:
                return getattr(importlib.import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return __all__
