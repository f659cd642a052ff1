"""A crossword as a world. A move is the word for the next entry."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from tot_lang.user_code.world import Outcome, Verdict, World
from tot_lang.worlds.crossword.crossings import Fill
from tot_lang.worlds.crossword.grid import BLANK, Entry, rows_of
from tot_lang.worlds.crossword.plan import Plan, make_plan
from tot_lang.worlds.crossword.puzzles import read_puzzle
from tot_lang.worlds.crossword.word_lists import read_words

# A search stops at its first answer, so full grids wait for this move until they have been compared.
DONE = "done"
MOST_RANKED = 100
# Ranked alone, a forced word has likelihood 1 however badly it suits its clue. These cost one token each.
RIVALS = ("a", "an", "it", "one", "the", "thing", "to", "word")


@dataclass(frozen=True, eq=False)
class State:
    plan: Plan
    letters: str
    candidates: tuple[int, ...]
    fills: tuple[Fill, ...] | None  # The plan's fills that hold all the words so far.
    words: tuple[str, ...] = ()  # In the plan's order.
    strays: tuple[str, ...] = ()  # Entries whose word is not on the list, or is used twice.
    strained: bool = False  # The last word has ruled out every fill from the list.
    done: bool = False

    @property
    def is_full(self) -> bool:
        return len(self.words) == len(self.plan.order)

    @property
    def number(self) -> int:
        return self.plan.order[len(self.words)]

    @property
    def entry(self) -> Entry:
        return self.plan.grid.entries[self.number]

    @property
    def pattern(self) -> str:
        return self.entry.read(self.letters)

    @cached_property
    def choices(self) -> list[str]:
        """The listed words that can go in the next entry."""
        if self.fills:
            return sorted({fill[self.number] for fill in self.fills})
        return self.plan.crossings.shelves[self.number].listed(self.candidates[self.number])

    @cached_property
    def flaws(self) -> tuple[int, bool]:
        """How far the line is from a proper fill: the stray entries that it has, or is bound to have."""
        waiting = self.plan.order[len(self.words) :] if self.plan.has_list else ()
        return len(self.strays) + sum(not self.candidates[entry] for entry in waiting), self.strained


class Crossword(World[State]):
    def start(self, puzzle: str, words: str | None = None) -> State:
        plan = make_plan(read_puzzle(puzzle), read_words(words))
        return State(plan, plan.grid.letters, plan.candidates, plan.fills)

    def moves(self, state: State) -> Sequence[str] | re.Pattern[str]:
        if state.is_full:
            return [] if state.done else [DONE]
        if state.fills or 0 < len(state.choices) <= MOST_RANKED:
            return state.choices
        if state.choices:
            return re.compile("|".join(state.choices))
        return (
            re.compile(state.pattern.replace(BLANK, "[a-z]")) if BLANK in state.pattern else [state.pattern]
        )

    def pool(self, state: State) -> Sequence[str] | None:
        plan = state.plan
        if state.is_full:
            return None
        if plan.pools:
            return plan.pools[state.number]
        at_first = plan.candidates[state.number]
        if at_first.bit_count() > MOST_RANKED:
            return RIVALS
        return [*plan.crossings.shelves[state.number].listed(at_first), *RIVALS]

    def step(self, state: State, move: str) -> State | Verdict:
        if state.is_full:
            return replace(state, done=True) if move == DONE else Verdict(False, "the grid is full")
        word, entry = move.strip().lower(), state.entry
        if not re.fullmatch(state.pattern.replace(BLANK, "[a-z]"), word):
            return Verdict(False, f"'{move}' does not fit {state.pattern.upper()} at {entry.name}")
        if state.choices and word not in state.choices:
            return Verdict(False, f"'{move}' is not among the listed words that can go in {entry.name}")
        strays = word in state.words or (state.plan.has_list and not state.choices)
        after = replace(
            state,
            letters=entry.write(state.letters, word),
            words=(*state.words, word),
            strays=(*state.strays, entry.name) if strays else state.strays,
            strained=False,
        )
        if state.fills:
            return replace(after, fills=tuple(fill for fill in state.fills if fill[state.number] == word))
        candidates = list(state.candidates)
        if state.plan.crossings.place(candidates, state.number, word):
            return replace(after, candidates=tuple(candidates))
        return replace(after, candidates=_by_letters_alone(after), strained=True)

    def judge(self, state: State) -> Outcome:
        if not state.done:
            return Outcome.open()
        plan = state.plan
        if state.strays:
            what = "off the list or used twice" if plan.has_list else "used twice"
            return Outcome.complete(f"the letters cross, but these are {what}: {', '.join(state.strays)}")
        if not plan.has_list:
            return Outcome.complete("the letters cross, but with no list they need not be words")
        if plan.fills is None:
            return Outcome.complete("every word is on the list and fits its crossings")
        count = len(plan.fills)
        which = "the only fill" if count == 1 else f"one of the {count} fills"
        return Outcome.complete(f"it is {which} that the list admits")

    def answer(self, state: State) -> str:
        return "\n".join(rows_of(state.letters, state.plan.grid.width))

    def partial(self, state: State) -> str | None:
        """The words so far, and those that they force."""
        if not state.words:
            return None
        grid, letters = state.plan.grid, state.letters
        for entry, words in zip(grid.entries, zip(*state.fills or (), strict=True), strict=False):
            if len(set(words)) == 1:
                letters = entry.write(letters, words[0])
        return "\n".join(rows_of(letters, grid.width))

    def view(self, state: State) -> dict[str, str]:
        entry = Entry("", "", ()) if state.is_full else state.entry
        pattern = entry.read(state.letters).upper()
        return {"entry": entry.name, "clue": entry.clue, "pattern": pattern, "grid": self.answer(state)}

    def key(self, state: State) -> Hashable:
        return state.words, state.done


def _by_letters_alone(state: State) -> tuple[int, ...]:
    """Once some entry must leave the list, only the letters in the grid can rule a word out."""
    plan = state.plan
    candidates = [0] * len(plan.order)
    for entry in plan.order[len(state.words) :]:
        shelf = plan.crossings.shelves[entry]
        used = sum(map(shelf.only, set(state.words)))
        candidates[entry] = shelf.matching(plan.grid.entries[entry].read(state.letters)) & ~used
    return tuple(candidates)
