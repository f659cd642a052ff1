"""tot tune."""

import sys
from argparse import Namespace

from rich import progress
from rich.console import Console

from tot_lang.analysis.report.figures import Table
from tot_lang.analysis.statistics import with_interval
from tot_lang.analysis.tune import tuning
from tot_lang.analysis.tune.figures import Measured, Tuning, points
from tot_lang.analysis.tune.race import NO_TIME
from tot_lang.analysis.tune.tuner import Progress
from tot_lang.api.tree_of_thoughts import load, program_of
from tot_lang.cli import options
from tot_lang.cli.report import print_json
from tot_lang.cli.tables import print_sentences, print_table
from tot_lang.errors import ModelError
from tot_lang.narration import printable

SECONDS_A_LINE = 30


class _Display:
    """In a terminal, a bar of the time that is spent; elsewhere, a line now and then. Findings get a line."""

    def __init__(self) -> None:
        console = Console(stderr=True, highlight=False)
        columns = (progress.BarColumn(20), progress.TextColumn("{task.description}", markup=False))
        self._bar = progress.Progress(*columns, console=console, transient=True, redirect_stdout=False)
        self._task = self._bar.add_task("")
        self._stage, self._last_line = "", 0.0

    def __call__(self, now: Progress) -> None:
        status = f"{_clock(now.seconds)} of {_clock(now.limit)}, {now.stage}: {now.runs} done"
        if now.note:
            self._bar.console.print(printable(now.note, "\n"), markup=False, emoji=False, soft_wrap=True)
        elif self._bar.console.is_terminal:
            self._bar.update(self._task, completed=now.seconds, total=now.limit, description=status)
            if now.runs:  # Until then, the terminal may belong to a download's bar.
                self._bar.start()
        elif now.runs and (now.stage != self._stage or now.seconds - self._last_line > SECONDS_A_LINE):
            self._stage, self._last_line = now.stage, now.seconds
            print(status, file=sys.stderr)

    def close(self) -> None:
        if self._bar.live.is_started:
            self._bar.stop()


def _clock(seconds: float) -> str:
    return "{}:{:02}".format(*divmod(round(seconds), 60))


def tune(flags: Namespace) -> int:
    display = _Display()
    with load(flags.tree, **options.tree_options(flags)) as tree:
        program = program_of(tree)
        options.warn(program)
        try:
            tuned = tuning.tune(
                tree,
                flags.data,
                flags.output,
                holdout=flags.holdout,
                minutes=flags.minutes,
                inputs=options.named_inputs(flags, program),
                concurrency=flags.concurrency,
                ray=flags.ray,
                on_progress=None if flags.quiet else display,
            )
        except (ModelError, KeyboardInterrupt):
            print("The work so far is kept. The same command goes on with it.", file=sys.stderr)
            raise
        finally:
            display.close()
    if flags.json:
        print_json(tuning.as_data(tuned))
    else:
        _print(tuned)
    return 0


def _print(tuned: Tuning) -> None:
    measures = list(tuned.after.measures)

    def row(name: str, one: Measured, gain: str = "") -> list[str]:
        more = [f"{one.measures[key]:.2f}" if key in one.measures else "" for key in measures]
        score = with_interval(one.score, one.interval)
        return [
            name,
            f"{one.correct} of {one.n}",
            score,
            *more,
            gain,
            f"{one.tokens:,}" if one.tokens else "",
        ]

    rows = [
        row("before", tuned.before),
        *(row(f"+ {one.name}", one, points(one)) for one in tuned.parts),
        row("after", tuned.after, points(tuned.after) if tuned.parts else ""),
        *(row(f"no model: {one.name}", one) for one in tuned.controls),
    ]
    print_table(Table(["on held-out rows", "right", "score", *measures, "gain in points", "tokens"], rows))
    print_sentences([tuned.verdict, *_remarks(tuned)])
    print(printable(f"tuned tree: {tuned.folder}"))


def _remarks(tuned: Tuning) -> list[str]:
    remarks, rows = [], tuned.rows
    if rows["measured"] < rows["held_out"]:
        counted = f"{rows['measured']} of the {rows['held_out']} held-out rows"
        remarks.append(f"There was time for {counted}. More --minutes narrow the intervals.")
    if tuned.after.ece is not None:
        remarks.append(f"Confidence: {_trust(tuned.before)} before, and {_trust(tuned.after)} after.")
    if untried := [one.words.partition(":")[0] for one in tuned.tried if one.note == NO_TIME]:
        remarks.append(f"There was no time to try more of: {', '.join(dict.fromkeys(untried))}.")
    others = [one for one in tuned.tried if not one.kept and one.note != NO_TIME]
    remarks += [f"{one.outcome}: {one.words} ({one.evidence})." for one in others]
    return remarks


def _trust(one: Measured) -> str:
    if one.ece is None:
        return "none"
    return ("" if one.auroc is None else f"AUROC {one.auroc:.2f}, ") + f"ECE {one.ece:.2f}"
