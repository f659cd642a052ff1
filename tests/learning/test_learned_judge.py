"""The learned judge in a search, from labelled rows to a better answer."""

import asyncio
import zlib
from pathlib import Path

import numpy as np
import pytest

import tot_lang
from tests.scripted import Scripted, write_tree
from tot_lang.analysis.lessons import gather, observe
from tot_lang.engines.base import Interior, Reading
from tot_lang.errors import ConfigError
from tot_lang.events import Called
from tot_lang.learning.judge import Classifier
from tot_lang.learning.judge_file import dumps
from tot_lang.learning.judge_fitting import fit
from tot_lang.meaning import sentences
from tot_lang.query import Spent
from tot_lang.tree import Tree

FRUITS = ("fig", "kiwi", "lime")
JUDGED = {"reasoning.graded.items": [{"learned": "judge.safetensors"}]}
CHOICE = {"reasoning": "steps: []", "answer": "conclusion: {choice: [fig, kiwi, lime]}"}
TREES = {
    "conclusions from options": CHOICE,
    "written conclusions": {"reasoning": "{steps: [], search: {branches: 9}}"},
    "thoughts from options": {
        "reasoning": "steps: [{choice: [fig, kiwi, lime]}]\nsearch: {width: 1}",
        "answer": 'conclusion: {choice: ["${thought}"]}',
    },
    "written thoughts": {
        "reasoning": "steps: [{}]\nsearch: {width: 1, branches: 9}",
        "answer": 'conclusion: {choice: ["${thought}"]}',
    },
}


class Knowing(Scripted):
    """It prefers figs, but its hidden states show whether a text is in the problem."""

    def __init__(self, fingerprint="one"):
        super().__init__(lambda _, seed: FRUITS[seed % 3], lambda _: {"fig": 5, "kiwi": 3, "lime": 2})
        self.interior = Interior(f"model {fingerprint}", fingerprint, 10, 4)
        self.readings = 0

    def knows(self, prompt, text):
        return text in prompt

    async def read(self, query, layers):
        self.readings += 1
        prompt, options = query.prompt.flat(), query.shape.options
        noise = np.random.default_rng(zlib.crc32(prompt.encode()))
        states = noise.normal(0, 0.1, (len(options), len(layers), 4)).astype(np.float32)
        states[:, :, 0] += np.array([[self.knows(prompt, text)] for text in options])
        return Reading(states, states, Spent(len(options), len(options)))


def equal_to(answer):
    async def is_right(value):
        return value == answer

    return is_right


def lessons_of(tree, rows):
    async def all_of_them():
        return [await gather(tree, inputs, equal_to(answer)) for inputs, answer in rows]

    return asyncio.run(all_of_them())


def tuned(engine, files, rows=12):
    folder = write_tree(**files)
    labelled = [({"arg": f"Row {n} is about a {FRUITS[n % 3]}."}, FRUITS[n % 3]) for n in range(rows)]
    with tot_lang.load(folder, model=engine, runs=None) as tree:
        fitted = fit(lessons_of(tree, labelled))
    (folder / "judge.safetensors").write_bytes(dumps(fitted.judge))
    return folder


def solve(folder, engine, problem="a lime", overrides=JUDGED, **options):
    with tot_lang.load(folder, model=engine, overrides=overrides, **{"runs": None} | options) as tree:
        return tree(problem)


@pytest.mark.parametrize("files", TREES.values(), ids=TREES)
def test_a_judge_fitted_on_the_searchs_own_nodes_finds_what_the_likelihood_misses(files):
    folder = tuned(Knowing(), files)
    results = [solve(folder, Knowing(), f"a {fruit}") for fruit in FRUITS]
    assert [result.answer for result in results] == list(FRUITS)
    assert {result.status for result in results} == {"unverified"}
    assert len({solve(folder, Knowing(), f"a {fruit}", overrides=None).answer for fruit in FRUITS}) == 1


def test_scores_are_logged_and_counted_and_a_replay_needs_no_model():
    folder, log, engine = tuned(Knowing(), CHOICE), Tree(), Knowing()
    result = solve(folder, engine, runs="runs", on_event=log.apply)
    plain = solve(folder, Knowing(), overrides=None)
    (scored,) = [call for calls in log.calls.values() for call in calls if call.scores]
    assert len(scored.scores) == 3
    assert result.usage.tokens_evaluated == plain.usage.tokens_evaluated + 3
    events = Path(result.run, "events.jsonl")
    lines = events.read_text(encoding="utf-8").splitlines(keepends=True)
    last_call = max(n for n, line in enumerate(lines) if f'"type":"{Called.type}"' in line)
    events.write_text("".join(lines[: last_call + 1]), encoding="utf-8")
    fresh = Knowing()
    with tot_lang.load(folder, model=fresh, overrides=JUDGED) as tree:
        assert tree.resume(result.run).answer == "lime"
    assert (engine.readings, fresh.readings, fresh.queries) == (1, 0, [])


def test_a_reading_must_fit_in_the_token_budget():
    folder, engine = tuned(Knowing(), CHOICE), Knowing()
    engine.most_tokens = lambda query: 1000 if query.judge else 10
    result = solve(folder, engine, overrides=JUDGED | {"reasoning.budget.tokens": 100})
    assert (result.stopped_by, engine.readings) == ("tokens", 0)


def test_another_model_goes_on_without_the_judge():
    folder, other, server = tuned(Knowing(), CHOICE), Knowing("two"), Knowing()
    server.interior = None
    for engine, said in ((other, "fitted on model one, not on model two"), (server, "scripted shows none")):
        result = solve(folder, engine)
        assert (result.answer, engine.readings) == ("fig", 0)
        assert [said in notice and "goes on without it" in notice for notice in result.notices] == [True]


@pytest.mark.parametrize(
    "change",
    [
        {"initial.preamble": "Name a fruit."},
        {"initial.chat": True},
        {"initial.examples": ["A pear."]},
        {"answer.callback_prompt.suffix": "Fruit:"},
    ],
)
def test_another_prompt_goes_on_without_the_judge(change):
    result = solve(tuned(Knowing(), CHOICE), Knowing(), overrides=JUDGED | change)
    assert result.answer == "fig"
    assert any("was fitted on other prompts" in notice for notice in result.notices)


def test_other_search_settings_keep_the_judge():
    changed = JUDGED | {"reasoning.search.width": 5, "answer.conclusion.max_tokens": 9}
    assert solve(tuned(Knowing(), CHOICE), Knowing(), overrides=changed).answer == "lime"


@pytest.mark.parametrize(
    ("content", "said"), [(None, "judge.safetensors"), (b"", "damaged"), (b"a: 1", "damaged")]
)
def test_a_missing_or_damaged_file_is_an_error_with_its_place(content, said):
    folder = write_tree(reasoning="graded:\n  items: [{learned: judge.safetensors}]")
    if content is not None:
        (folder / "judge.safetensors").write_bytes(content)
    with pytest.raises(ConfigError, match=rf"(?s)reasoning.yaml:2.*{said}"):
        tot_lang.load(folder, model="random")


def test_learned_excludes_the_other_kinds():
    folder = write_tree(reasoning="graded: {items: [{learned: judge.safetensors, likelihood: true}]}")
    with pytest.raises(ConfigError, match="likelihood and learned exclude each other"):
        tot_lang.load(folder, model="random")


def test_without_hidden_states_a_sentence_model_gives_the_features(monkeypatch):
    def vectors(texts):
        return np.array([[fruit in text for fruit in FRUITS] for text in texts], np.float32)

    monkeypatch.setattr(sentences, "is_installed", lambda: True)
    monkeypatch.setattr(sentences, "vectors", vectors)
    server = Knowing()
    server.interior = None
    folder = tuned(server, CHOICE)
    assert (solve(folder, server).answer, server.readings) == ("lime", 0)
    monkeypatch.setattr(sentences, "is_installed", lambda: False)
    assert any("tot_lang[meaning]" in notice for notice in solve(folder, server).notices)


def test_a_classifier_judges_a_choice_on_any_model():
    folder, ones = write_tree(**CHOICE), np.ones(2, np.float32)
    weights = 5 * np.eye(2, dtype=np.float32)
    classifier = Classifier(("arg",), ("kiwi", "lime"), weights, 0 * ones, ("hairy", "sour"), ones)
    (folder / "judge.safetensors").write_bytes(dumps(classifier))
    assert [solve(folder, "random", text).answer for text in ("It is SOUR", "hairy!")] == ["lime", "kiwi"]


class Counting(Knowing):
    """It likes every move equally."""

    def __init__(self):
        super().__init__()
        self.judge = lambda _: None


def test_a_worlds_right_lines_are_found_with_no_model_and_only_one_is_followed():
    engine = Counting()
    problem = {"problem": "Ann has 20 figs and 7 plums. She eats 5. How many fruits are left?"}
    with tot_lang.load("word_problem", model=engine, runs=None) as tree:
        (lesson,) = lessons_of(tree, [(problem, 22)])
    assert len(engine.queries) == len(lesson.groups) == 4
    assert [sum(group.right) for group in lesson.groups] == [3, 1, 1, 1]
    assert lesson.right_line[1::2] == ("Next:", "Answer:")
    assert lesson.right_line[-1] == "22"


def test_an_ordinary_run_can_be_observed():
    with tot_lang.load(write_tree(**CHOICE), model=Knowing(), runs=None) as tree:
        result, lesson = asyncio.run(observe(tree, {"arg": "a kiwi"}, equal_to("kiwi")))
    assert result.answer == "fig"
    assert [group.right for group in lesson.groups] == [(False, True, False)]
