"""An eval's figures, from its ledger alone."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from tot_lang.analysis.ledger import Arm, Evaluation, Scored, Study
from tot_lang.analysis.statistics import auroc, ece, mean_interval, paired_difference, sign_test, wilson

Summary = dict[str, Any]


def swept(evaluation: Evaluation) -> list[dict[str, Any]]:
    """Of each setting, the keys in which the settings differ."""
    first, settings = evaluation.settings[0], evaluation.settings
    keys = [key for key in first if any(setting[key] != first[key] for setting in settings)]
    return [{key: setting[key] for key in keys} for setting in settings]


def summaries(study: Study) -> list[Summary]:
    """One for each setting that has results, with its baselines."""
    return [] if study.evaluation is None else summaries_of(study.evaluation, study.results())


def summaries_of(evaluation: Evaluation, results: Sequence[Scored]) -> list[Summary]:
    arms: dict[tuple[int, Arm], list[Scored]] = {}
    for scored in results:
        arms.setdefault((scored.setting, scored.arm), []).append(scored)

    def figures(rows: Sequence[Scored]) -> Summary:
        return summary(rows) | {"undone": len(evaluation.numbers) - len(rows)}

    return [
        {
            "set": changed,
            **figures(own),
            "skipped": len(evaluation.skipped),
            "baselines": {
                arm: figures(rows) | paired(own, rows)
                for arm in evaluation.arms
                if arm != "tree" and (rows := arms.get((setting, arm)))
            },
        }
        for setting, changed in enumerate(swept(evaluation))
        if (own := arms.get((setting, "tree")))
    ]


def summary(rows: Sequence[Scored]) -> Summary:
    """Of one arm. Rates are of the `graded` rows, among which a refused one is wrong."""
    graded = [one for one in rows if one.grade is not None]
    grades = [one.grade for one in rows if one.grade is not None]
    verified = [one for one in rows if one.status == "verified"]
    correct, any_correct = sum(bool(one.correct) for one in graded), sum(one.any_correct for one in graded)
    names = dict.fromkeys(name for one in graded for name in one.measures)
    confident = [(one.confidence, bool(one.correct)) for one in graded if one.confidence is not None]
    own_tokens = [one.tokens_own for one in rows if one.tokens_own is not None]
    costs = [one.cost for one in rows if one.cost is not None]
    is_fractional = any(0 < grade < 1 for grade in grades)
    return {
        "n": len(rows),
        "graded": len(graded),
        "correct": correct,
        "interval": wilson(correct, len(graded)),
        "score": fmean(grades) if grades else None,
        "score_interval": mean_interval(grades) if is_fractional else wilson(correct, len(graded)),
        "fractional": is_fractional,
        "any_correct": any_correct,
        "any_interval": wilson(any_correct, len(graded)),
        "verified": len(verified),
        "wrong_verified": sum(one.correct is False for one in verified),
        "no_answer": sum(one.status == "no_answer" for one in rows),
        "refused": sum(one.refusal is not None for one in rows),
        "ungraded": len(rows) - len(graded),
        "measures": {
            name: fmean(one.measures[name] for one in graded if name in one.measures) for name in names
        },
        "auroc": auroc([c for c, right in confident if right], [c for c, right in confident if not right]),
        "ece": ece(confident),
        "with_confidence": len(confident),
        "models": dict(Counter(model for one in rows for model in one.models)),
        "lines": sum(one.lines for one in rows),
        "tokens_requested": sum(one.tokens_requested for one in rows),
        "tokens_evaluated": sum(one.tokens_evaluated for one in rows),
        "tokens_own": sum(own_tokens) if len(own_tokens) == len(rows) else None,
        "cost": sum(costs) if costs else None,
        "seconds": round(sum(one.elapsed for one in rows), 3),
    }


def paired(own: Sequence[Scored], rival: Sequence[Scored]) -> Summary:
    """On the problems that both have graded. `wins` are those where `own` has the higher grade."""
    theirs = {one.number: one.grade for one in rival if one.grade is not None}
    gains = [one.grade - theirs[one.number] for one in own if one.grade is not None and one.number in theirs]
    wins, losses = sum(gain > 0 for gain in gains), sum(gain < 0 for gain in gains)
    interval = mean_interval(gains) if any(0 < abs(gain) < 1 for gain in gains) else None
    return {
        "pairs": len(gains),
        "wins": wins,
        "losses": losses,
        "gain": fmean(gains) if gains else None,
        "gain_interval": interval or paired_difference(wins, losses, len(gains)),
        "p": sign_test(wins, losses),
    }
