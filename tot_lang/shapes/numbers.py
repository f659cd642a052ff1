"""Where a number goes on past the point at which a shape would end it."""

import re

INTEGER = "-?(0|[1-9][0-9]*)"
FLOAT = r"-?((0|[1-9][0-9]*)(\.[0-9]+)?|\.[0-9]+)([eE][+-]?[0-9]{1,3})?"
DECIMAL = r"^[+-]?[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]{1,3})?$"  # In a JSON string.

_SCALES = (" hundred", " thousand", " million", " billion", " trillion")
# What may follow a digit and still belong to its number.
_GOING_ON = re.compile(
    r"(?:[.,/:]?[0-9]|[eE][+-]?[0-9])+(?: ?(?:[x×*]|\\times) ?10 ?[\^*])?"
    rf"| ?(?:[x×*]|\\times) ?10 ?[\^*]|(?:{'|'.join(_SCALES)})\b"
)
# More text could still make it match, or match further.
_UNDECIDED = re.compile(r"[0-9.,/:eE+-]*| ?(?:\\|(?:[x×*]|\\times) ?(?:1|10 ?)?)?")
_LAST_NUMBER = re.compile(r"(?<![\w.])(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?\Z")
_GROUPED = re.compile(r"(?<![\w.,])[1-9][0-9]{0,2}(?:,[0-9]{3})+(?![0-9]|,[0-9])")
_STRING = re.compile(r'"(?:\\.|[^"\\])*(?:"|\\?\Z)', re.DOTALL)
LONGEST = 400  # Characters of a reply's end in which to look for its last number.


def last_number(text: str) -> str:
    """The number with which the text ends, or nothing."""
    found = _LAST_NUMBER.search(text[-LONGEST:]) if text[-1:].isdigit() else None
    return found[0] if found else ""


def going_on(after: str) -> str:
    """The start of the text after a digit that is more of the same number: `,400` or `e-3`."""
    found = _GOING_ON.match(after)
    return found[0] if found else ""


def undecided(after: str) -> bool:
    return bool(_UNDECIDED.fullmatch(after)) or any(word[:-1].startswith(after) for word in _SCALES)


def changes_nothing(number: str, more: str) -> bool:
    """Whether `more` is only zeros behind the decimal point."""
    return "e" not in number.lower() and bool(re.fullmatch(r"0+" if "." in number else r"\.0+", more))


def ungrouped(text: str) -> str:
    """With `3,400` as `3400`."""
    return _GROUPED.sub(lambda found: found[0].replace(",", ""), text)


def ungrouped_json(text: str) -> str:
    """Strings are left alone, and so are lists, where a comma parts the items."""

    def plain(found: re.Match[str]) -> str:
        before = text[: found.start()]
        return found[0] if in_string(before) or in_list(before) else ungrouped(found[0])

    return _GROUPED.sub(plain, text)


def in_string(json_so_far: str) -> bool:
    return re.sub(r"\\.", "", json_so_far).count('"') % 2 == 1


def in_list(json_so_far: str) -> bool:
    opened = []
    for sign in _STRING.sub("", json_so_far):
        if sign in "[{":
            opened.append(sign)
        elif sign in "]}" and opened:
            opened.pop()
    return opened[-1:] == ["["]
