"""An eval's figures, from its ledger alone."""

from collections.abc import Sequence
from typing import Any

from tot_lang.analysis.ledger import Evaluation, Scored, Study
from tot_lang.analysis.statistics import auroc, paired_difference, sign_test, wilson

Summary = dict[str, Any]


def swept(evaluation: Evaluation) -> list[dict[str, Any]]:
    """Of each setting, the keys in which the settings differ."""
    first, settings = evaluation.settings[0], evaluation.settings
    keys = [key for key in first if any(setting[key] != first[key] for setting in settings)]
    return [{key: setting[key] for key in keys} for setting in settings]


def summaries(study: Study) -> list[Summary]:
    """One for each setting that has results, with its baselines."""
    if study.evaluation is None:
        return []
    arms: dict[tuple[int, str], list[Scored]] = {}
    for scored in sorted(study.all(Scored), key=lambda one: one.number):
        arms.setdefault((scored.setting, scored.arm), []).append(scored)
    return [
        {
            "set": changed,
            **_summary(own),
            "baselines": {
                arm: _summary(rows) | _paired(own, rows)
                for arm in ("chain", "vote", "random")
                if (rows := arms.get((setting, arm)))
            },
        }
        for setting, changed in enumerate(swept(study.evaluation))
        if (own := arms.get((setting, "tree")))
    ]


def _summary(rows: Sequence[Scored]) -> Summary:
    graded = [one for one in rows if one.correct is not None]
    verified = [one for one in rows if one.status == "verified"]
    correct, any_correct = sum(bool(one.correct) for one in rows), sum(one.any_correct for one in rows)
    names = dict.fromkeys(name for one in rows for name in one.measures)
    confident = [(one.correct, one.confidence) for one in graded if one.confidence is not None]
    return {
        "n": len(rows),
        "correct": correct,
        "interval": wilson(correct, len(graded)),
        "any_correct": any_correct,
        "any_interval": wilson(any_correct, len(graded)),
        "verified": len(verified),
        "wrong_verified": sum(one.correct is False for one in verified),
        "no_answer": sum(one.status == "no_answer" for one in rows),
        "refused": sum(one.refusal is not None for one in rows),
        "ungraded": len(rows) - len(graded),
        "measures": {name: sum(one.measures.get(name, 0) for one in rows) / len(rows) for name in names},
        "auroc": auroc([c for right, c in confident if right], [c for right, c in confident if not right]),
        "with_confidence": len(confident),
        "tokens_requested": sum(one.tokens_requested for one in rows),
        "tokens_evaluated": sum(one.tokens_evaluated for one in rows),
        "seconds": round(sum(one.seconds for one in rows), 3),
    }


def _paired(own: Sequence[Scored], rival: Sequence[Scored]) -> Summary:
    """`wins` are the problems that only the tree got right."""
    theirs = {one.number: one.correct for one in rival}
    pairs = [(one.correct, theirs[one.number]) for one in own if theirs.get(one.number) is not None]
    wins, losses = pairs.count((True, False)), pairs.count((False, True))
    gain = paired_difference(wins, losses, len(pairs))
    return {"wins": wins, "losses": losses, "gain_interval": gain, "p": sign_test(wins, losses)}
