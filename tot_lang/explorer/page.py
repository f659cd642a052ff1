"""The page as one file: markup, styles and scripts inline, under a policy that lets nothing else run."""

import base64
import functools
import hashlib
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from tot_lang.events import Event, Started

_HERE = Path(__file__).parent
_STYLES = ("base", "frame", "drawing", "panel")
# A page gets passed around, and these fields of a run's start tell of its author's disk, not of the search.
_WITHHELD: dict[str, Any] = {"folder": None, "settings": {}, "overrides": {}}
_IMPORT = re.compile(r'^import \{[^}]*\} from "([^"]+)";\n', re.MULTILINE)


def saved_page(
    events: Sequence[Event], categories: Mapping[str, Any] | None = None, beside: Sequence[Event] = ()
) -> str:
    """A run's page, which may make no request at all. `beside` is the run for the one-stream pane."""
    data = (
        _data("events", map(_line, events))
        + _data("beside", map(_line, beside))
        + _data("overlay", [json.dumps(categories or {})])
    )
    return _page(("top", "explorer"), _STYLES, "saved.js", "'none'", data)


def linked_page(log: Sequence[str], categories: Mapping[str, Any]) -> str:
    """One of many saved pages in a folder, which share its `linked_files`. `log` is the run's lines."""
    start = json.dumps(json.loads(log[0]) | _WITHHELD)
    data = (
        _data("events", [start, *log[1:]]) + _data("beside", []) + _data("overlay", [json.dumps(categories)])
    )
    # Browsers load no module from a file, and do not agree on whether a file is its neighbour's 'self'.
    return _document(
        "script-src 'self' file:; style-src 'self' file:; connect-src 'none'",
        '<link rel="stylesheet" href="explorer.css">',
        f'{_markup(("top", "explorer"))}{data}<script src="explorer.js"></script>',
    )


def linked_files() -> dict[str, str]:
    script = _joined(_HERE / "scripts" / "saved.js", set())
    return {"explorer.css": _style(_STYLES), "explorer.js": f'"use strict";\n{{\n{script}}}\n'}


@functools.cache
def live_page() -> str:
    """The page that `tot serve` serves. It may talk only to its own server."""
    return _page(("top", "launcher", "explorer", "session"), (*_STYLES, "live"), "live/start.js", "'self'")


def _line(event: Event) -> str:
    if isinstance(event, Started):
        event = replace(event, **_WITHHELD)
    return event.to_json()


def _data(name: str, lines: Iterable[str]) -> str:
    # In JSON, "<" and lone surrogates occur only inside strings, where an escape means the same.
    text = "\n".join(lines).replace("<", "\\u003c").encode("utf-8", "backslashreplace").decode()
    return f'<script type="application/jsonl" id="{name}">{text}</script>\n'


def _page(parts: Sequence[str], styles: Sequence[str], entry: str, connects: str, data: str = "") -> str:
    style, script = _style(styles), _joined(_HERE / "scripts" / entry, set())
    return _document(
        f"script-src {_hash(script)}; style-src {_hash(style)}; connect-src {connects}",
        f"<style>{style}</style>",
        f'{_markup(tuple(parts))}{data}<script type="module">{script}</script>',
    )


@functools.cache
def _markup(parts: tuple[str, ...]) -> str:
    return "".join(_read(_HERE / "markup" / f"{name}.html") for name in parts)


def _style(names: Sequence[str]) -> str:
    return "".join(_read(_HERE / "styles" / f"{name}.css") for name in names)


def _document(allowed: str, style: str, body: str) -> str:
    policy = f"default-src 'none'; {allowed}; img-src data:; base-uri 'none'; form-action 'none'"
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>tot</title>
{style}
</head>
<body>
{body}
</body>
</html>
"""


def _joined(module: Path, seen: set[Path]) -> str:
    """A module after those that it imports. They come to share one scope, so their names must differ."""
    if (module := module.resolve()) in seen:
        return ""
    seen.add(module)
    source = _read(module)
    imported = "".join(_joined(module.parent / name, seen) for name in _IMPORT.findall(source))
    return imported + re.sub(r"(?m)^export ", "", _IMPORT.sub("", source))


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8")


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
