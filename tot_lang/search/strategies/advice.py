"""What a strategy has to say about a tree's settings, before any search."""

from collections.abc import Callable, Iterator
from typing import Literal, TypeVar

from tot_lang.lang.program import Program

# A key of `reasoning.search`, what is wrong with it, what to do, and how grave that is.
Advice = Iterator[tuple[str, str, str, Literal["error", "warning"]]]
_Strategy = TypeVar("_Strategy")


def advised(advice: Callable[[Program], Advice]) -> Callable[[_Strategy], _Strategy]:
    """Lets `tot check` say what a strategy makes of a tree's settings."""

    def attach(strategy: _Strategy) -> _Strategy:
        vars(strategy)["advice"] = advice
        return strategy

    return attach


def unfit_for_a_game(program: Program) -> Advice:
    if not program.world_defines("judge"):
        advice = "Name a world whose judge scores each state for the side that moves first."
        yield "strategy", "a game needs a world that judges", advice, "error"
    elif program.callback or program.criteria["validation"]:
        message = (
            "a game is answered with a move and its line, so nothing would run callback_fn or validation"
        )
        yield "strategy", message, "Remove them, and any conditions.", "error"
