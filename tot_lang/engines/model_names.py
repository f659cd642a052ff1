"""How a model is written: a path, `hf:…`, `random`, or `provider:name@address`."""

import os
import re
from urllib.parse import urlsplit

from tot_lang.engines.provider import ModelSpec
from tot_lang.errors import InputError

# Two letters at least, so that C:\models\x.gguf is a path.
_PROVIDER = re.compile(r"([A-Za-z][\w-]+):(.*)", re.DOTALL)
_ADDRESS = re.compile(r"(?:^|@)(?=[A-Za-z]+://)")
_BARE_ADDRESS = re.compile(r"(?:^|@)(?:localhost|\d+(?:\.\d+){3})(?:[:/]|$)|@[^@/]*:\d+(?:/|$)")
_KEY = re.compile(r"(?<![\w./-])(?:sk-|gsk_|tgp_)[\w-]{20,}")
_NO_SECRETS = "Put the key in an environment variable, and name that with key_env in a profile."


def parse_model(model: str) -> ModelSpec:
    """Errors never quote the text, which may hold a password."""
    if not model.strip():
        raise InputError("the model's name is empty")
    if model == "random":
        return ModelSpec("random")
    match = _PROVIDER.fullmatch(model)
    if match is None or match[1] == "hf" or os.path.isfile(model):  # noqa: PTH113 (Path's raises on long names)
        if "://" in model:
            raise InputError("an address goes after a provider, as in llama-server:http://localhost:8080")
        return ModelSpec("", model)
    provider, rest = match.groups()
    if rest.startswith("//"):
        raise InputError("an address goes after a provider, as in llama-server:http://localhost:8080")
    name, *address = _ADDRESS.split(rest, maxsplit=1)
    if _KEY.search(rest):
        raise InputError(f"the model's name seems to hold a key, and run logs keep it. {_NO_SECRETS}")
    if "://" in name or _BARE_ADDRESS.search(name) or re.search(r":.*@", name):
        raise InputError("write a server's address as provider:name@http://host:port, with no password")
    return ModelSpec(provider, name, checked_address(address[0]) if address else None)


def checked_address(address: str) -> str:
    if any(sign in address for sign in "@?#") or _KEY.search(address):
        raise InputError(f"an address may hold no user, password or query, since logs keep it. {_NO_SECRETS}")
    try:
        parts = urlsplit(address)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or not address.isprintable() or " " in address:
        raise InputError("an address is written http://host:port or https://host, with a path if it has one")
    return address.rstrip("/")
