"""A file in the JSON form, checked and turned into the events that the page is fed by."""

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from tot_lang import events
from tot_lang.errors import InputError
from tot_lang.events import Event, Stage
from tot_lang.explorer.tree_json import FORMAT, CallForm, JudgementForm, NodeForm, ResultForm, TreeForm
from tot_lang.lang.source import dotted
from tot_lang.narration import printable
from tot_lang.spelling import suggest

MAX_BYTES = 200_000_000

_FORM_UNDER: dict[object, type[BaseModel]] = {
    "nodes": NodeForm,
    "result": ResultForm,
    "judgements": JudgementForm,
    "calls": CallForm,
}


class _Mistake(Exception):
    pass


def read_tree_file(path: Path) -> tuple[list[Event], dict[str, dict[str, Any]]]:
    """Its events, and its nodes' categories."""
    try:
        form = _validated(_parsed(path))
        layers = _layers(form)
    except _Mistake as mistake:
        raise InputError(printable(f"{path}: {mistake}")) from None
    categories = {
        str(node.id): {"category": node.category, "success_rate": node.success_rate}
        for node in form.nodes
        if node.category
    }
    return list(_events(form, layers)), categories


def _parsed(path: Path) -> object:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise _Mistake(f"the file is larger than {MAX_BYTES:,} bytes")
        return json.loads(path.read_bytes())
    except OSError as error:
        raise _Mistake(f"cannot read it: {error.strerror}") from None
    except ValueError as error:
        raise _Mistake(f"it is neither a run nor valid JSON: {error}") from None
    except RecursionError:
        raise _Mistake("it is nested too deeply") from None


def _validated(data: object) -> TreeForm:
    if not isinstance(data, dict) or "format" not in data:
        raise _Mistake(f'a tree is an object such as {{"format": {FORMAT}, "nodes": [{{"id": "root"}}]}}')
    if data["format"] != FORMAT:
        raise _Mistake(f"format: {data['format']!r:.40} is not known; this release reads format {FORMAT}")
    try:
        return TreeForm.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
    # Pydantic names the branch of a union that it tried.
    keys = [key for key in first["loc"] if key not in ("str", "int")] or first["loc"]
    place = dotted(tuple(keys))
    if first["type"] == "extra_forbidden":
        form = next((_FORM_UNDER[key] for key in reversed(keys[:-1]) if key in _FORM_UNDER), TreeForm)
        raise _Mistake(f"{place}: there is no such key. {suggest(str(keys[-1]), form.model_fields)}")
    if first["type"] == "missing":
        raise _Mistake(f"{place} is missing")
    wanted = "Input should be an object" if first["type"] == "model_type" else first["msg"]
    raise _Mistake(f"{place}: {wanted.replace('Input', 'it')}, but is {first['input']!r:.60}")


def _layers(form: TreeForm) -> list[list[NodeForm]]:
    """The nodes of each depth, once it is sure that they make one tree."""
    places: dict[str, int] = {}
    for at, node in enumerate(form.nodes):
        if places.setdefault(str(node.id), at) != at:
            raise _Mistake(f"nodes[{at}].id: '{node.id}' is also the id of nodes[{places[str(node.id)]}]")
    references = {"result.node": form.result.node if form.result else None}
    children = defaultdict[str | None, list[NodeForm]](list)
    for at, node in enumerate(form.nodes):
        references |= {f"nodes[{at}].parent": node.parent, f"nodes[{at}].same_as": node.same_as}
        children[_name(node.parent)].append(node)
        for number, call in enumerate(node.calls):
            if call.probabilities and len(call.probabilities) != len(call.options or ()):
                raise _Mistake(f"nodes[{at}].calls[{number}]: it needs one probability for each option")
    for place, target in references.items():
        if target is not None and str(target) not in places:
            raise _Mistake(f"{place}: no node has the id '{target}'")
    if len(roots := children[None]) != 1:
        found = f"'{roots[0].id}' and '{roots[1].id}' both have none" if roots else "all of them have one"
        raise _Mistake(f"exactly one node, the root, should have no parent, but {found}")

    layers = [roots]
    while layer := [child for node in layers[-1] for child in children.pop(str(node.id), ())]:
        layers.append(layer)
    if stray := next((nodes[0] for parent, nodes in children.items() if parent is not None), None):
        raise _Mistake(f"nodes[{places[str(stray.id)]}].parent: the parents of '{stray.id}' go in a circle")
    return layers


def _events(form: TreeForm, layers: list[list[NodeForm]]) -> Iterator[Event]:
    """The form has no history, so its replay goes depth by depth."""
    yield events.Started(
        events.FORMAT, form.title, form.inputs, form.model, 0, events.Limits(), "", "", "", ""
    )
    parents = {_name(node.parent) for node in form.nodes}
    for depth, layer in enumerate(layers):
        if depth:
            yield events.Entered(depth, "generate", [str(node.id) for node in layer])
        for node in layer:
            yield from _life(node, _stage(node, str(node.id) in parents))
    yield _ending(form)


def _stage(node: NodeForm, has_children: bool) -> Stage:
    if node.stage:
        return node.stage
    if node.answer is not None:
        return "final"
    if node.same_as is not None:
        return "merged"
    return "pruned" if node.reason else "expanded" if has_children else "evaluated"


def _life(node: NodeForm, stage: Stage) -> Iterator[Event]:
    id = str(node.id)
    kind = node.kind or ("root" if node.parent is None else "conclusion" if stage == "final" else "thought")
    state = node.state if node.state is None or isinstance(node.state, dict) else {"summary": node.state}
    yield events.Proposed(id, kind, node.text, _name(node.parent), state, node.likelihood, node.action)
    for number, call in enumerate(node.calls):
        yield events.Called(f"{id} {number}", id, shared=0, **dict(call))
    for number, judgement in enumerate(node.judgements):
        yield events.Judged(id, str(number), **dict(judgement))
    if stage == "final":
        yield events.Answered(id, node.status, node.evidence, _answer(node), node.score)
    else:
        yield events.Settled(id, stage, node.score, node.reason, _name(node.same_as))


def _ending(form: TreeForm) -> events.Finished:
    if result := form.result:
        node = next((node for node in form.nodes if str(node.id) == _name(result.node)), None)
        given: dict[str, Any] = dict(result) | {"node": _name(result.node), "seconds": 0.0}
        if node and result.status != "no_answer":
            own = {"answer": _answer(node), "status": node.status, "evidence": node.evidence}
            given |= {name: value for name, value in own.items() if name not in result.model_fields_set}
        return events.Finished(**given)
    answers = [node for node in form.nodes if _stage(node, False) == "final"]
    if not answers:
        return events.Finished("no_answer", "the file names no answer", "", 0.0)
    best = max(answers, key=lambda node: (node.status != "unverified", node.score or 0.0))
    return events.Finished(best.status, best.evidence, "answer", 0.0, str(best.id), _answer(best))


def _answer(node: NodeForm) -> Any:
    return node.text if node.answer is None else node.answer


def _name(id: str | int | None) -> str | None:
    return None if id is None else str(id)
