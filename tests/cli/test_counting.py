import re

from tot_lang.cli import counting


def test_outside_a_terminal_the_count_comes_as_plain_lines(capsys, monkeypatch):
    monkeypatch.setattr(counting, "SECONDS_BETWEEN_LINES", 0)
    with counting.counted(4, "results", quiet=False, done=1) as count:
        count.advance()
        count.say("[red]a row[/red] " * 9)
        count.advance()
    output, errors = capsys.readouterr()
    assert not output
    assert re.findall(r"(\d)/4 results", errors) == ["2", "3", "3"]
    assert "[red]a row[/red] " * 8 in errors
    assert not re.search("[\r\x1b]", errors)


def test_a_quiet_count_shows_only_what_is_said(capsys, monkeypatch):
    monkeypatch.setattr(counting, "SECONDS_BETWEEN_LINES", 0)
    with counting.counted(2, "results", quiet=True) as count:
        count.advance()
        count.say("kept")
    assert capsys.readouterr().err == "kept\n"
