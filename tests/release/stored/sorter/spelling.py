def in_order(words: list[str]) -> list[str]:
    return sorted(words, key=str.lower)
