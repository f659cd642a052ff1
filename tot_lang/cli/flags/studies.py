"""The commands that study runs and evals."""

import argparse
import contextlib

from tot_lang.cli.flags import shared
from tot_lang.cli.flags.shared import Commands, command, expanded, positive


def add_commands(commands: Commands) -> None:
    on_trials = (
        shared.run_flags,
        _trials,
        shared.seed_flags,
        *shared.RUNNING,
        shared.concurrency_flags,
        shared.ray_flags,
    )
    resample = command(
        commands, "resample", "study:trials", "search again from a run's nodes, or an eval's", *on_trials
    )
    resample.set_defaults(kind="resample")
    resample.add_argument(
        "--threshold",
        action="append",
        default=[],
        metavar="NAME=X",
        help="a category's bound, as in viable=0.9",
    )
    ablate = command(commands, "ablate", "study:trials", "measure what is lost without a branch", *on_trials)
    ablate.set_defaults(kind="ablate")
    ablate.add_argument("--replace", metavar="TEXT", help="put this thought in the place of --node")
    report = command(
        commands,
        "report",
        "study:report",
        "write a study's tables and page again",
        shared.run_flags,
        shared.runs_flags,
    )
    report.add_argument(
        "-o", "--output", type=expanded, metavar="DIR", help="where to (default: report, in its folder)"
    )
    summary = "which problems a second eval won and lost against a first"
    compare = command(
        commands, "compare", "compare:compare_evals", summary, shared.runs_flags, shared.json_flags
    )
    compare.add_argument("first", type=expanded, metavar="EVAL", help="an eval's folder or name, or 'last'")
    compare.add_argument(
        "second", type=expanded, metavar="EVAL", help="the one whose wins and losses are counted"
    )
    compare.add_argument(
        "--settings",
        type=_settings,
        default=[None, None],
        metavar="N,N",
        help="of each, where an eval swept several",
    )
    compare.add_argument(
        "-o", "--output", type=expanded, metavar="FILE", help="the page (default: in the second's report)"
    )


def _settings(text: str) -> list[int]:
    if len(numbers := _numbers(text)) != 2:
        raise argparse.ArgumentTypeError(f"expected one number for each eval, such as 1,2, not '{text}'")
    return numbers


def _numbers(text: str) -> list[int]:
    return [positive(part.strip()) for part in text.split(",")]


def _temperatures(text: str) -> list[float]:
    with contextlib.suppress(ValueError):
        values = list(dict.fromkeys(map(float, text.split(","))))
        if all(0 <= value <= 100 for value in values):
            return values
    raise argparse.ArgumentTypeError(f"expected numbers from 0 to 100, such as 0,0.2, not '{text}'")


def _trials(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--trials", type=positive, default=10, metavar="N", help="for each node and temperature (default: 10)"
    )
    add("--temperatures", type=_temperatures, default=[0.8], metavar="T,T", help="(default: 0.8)")
    add("--depths", type=_numbers, default=[1, 2], metavar="N,N", help="of the nodes (default: 1,2)")
    add(
        "--per-problem",
        type=positive,
        default=8,
        metavar="N",
        help="nodes, the winning line first (default: 8)",
    )
    add("--select", choices=["spread", "best"], default="spread", help="over branch ranks, or the best paths")
    add("--dead", action="store_true", help="also take nodes that were pruned")
    add("--node", action="append", default=[], metavar="ID", help="this node of one run; may be repeated")
    add("--limit", type=positive, metavar="N", help="only an eval's first N problems")
    add("--setting", type=positive, metavar="N", help="which setting of an eval that swept several")
    add("--answer", metavar="TEXT", help="the right answer to one run's problem, where no code proves it")
    add("--keep-runs", action="store_true", help="write each trial's log")
