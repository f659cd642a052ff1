"""A request that is refused."""

from tot_lang.errors import TotError


class Refusal(TotError):
    def __init__(self, status: int, cause: str, code: str | None = None) -> None:
        super().__init__(cause)
        self.status, self.code = status, code
