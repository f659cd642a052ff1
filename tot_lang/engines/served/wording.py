"""What is added to a prompt for a back end that cannot continue text or enforce a shape."""

from collections.abc import Sequence

from tot_lang.query import Choice, Grammar, Json, Message, Passage, Prompt, Regex, Shape, Text, continued
from tot_lang.shapes.spans import in_standard_words

_CONTINUE = "Continue the text below from exactly where it ends. Write only what comes next."
_BEGUN = "Your reply has already begun as below. Write only what comes next, from exactly where it ends."
AGAIN = "An earlier reply was rejected for not having this form."


def shape_in_words(shape: Shape) -> str:
    match shape:
        case Text(stop) if shape.goes_on:
            what = "the rest of its last line" if "\n" in stop else "the rest"
            return f"Write only {what}, with no preamble. If nothing is missing, write only </text>"
        case Text(stop):
            return "Write one line, with no preamble." if "\n" in stop else "Write no preamble."
        case Regex(pattern):
            return f"Write only text that matches this regular expression as a whole: {pattern}"
        case Choice(options):
            return "Write exactly one of these, and nothing else:\n" + "\n".join(sorted(options))
        case Passage():
            return "Write only a passage of the given text, copied word for word."
        case Json(schema):
            return f"Write only JSON that fits this JSON Schema: {in_standard_words(schema)}"
        case Grammar(lark):
            return f"Write only text that this Lark grammar accepts:\n{lark}"


def as_chat(prompt: Prompt, instruction: str) -> Prompt:
    """Messages alone, ending with the user's. The instruction goes last, to keep the rest cacheable."""
    parts = [instruction]
    if prompt.text.strip() or not prompt.messages:
        parts = [
            _BEGUN if prompt.messages else _CONTINUE,
            f"<text>\n{continued(prompt.text, '')}</text>",
            instruction,
        ]
    if not prompt.messages:
        return Prompt("", (Message("user", "\n\n".join(parts)),))
    return Prompt("", _told(prompt.messages, "\n\n".join(parts)))


def with_instruction(prompt: Prompt, instruction: str) -> Prompt:
    """For a model that writes on: the prompt's last words must stay last."""
    if prompt.messages:
        return Prompt(prompt.text, _told(prompt.messages, instruction))
    return Prompt(f"At the end of this text: {instruction}\n\n{prompt.text}")


def listed(labels: Sequence[str], options: Sequence[str], request: str) -> str:
    lines = "\n".join(f"{label}. {option}" for label, option in zip(labels, options, strict=True))
    return f"These are the candidates for what comes next:\n{lines}\n\n{request}"


def without_marks(reply: str) -> str:
    """A model may copy the marks that `as_chat` put around the text."""
    return reply.strip().removeprefix("<text>").removesuffix("</text>").strip()


def last_line(prompt: Prompt) -> str:
    return prompt.text.rpartition("\n")[2].strip()


def chat_messages(prompt: Prompt) -> list[dict[str, str]]:
    """Several APIs refuse an empty turn, which is how a question about the root would begin."""
    return [
        {"role": turn.role, "content": turn.content if turn.content.strip() else "…"}
        for turn in prompt.messages
    ]


def _told(messages: tuple[Message, ...], words: str) -> tuple[Message, ...]:
    if messages[-1].role != "user":
        return (*messages, Message("user", words))
    return (*messages[:-1], Message("user", f"{messages[-1].content}\n\n{words}"))
