"""What the compiler asks of an engine, and what comes back."""

import re
from dataclasses import dataclass, field
from typing import Literal, Protocol

# plan: proposing routes. generate: thoughts and conclusions. evaluate: judging thoughts.
# review: judging final answers.
Role = Literal["plan", "generate", "evaluate", "review"]


@dataclass(frozen=True, slots=True)
class Message:
    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True, slots=True)
class Thinking:
    """A prompt's other form, for a model with a block of thinking: these messages, then that block."""

    messages: tuple[Message, ...]
    text: str
    is_open: bool  # The model is to write the thinking. Otherwise the block is closed, and the reply follows.


@dataclass(frozen=True, slots=True)
class Prompt:
    """Text for the model to continue.

    With `messages`, they go through the model's chat template and `text` opens the assistant's reply.
    All of it is plain text: only the template may produce control tokens.
    """

    text: str
    messages: tuple[Message, ...] = ()
    thinking: Thinking | None = field(default=None, repr=False)  # An engine may ignore it.

    def flat(self) -> str:
        """The prompt as one string, for logs and displays."""
        if not self.messages:
            return self.text
        turns = "".join(f"[{message.role}]\n{message.content}\n" for message in self.messages)
        return f"{turns}[assistant]\n{self.text}"


@dataclass(frozen=True, slots=True)
class Text:
    """Free text that is not blank, up to the first stop string. The default is one line."""

    stop: tuple[str, ...] = ("\n",)
    # Hints for a thought with tools. The reply may end with the first closing mark after its opening one;
    # and where it goes on from a tool's result, it may be blank.
    pauses: tuple[tuple[str, str], ...] = field(default=(), compare=False, repr=False)
    goes_on: bool = field(default=False, compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class Regex:
    pattern: str


@dataclass(frozen=True, slots=True)
class Choice:
    options: tuple[str, ...]
    # For answers in words, where a longer option is no worse for being longer: see shapes/options.py.
    allow_for_prior: bool = field(default=False, compare=False)


@dataclass(frozen=True, slots=True)
class Json:
    schema: str
    texts: tuple[tuple[str, str], ...] = ()  # Each name that an `x-span` gives, with its text.


@dataclass(frozen=True, slots=True)
class Grammar:
    """A context-free grammar in Lark syntax, whose first rule is `start`."""

    lark: str


@dataclass(frozen=True, slots=True)
class Passage:
    """A passage of the text, word for word."""

    text: str


Shape = Text | Regex | Choice | Json | Grammar | Passage


@dataclass(frozen=True, slots=True)
class FixedOpening:
    """How a tree's prompts begin, whatever the problem. It holds none of the inputs."""

    prompt: Prompt
    storable: bool  # The engine may keep it on disk for other processes.


class Keyed(Protocol):
    @property
    def key(self) -> str: ...


@dataclass(frozen=True, slots=True)
class Query:
    prompt: Prompt
    shape: Shape
    max_tokens: int = 64
    temperature: float = 0.0
    seed: int = 0
    role: Role = "generate"
    fixed_opening: FixedOpening | None = None  # Only a hint for caching.
    judge: Keyed | None = None  # A learned judge of the options. The search sees to it, not an engine.
    negligible: float = 0.0  # An option under this share of the likeliest may get an estimate.


@dataclass(frozen=True, slots=True)
class Spent:
    """What one call cost."""

    requested: int = 0  # The whole prompt, plus the tokens generated or the options' tokens.
    evaluated: int = 0  # Those that the model ran for this call, after caching and sharing.
    generated: int = 0
    cost: float | None = None  # In the currency of the price, where one is known.
    rejected: int = 0  # Drafted tokens that were run in vain. They are not among the evaluated.


@dataclass(frozen=True, slots=True)
class Completion:
    """The reply to `generate`. `text` has no leading boundary space and no stop string.

    `finish` is `stop` for a whole reply; `length` if `max_tokens` cut it but it still fits its shape;
    `misfit` if it does not fit the whole of its shape, or the shape would have changed a number in it;
    and `context` if the context ran out.
    """

    text: str
    finish: Literal["stop", "length", "misfit", "context"] = "stop"
    logprob: float | None = None  # The mean over its tokens, before masks and temperature.
    spent: Spent = Spent()
    model: str = ""  # Set where it differs from the engine's name.
    notices: tuple[str, ...] = ()  # Anything that fell short of the query, in words for the user.
    reason: str = ""  # Why a misfit does not fit, unless it is only unfinished.


@dataclass(frozen=True, slots=True)
class Weights:
    """The reply to `weigh`: a probability for each option, in their order, summing to 1.

    It is empty if the engine got no usable reply: nothing unparsed gets a default score.
    """

    probabilities: tuple[float, ...]
    spent: Spent = Spent()
    model: str = ""
    notices: tuple[str, ...] = ()
    scores: tuple[float, ...] = ()  # A learned judge's, in place of probabilities.


_ANCHOR_OR_LITERAL = re.compile(r"\\[AZz]|[$^]|(\\.|\[\^?\]?(?:\\.|[^\]\\])*\])", re.DOTALL)


def unanchored(pattern: str) -> str:
    """A shape always matches whole, and neither library takes anchors."""
    return _ANCHOR_OR_LITERAL.sub(r"\1", pattern)


def split_boundary(text: str) -> tuple[str, str]:
    """Split a prompt's text into what the model reads and the space that must open its reply.

    Tokenizers attach a space to the word after it, so `Answer:` and `Answer: ` both become
    `Answer:` and a space. After a line break, an opening bracket, a quote or a sign there is none.
    """
    stem = text.rstrip(" ")
    if not stem or stem[-1] in "\n\t":
        return text, ""
    wants_space = stem != text or stem[-1] in ":;,.?!=" or (stem[-1].isascii() and stem[-1].isalnum())
    return stem, " " if wants_space else ""


def continued(text: str, reply: str) -> str:
    """The text as the model saw it once it had written `reply`."""
    stem, lead = split_boundary(text)
    return stem + lead + reply
