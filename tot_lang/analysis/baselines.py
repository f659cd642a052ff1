"""What a tree is compared with: one plain chain, and chains that vote."""

from dataclasses import dataclass

from tot_lang.api.tree_of_thoughts import TreeOfThoughts, altered, program_of, setup_of
from tot_lang.events import Fork, rendered
from tot_lang.lang.program import SAMPLING_TEMPERATURE
from tot_lang.meaning.agreement import groups
from tot_lang.search.result import Result

MOST_CHAINS = 64


def plain(tree: TreeOfThoughts, temperature: float = 0.0) -> TreeOfThoughts:
    """One line that never goes back. It keeps the prompts, shapes and code, and loses the model's judging."""
    spec = program_of(tree).spec
    overrides: dict[str, object] = {
        "initial.memory": False,
        "reasoning.search.strategy": "dfs",
        "reasoning.search.branches": 1,
        "reasoning.search.widen": False,
        "reasoning.search.stop": "first",
        "reasoning.graded": {},
        "reasoning.plan": {},
        "reasoning.novelty": False,
        "reasoning.revise.max": 0,
        "answer.refute": False,
        "answer.discriminator": False,
        "answer.tournament": False,
    }
    if spec.answer.revise.max:
        overrides["answer.revise.max"] = 0
    for key, criteria in (
        ("reasoning.vital", spec.reasoning.vital),
        ("reasoning.fatal", spec.reasoning.fatal),
        ("answer.validation", spec.answer.validation),
    ):
        overrides[key] = {
            "items": [item.model_dump(exclude_unset=True) for item in criteria.items if item.call]
        }
    return altered(tree.using(overrides=overrides), fork=Fork({}, temperature))


def for_voting(tree: TreeOfThoughts) -> TreeOfThoughts:
    return plain(tree, program_of(tree).spec.reasoning.search.temperature or SAMPLING_TEMPERATURE)


@dataclass(frozen=True)
class Vote:
    chains: list[Result]
    winner: Result | None
    share: float | None


async def vote(chain: TreeOfThoughts, inputs: dict[str, object], tokens: int) -> Vote:
    """Sample chains until they have requested as many tokens as the tree did. The commonest answer wins."""
    chains: list[Result] = []
    spent = 0
    while not chains or (spent < tokens and len(chains) < MOST_CHAINS):
        seed = setup_of(chain).seed * MOST_CHAINS + len(chains)
        chains.append(await chain.using(seed=seed).acall(**inputs))
        spent += chains[-1].usage.tokens_requested
    answered = [result for result in chains if result.status != "no_answer"]
    if proved := [result for result in answered if result.status != "unverified"]:
        return Vote(chains, proved[0], None)
    largest = max(groups([rendered(result.answer) for result in answered]), key=len, default=[])
    return (
        Vote(chains, answered[largest[0]], len(largest) / len(answered))
        if largest
        else Vote(chains, None, None)
    )
