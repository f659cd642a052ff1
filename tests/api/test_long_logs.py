"""A log grows with its tree, however deep."""

import pytest

from tests.scripted import Scripted
from tot_lang import InputError, TreeOfThoughts
from tot_lang.abbreviations import Expander
from tot_lang.store import read_events


def deep(depth, **options):
    reasoning = {
        "stopping": {"items": [lambda thought: False]},
        "vital": {"prefix": "Judge this. ", "items": ["Sound?"]},
        "search": {"branches": 1, "width": 1, "max_iterations": depth},
    }
    return TreeOfThoughts({}, reasoning, model=Scripted(), **options)


def test_twice_the_depth_takes_twice_the_log():
    shallow, deeper = ((deep(depth)("x").run / "events.jsonl").stat().st_size for depth in (200, 400))
    assert deeper < 2.05 * shallow


def test_an_abbreviated_log_gives_back_every_event_also_after_resuming():
    heard = []
    tree = deep(80, on_event=heard.append)
    run = tree.resume(tree("x").run).run
    assert heard == read_events(run)
    lines = (run / "events.jsonl").read_bytes().splitlines(keepends=True)
    assert any(b'"prompt":{"n":' in line for line in lines)
    assert [line.decode().strip() for line in map(Expander().whole_line, lines)][1:] == [
        event.to_json() for event in read_events(run)[1:]
    ]


def test_an_abbreviation_of_nothing_is_a_damaged_line():
    log = deep(1)("x").run / "events.jsonl"
    log.write_text(log.read_text() + '{"type":"visited","node":{"n":5},"reward":1}\n')
    with pytest.raises(InputError, match="the log is damaged"):
        read_events(log.parent)
