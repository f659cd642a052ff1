"""Build a crossword from clues and words, save it as ipuz, and solve it from the clues and a word list.

python examples/build_crossword.py [MODEL]
"""

import sys
from pathlib import Path

from tot_lang import load
from tot_lang.worlds.crossword import build_ipuz

ENTRIES = [
    ("A sour yellow fruit", "lemon"),
    ("Where bread is baked", "oven"),
    ("A cook's protective garment", "apron"),
    ("A drink made from leaves", "tea"),
    ("A flat dish to eat from", "plate"),
    ("It is spread on bread", "butter"),
]
WORDS = """
apron arson baron batter bitter butter demon even lemon letter melon omen open oven
place plane plate sea slate tea ten toe
"""

puzzle = build_ipuz(ENTRIES, title="In the kitchen")
Path("kitchen.ipuz").write_text(puzzle, encoding="utf-8")

with load("crossword", model=sys.argv[1] if len(sys.argv) > 1 else None) as solve:
    result = solve(puzzle, words="\n".join(WORDS.split()))
print(result.answer)
print(f"{result.status}: {result.evidence}")
