"""Telling the user's own choices in a run's folder from those that somebody else has written there.

When a folder is made, each address and file that the user chose is signed into it, with a secret of theirs.
"""

import contextlib
import hmac
import json
import os
import secrets
from collections.abc import Collection
from pathlib import Path

from tot_lang.errors import InputError
from tot_lang.files import drafted, make_private_folder, read_bytes, write_atomically

SEALS = "seals.json"
FORMAT_VERSION = 1
SECRET_BYTES = 32
MOST_BYTES = 1_000_000


def seal(folder: Path, choices: Collection[str]) -> None:
    """If this fails, the user is only asked again."""
    if choices:
        with contextlib.suppress(OSError):
            _make_secret()
            signed = sorted({*_stored(folder), *(_signed(folder, choice) for choice in choices)})
            write_atomically(folder / SEALS, json.dumps({"version": FORMAT_VERSION, "seals": signed}))


def is_sealed(folder: Path, choice: str) -> bool:
    try:
        return _signed(folder, choice) in _stored(folder)
    except OSError:
        return False


def _signed(folder: Path, choice: str) -> str:
    if len(secret := _secret_path().read_bytes()) != SECRET_BYTES:
        raise OSError("the secret is damaged")
    return hmac.new(secret, ascii((os.path.realpath(folder), choice)).encode(), "sha256").hexdigest()


def _stored(folder: Path) -> list[str]:
    try:
        return list(map(str, json.loads(read_bytes(folder / SEALS, MOST_BYTES))["seals"]))
    except (InputError, ValueError, LookupError, TypeError, RecursionError):
        return []


def _make_secret() -> None:
    if not (path := _secret_path()).exists():
        make_private_folder(path.parent)
        with drafted(path) as draft:
            draft.write_bytes(secrets.token_bytes(SECRET_BYTES))


def _secret_path() -> Path:
    from platformdirs import user_state_path

    return user_state_path("tot_lang", appauthor=False) / "seal"
