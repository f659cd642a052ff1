"""How far an unproved answer can be trusted. No confidence makes an answer `verified`."""

import math
from collections.abc import Sequence

from tot_lang.learning.calibration import calibrated
from tot_lang.search.answers.agreeing import AnswerGroup
from tot_lang.search.run import Run
from tot_lang.search.state import SearchNode

# A text's likelihood is its mean token's. A conclusion counts as this many tokens that could go wrong.
DOUBTFUL_TOKENS = 4


def confidence(run: Run, ordered: Sequence[AnswerGroup]) -> float | None:
    """In the first group. It is None only where nothing speaks for or against the answer."""
    if run.is_game:  # How likely a move is says nothing of who wins.
        return None
    judges = [one.name for one in run.program.criteria["graded"] if one.key == "learned"]
    ends = [answer.node for answer in ordered[0].members]
    if any(_is_written(run, node) for end in ends for node in end.path()):
        own = _of_samples(run, ordered, judges)
    else:
        own = _of_options(ordered, judges)
    line = run.program.spec.answer.calibration
    return None if own is None else calibrated(own, line.slope, line.shift)


def _of_options(ordered: Sequence[AnswerGroup], judges: Sequence[str]) -> float | None:
    """The probability of the lines that give this answer. What a low score takes from one goes to all."""
    groups = [[answer.node for answer in group.members] for group in ordered]
    if not any(node.is_ranked for end in groups[0] for node in end.path()):
        return None
    chances = {end: _chance(end, judges) for ends in groups for end in ends}
    weights = [
        sum(min(chances[end], 1.0 if end.score is None else end.score) for end in ends) for ends in groups
    ]
    unanswered = max(0.0, 1 - sum(chances.values()))
    return weights[0] / (sum(weights) + unanswered) if weights[0] else 0.0


def _of_samples(run: Run, ordered: Sequence[AnswerGroup], judges: Sequence[str]) -> float | None:
    """The geometric mean of how many lines agree, and of how sure the model was of the best of them."""
    lines = sum(group.lines for group in ordered)
    rejected = sum(n.copies for n in run.tree.own_nodes() if n.kind == "conclusion" and n.stage == "pruned")
    # Laplace's rule of succession: samples that are all equal leave room for one that is not.
    agreement = (ordered[0].share * lines + 1) / (lines + rejected + 2)
    ends = [answer.node for answer in ordered[0].members]
    beliefs = [
        fluency * _chance(end, judges) for end in ends if (fluency := _fluency(end, judges)) is not None
    ]
    if not beliefs:
        return agreement if lines + rejected > 1 else None
    return math.sqrt(agreement * max(beliefs))


def _is_written(run: Run, node: SearchNode) -> bool:
    """Neither drawn from options, nor the answer that a world gives."""
    return not node.is_ranked and (node.kind == "thought" or not run.program.world_defines("answer"))


def _chance(end: SearchNode, judges: Sequence[str]) -> float:
    """Of the line's choices among options."""
    chances = (_judged(node, judges, node.chance) for node in end.path() if node.is_ranked)
    return math.prod(chance for chance in chances if chance is not None)


def _fluency(end: SearchNode, judges: Sequence[str]) -> float | None:
    """Of the line's written texts: a learned judge's word on the last one, or else their likelihoods."""
    written = [node for node in end.path() if not node.is_ranked]
    for node in reversed(written):
        if (chance := _judged(node, judges, None)) is not None:
            return chance
    own = [
        n.likelihood ** (DOUBTFUL_TOKENS if n.kind == "conclusion" else 1)
        for n in written
        if n.likelihood is not None
    ]
    return sum(own) / len(own) if own else None


def _judged(node: SearchNode, judges: Sequence[str], otherwise: float | None) -> float | None:
    values = (node.judgements[name].value for name in judges if name in node.judgements)
    return next((value for value in values if value is not None), otherwise)
