"""A result on stdout."""

import json
from dataclasses import asdict
from typing import Any

from tot_lang.events import ENDED_FOR_GOOD, rendered, worded
from tot_lang.narration import printable
from tot_lang.search.result import Result
from tot_lang.tree import Tally

BRIEF = 70


def print_json(data: object) -> None:
    print(json.dumps(data, indent=2))


def result_json(result: Result) -> dict[str, Any]:
    return {
        "answer": rendered(result.answer),
        "status": result.status,
        "evidence": result.evidence,
        "stopped_by": result.stopped_by,
        "confidence": result.confidence,
        "path": result.path,
        "answers": [rendered(answer) for answer in result.answers],
        "explanation": result.explanation,
        "notices": result.notices,
        "run": str(result.run.absolute()) if result.run else None,
        "usage": asdict(result.usage),
    }


def spent(tally: Tally) -> str:
    cost = "" if tally.cost is None else f", cost {tally.cost:.4g}"
    tokens = f"{tally.tokens_evaluated:,} tokens evaluated of {tally.tokens_requested:,} requested"
    return f"{tally.calls:,} model call{'' if tally.calls == 1 else 's'}, {tokens}{cost}"


def _brief(text: str) -> str:
    """`tot show` and --json have the whole text."""
    line = text.partition("\n")[0][:BRIEF].rstrip()
    return line if line == text.rstrip() else f"{line}…"


def print_result(result: Result, words: str | None = None) -> None:
    """`words` stand in for an answer of which only the JSON is left."""
    usage, has_answer = result.usage, result.status != "no_answer"
    rows = [("answer", words or worded(result.answer))] if has_answer else []
    rows += [("status", result.status), ("evidence", result.evidence)]
    if result.confidence is not None:
        shown = "over 0.99" if result.confidence > 0.99 else f"{result.confidence:.2f}"
        rows.append(("confidence", f"{shown} (an estimate, which proves nothing)"))
    if result.path:
        rows.append(("path" if has_answer else "best line", " → ".join(map(_brief, result.path))))
    if result.explanation:
        rows.append(("model says", f"{result.explanation} (unchecked)"))
    if others := result.answers[1:]:
        rows.append(
            (
                "others",
                "; ".join(_brief(worded(other)) for other in others[:5]) + (" …" if others[5:] else ""),
            )
        )
    if result.stopped_by != "answer":
        rows.append(("stopped by", result.stopped_by))
    rows.append(("usage", f"{spent(usage)}, {usage.seconds:.1f} s"))
    if len(usage.by_model) > 1 or usage.cost is not None:
        for kind, parts in (("role", usage.by_role), ("phase", usage.by_phase), ("model", usage.by_model)):
            rows += [("", f"{kind} {name}: {spent(tally)}") for name, tally in parts.items()]
    if result.run:
        can_go_on = result.stopped_by not in ENDED_FOR_GOOD and (
            not has_answer or result.stopped_by == "interrupted"
        )
        rows.append(("run", f"{result.run}" + (" (tot resume goes on with it)" if can_go_on else "")))
    for name, value in rows:
        print(f"{name + ':' if name else '':<12}" + printable(value, "\n").replace("\n", "\n" + " " * 12))
