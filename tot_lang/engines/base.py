"""What every engine promises."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from tot_lang.errors import ModelError
from tot_lang.events import ModelFile
from tot_lang.query import Choice, Completion, Query, Spent, Weights

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


@dataclass(frozen=True)
class Capabilities:
    """What an engine does natively. The rest is emulated, and the run's log says so."""

    shapes: frozenset[str] = frozenset({"regex", "choice", "json", "grammar"})  # Enforced while decoding.
    probabilities: bool = True  # A judge's answer is read from log-probabilities.
    ranking: bool = True  # Options of many tokens are scored whole.
    seeds: bool = True


@dataclass(frozen=True)
class EngineSettings:
    """How to run a model. None leaves the choice to the engine."""

    threads: int | None = None
    context: int | None = None
    gpu_layers: int | None = None


@dataclass(frozen=True)
class Traits:
    """What an engine has read from its model. None is what it cannot see."""

    has_template: bool | None = None
    wraps_plain: bool | None = None  # Plain prompts go inside the template.
    thinking_ends_at: str | None = None  # Empty if its template has no block of thinking.
    forks: Literal["anywhere", "at snapshots"] | None = None
    branches: int | None = None  # That its cache holds.


@dataclass(frozen=True)
class Interior:
    """A model whose hidden states can be read."""

    description: str
    fingerprint: str  # Of its weights as they are quantised, wherever they are kept.
    layers: int
    width: int


@dataclass(frozen=True)
class Reading:
    """The reply to `read`. Both arrays are by option, layer and dimension."""

    last: "NDArray[np.float32]"  # At the option's last token.
    mean: "NDArray[np.float32]"  # Over its tokens.
    spent: Spent


class Engine(ABC):
    """A model behind two calls.

    One engine serves many threads and event loops at once, and never blocks a loop. Cancelling a call
    frees what it held. A prompt that is too long raises ContextOverflow; other failures, ModelError.
    """

    name: str
    capabilities = Capabilities()
    interior: Interior | None = None  # Set by an engine that has `read`.
    files: tuple[ModelFile, ...] = ()  # The weights that it runs, where it can see them.

    @abstractmethod
    async def generate(self, query: Query) -> Completion:
        """Write one reply in the query's shape."""

    @abstractmethod
    async def weigh(self, query: Query) -> Weights:
        """Give the probability of each whole option of the query's Choice."""

    async def read(self, query: Query, layers: Sequence[int]) -> Reading:
        """Give the input of these layers for each option of the query's Choice."""
        raise ModelError(f"{self.name} does not show its hidden states")

    async def traits(self) -> Traits:
        return Traits()

    def keep_states(self, layers: Sequence[int]) -> None:  # noqa: B027 (most engines have none)
        """A hint that `read` will follow, so that it need not run again what other calls evaluate."""

    def most_tokens(self, query: Query) -> int:
        """What `spent.requested` can reach for this query, which the token budget reserves.

        An engine with a tokenizer gives a true bound. This default guesses three bytes a token.
        """
        prompt = len(query.prompt.flat().encode()) // 3 + 1
        if isinstance(query.shape, Choice):
            return prompt + sum(len(option.encode()) // 3 + 1 for option in query.shape.options)
        return prompt + query.max_tokens

    def tokens(self, query: Query, reply: str = "") -> Sequence[Sequence[int]] | None:
        """What the model runs for a query: its prompt, then the prompt with `reply` or with each option.

        They count a run's own tokens exactly. Without a tokenizer, those are estimated from the text.
        """
        return None

    def outage(self) -> ModelError | None:
        """The failure that calls are waiting out just now, if any. Time lost to it is no budget's end."""
        return None

    def close(self) -> None:  # noqa: B027 (most engines hold nothing)
        """Free the model. Closing twice is harmless."""
