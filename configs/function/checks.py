"""Running a function: on its tests, and on other arguments, which tell apart those that pass."""

import ast
import contextlib
import functools
import random
from typing import Any

from tot_lang import Search, Verdict
from tot_lang.tools.python import ProcessLimits, parse, run_expressions, run_tests

PROBES = 24
ENOUGH_CHARACTERS = 2400


async def in_waves(search: Search) -> None:
    """Short bodies are cheap and likelier to be right, so they get more waves than long ones."""
    while search.best_leaves() and sum(len(body.text) for body in search.root.children) < ENOUGH_CHARACTERS:
        await search.expand([search.root])


def passes(source: str, name: str, asserts: str, limits: ProcessLimits) -> Verdict:
    return run_tests(source, asserts, limits, name)


def passes_hidden(source: str, hidden_tests: str, seconds: float, megabytes: int) -> bool:
    return run_tests(source, hidden_tests, ProcessLimits(seconds, megabytes)).ok


@functools.lru_cache(256)
def outputs(source: str, name: str, asserts: str, limits: ProcessLimits) -> tuple[str | None, ...]:
    """What it gives, or None where it fails, as the tests' literal arguments are changed one at a time."""
    calls, draw = [], random.Random(0)
    for node in ast.walk(parse(asserts, "tests")):
        if isinstance(node, ast.Call) and ast.unparse(node.func) == name and node.args:
            with contextlib.suppress(ValueError, TypeError):
                calls.append(
                    ([ast.literal_eval(one) for one in node.args], list(map(ast.unparse, node.keywords)))
                )
    probes = []
    for turn, (arguments, keywords) in enumerate((calls * PROBES)[:PROBES]):
        changed = [
            _varied(one, draw) if at == turn % len(arguments) else one for at, one in enumerate(arguments)
        ]
        probes.append(f"{name}({', '.join([*map(repr, changed), *keywords])})")
    return tuple(run_expressions(source, probes, ProcessLimits(0.5, limits.megabytes)))


def soundness(source: str, name: str, asserts: str, limits: ProcessLimits) -> float:
    """A function that fails on other arguments, or gives one value for all, may fit only its tests."""
    given = [one for one in outputs(source, name, asserts, limits) if one not in (None, "None")]
    return (1 + len(given)) / (1 + PROBES) * (1.0 if len(set(given)) > 1 else 0.1)


def _varied(value: Any, draw: random.Random) -> Any:
    match value:
        case int() | float() if not isinstance(value, bool):
            return type(value)(draw.randint(1, max(12, int(min(abs(value), 1000)))))
        case str() if " " in value:
            return " ".join(draw.choices(words := value.split(" "), k=len(words)))
        case str() if not set(value) & set("/\\.~*"):  # A path must not become another, such as `..`.
            return "".join(draw.choices(value, k=len(value)))
        case list() | tuple():
            items = [_varied(one, draw) if draw.random() < 0.3 else one for one in value]
            return type(value)(draw.choice([items, items, draw.sample(value, len(value))]))
        case dict():
            return {key: _varied(one, draw) for key, one in value.items()}
    return value
