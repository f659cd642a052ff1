"""One command: parse, dispatch, and turn errors into messages and exit statuses."""

import argparse
import importlib
import io
import os
import sys
from collections.abc import Sequence

from tot_lang.cli.arguments import build_parser
from tot_lang.errors import ConfigError, TotError

INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    _widen_streams()
    try:
        options = _parse(arguments)
        # Each command's module is imported only when it runs, so that --help answers at once.
        module, _, function = options.handler.partition(":")
        status: int = getattr(importlib.import_module(f"tot_lang.cli.{module}"), function)(options)
        sys.stdout.flush()
    except TotError as error:
        _complain(str(error) if isinstance(error, ConfigError) else f"error: {error}")
        return error.exit_status
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return INTERRUPTED
    except OSError as error:
        _settle_stdout()
        if isinstance(error, BrokenPipeError):  # The reader, such as head, has seen enough.
            return 0
        _complain(f"error: {error}")
        return TotError.exit_status
    return status


def _complain(message: str) -> None:
    from tot_lang.narration import printable

    print(printable(message, "\n"), file=sys.stderr)


def _settle_stdout() -> None:
    """Drop what cannot be written, or Python would complain again while it exits."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _widen_streams() -> None:
    """No character is an error. Windows would write pipes and files in a code page without arrows."""
    encoding = "utf-8" if sys.platform == "win32" and not os.environ.get("PYTHONIOENCODING") else None
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=encoding, errors="backslashreplace")


def _parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = build_parser()
    options, rest = parser.parse_known_args(arguments)
    # argparse cannot take an optional positional that comes after a flag.
    if len(rest) == 1 and getattr(options, "first_input", "") is None and not rest[0].startswith("--"):
        options.first_input = rest[0]
    elif rest:
        hint = " (put an input that has spaces in quotes)" if hasattr(options, "first_input") else ""
        parser.error(f"unrecognized arguments: {' '.join(rest)}{hint}")
    return options
