"""The rules of debugging: reproduce the symptom, try each patch or suspect, and run a fix again."""

import os
import re
import tempfile
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from tot_lang.user_code.world import Outcome, Verdict, World
from tot_lang.worlds.debug.guards import Guard, vet_change
from tot_lang.worlds.debug.output import MOST_ERRORS
from tot_lang.worlds.debug.packages import survey_packages
from tot_lang.worlds.debug.patches import Change, Patch, apply, read_patches
from tot_lang.worlds.debug.project import Contents, survey
from tot_lang.worlds.debug.suite import Report, Suite
from tot_lang.worlds.debug.suspects import Suspect, default_suspects, read_suspects

REPRODUCE = "reproduce the symptom"
RUN_AGAIN = "run the fix again"
MOST_SECONDS = 3_600
MOST_RERUNS = 10
SHOWN_CHARACTERS = 700
_NOT_RUNNABLE = (126, 127)  # What a shell says of a command that it cannot find or execute.
_TELLING = re.compile(r"^(?!FAILED ).*(?:[Ee]rror:|Exception:|[Aa]ssert\w* |panic).*$", re.MULTILINE)
_DECORATION = re.compile(r"[\s=_^~.-]*|Traceback \(most.*|Ran \d+ tests?|FAILED \(.*")


@dataclass(frozen=True)
class Case:
    """What the user gave."""

    suite: Suite
    guard: Guard
    symptom: str
    reruns: int
    patches: tuple[Patch, ...]
    suspects: tuple[Suspect, ...]
    outward_links: tuple[str, ...]

    def passes(self, report: Report) -> bool:
        return report.status == 0 and not report.has_symptom

    def shows_symptom(self, report: Report) -> bool:
        return report.has_symptom if self.symptom else report.status != 0

    def describe(self, report: Report) -> str:
        lines = report.output.strip().splitlines()
        gist = [line for line in lines if self.symptom and self.symptom in line]
        gist = gist or [self.symptom] * report.has_symptom
        gist = gist or _TELLING.findall("\n".join(line[:200] for line in lines[-200:])) or lines
        return f"the test command {self.suite.ending(report)}" + (
            f" ({gist[-1].strip()[:200]})" if gist else ""
        )


@dataclass(frozen=True)
class State:
    case: Case = field(repr=False)
    stage: Literal["start", "reproduce", "suspect", "line", "refused", "patch", "again"] = "start"
    failure: Report | None = None  # What the project does unpatched, once that has been run.
    suspect: Suspect | None = None
    line: int = 0
    changes: tuple[Change, ...] = ()
    refusal: tuple[str, str] | None = None  # A listed patch that may not be run, and why.


class Debugging(World[State]):
    # This keeps the tests off the event loop. Each run of them has its own, much shorter limit.
    timeout = 2.0 * (MOST_RERUNS + 1) * MOST_SECONDS

    def start(
        self,
        project: str,
        test: str,
        patches: Sequence[str] = (),
        suspects: Sequence[str] = (),
        symptom: str = "",
        protect: Sequence[str] = (),
        seconds: float = 60,
        megabytes: int = 2_000,
        reruns: int = 2,
    ) -> State:
        root = Path(project).expanduser().resolve()
        if not project or not root.is_dir():
            raise ValueError(f"project should be a folder, and '{project}' is none")
        if not 0 < seconds <= MOST_SECONDS:
            raise ValueError(f"seconds should be above 0 and at most {MOST_SECONDS}, not {seconds:g}")
        if megabytes < 1:
            raise ValueError(f"megabytes should be at least 1, not {megabytes}")
        if not 1 <= reruns <= MOST_RERUNS:
            raise ValueError(f"reruns should be from 1 to {MOST_RERUNS}, not {reruns}")
        if Path(tempfile.gettempdir()).resolve().is_relative_to(root):
            raise ValueError(f"{root} holds the temporary folder, in which its copies would be made")
        contents = survey(root)
        survey_packages(root, contents.environments)
        alias = Path(os.path.normpath(Path(project).expanduser().absolute()))
        _vet_command(test, {root, alias}, contents)
        guard = Guard.around(root, contents, test, protect)
        if not (patches or suspects or default_suspects(contents.files, guard, "")):
            raise ValueError(
                f"{root} has no source file that a patch may change: tests are protected, "
                "and so are the files that the test command names"
            )
        listed = read_patches(patches), read_suspects(suspects, guard)
        suite = Suite(root, test, seconds, megabytes, symptom, alias if alias.resolve() == root else None)
        return State(Case(suite, guard, symptom, reruns, *listed, tuple(contents.outward_links)))

    def moves(self, state: State) -> list[str] | None:
        match state.stage:
            case "start":
                return [REPRODUCE]
            case "reproduce":
                return list(_branches(state))
            case "suspect" if state.suspect:
                return list(state.suspect.candidates())
            case "line":
                return None
            case "patch":
                return [RUN_AGAIN]
        return []

    def step(self, state: State, move: str) -> State | Verdict:
        if state.stage == "line":
            return _rewrite(state, move.strip())
        if move not in (self.moves(state) or ()):
            return Verdict(False, f"'{move}' is not a move here")
        if state.stage == "suspect" and state.suspect:
            return replace(state, stage="line", line=state.suspect.candidates()[move])
        if state.stage != "reproduce":
            return replace(state, stage="reproduce" if move == REPRODUCE else "again")
        if isinstance(branch := _branches(state)[move], Suspect):
            return replace(state, stage="suspect", suspect=branch)
        try:
            return _patched(state, apply(branch, state.case.guard))
        except ValueError as error:
            return replace(state, stage="refused", refusal=(branch.name, str(error)))

    def judge(self, state: State) -> Outcome:
        if state.refusal:
            return Outcome.dead(f"refused: {state.refusal[1]}")
        experiments = {"reproduce": _reproduce, "line": _probe, "patch": _try_patch, "again": _run_again}
        return experiments[state.stage](state) if state.stage in experiments else Outcome.open()

    def answer(self, state: State) -> str:
        return "".join(change.diff() for change in state.changes)

    def view(self, state: State) -> dict[str, str]:
        suspect = state.suspect
        return {
            "failure": state.failure.output if suspect and state.failure else "",
            "file": suspect.file if suspect else "",
            "listing": suspect.listing() if suspect else "",
            "line": suspect.line(state.line).strip() if suspect and state.line else "",
            "diff": self.answer(state),
        }

    def key(self, state: State) -> Hashable:
        if state.changes:
            return state.stage, tuple((change.file, change.after) for change in state.changes)
        if state.suspect:
            return state.stage, state.suspect.file, state.line or state.suspect.name
        return state.stage, state.refusal


def _vet_command(command: str, roots: set[Path], contents: Contents) -> None:
    if not command.strip() or "\0" in command:
        raise ValueError("test should be the command that runs the tests, such as 'python -m pytest -x'")
    shared = "".join(f"(?!/{re.escape(name)}/)" for name in contents.environments)
    for root in roots:
        if re.search(rf"(?<![\w./-]){re.escape(str(root))}(?![\w.-]){shared}", command):
            raise ValueError(
                f"the test command names {root}, so it would run on the original. Use paths relative to it."
            )


def _branches(state: State) -> dict[str, Patch | Suspect]:
    case, suspects = state.case, state.case.suspects
    if not case.patches and not suspects:
        output = state.failure.output if state.failure else ""
        suspects = default_suspects(survey(case.guard.root).files, case.guard, output)
    return {
        **{f"patch {patch.name}": patch for patch in case.patches},
        **{f"suspect {suspect.name}": suspect for suspect in suspects},
    }


def _rewrite(state: State, code: str) -> State | Verdict:
    assert state.suspect
    if not code or not code.replace("\t", " ").isprintable():
        return Verdict(False, "it is not one line of code")
    try:
        return _patched(state, [state.suspect.rewritten(state.line, code)])
    except ValueError as error:
        return Verdict(False, f"refused: {error}")


def _patched(state: State, changes: Sequence[Change]) -> State:
    if not (changes := [change for change in changes if change.after != change.before]):
        raise ValueError("it changes nothing")
    for change in changes:
        vet_change(change.file, change.before, change.after)
    symptom = state.case.symptom
    if (
        _status_is_mute(state)
        and sum(one.before.count(symptom) - one.after.count(symptom) for one in changes) > 0
    ):
        raise ValueError(f"it takes '{symptom}' out of the source, and only that text shows the failure")
    return replace(state, stage="patch", changes=tuple(changes))


def _status_is_mute(state: State) -> bool:
    """The command exits with 0 even when it fails, as `pytest | tail` does."""
    return state.failure is not None and state.failure.status == 0


def _new_error(state: State, report: Report) -> str | None:
    """Under a mute status, a patch that crashes before the symptom would look like a fix."""
    if not (state.failure and _status_is_mute(state)):
        return None
    if len(report.errors) == MOST_ERRORS:
        return "too many errors to compare"
    return min(report.errors - state.failure.errors, default=None)


def _excerpt(output: str) -> str:
    """The end of the failing output, which is what the model reads."""
    lines = output[-20 * SHOWN_CHARACTERS :].splitlines()
    tail = "\n".join(line.strip() for line in lines if not _DECORATION.fullmatch(line))
    return tail if len(tail) <= SHOWN_CHARACTERS else tail[-SHOWN_CHARACTERS:].split("\n", 1)[-1]


def _reproduce(state: State) -> Outcome:
    case, report = state.case, state.case.suite.run()
    told = case.describe(report)
    if case.outward_links:
        told += f"; links that lead out of the project, such as {case.outward_links[0]}, are not copied"
    if report.status in _NOT_RUNNABLE or not case.shows_symptom(report):
        lacking = f", and its output lacks '{case.symptom}'" if case.symptom else ""
        return Outcome.dead(f"the symptom was not reproduced: {told}{lacking}")
    failure = replace(report, output=_excerpt(report.output) or told)
    return Outcome.open(f"reproduced: {told}", state=replace(state, failure=failure))


def _probe(state: State) -> Outcome:
    """Clear a line that the failing run never executes."""
    assert state.suspect
    with tempfile.TemporaryDirectory(prefix="tot-debug-") as folder:
        marker = Path(folder) / "reached"
        if (wired := state.suspect.with_tripwire(state.line, marker)) is None:
            return Outcome.open()
        report = state.case.suite.run({state.suspect.file: wired})
        if marker.exists():
            return Outcome.open("the failing run reaches this line")
    if report == state.failure and state.case.shows_symptom(report):
        return Outcome.dead("cleared: the symptom appears without this line being run")
    return Outcome.open()


def _texts(state: State) -> dict[str, str]:
    return {change.file: change.after for change in state.changes}


def _try_patch(state: State) -> Outcome:
    report = state.case.suite.run(_texts(state))
    if state.case.passes(report):
        if error := _new_error(state, report):
            return Outcome.dead(f"the symptom is gone, but the output has a new error ({error})")
        return Outcome.open("the tests pass with it", score=1.0)
    if not state.case.shows_symptom(report):
        return Outcome.dead(f"the symptom is gone, but {state.case.describe(report)}")
    return Outcome.dead(f"cleared: with it, {state.case.describe(report)}")


def _run_again(state: State) -> Outcome:
    """The order changes with each rerun, so that a test that fails every other time cannot follow it."""
    case = state.case
    # These get new dates too. Otherwise any patch would cure a stale build, merely by causing a new one.
    unpatched = {change.file: change.before for change in state.changes}
    for rerun in range(case.reruns):
        for is_patched in (False, True) if rerun % 2 else (True, False):
            report = case.suite.run(_texts(state) if is_patched else unpatched)
            passes = case.passes(report) and not _new_error(state, report)
            if not (passes if is_patched else case.shows_symptom(report)):
                how = "with" if is_patched else "without"
                doubt = "the tests are flaky" + ("" if is_patched else ", or the build is stale")
                return Outcome.dead(f"{doubt}: run again {how} the patch, {case.describe(report)}")
    runs, files = case.reruns + 1, ", ".join(change.file for change in state.changes)
    shown = f"shows '{case.symptom}'" if case.symptom else "fails"
    return Outcome.complete(
        f"`{case.suite.command}` {shown} in {runs} of {runs} runs without this patch, "
        f"and passes in {runs} of {runs} with it, each on a fresh copy. "
        f"The patch changes {files} and no test. "
        "That shows no more than these tests check.",
        proved=True,
    )
