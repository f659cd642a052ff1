"""A command neither drives the terminal with somebody's text nor writes over their files."""

from pathlib import Path

import pytest

from tests.scripted import write_tree
from tot_lang.cli.main import main

ESCAPE = "\x1b[2J\x1b]0;T\a\x9b"


@pytest.mark.parametrize(
    "arguments",
    [
        ("run", "letter_count", "a", "--input", f"letter={ESCAPE}", "--model", "random"),
        ("check", ESCAPE),
        ("check", "game24", "--set", f"initial.{ESCAPE}=1"),
        ("check", "game24", ESCAPE),
        ("run", "game24", "--threads", ESCAPE),
        ("show", ESCAPE),
    ],
    ids=range(6),
)
def test_errors_spell_out_control_characters(capsys, arguments):
    with pytest.raises(SystemExit, match="2"):
        raise SystemExit(main(arguments))
    errors = capsys.readouterr().err
    assert r"\x1b[2J" in errors
    assert errors.replace("\n", "").isprintable()


def test_compile_replaces_only_what_it_wrote(tot):
    tree, mine = write_tree("t"), Path("out/t/lmql_queries.py")
    assert tot("compile", tree, "-o", "out")[0] == 0
    assert tot("compile", tree, "-o", "out", "--set", "initial.prefix=Second")[0] == 0
    mine.write_text("# my edit", "utf-8")
    status, _, errors = tot("compile", tree, "-o", "out", "--set", "initial.prefix=Third")
    assert (status, str(mine) in errors, mine.read_text("utf-8")) == (2, True, "# my edit")
    assert "Second" in Path("out/t/outlines_queries.py").read_text("utf-8")
