"""The OpenAPI document as a page. FastAPI's own pages would load their scripts from another host."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jinja2 import Environment
from markupsafe import Markup


def reference_page(document: Mapping[str, Any]) -> str:
    template = Path(__file__).with_name("reference.html").read_text(encoding="utf-8")
    environment = Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return environment.from_string(template).render(document, type_of=_type_of)


def _type_of(schema: Mapping[str, Any]) -> Markup:
    if "$ref" in schema:
        return Markup('<a href="#{0}">{0}</a>').format(schema["$ref"].rpartition("/")[2])
    if "anyOf" in schema:
        return Markup(" or ").join(map(_type_of, schema["anyOf"]))
    if "enum" in schema:
        return Markup(" or ").join(f'"{value}"' for value in schema["enum"])
    if "items" in schema:
        return "list of " + _type_of(schema["items"])
    return Markup.escape(schema.get("type", "any"))
