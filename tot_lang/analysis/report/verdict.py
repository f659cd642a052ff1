"""An eval's outcome in words."""

from collections.abc import Mapping, Sequence

from tot_lang.analysis.comparison import Comparison
from tot_lang.analysis.scores import Summary
from tot_lang.analysis.statistics import LEVEL, with_interval

BASELINES = {
    "plain": "one plain reply",
    "chain": "one greedy chain",
    "vote": "voting at as many tokens",
    "random": "the same tree with no model",
}


def verdict(settings: Sequence[Summary], undone: int = 0, taught: int = 0) -> list[str]:
    """The first sentence says whether the search was worth it. Of a sweep, it is about the best setting."""
    graded = [one for one in settings if one["graded"]]
    sentences = (
        _about_best(graded)
        if graded
        else ["Cannot tell whether the search was worth it: no problem is graded."]
    )
    if undone:
        sentences[0] = f"So far, {sentences[0][0].lower()}{sentences[0][1:]}"
        sentences.append(
            f"The eval is unfinished: {counted(undone, 'result')} to go, which tot resume makes."
        )
    return sentences + flattered(taught)


def flattered(taught: int, whose: str = "tree's") -> list[str]:
    words = f"The {whose} judge was fitted on {taught:,} of these rows, which flatters it. Use new rows."
    return [words] if taught else []


def _about_best(settings: Sequence[Summary]) -> list[str]:
    tree = max(settings, key=lambda one: one["score"])
    # The best of many settings is partly luck, so each gets only its share of the level.
    level = LEVEL / len(settings)
    rivals = {name: arm for name, arm in tree["baselines"].items() if arm["pairs"]}
    sentences = _against(tree, rivals, level) if rivals.keys() - {"random"} else [_alone(tree)]
    if len(settings) > 1:
        best = " ".join(f"{key}={value}" for key, value in tree["set"].items())
        sentences.append(
            f"That is the best of {len(settings)} settings ({best}), so it needs p < {level:.2g}."
        )
    return sentences


def _alone(tree: Summary) -> str:
    measure = "mean grade" if tree["fractional"] else "accuracy"
    return (
        f"Cannot tell whether the search was worth it without a baseline (--baselines): its {measure} is "
        f"{with_interval(tree['score'], tree['score_interval'])} on {counted(tree['graded'], 'problem')}."
    )


def _against(tree: Summary, rivals: Mapping[str, Summary], level: float) -> list[str]:
    """A weak baseline would flatter the tree, so the strongest use of the model without a search decides."""
    on_model = [name for name in rivals if name != "random"]
    best = min(on_model, key=lambda name: (lead(rivals[name], level), rivals[name]["gain"]))
    outcome = {1: "was worth it", 0: "was not shown to be worth it", -1: "did harm"}[
        lead(rivals[best], level)
    ]
    rival = BASELINES[best] + ", the strongest baseline," * (len(on_model) > 1)
    ratio = _token_ratio(tree, rivals[best])
    cost = f", for {ratio:.1f} times the evaluated tokens" if ratio else ""
    sentences = [f"The search {outcome}: against {rival} it {gain(rivals[best])}{cost}."]
    if best != "plain" and "plain" in rivals:
        sentences.append(f"Against {BASELINES['plain']} it {gain(rivals['plain'])}.")
    if "random" in rivals and lead(rivals["random"], level) < 1:
        sentences.append(
            f"The model was not shown to help: against {BASELINES['random']} it {gain(rivals['random'])}."
        )
    return sentences


def _token_ratio(own: Summary, rival: Summary) -> float | None:
    ours, theirs = (arm["tokens_evaluated"] / arm["n"] for arm in (own, rival))
    return ours / theirs if theirs else None


def lead(paired: Summary, level: float = LEVEL) -> int:
    """1 if it is shown to be better, -1 if worse, and else 0. With fractions, count and mean must agree."""
    if paired["p"] >= level or (paired["wins"] - paired["losses"]) * paired["gain"] <= 0:
        return 0
    return 1 if paired["gain"] > 0 else -1


def gain(paired: Summary) -> str:
    low, high = map(points, paired["gain_interval"])
    change = "gained" if paired["gain"] >= 0 else "differed by"
    return (
        f"{change} {points(paired['gain'])} points on {counted(paired['pairs'], 'problem')} "
        f"(95% interval {low} to {high}, {p_value(paired['p'])})"
    )


def points(share: float) -> str:
    return f"{100 * share:+z.1f}"


def p_value(p: float) -> str:
    return "p < 0.0001" if p < 0.0001 else f"p = {p:.2g}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def comparison_verdict(comparison: Comparison) -> list[str]:
    paired = comparison.paired
    outcome = {1: "is better than", 0: "is not shown to differ from", -1: "is worse than"}[lead(paired)]
    sentences = [
        f"The second eval {outcome} the first: it won {paired['wins']:,}, lost {paired['losses']:,} "
        f"and {gain(paired)}."
    ]
    for name, side in comparison.sides.items():
        if side.undone:
            sentences.append(f"The {name} is unfinished, with {counted(side.undone, 'problem')} to go.")
        if unpaired := len(side.results) - paired["pairs"]:
            sentences.append(f"Left out of the {name}: {counted(unpaired, 'problem')} not graded in both.")
        sentences += flattered(side.evaluation.taught, f"{name}'s")
    return sentences
