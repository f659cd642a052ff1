"""A run records the weights that answered it."""

import shutil

from tests.engines.random_models import write_model
from tot_lang import TreeOfThoughts
from tot_lang.events import Loaded
from tot_lang.store import read_events


def tree(model, iterations):
    search = {"branches": 2, "max_iterations": iterations, "stop": "exhaust"}
    reasoning = {"steps": [{"regex": "[a-z]{6}"}] * 6, "search": search}
    return TreeOfThoughts({}, reasoning, {}, model=model, threads=1)


def fingerprints(run):
    return [event.weights[0].fingerprint for event in read_events(run) if isinstance(event, Loaded)]


def test_resuming_says_so_when_the_weights_differ_whatever_the_file_is_called(tmp_path):
    model = write_model(tmp_path / "model.gguf")
    moved = shutil.copy(model, tmp_path / "moved.gguf")
    run = tree(model, 1)("the cat").run

    def resumed(path, iterations):
        result = tree(path, iterations).resume(run)
        return [notice for notice in result.notices if "other weights" in notice]

    assert resumed(moved, 2) == []
    [first] = fingerprints(run)
    model.unlink()
    [notice] = resumed(write_model(model, "mamba"), 3)
    assert first[:8] in notice and fingerprints(run)[1][:8] in notice
    assert len(resumed(moved, 4)) == 2
    assert fingerprints(run)[::2] == [first, first]
