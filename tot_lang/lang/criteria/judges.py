"""What a criterion is shown, and what it may use."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from tot_lang.code import Code
from tot_lang.events import Called
from tot_lang.lang.program import Program
from tot_lang.lang.prompts import View
from tot_lang.query import Prompt, Query

NO_REPLY = "the model gave no usable reply"


class Subject(Protocol):
    """A node under judgement."""

    id: str
    kind: str
    text: str
    prompt: Prompt | None  # What the model wrote it after, if the model did.
    view: View
    value: Any  # The thought, or a conclusion's result.
    chance: float | None
    is_ranked: bool
    is_by_code: bool

    @property
    def parent(self) -> "Subject | None": ...


class Judges(Protocol):
    """The model and the tree's code, as a search lends them."""

    @property
    def program(self) -> Program: ...

    async def ask(self, requests: Sequence[tuple[str, Query]]) -> list[Called]:
        """Send queries together, each on behalf of the node with that id."""

    async def compute(
        self, purpose: str, code: Code, node: Any, timeout: float, read: Callable[[Any], Any] | None = None
    ) -> Any:
        """What the code returns for the node's value, after `read`; or Unknown."""

    def seed_for(self, node: str, *purpose: object) -> int: ...

    def notice(self, text: str) -> None: ...
