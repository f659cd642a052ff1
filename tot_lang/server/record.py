"""The small file that makes a run a session."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, Self

from pydantic import AwareDatetime, BaseModel, Field, ValidationError

from tot_lang.errors import InputError
from tot_lang.files import read_bytes, write_atomically

RECORD = "session.json"
_MAX_BYTES = 100_000


class Record(BaseModel):
    version: Literal[1] = 1
    tree: str
    profile: str
    max_expansions: int
    seed: int
    plain_of: str | None = None
    created: AwareDatetime = Field(default_factory=lambda: datetime.now(UTC))

    @classmethod
    def read(cls, folder: Path) -> Self:
        try:
            return cls.model_validate_json(read_bytes(folder / RECORD, _MAX_BYTES))
        except ValidationError as error:
            is_other = any(mistake["loc"] == ("version",) for mistake in error.errors())
            cause = "is of another version: this release reads version 1" if is_other else "is damaged"
            raise InputError(f"{folder / RECORD} {cause}") from None

    def write(self, folder: Path) -> None:
        try:
            write_atomically(folder / RECORD, self.model_dump_json())
        except OSError as error:
            raise InputError(f"cannot write {folder / RECORD}: {error.strerror}") from None
