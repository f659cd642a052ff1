"""The service's token: the variable's, or else one that is made once and kept for this user."""

import os
import re
import secrets
from pathlib import Path

from platformdirs import user_config_path

from tot_lang.errors import InputError
from tot_lang.files import make_private_folder, read_text, write_atomically

TOKEN_VARIABLE = "TOT_TOKEN"
_MAX_BYTES = 10_000


def given_token() -> str | None:
    token = os.environ.get(TOKEN_VARIABLE)
    return _checked(token, TOKEN_VARIABLE, "Change it, or unset it to get one made.") if token else None


def kept_token() -> str:
    path = token_path()
    try:
        if not path.exists():
            make_private_folder(path.parent)
            write_atomically(path, secrets.token_hex(24))
    except OSError as error:
        raise InputError(f"cannot keep a token in {path}: {error.strerror}. Set {TOKEN_VARIABLE}.") from None
    return _checked(read_text(path, _MAX_BYTES).strip(), str(path), "Delete the file to get a new one.")


def token_path() -> Path:
    return user_config_path("tot_lang", appauthor=False) / "token"


def _checked(token: str, where: str, advice: str) -> str:
    if not re.fullmatch(r"[\w-]{16,}", token, re.ASCII):
        raise InputError(f"the token in {where} must be at least 16 letters, digits, - or _. {advice}")
    return token
