"""What a tree is compared with, beside one plain reply: one chain, and chains that vote."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from tot_lang.api.tree_of_thoughts import TreeOfThoughts, altered, program_of, setup_of
from tot_lang.events import Fork, rendered
from tot_lang.lang.program import SAMPLING_TEMPERATURE
from tot_lang.meaning.agreement import groups
from tot_lang.search.answers.agreeing import SAME_BY_TIMEOUT, fingerprint
from tot_lang.search.own_tokens import OwnTokens
from tot_lang.search.problem import arguments, begin
from tot_lang.search.result import Result
from tot_lang.tree import Tree
from tot_lang.user_code.runner import Unknown

MOST_CHAINS = 256
MOST_REPEATS = 16  # Chains in a row that evaluate nothing new. The model then has nothing more to say.

_SHAPE = "regex choice json_schema type grammar span think stop max_tokens temperature"
_STEP = f"{_SHAPE} moves prompt after history rank tools call timeout tree inputs each"
# The keys that a chain keeps, by section. Every other key goes back to its default, so that a new feature
# reaches no baseline until it is named here. A kept key that is not itself listed is kept whole.
_KEPT = {
    "initial": "description inputs prepare preamble examples prompt prefix suffix chat inject conditions "
    "executes",
    "reasoning": "thought steps actions world stopping search budget revise",
    "reasoning.thought": _STEP,
    "reasoning.steps": _STEP,
    "reasoning.actions": f"{_STEP} name when concludes",
    "reasoning.search": "width temperature max_iterations max_depth rollouts exploration",
    "reasoning.revise": "prompt",
    "answer": "callback_prompt conclusion callback_fn revise reward choose same_by explain eval",
    "answer.conclusion": _SHAPE,
    "answer.revise": "prompt",
}
_ONE_LINE: Mapping[str, object] = {
    "initial.memory": False,
    "reasoning.search.strategy": "dfs",
    "reasoning.search.branches": 1,
    "reasoning.search.widen": False,
    "reasoning.search.stop": "first",
}


def plain(tree: TreeOfThoughts, temperature: float = 0.0) -> TreeOfThoughts:
    """One line that never goes back. It keeps the prompts, shapes and code, and has no model's judging."""
    spec = program_of(tree).spec
    overrides = {key: value for name, section in spec for key, value in _resets(section, name, name)}
    for key, criteria in (
        ("reasoning.vital", spec.reasoning.vital),
        ("reasoning.fatal", spec.reasoning.fatal),
        ("answer.validation", spec.answer.validation),
    ):
        overrides[key] = {
            "items": [item.model_dump(exclude_unset=True) for item in criteria.items if item.call]
        }
    return altered(tree.using(overrides=overrides | dict(_ONE_LINE)), fork=Fork({}, temperature))


def _resets(section: object, kind: str, path: str) -> Iterator[tuple[str, object]]:
    if isinstance(section, list):
        for index, item in enumerate(section):
            yield from _resets(item, kind, f"{path}.{index}")
    elif isinstance(section, BaseModel) and kind in _KEPT:
        for name, field in type(section).model_fields.items():
            value, default = getattr(section, name), field.get_default(call_default_factory=True)
            if name in _KEPT[kind].split():
                yield from _resets(value, f"{kind}.{name}", f"{path}.{name}")
            elif value != default:
                yield f"{path}.{field.alias or name}", {} if isinstance(default, BaseModel) else default


def for_voting(tree: TreeOfThoughts) -> TreeOfThoughts:
    return plain(tree, program_of(tree).spec.reasoning.search.temperature or SAMPLING_TEMPERATURE)


@dataclass(frozen=True)
class Vote:
    chains: list[Result]
    winner: Result
    share: float | None
    tokens_own: int  # Of all the chains together: what they have in common counts once.


async def vote(chain: TreeOfThoughts, inputs: Mapping[str, object], tokens: int) -> Vote:
    """Sample chains until they have evaluated as many tokens as the tree did. The commonest answer wins."""
    chains: list[Result] = []
    own, repeats = OwnTokens(), 0
    while not chains or (own.total < tokens and repeats < MOST_REPEATS and len(chains) < MOST_CHAINS):
        seed, line = setup_of(chain).seed * MOST_CHAINS + len(chains), Tree()
        chains.append(await chain.using(seed=seed, on_event=line.apply).acall(**inputs))
        new = sum(own.add_text(line.prompt(call), call) for calls in line.calls.values() for call in calls)
        repeats = 0 if new else repeats + 1
    answered = [result for result in chains if result.status != "no_answer"]
    if proved := [result for result in answered if result.status != "unverified"]:
        return Vote(chains, proved[0], None, own.total)
    largest = max(groups(await _ballots(chain, inputs, answered)), key=len, default=[])
    if not largest:
        return Vote(chains, chains[0], None, own.total)
    return Vote(chains, answered[largest[0]], len(largest) / len(answered), own.total)


async def _ballots(
    chain: TreeOfThoughts, inputs: Mapping[str, object], answered: Sequence[Result]
) -> list[object]:
    """What each answer is compared by. One on which `same_by` fails agrees with no other."""
    program = program_of(chain)
    if not (code := program.same_by):
        return [rendered(result.answer) for result in answered]
    values, state, _ = await begin(program, inputs)
    ballots: list[object] = []
    for index, result in enumerate(answered):
        named = arguments(code, {**values, "thoughts": result.path, "state": state})
        said = await setup_of(chain).runner.call(code, (result.answer,), named, SAME_BY_TIMEOUT)
        ballots.append([index if isinstance(said, Unknown) else fingerprint(said)])
    return ballots
