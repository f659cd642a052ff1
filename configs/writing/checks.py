"""The passage is the answer as it stands, so the model is not asked to copy it out."""

import re

from tot_lang import World

_WHOLE_SENTENCES = re.compile(r""".*[.!?…。！？]["'”’)]*""", re.DOTALL)  # noqa: RUF001


class Draft(World[tuple[str, ...]]):
    def start(self) -> tuple[str, ...]:
        return ()

    def step(self, state: tuple[str, ...], move: str) -> tuple[str, ...]:
        return (*state, move)

    def answer(self, state: tuple[str, ...]) -> str:
        # max_tokens may have cut the last sentence short.
        whole = _WHOLE_SENTENCES.match(state[-1])
        return whole[0] if whole else state[-1]
