"""How a refusal is told: in our own form, or under /v1 in OpenAI's."""

import json
from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from tot_lang.errors import ModelError, TotError
from tot_lang.lang.source import dotted
from tot_lang.server.refusal import Refusal

_OPENAI_KINDS = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}


def as_json(content: Any) -> bytes:
    """In ASCII, since a request or a log may hold lone surrogates, which UTF-8 cannot."""
    return json.dumps(content, separators=(",", ":"), default=dict).encode()


class JsonReply(JSONResponse):
    def render(self, content: Any) -> bytes:
        return as_json(content)


def refused(path: str, refusal: Refusal, headers: Mapping[str, str] | None = None) -> JsonReply:
    if not path.startswith("/v1/"):
        return JsonReply({"detail": str(refusal)}, refusal.status, headers)
    status = 400 if refusal.status == 422 else refusal.status
    return JsonReply(openai_error(status, str(refusal), refusal.code), status, headers)


def openai_error(status: int, cause: str, code: str | None = None, about: object = None) -> dict[str, Any]:
    """`about` stands inside the error, since that is all that OpenAI's clients keep of it."""
    kind = "server_error" if status >= 500 else _OPENAI_KINDS.get(status, "invalid_request_error")
    return {
        "error": {"message": cause, "type": kind, "param": None, "code": code}
        | ({"tot": about} if about else {})
    }


def as_refusal(error: Exception) -> Refusal:
    match error:
        case Refusal():
            return error
        case ModelError():
            return Refusal(502, str(error))
        case RequestValidationError():
            return Refusal(422, "; ".join(map(_cause, error.errors()[:5])))
        case HTTPException(status_code=400):
            return Refusal(422, f"the body is not JSON: {error.__cause__}")
    return Refusal(422, str(error))


def tell_causes(app: FastAPI) -> None:
    for kind in (TotError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _answer)


async def _answer(request: Request, error: Exception) -> JsonReply:
    path = request.url.path
    if isinstance(error, HTTPException) and error.status_code != 400:
        refusal = Refusal(error.status_code, f"{error.detail.lower()}: {request.method} {path}")
        return refused(path, refusal, error.headers)
    return refused(path, as_refusal(error))


def _cause(mistake: Mapping[str, Any]) -> str:
    where, *path = mistake["loc"]
    if mistake["type"] == "json_invalid":
        return f"the body is not JSON: {mistake['ctx']['error']} at character {path[0]}"
    if isinstance(mistake.get("input"), bytes):
        return "send the body with Content-Type: application/json"
    return f"{dotted(tuple(path)) or where}: {mistake['msg'].removeprefix('Value error, ')}"
