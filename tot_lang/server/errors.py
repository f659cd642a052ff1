"""Requests that are refused, and the one form in which that is told."""

import json
from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from tot_lang.errors import ModelError, TotError
from tot_lang.lang.source import dotted


class Refusal(TotError):
    def __init__(self, status: int, cause: str) -> None:
        super().__init__(cause)
        self.status = status


def as_json(content: Any) -> bytes:
    """In ASCII, since a request or a log may hold lone surrogates, which UTF-8 cannot."""
    return json.dumps(content, separators=(",", ":"), default=dict).encode()


class JsonReply(JSONResponse):
    def render(self, content: Any) -> bytes:
        return as_json(content)


def refused(status: int, cause: str, headers: Mapping[str, str] | None = None) -> JsonReply:
    return JsonReply({"detail": cause}, status, headers)


def tell_causes(app: FastAPI) -> None:
    for kind in (TotError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _answer)


async def _answer(request: Request, error: Exception) -> JsonReply:
    match error:
        case Refusal():
            return refused(error.status, str(error))
        case ModelError():
            return refused(502, str(error))
        case RequestValidationError():
            return refused(422, "; ".join(map(_cause, error.errors()[:5])))
        case HTTPException(status_code=400):
            return refused(422, f"the body is not JSON: {error.__cause__}")
        case HTTPException():
            cause = f"{error.detail.lower()}: {request.method} {request.url.path}"
            return refused(error.status_code, cause, error.headers)
    return refused(422, str(error))


def _cause(mistake: Mapping[str, Any]) -> str:
    where, *path = mistake["loc"]
    if mistake["type"] == "json_invalid":
        return f"the body is not JSON: {mistake['ctx']['error']} at character {path[0]}"
    if isinstance(mistake.get("input"), bytes):
        return "send the body with Content-Type: application/json"
    return f"{dotted(tuple(path)) or where}: {mistake['msg'].removeprefix('Value error, ')}"
