"""Crosswords: a world that fills them, and a builder that makes them."""

from tot_lang.worlds.crossword.builder import build_ipuz
from tot_lang.worlds.crossword.world import Crossword

__all__ = ["Crossword", "build_ipuz"]
