"""The small file that makes a run a session."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from pydantic import BaseModel, Field, ValidationError

from tot_lang.errors import InputError

RECORD = "session.json"


class Record(BaseModel):
    tree: str
    profile: str
    max_expansions: int
    seed: int
    plain_of: str | None = None
    created: datetime = Field(default_factory=lambda: datetime.now(UTC))

    @classmethod
    def read(cls, folder: Path) -> Self:
        try:
            return cls.model_validate_json((folder / RECORD).read_bytes())
        except (OSError, ValidationError):
            raise InputError(f"{folder / RECORD} is damaged or cannot be read") from None

    def write(self, folder: Path) -> None:
        """Whole or not at all."""
        draft = folder / f"{RECORD}.new"
        try:
            draft.write_text(self.model_dump_json(), encoding="utf-8")
            draft.replace(folder / RECORD)
        except OSError as error:
            raise InputError(f"cannot write {folder / RECORD}: {error.strerror}") from None
