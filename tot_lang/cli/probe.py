"""`tot check --probe`: loading the model, and saying what the probe found."""

from argparse import Namespace
from contextlib import closing

from tot_lang.api.blocking import block_on
from tot_lang.api.probing import BRANCHES, STATEMENTS, Findings, Judging, Probe
from tot_lang.engines.base import EngineSettings, Traits
from tot_lang.engines.registry import DEFAULT_MODEL, open_engine


def probe(flags: Namespace, *, chat: bool) -> Findings:
    settings = EngineSettings(flags.threads, flags.context, flags.gpu_layers)
    with closing(open_engine(flags.model or DEFAULT_MODEL, settings, flags.runtime)) as engine:
        return block_on(Probe(engine, chat=chat).findings())


def in_words(found: Findings) -> list[str]:
    ways = dict.fromkeys(found.shapes.values())
    shapes = (
        f"{way}: {', '.join(kind for kind in found.shapes if found.shapes[kind] == way)}" for way in ways
    )
    rows = [
        *(("weights", f"{file.description} ({file.fingerprint[:8]})") for file in found.weights),
        ("template", _template(found.traits)),
        ("thinking", _thinking(found.traits)),
        ("forking", _forking(found)),
        ("shapes", "; ".join(shapes)),
        ("judges", "read probabilities" if found.probabilities else "vote, as it gives no probabilities"),
        ("speed", _speed(found)),
        ("yes or no", _judging(found.judging)),
        *(("note", notice) for notice in found.notices),
    ]
    return [f"{f'{name}:':<13}{words}" for name, words in rows]


def _template(traits: Traits) -> str:
    if traits.has_template is None:
        as_they_are = "; plain prompts are continued as they are" if traits.wraps_plain is False else ""
        return f"not shown by this engine{as_they_are}"
    if not traits.has_template:
        return "none, so a chat tree's messages are plain text"
    return f"found; plain prompts {'go inside it' if traits.wraps_plain else 'are continued as they are'}"


def _thinking(traits: Traits) -> str:
    if traits.thinking_ends_at:
        return f"`think` uses the model's own block, up to {traits.thinking_ends_at}"
    return "`think` asks for the working in a turn of its own"


def _forking(found: Findings) -> str:
    traits = found.traits
    where = f"{traits.forks}, holding {traits.branches} branches; " if traits.forks else ""
    if not found.branches_evaluated:
        return f"{where}no tokens were counted"
    counts = f"{found.branches_evaluated} of their {found.branches_requested} tokens"
    return f"{where}{len(BRANCHES)} branches of one prompt evaluated {counts}"


def _speed(found: Findings) -> str:
    writing = f"{found.written_per_second:,.0f} written by {len(BRANCHES)} branches together"
    return f"{found.read_per_second:,.0f} tokens a second read, and {writing}"


def _judging(judging: Judging) -> str:
    count = len(STATEMENTS)
    verdict = "it tells true from false" if judging.tells_apart else "do not rely on it as a judge"
    order = f"the true one higher in {judging.pairs_in_order} of {count * count} pairs"
    return f"right on {judging.right} of {2 * count} plain statements, with {order}: {verdict}"
