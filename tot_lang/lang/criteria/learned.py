"""A judge that was fitted on labelled rows."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

from tot_lang.errors import InputError
from tot_lang.events import Judged, worded
from tot_lang.lang import prompts
from tot_lang.lang.context import Context
from tot_lang.lang.criteria.judges import Judges, Subject
from tot_lang.lang.program import Criterion, Declaration, Program
from tot_lang.lang.readings import readings
from tot_lang.lang.spec import TreeSpec
from tot_lang.lang.tree_file import TreeFile, read_tree_file
from tot_lang.query import Choice, Prompt, Query

if TYPE_CHECKING:  # NumPy loads only for a tree that has a judge.
    from tot_lang.learning.judge import Classifier, Judge, Kind, Probe
    from tot_lang.learning.tagger import Tagger

REFIT = "Fit it again with `tot tune`, or remove it."
SENTENCE_CONTEXT = 600  # Characters before a text that a sentence model is shown.

S = TypeVar("S", bound=Subject)


@dataclass(frozen=True)
class Consultation:
    """What a Query carries so that a judge scores its options, in place of the model weighing them."""

    key: str
    file: str
    judge: "Probe | Classifier" = field(compare=False, repr=False)
    kind: "Kind"


@dataclass(frozen=True, kw_only=True)
class Learned(Criterion):
    key = "learned"
    turn = 3
    file: TreeFile
    fitted: "Judge" = field(compare=False, repr=False)
    layers: tuple[int, ...]  # Those whose hidden states it reads.

    @classmethod
    def settings(cls, context: Context, item: Declaration) -> dict[str, Any] | None:
        from tot_lang.learning.judge import Probe
        from tot_lang.learning.judge_file import loads

        name, path = item.spec.learned, (*item.path, "learned")
        try:
            file = read_tree_file(name, context.source.folder)
            fitted = loads(file.content)
        except InputError as error:
            context.report(path, str(error), "Name a file that `tot tune` wrote, from the tree's folder.")
            return None
        except ValueError as error:
            context.report(path, f"{name} {error}", REFIT)
            return None
        if isinstance(fitted, Probe):
            stale = fitted.origin.prompts != prompts_digest(context.spec) and "other prompts or examples"
        else:
            unknown = [one for one in fitted.inputs if one not in (context.spec.initial.inputs or ["arg"])]
            stale = bool(unknown) and f"an input '{unknown[0]}' that this tree lacks"
        if stale:
            message = f"{name} was fitted on {stale}, so the search goes on without it"
            context.report(path, message, REFIT, "warning")
            return None
        layers = fitted.origin.layers if isinstance(fitted, Probe) else ()
        return {"label": name, "file": file, "fitted": fitted, "layers": layers}

    @property
    def waits_for_others(self) -> bool:
        return False

    @property
    def tagger(self) -> "Tagger | None":
        from tot_lang.learning.tagger import Tagger

        return self.fitted if isinstance(self.fitted, Tagger) else None

    async def judge(self, judges: Judges, nodes: Sequence[Subject]) -> list[Judged]:
        if tagger := self.tagger:
            return self._judge_readings(tagger, judges.program, nodes)
        groups = [
            (kind, group, likelihood)
            for kind, group in sibling_groups(nodes)
            if (likelihood := self._likelihood_weight(kind)) is not None
        ]
        requests = [(group[0].id, self._query(judges.program, kind, group)) for kind, group, _ in groups]
        judged = []
        for (kind, group, likelihood), call in zip(groups, await judges.ask(requests), strict=True):
            if call.too_long:
                judges.notice(f"{self.label} left some nodes ungraded: {call.too_long}")
            if call.scores:
                judged += self._graded(kind, group, call.scores, likelihood)
        return judged

    def _judge_readings(self, tagger: "Tagger", program: Program, nodes: Sequence[Subject]) -> list[Judged]:
        judged = []
        for kind, group in sibling_groups(nodes):
            if kind == "conclusion_option":
                view = group[0].view
                scores = readings(tagger, view.values, program.conclusion.shape_at(view.scope()))
                if all(node.text in scores for node in group):
                    judged += self._graded(kind, group, [scores[n.text] for n in group], tagger.likelihood)
        return judged

    def _graded(
        self, kind: "Kind", group: Sequence[Subject], scores: Sequence[float], likelihood: float
    ) -> list[Judged]:
        from tot_lang.learning.judge import grades

        values = grades(kind, scores, [node.chance for node in group], likelihood)
        return [
            self.judged(node.id, "model", True, value=value, weight=self.weight)
            for node, value in zip(group, values, strict=True)
        ]

    def _likelihood_weight(self, kind: "Kind") -> float | None:
        """None for a kind of node on which it was not fitted."""
        from tot_lang.learning.judge import Probe

        if isinstance(self.fitted, Probe):
            return self.fitted.heads[kind].likelihood if kind in self.fitted.heads else None
        return self.fitted.likelihood if kind == "conclusion_option" else None

    def _query(self, program: Program, kind: "Kind", group: Sequence[Subject]) -> Query:
        from tot_lang.learning.judge import Classifier, Probe

        if isinstance(self.fitted, Probe):
            prompt = features_prompt(program, group[0], reads_states=bool(self.layers))
        else:
            assert isinstance(self.fitted, Classifier)
            prompt = Prompt("\n".join(worded(group[0].view.values[name]) for name in self.fitted.inputs))
        consultation = Consultation(f"{self.file.digest} {kind}", self.label, self.fitted, kind)
        return Query(prompt, Choice(tuple(node.text for node in group)), judge=consultation)


def learned(program: Program) -> list[Learned]:
    return [criterion for criterion in program.criteria["graded"] if isinstance(criterion, Learned)]


def layers_read(program: Program) -> list[int]:
    inner = [layer for tree in program.sub_trees for layer in layers_read(tree)]
    return inner + [layer for criterion in learned(program) for layer in criterion.layers]


def sibling_groups(nodes: Iterable[S]) -> list[tuple["Kind", list[S]]]:
    """The nodes that were written after one prompt. A forced move is no choice, and is left out."""
    groups: dict[tuple[Any, ...], list[S]] = {}
    for node in nodes:
        if node.prompt is not None and node.text:
            kind = f"{node.kind}_{'option' if node.is_ranked else 'text'}"
            groups.setdefault((kind, node.parent, node.prompt), []).append(node)
    return [
        (key[0], group)
        for key, group in groups.items()
        if not (len(group) == 1 and group[0].is_ranked and group[0].chance in (None, 1.0))
    ]


def features_prompt(program: Program, node: Subject, *, reads_states: bool) -> Prompt:
    """The very prompt that it was written after; or for a sentence model, its end without the examples."""
    assert node.parent is not None and node.prompt is not None
    if reads_states:
        return node.prompt
    view = node.parent.view
    problem = prompts.bare_opening(program, view.values)
    text = problem.messages[-1].content if problem.messages else problem.text
    return Prompt(f"{text.rstrip()}\n{view.reasoning}"[-SENTENCE_CONTEXT:])


def prompts_digest(spec: TreeSpec) -> str:
    """Of what a tree puts before its thoughts. Defaults are left out, so that a new key changes nothing."""
    wording = {"prompt": True, "after": True, "history": True, "name": True}
    counted: dict[str, Any] = {
        "initial": dict.fromkeys(("chat", "preamble", "prefix", "suffix", "prompt"), True),
        "reasoning": {"thought": wording, "steps": {"__all__": wording}, "actions": {"__all__": wording}},
        "answer": {"callback_prompt": True},
    }
    # A file of examples may be renamed or grow: each problem gets other examples from it anyway.
    uncounted = {"file", "max_similarity"}
    shown = [one.model_dump(exclude=uncounted, exclude_defaults=True) for one in spec.initial.examples]
    text = json.dumps([_pruned(spec.model_dump(include=counted, exclude_defaults=True)), shown], default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def _pruned(value: Any) -> Any:
    """A section that is there but empty is the same as one that is left out."""
    if not isinstance(value, dict):
        return value
    return {key: pruned for key, inner in sorted(value.items()) if (pruned := _pruned(inner)) != {}}
