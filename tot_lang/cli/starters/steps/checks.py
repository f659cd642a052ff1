"""A check takes the thought or the result first, then any inputs that it names, and `thoughts`."""

from collections import Counter

from tot_lang import Verdict


def may_come_next(word: str, words: list[str], thoughts: list[str]) -> Verdict:
    left = Counter(words) - Counter(thoughts[:-1])
    if word not in left:
        return Verdict(False, f"{word} is not among the words that are left")
    if any(other.lower() < word.lower() for other in left):
        return Verdict(False, f"another word comes before {word}")
    return Verdict(True)


def all_placed(word: str, words: list[str], thoughts: list[str]) -> bool:
    return len(thoughts) == len(words)


def placed(conclusion: str, thoughts: list[str]) -> list[str]:
    return thoughts


def is_sorted(result: list[str], words: list[str]) -> Verdict:
    if Counter(result) != Counter(words):
        return Verdict(False, "each of the words must be there once")
    if result != sorted(result, key=str.lower):
        return Verdict(False, "the words are not in order")
    return Verdict(True, "the same words, each before the next")
