"""`tot tune`, on engines whose answers depend on what a part could bring."""

import asyncio
import json
import os
import random
import re
import shutil
from pathlib import Path

import pytest

import tot_lang
from tests.learning.test_learned_judge import FRUITS, Knowing
from tests.scripted import Scripted, write_tree
from tot_lang.analysis.grading import Mark
from tot_lang.analysis.tune.row_work import scored_as
from tot_lang.analysis.tune.rows import split
from tot_lang.analysis.tune.state import Outcome, State
from tot_lang.analysis.tune.tuner import Tuner
from tot_lang.analysis.tune.variants import Variant
from tot_lang.cli.main import main
from tot_lang.data import Problem
from tot_lang.errors import InputError, ModelError
from tot_lang.query import Completion

WRITING = {"initial": 'prompt: "Q: ${arg}"', "reasoning": "steps: []\nsearch: {branches: 1}"}
CHOOSING = WRITING | {"answer": "conclusion: {choice: [fig, kiwi, lime]}"}


def word(draw):
    return "".join(draw.choices("bcdfghjklmnpqrstvwxz", k=6))


def echo_rows(count=48):
    """The answer is the first word in capitals."""
    draw = random.Random(0)
    return [{"arg": f"{(first := word(draw))} {word(draw)}", "answer": first.upper()} for _ in range(count)]


def fruit_rows(cue, count=60):
    draw = random.Random(0)
    return [{"arg": f"{word(draw)} {cue(fruit, draw)}", "answer": fruit} for fruit in FRUITS * (count // 3)]


def problem_in(prompt):
    return re.split("[Qq]: ", prompt)[-1].split()


def imitating(prompt, seed):
    """It sees what is wanted only from an example."""
    return problem_in(prompt)[0].upper() if prompt.count("Q: ") > 1 else "pardon"


def tune(engine, files, rows, output="new", **options):
    with tot_lang.load(write_tree(**files), model=engine) as tree:
        return tot_lang.tune(tree, rows, output, **options)


def shown(folder="new"):
    return [json.loads(line) for line in Path(folder, "examples.jsonl").read_text("utf-8").splitlines()]


def saved(rows):
    Path("rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows), "utf-8")
    return "rows.jsonl"


def test_examples_are_kept_and_the_new_tree_runs_from_anywhere_with_all_rows(monkeypatch):
    tuned = tune(Scripted(imitating), WRITING, echo_rows())
    assert (tuned.before.correct, tuned.after.correct, tuned.after.n, tuned.helped) == (0, 12, 12, True)
    assert [(part.name, part.gain) for part in tuned.parts] == [("examples: the 6 nearest labelled rows", 1)]
    assert {one.name: one.correct for one in tuned.controls} == {
        "the nearest row's answer": 0,
        "the commonest answer": 0,
    }
    assert shown() == echo_rows()
    shutil.rmtree("mine")
    shutil.rmtree("runs")
    moved = Path("new").rename("moved").absolute()
    monkeypatch.chdir(moved.parent.parent)
    with tot_lang.load(moved, model=Scripted(imitating), runs=None) as tree:
        assert tree("other words").answer == "OTHER"


def test_no_row_sees_its_own_answer_or_a_twin_and_held_out_rows_teach_nothing():
    rows = echo_rows(40)
    twins = [{"arg": row["arg"].upper() + "!", "answer": row["answer"]} for row in rows]
    tuned = tune(engine := Scripted(imitating), WRITING, rows + twins)
    prompts = [prompt.lower() for prompt in engine.prompts()]
    assert all(prompt.count(problem_in(prompt)[0]) == 1 for prompt in prompts)
    examples = {first for prompt in prompts for first in re.findall(r"q: (\w+)", prompt)[:-1]}
    last_asked = list(dict.fromkeys(problem_in(prompt)[0] for prompt in prompts))[-10:]
    assert tuned.rows == {"learning": 30, "held_out": 10, "measured": 10, "aside": 40, "skipped": 0}
    assert examples and examples.isdisjoint(last_asked)
    assert len(shown()) == 80


def test_near_twins_count_once_but_a_shared_template_makes_no_twins():
    draw = random.Random(0)
    stories = [" ".join(word(draw) for _ in range(40)) for _ in range(30)]
    texts = [f"{story} {end}" for story in stories for end in ("today", "now")]
    parted = split([Problem(n, {"arg": text}, "x") for n, text in enumerate(texts)], 0.25, 0, "rows")
    assert sorted(row.number // 2 for row in (*parted.learning, *parted.held_out)) == list(range(30))
    form = " ".join(stories[:8])
    parted = split([Problem(n, {"arg": f"{form} {n}"}, "x") for n in range(40)], 0.25, 0, "rows")
    assert (len(parted.learning), len(parted.held_out)) == (30, 10)


def test_it_says_when_nothing_helped_and_leaves_the_yaml_as_it_was():
    tuned = tune(Scripted(lambda prompt, seed: "pardon"), WRITING, echo_rows())
    assert (tuned.parts, tuned.helped) == ([], False) and tuned.verdict.startswith("Nothing helped")
    assert sum(one.rows > 0 for one in tuned.tried) >= 3
    for name in ("initial.yaml", "reasoning.yaml"):
        assert Path("new", name).read_bytes() == Path("mine", name).read_bytes()
    assert not Path("new/examples.jsonl").exists()


@pytest.mark.parametrize("reasoning", ["steps: []", "stopping: {suffix: 'Done?'}\nsearch: {max_depth: 1}"])
def test_a_choice_takes_the_classifier_that_beats_its_model(reasoning):
    cues = {"fig": "purple", "kiwi": "furry", "lime": "sour"}
    files = CHOOSING | {"reasoning": reasoning}
    tuned = tune(Scripted(judge=None), files, fruit_rows(lambda fruit, _: cues[fruit]))
    assert [part.name for part in tuned.parts] == ["judge: a classifier on TF-IDF, alone"]
    assert tuned.before.score < 0.6 and tuned.after.score == tuned.controls[0].score == 1
    with tot_lang.load("new", model="random") as tree:
        results = tree.map(["so sour", "a furry one"])
    assert [(one.answer, one.confidence > 0.9, one.status) for one in results] == [
        ("lime", True, "unverified"),
        ("kiwi", True, "unverified"),
    ]


@pytest.mark.parametrize("seen", [0, 4, 10])
def test_a_weak_classifier_is_not_taken_on_rows_too_few_to_show_it(monkeypatch, seen):
    monkeypatch.setattr("tot_lang.analysis.tune.classifying.MOST_ROWS", seen)
    monkeypatch.setattr("tot_lang.analysis.tune.race.MOST_ROWS", seen)
    rows = fruit_rows(lambda fruit, draw: fruit * 2 if draw.random() < 0.5 else "some")
    answers = {row["arg"].split()[0]: row["answer"] for row in rows}
    tuned = tune(Scripted(judge=lambda prompt: {answers[problem_in(prompt)[0]]: 1}), CHOOSING, rows)
    assert tuned.controls[0].score < 0.9 and tuned.after.score == 1


def test_for_objects_a_dictionary_of_the_values_is_a_control():
    draw = random.Random(0)
    pairs = [(draw.choice(["Rome", "New York"]), draw.choice(["rain", "sun"])) for _ in range(24)]
    rows = [
        {"arg": f"{word(draw)} {sky} in {city.upper()}", "answer": {"city": city, "sky": sky}}
        for city, sky in pairs
    ]
    files = WRITING | {"answer": "conclusion: {json: {type: object}}"}
    tuned = tune(Scripted(lambda *_: "{}"), files, rows)
    assert {one.name: one.score for one in tuned.controls}["a dictionary of the rows' values"] == 1
    assert "loses to the best control" in tuned.verdict


class Riddling(Knowing):
    """Its hidden states know the answer, which neither the words nor its likelihood show."""

    def knows(self, prompt, text):
        return FRUITS[sum(problem_in(prompt)[0].encode()) % 3] == text


def test_a_judge_is_fitted_on_some_rows_and_tried_on_others():
    draw = random.Random(0)
    rows = [{"arg": (text := word(draw)), "answer": FRUITS[sum(text.encode()) % 3]} for _ in range(60)]
    tuned = tune(Riddling(), CHOOSING, rows)
    assert [part.name for part in tuned.parts] == ["judge: a linear probe"]
    assert tuned.after.score == 1 and max(tuned.before.score, *(one.score for one in tuned.controls)) < 0.7
    assert next(one.rows for one in tuned.tried if one.kept) <= 15
    with tot_lang.load("new", model=Riddling()) as tree:
        assert [(one.answer, one.notices) for one in tree.map(["a", "b", "c"])] == [
            (FRUITS[ord(letter) % 3], []) for letter in "abc"
        ]


def test_a_cold_start_is_not_taken_for_the_pace_of_every_row():
    state = State(None, {}, 1, 0)
    for number, seconds in enumerate([30, 30, 30, 30, 2, 6]):
        scored = scored_as(Mark(1.0), number, seconds=seconds)
        state.add(Outcome(variant=Variant().id, scored=scored))
    tree = tot_lang.load(write_tree(**WRITING), model="random")
    tuner = Tuner(tree, None, {}, state, None, minutes=1, concurrency=4, on_progress=None)
    assert tuner.seconds_a_row(Variant()) == 1


def test_the_thoughts_of_its_own_right_runs_become_examples():
    def write(prompt, seed):
        first, *rest = problem_in(prompt)
        if prompt.endswith("Answer:"):
            return str(len(first)) if "count" in rest else "0"
        return "count" if "count" in prompt or first < "k" else "guess"

    draw = random.Random(0)
    rows = [{"arg": (text := word(draw) + "z" * n), "answer": len(text)} for n in range(48)]
    files = WRITING | {"reasoning": "steps: [{}]\nsearch: {branches: 1}", "answer": "conclusion: {type: int}"}
    tuned = tune(Scripted(write), files, rows)
    assert "own right runs" in tuned.parts[0].name and tuned.before.score < 0.7 < tuned.after.score
    assert {(*row["thoughts"], int(row["answer"]) == len(row["arg"])) for row in shown()} == {("count", True)}


def test_a_setting_wins_its_halving_and_no_query_is_asked_twice():
    def write(prompt, seed):
        is_right = seed and random.Random(f"{problem_in(prompt)[0]} {seed}").random() < 0.8
        return problem_in(prompt)[0].upper() if is_right else f"slip {seed}"

    tuned = tune(engine := Scripted(write), WRITING | {"answer": "# Plain text."}, echo_rows())
    assert [part.name for part in tuned.parts] == ["settings: choose agreement, branches 5"] and tuned.helped
    assert "# Plain text.\nchoose: agreement" in Path("new/answer.yaml").read_text("utf-8")
    asked = [(query.prompt, query.seed, query.temperature) for query in engine.queries]
    assert len(asked) == len(set(asked))


def test_confidence_is_calibrated_and_min_confidence_stays_out_of_the_tuning():
    def write(prompt, seed):
        first = problem_in(prompt)[0]
        return Completion(first.upper() if first < "h" else "no", logprob=-0.001 if first < "k" else -0.1)

    tuned = tune(Scripted(write), WRITING | {"answer": "min_confidence: 0.9"}, echo_rows(120), minutes=5)
    assert tuned.before.correct > 0 and tuned.after.ece < 0.2 < 0.3 < tuned.before.ece
    assert re.fullmatch(
        r"min_confidence: 0.9\ncalibration: \{slope: [\d.]+, shift: -[\d.]+\}\n",
        Path("new/answer.yaml").read_text("utf-8"),
    )


def test_after_a_failure_it_goes_on_and_repeats_no_finished_call():
    def failing(prompt, seed):
        if len(first.queries) > 30:
            raise ModelError("the server is gone")
        return imitating(prompt, seed)

    with pytest.raises(ModelError, match="gone"):
        tune(first := Scripted(failing), WRITING, echo_rows())
    assert not Path("new").exists()
    with next(Path("runs").glob("*/tuning.jsonl")).open("a") as log:
        log.write('{"type": "outc')  # As a kill leaves it.
    notes = []
    resumed = tune(second := Scripted(imitating), WRITING, echo_rows(), on_progress=notes.append)
    assert set(first.queries[:30]).isdisjoint(second.queries)
    assert any("Going on after" in one.note for one in notes)
    shutil.rmtree("runs")
    whole = tune(Scripted(imitating), WRITING, echo_rows(), "whole")
    assert (resumed.parts, resumed.tried, shown()) == (whole.parts, whole.tried, shown("whole"))


def test_a_model_that_never_replies_is_cut_off_and_nothing_is_written():
    class Stuck(Scripted):
        async def generate(self, query):
            await asyncio.Event().wait()

    with pytest.raises(InputError, match=r"no held-out row was done within 0\.01 minutes"):
        tune(Stuck(), WRITING, echo_rows(), minutes=0.01)
    assert not Path("new").exists()


def test_the_new_folder_keeps_comments_spellings_code_and_overrides(script, capsys):
    script(Scripted(imitating))
    initial = """\
        # Why the prompt is so short.
        prompt: "Q: ${arg}"  # and no more
        inject: {zip: 010, version: 1.10, norway: no}
        examples:
          - Text first.  # kept
        """
    checks = "from pathlib import Path\nimport tidy\nEND = Path(__file__).with_name('end.txt').read_text()\n"
    checks += "def finish(text):\n    return tidy.strip(text) + END\n"
    answer = "callback_fn: checks.py:finish\nreward: ../outer.py:reward"
    folder = write_tree(**WRITING | {"initial": initial, "answer": answer}, checks=checks)
    (folder / "tidy.py").write_text("strip = str.strip")
    (folder / "end.txt").write_text(".")
    (folder / ".env").write_text("KEY=dummy")
    Path("outer.py").write_text("def reward(result):\n    return 1")
    data = Path(saved(echo_rows(24))).rename(folder / "rows.jsonl")
    more = ["--set", "reasoning.search.max_iterations=null", "--runs", "mine/kept", "-o", "out/new"]
    assert main(["tune", "mine", str(data), *more]) == 0
    out, err = capsys.readouterr()
    assert re.search(r"after +6 of 6 +100% \(\d+% to 100%\) +\+100", out) and "Kept: examples" in err
    assert sorted(path.name for path in Path("out/new").iterdir()) == [
        *("answer.yaml", "checks.py", "end.txt", "examples.jsonl", "initial.yaml", "outside"),
        *("reasoning.yaml", "tidy.py", "tuning.json"),
    ]
    added = "  - {from: examples.jsonl, pick: nearest, k: 6}\n"
    assert Path("out/new/initial.yaml").read_text() == (folder / "initial.yaml").read_text() + added
    assert "max_iterations: null" in Path("out/new/reasoning.yaml").read_text()
    assert str(Path.cwd()) not in Path("out/new/tuning.json").read_text()
    shutil.rmtree(folder)
    assert main(["run", "out/new", "some words", "-q"]) == 0 and "SOME." in capsys.readouterr().out


def test_the_new_folder_runs_wherever_it_is_moved_with_all_that_lay_outside():
    files = {
        "project/mine/tree.yaml": "reasoning: {steps: [{tree: ../inner}, {call: 'own.py:end'}]}\n"
        "answer: {conclusion: {choice: ['${thought}']}}",
        "project/mine/own.py": "import pathlib\ndef end(text):\n"
        "    return text + (pathlib.Path(__file__).parent / 'end.txt').read_text()",
        "project/mine/end.txt": "!",
        "project/mine/diary.txt": "not the tree's",
        "project/inner/reasoning.yaml": "steps: []",
        "project/inner/answer.yaml": "conclusion: {choice: [fig]}\ncallback_fn: ../../shared.py:loud",
        "shared.py": "def loud(text):\n    return text.upper()",
    }
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    with tot_lang.load("project/mine/tree.yaml", model="random") as tree:
        tot_lang.tune(tree, [row | {"answer": "FIG!"} for row in echo_rows(20)], "new")
    shutil.rmtree("project")
    Path("shared.py").unlink()
    Path("far").mkdir()
    with tot_lang.load(Path("new").rename("far/away"), model="random") as tree:
        assert tree("x").answer == "FIG!"
    assert not list(Path("far").rglob("diary.txt"))


def test_an_eval_says_how_many_of_its_rows_the_judge_was_fitted_on(capsys):
    rows = fruit_rows(lambda fruit, _: fruit * 2, 36)
    tune(Scripted(judge=None), CHOOSING, rows[:30])
    for some, said in ((rows[26:], True), (rows[30:], False)):
        assert main(["eval", "new", saved(some), "--model", "random"]) == 0
        assert ("judge was fitted on 4 of these" in capsys.readouterr().out) == said


def test_labels_that_are_no_option_are_named_before_the_work():
    rows, told = [*fruit_rows(lambda fruit, _: fruit, 18), {"arg": "odd one", "answer": "kivi"}], []
    tune(Scripted(judge=None), CHOOSING, rows, on_progress=told.append)
    assert told[0].note.endswith("1 of the rows cannot be right, since no option is kivi")


def test_a_tuned_tree_is_tuned_again_with_more_rows():
    rows = echo_rows(60)
    tune(Scripted(imitating), WRITING, rows[:20], "first")

    def needs_its_word(prompt, seed):
        return imitating(prompt, seed) if "Q: later" in prompt.rpartition("Q: ")[0] else "pardon"

    later = [
        {"arg": f"later{'s' * n} later {row['arg']}", "answer": f"LATER{'S' * n}"}
        for n, row in enumerate(rows[20:])
    ]
    with tot_lang.load("first", model=Scripted(needs_its_word)) as tree:
        assert tot_lang.tune(tree, later, "second").helped
    assert shown("second") == rows[:20] + later
    assert Path("second/initial.yaml").read_text().count("from:") == 1


def test_a_tree_of_dicts_is_written_unless_it_holds_live_objects():
    sections = {"prompt": "Q: ${arg}", "inject": {"a": "null", "b": "1"}}, {"steps": []}
    with tot_lang.TreeOfThoughts(*sections, model=Scripted(imitating), runs=None) as tree:
        assert tot_lang.tune(tree, echo_rows(20), "new").state is None
    with tot_lang.load("new", model=(engine := Scripted(imitating)), runs=None) as tree:
        assert tree("so far").answer == "SO" and "- a: null\n- b: 1\n" in engine.prompts()[0]
    assert os.listdir() == ["new"]  # noqa: PTH208
    with pytest.raises(InputError, match="live Python objects"):
        tot_lang.tune(tot_lang.TreeOfThoughts(*sections, {"callback_fn": lambda text: text}), [], "live")


@pytest.mark.parametrize(
    ("rows", "more", "said"),
    [
        (echo_rows(10), [], "too few rows to tune on: it has 10"),
        (echo_rows(10) * 5, [], "10 labelled rows that differ (50 with their twins)"),
        ([*echo_rows(3), *(row | {"answer": ""} for row in echo_rows())], [], "it has 3 labelled rows"),
        (echo_rows(), ["--holdout", "0.9"], "change the holdout"),
        (echo_rows(), ["--holdout", "25"], "holdout is a share"),
        (echo_rows(), ["--minutes", "nan"], "minutes should be above 0"),
        ([{"arg": row["arg"], "label": row["answer"]} for row in echo_rows()], [], "no column 'answer'"),
        (echo_rows(), ["-o", "mine"], "mine exists"),
        (echo_rows(), ["-o", "rows.jsonl/new"], "is not a folder that can be written"),
    ],
)
def test_bad_requests_are_refused_before_a_model_loads(monkeypatch, capsys, rows, more, said):
    monkeypatch.setattr("tot_lang.api.shared.open_engine", lambda *_: pytest.fail("a model was loaded"))
    assert main(["tune", str(write_tree(**WRITING)), saved(rows), "-o", "new", *more]) == 2
    assert said in capsys.readouterr().err
    assert sorted(path.name for path in Path().iterdir()) == ["mine", "rows.jsonl"]


def test_a_newer_or_damaged_state_is_refused_and_resume_says_how_to_go_on(capsys):
    log = tune(Scripted(imitating), WRITING, echo_rows(20), "first").state / "tuning.jsonl"
    assert main(["resume", str(log.parent)]) == 2 and "same `tot tune` command" in capsys.readouterr().err
    text = log.read_text("utf-8")
    for changed, said in (
        (text.replace('"format": 1', '"format": 2'), "format 2"),
        ("[]\n" + text, "damaged"),
    ):
        log.write_text(changed, "utf-8")
        with pytest.raises(InputError, match=f"tuning.jsonl:1: .*{said}"):
            tune(Scripted(imitating), WRITING, echo_rows(20))
