"""The JSON form of a tree, and a run written in it."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from tot_lang.events import Called, Phase, Stage, Status
from tot_lang.tree import Node, Tree

FORMAT = 1

Id = str | int
Share = Annotated[float, Field(ge=0, le=1.000001)]  # A sum of probabilities may be rounded up.
Count = Annotated[int, Field(ge=0)]
Category = Literal["critical", "redundant_viable", "mixed", "misleading", "dead_end", "unknown"]


class _Form(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class JudgementForm(_Form):
    label: str
    by: Literal["code", "model"] = "model"
    passed: bool = True
    verdict: Literal["yes", "no", "unknown"] | None = None
    value: Share | None = None
    weight: float | None = None
    reason: str | None = None


class CallForm(_Form):
    prompt: str
    role: str = "generate"
    phase: Phase = "generate"
    text: str | None = None
    options: list[str] | None = None
    probabilities: list[Share] | None = None
    requested: Count = 0
    evaluated: Count = 0
    generated: Count = 0


class NodeForm(_Form):
    id: Id
    parent: Id | None = None
    kind: Literal["root", "thought", "conclusion"] | None = None
    text: str = ""
    stage: Stage | None = None
    score: float | None = None
    state: Any = None
    reason: str | None = None
    same_as: Id | None = None
    likelihood: Share | None = None
    action: str | None = None
    answer: Any = None
    status: Status = "unverified"
    evidence: str = ""
    category: Category | None = None
    success_rate: Share | None = None
    judgements: list[JudgementForm] = []
    calls: list[CallForm] = []


class ResultForm(_Form):
    node: Id | None = None
    answer: Any = None
    words: str | None = None
    status: Status = "unverified"
    evidence: str = ""
    stopped_by: str = "answer"
    confidence: Share | None = None


class TreeForm(_Form):
    format: int
    title: str = "tree"
    inputs: dict[str, Any] = {}
    model: str = ""
    result: ResultForm | None = None
    nodes: list[NodeForm] = Field(min_length=1)


def tree_json(
    tree: Tree, categories: Mapping[str, Mapping[str, Any]] | None = None, *, calls: bool = False
) -> dict[str, Any]:
    """With `calls`, each node has its model calls too, whose prompts are most of the size."""
    nodes = []
    # The root comes first; in another program's tree it may have any id.
    root = next(iter(tree.nodes.values()), None)
    for node in root.walk() if root else ():
        overlay = (categories or {}).get(node.id, {})
        extras = {name: overlay.get(name) for name in ("category", "success_rate")}
        if calls:
            extras["calls"] = [_call(tree, call) for call in tree.calls.get(node.id, ())] or None
        nodes.append(node_json(node) | _given(extras))
    result = tree.finished and _fields(tree.finished, ResultForm)
    head = {"format": FORMAT, "title": tree.started.tree, "inputs": tree.started.inputs, "model": tree.model}
    return _given(head | {"result": result, "nodes": nodes})


def node_json(node: Node) -> dict[str, Any]:
    names = ("kind", "text", "stage", "score", "state", "reason", "same_as", "likelihood", "action")
    entries: dict[str, Any] = {"id": node.id, "parent": node.parent and node.parent.id}
    entries |= {name: getattr(node, name) for name in names}
    if node.answered and node.stage == "final":
        entries |= {name: getattr(node.answered, name) for name in ("answer", "status", "evidence")}
    entries["judgements"] = [_fields(one, JudgementForm) for one in node.judgements.values()] or None
    return _given(entries)


def _call(tree: Tree, call: Called) -> dict[str, Any]:
    return _fields(call, CallForm) | {"prompt": tree.prompt(call)}


def _fields(event: object, form: type[BaseModel]) -> dict[str, Any]:
    return _given({name: getattr(event, name) for name in form.model_fields})


def _given(entries: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in entries.items() if value is not None}
