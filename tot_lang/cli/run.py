"""tot run and tot resume."""

import contextlib
import os
import sys
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

from tot_lang.api.records import LIMIT_KEYS, stored_source
from tot_lang.api.tree_of_thoughts import TreeOfThoughts, from_source, load, program_of
from tot_lang.api.trust import reopening_options
from tot_lang.cli import options
from tot_lang.cli.progress import Progress
from tot_lang.cli.report import print_json, print_result, result_json
from tot_lang.engines.registry import hazard_of
from tot_lang.errors import InputError, ModelError, quoted
from tot_lang.events import ENDED_FOR_GOOD
from tot_lang.narration import printable
from tot_lang.search.result import Result
from tot_lang.store import LOG, TUNING, find_run, read_tree_of


def run(flags: Namespace) -> int:
    with load(flags.tree, **options.tree_options(flags)) as tree:
        program = program_of(tree)
        inputs = options.inputs(flags, program)
        options.warn(program)
        progress = Progress(quiet=flags.quiet, known=frozenset(found.message for found in program.warnings))
        return _report(flags, _watch(tree, progress, lambda watched: watched(**inputs), Path(flags.runs)))


def resume(flags: Namespace) -> int:
    if any(os.path.isfile(Path(around, flags.run, TUNING)) for around in ("", flags.runs)):  # noqa: PTH113
        raise InputError(f"'{flags.run}' is a tuning. To go on, give the same `tot tune` command again.")
    folder = find_run(flags.run, Path(flags.runs), or_eval=True)
    if not (folder / LOG).exists():
        from tot_lang.cli import evaluate

        return evaluate.resume(flags, folder)
    if flags.ray:
        raise InputError("--ray spreads the problems of an eval, and this is one run")
    earlier = read_tree_of(folder)
    if earlier.finished and earlier.finished.stopped_by in ENDED_FOR_GOOD:
        return _report(flags, Result.of(earlier, folder))
    started, changes = earlier.started, options.overrides(flags)
    if others := changes.keys() - LIMIT_KEYS.keys():
        raise InputError(f"{min(others)} cannot change in mid-run. These can: {', '.join(LIMIT_KEYS)}")
    source, stored = stored_source(folder, started), {**started.settings, "model": earlier.model}
    given = {**options.tree_options(flags), "overrides": started.overrides | changes}
    with from_source(source, **reopening_options(folder, source, stored, given, started.inputs)) as tree:
        progress = Progress(quiet=flags.quiet, earlier=earlier)
        return _report(flags, _watch(tree, progress, lambda watched: watched.resume(folder), folder.parent))


def _watch(
    tree: TreeOfThoughts, progress: Progress, search: Callable[[TreeOfThoughts], Result], runs: Path
) -> Result:
    """Ctrl-C gives the best so far."""
    grown = progress.tree
    try:
        with contextlib.closing(progress):
            return search(tree.using(on_event=progress))
    except KeyboardInterrupt:
        if grown.finished is None:
            raise
        return Result.of(grown, runs / (grown.started.run or ""))
    except ModelError:
        if grown.usage.calls:
            folder = runs / (grown.started.run or "")
            model = f" --model {quoted(grown.model)}" if hazard_of(grown.model) else ""
            print(
                printable(f"The run is kept. Go on with: tot resume {quoted(folder)}{model}"), file=sys.stderr
            )
        raise


def _report(flags: Namespace, result: Result) -> int:
    if flags.json:
        print_json(result_json(result))
    else:
        print_result(result)
    return int(result.status == "no_answer")
