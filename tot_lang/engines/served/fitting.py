"""Find what fits a shape in a reply that nothing may have constrained."""

import re
from collections.abc import Iterator, Sequence

from tot_lang.engines.segments import up_to_end
from tot_lang.query import Choice, Grammar, Json, Passage, Regex, Shape, Text
from tot_lang.shapes import numbers
from tot_lang.shapes.matching import fits

MOST_PIECES = 64
_OPENED = re.compile(r"<(think|thinking)>")
_CLOSED = re.compile(r"</(think|thinking)>")
_FENCED = re.compile(r"```[\w-]*\n(.*?)```", re.DOTALL)
_PREAMBLE = re.compile(r"(sure|certainly|of course|okay|ok|here('s|’s| is| are))\b.*[:!]", re.IGNORECASE)
_BULLET = re.compile(r"[-*•] +")
_WORD_END = re.compile(r"(?<=\S)(?=[.,;:!?]?(\s|$))")
# After a number, anything but the end or an ordinary word may be more of it: 1 000, 6.02 x 10^23, 3 million.
_AFTER_NUMBER = re.compile(
    r"[.,;:!?]?\s*$|[.,;:!?]?\s+\(?(?!"
    r"(x|e|to|or|and|by|over|out of|times|plus|minus|point)\s*[-+(]?\d|and (a|one|two|three)\b|[kmb]n?\b"
    r"|(hundred|thousand|[a-z]+illion|dozen|lakh|crore|half|halves|third|quarter|squared|cubed)"
    r")[^\W\d]",
    re.IGNORECASE,
)
_MID_WORD = re.compile(r"(?<=\w)\w|(?<=\d)[.,]\d")
_CLOSING = re.compile(r"[;:!?)\]}%]|[.,](?!\d)")
_MOVED_ON = re.compile(r"\S*(\s*\n|\s+\S+\s)")
_VERDICT = re.compile(r"[*\"'`]*(\w+)[*\"'`]*(?:[.,:;!](?:\s|\*|$)|\s*\n| [-–—(](?!\s*\d)|/9\b)")


def without_thinking(text: str, *, enforced: bool) -> tuple[str, bool]:
    """The reply proper, and whether the model thought first. Further on, such tags are only text."""
    closed = _CLOSED.search(text)
    # Some templates open the block themselves, but then a shape could not have been enforced from the start.
    in_template = closed and not enforced and not _OPENED.search(text, 0, closed.start())
    if not (in_template or _OPENED.match(text.lstrip())):
        return text, False
    return (_OPENED.split(_CLOSED.split(text)[-1])[0].lstrip() if closed else ""), True


def free_text(shape: Text, text: str, *, cue: str | None) -> tuple[str, bool]:
    """The text up to its first stop or pause, and whether there was one.

    `cue` is the line that a chat model was asked to continue, and None where the model wrote on directly.
    """
    if cue is not None and not (shape.goes_on and text.lstrip(" \r").startswith("\n")):
        first, _, rest = text.strip().partition("\n")
        text = rest.strip() if rest.strip() and _PREAMBLE.fullmatch(first.strip()) else text.strip()
        text = fenced[1].strip() if (fenced := _FENCED.fullmatch(text)) else text
        text = _rest_of_line(text, cue) if shape.goes_on else _without_cue(text, cue)
    text, ended = up_to_end(shape, text if shape.goes_on else text.lstrip("\r\n"))
    return text.removesuffix("\r"), ended


def find(shape: Regex | Choice | Json | Grammar | Passage, text: str, *, cue: str | None) -> str | None:
    """The part of an unconstrained reply that fits. Two different answers in one reply are none."""
    readings = [_wrappings(shape, text, cue or "")]
    if cue is None:  # A model that writes on does not stop where its answer does.
        line = text.strip().partition("\n")[0]
        ends = [end.start() for end in _WORD_END.finditer(line)][:MOST_PIECES]
        whole = (end for end in ends if not line[end - 1].isdigit() or _AFTER_NUMBER.match(line, end))
        readings.append(line[:end] for end in sorted(whole, reverse=True))
    if isinstance(shape, Choice) and (verdict := _VERDICT.match(_without_cue(text.strip(), cue or ""))):
        readings.append(iter([verdict[1]]))
    for pieces in readings:
        if (found := _first_fit(shape, pieces)) is not None:
            return found
    if cue is None:
        return None
    parts = _FENCED.findall(text) or text.splitlines()
    if isinstance(shape, Json) and any(part.rstrip().endswith(("{", "[")) for part in parts):
        # One line of a larger value is another value.
        parts = [text[opened.start() :]] if (opened := re.search(r"(?m)^\s*[{\[]", text)) else []
    answers = {
        _first_fit(shape, _wrappings(shape, part, cue)) for part in parts[:MOST_PIECES] if part.strip()
    }
    answers.discard(None)
    return answers.pop() if len(answers) == 1 else None


def is_settled(
    shape: Regex | Choice | Json | Grammar | Passage, text: str, found: str, *, cue: str | None
) -> bool:
    """Whether a cap cut only what came after the answer, so that more tokens could not have changed it."""
    if isinstance(shape, Json) and found.endswith(("}", "]", '"')):
        return True
    if isinstance(shape, Choice):
        if _VERDICT.match(_without_cue(text.strip(), cue or "")):
            return True
        if text.strip() == found:
            return not any(option != found and option.startswith(found) for option in shape.options)
    # A chat model may have been on its way to another answer. One that writes on has left its own behind.
    _, is_there, rest = text.partition(found)
    return cue is None and bool(is_there and _MOVED_ON.match(rest))


def exact(shape: Regex | Choice | Json | Grammar | Passage, text: str) -> str | None:
    """An enforced reply without the line break that ended it, if it does fit."""
    # After a number, the grammar lets through a sign that might have continued it.
    ended = re.sub(r"(?<=[0-9])[.,]\s*\Z", "", text)
    return _first_fit(shape, iter((text.removesuffix("\n"), text, text.strip(), ended)))


def option_named(options: Sequence[str], text: str) -> str | None:
    """The option, in whatever letter case where that leaves no doubt."""
    if text in options:
        return text
    alike = [option for option in options if option.strip().casefold() == text.casefold()]
    return min(alike) if len(alike) == 1 or (alike and text.casefold() in ("yes", "no")) else None


def _first_fit(shape: Shape, pieces: Iterator[str]) -> str | None:
    for piece in pieces:
        if isinstance(shape, Choice) and (option := option_named(shape.options, piece)) is not None:
            return option
        if not isinstance(shape, Choice):
            piece = _whole_numbers(shape, piece)
        if fits(shape, piece):
            # A line break cannot stand inside a JSON string, so this changes no value.
            return (
                " ".join(line.strip() for line in piece.strip().split("\n"))
                if isinstance(shape, Json)
                else piece
            )
    return None


def _whole_numbers(shape: Shape, text: str) -> str:
    """Without the commas of 3,400, where the shape has no place for them."""
    plain = numbers.ungrouped_json(text) if isinstance(shape, Json) else numbers.ungrouped(text)
    return plain if plain != text and not fits(shape, text) else text


def _wrappings(shape: Shape, text: str, cue: str) -> Iterator[str]:
    """The text, then with each layer of a chat model's decoration taken off."""
    yield (text := text.strip())
    yield (text := _without_cue(text, cue))
    if bullet := _BULLET.match(text):
        rest = text[bullet.end() :]
        if text[0] == "-" and rest[:1].isdigit() and fits(shape, "-" + rest.removesuffix(".")):
            return  # A bullet or a minus sign: nobody can tell.
        yield (text := rest)
    yield (text := text.removesuffix("."))
    for mark in ("**", "`", '"', "'"):
        if len(text) > 2 * len(mark) and text.startswith(mark) and text.endswith(mark):
            yield (text := text[len(mark) : -len(mark)])
    yield text.removesuffix(".")


def _rest_of_line(text: str, line: str) -> str:
    """A chat model may first repeat the line's last words, and leaves out the space after them."""
    for word in re.finditer(r"(?<!\S)\S", line):
        repeated = line[word.start() :]
        if text.startswith(repeated) and not _MID_WORD.match(text, len(repeated)):
            return text[len(repeated) :]
    is_attached = not text or _CLOSING.match(text) or line.endswith(("(", "[", "{"))
    return text if is_attached else f" {text}"


def _without_cue(text: str, cue: str) -> str:
    return text.removeprefix(cue).lstrip() if len(cue) > 1 else text
