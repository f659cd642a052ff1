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


@functools.cache
def live_page() -> str:
    """The page that `tot serve` serves. It may talk only to its own server."""
    return _page(("top", "launcher", "explorer", "session"), (*_STYLES, "live"), "live/start.js", "'self'")


def _line(event: Event) -> str:
    if isinstance(event, Started):
        # A page gets passed around, and these tell of its author's disk, not of the search.
        event = replace(event, folder=None, settings={}, overrides={})
    return event.to_json()


def _data(name: str, lines: Iterable[str]) -> str:
    # In JSON, "<" and lone surrogates occur only inside strings, where an escape means the same.
    text = "\n".join(lines).replace("<", "\\u003c").encode("utf-8", "backslashreplace").decode()
    return f'<script type="application/jsonl" id="{name}">{text}</script>\n'


def _page(parts: Sequence[str], styles: Sequence[str], entry: str, connects: str, data: str = "") -> str:
    markup = "".join(_read(_HERE / "markup" / f"{name}.html") for name in parts)
    style = "".join(_read(_HERE / "styles" / f"{name}.css") for name in styles)
    script = _joined(_HERE / "scripts" / entry, set())
    policy = (
        f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; "
        f"connect-src {connects}; img-src data:; base-uri 'none'; form-action 'none'"
    )
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>tot</title>
<style>{style}</style>
</head>
<body>
{markup}{data}<script type="module">{script}</script>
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
