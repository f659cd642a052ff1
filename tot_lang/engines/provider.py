"""What a provider of engines is given, and what it declares. Plug-ins import this module."""

from collections.abc import Callable
from dataclasses import dataclass, field

from tot_lang.engines.base import Capabilities, Engine, EngineSettings
from tot_lang.errors import ModelError


class Unreachable(ModelError):
    """The model gave no answer, even after retries. Only this lets a fallback take over."""


@dataclass(frozen=True)
class ModelSpec:
    """One model and how to reach it. It holds no secret. None leaves the choice to the provider."""

    provider: str
    name: str = ""
    address: str | None = None
    key_env: str | None = None  # The name of the variable that holds the key.
    timeout: float = 120.0  # Seconds for one request.
    retries: int = 3
    concurrency: int | None = None
    votes: int = 5
    settings: EngineSettings = field(default_factory=EngineSettings)

    def __str__(self) -> str:
        if not self.provider:
            return self.name
        return f"{self.provider}:{'@'.join(part for part in (self.name, self.address) if part)}"


def _names_a_destination(spec: ModelSpec) -> str | None:
    return "chooses an address or a key" if spec.address or spec.key_env else None


@dataclass(frozen=True)
class Provider:
    """What an entry point in the group `tot_lang.engines` names."""

    open: Callable[[ModelSpec], Engine]
    capabilities: Capabilities = field(default_factory=Capabilities)
    # Raises a TotError for a model that cannot work, and may return remarks for `tot check`.
    # It loads no model, uses no network and needs no key.
    check: Callable[[ModelSpec], list[str]] = lambda spec: []
    # Why only the user, and never a stored run, may choose this model: words that follow its name.
    hazard: Callable[[ModelSpec], str | None] = _names_a_destination
    # The address that its prompts go to, if that is not where they go by default.
    destination: Callable[[ModelSpec], str | None] = lambda spec: None
