"""Choosing where jobs run."""

import contextlib
from pathlib import Path

from tot_lang.analysis.cluster import Cluster
from tot_lang.analysis.jobs import Bench, Recipe, ThisProcess, Workers


def open_workers(
    recipe: Recipe, runs: Path, concurrency: int, ray: str | None
) -> "contextlib.closing[Workers]":
    if ray is None:
        return contextlib.closing(ThisProcess(Bench.load(recipe, runs), concurrency))
    return contextlib.closing(Cluster(ray, recipe, runs))
