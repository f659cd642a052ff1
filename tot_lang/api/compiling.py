"""A tree's source as a program that knows the built-in strategies."""

from collections.abc import Mapping

from tot_lang.lang.compiler import compile_tree
from tot_lang.lang.program import Program
from tot_lang.lang.source import Source, overridden
from tot_lang.search.strategies import STRATEGIES


def compiled(source: Source, overrides: Mapping[str, object] | None = None) -> Program:
    return compile_tree(overridden(source, overrides) if overrides else source, STRATEGIES)
