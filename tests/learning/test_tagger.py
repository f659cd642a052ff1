"""The tagger: what it reads out of a text, how a search uses it, and when `tot tune` takes it."""

import json
import random
from dataclasses import replace
from pathlib import Path

import pytest

import tot_lang
from tests.scripted import Scripted
from tot_lang.errors import ConfigError
from tot_lang.learning import judge_file
from tot_lang.learning.tagger_fitting import fit_tagger, marked
from tot_lang.query import Spent, Weights
from tot_lang.shapes.passages import why_no_passage

STRING = {"type": "string"}
TRIP = {"properties": {"origin": STRING, "goal": STRING, "seats": {"type": "integer"}}}


def place(draw):
    return " ".join("".join(draw.choices("bdgklmnaeiou", k=6)).title() for _ in range(draw.randint(1, 2)))


def trips(count=80, seed=0):
    """No place occurs twice, so a dictionary knows none."""
    draw, rows = random.Random(seed), []
    for _ in range(count):
        answer = {"origin": place(draw), "goal": place(draw), "seats": draw.randint(2, 99)}
        answer = {field: answer[field] for field in draw.sample(list(answer), draw.randint(2, 3))}
        said = {"origin": "from {}", "goal": "to {}", "seats": "for {} of us"}
        rows.append(
            {"text": "go " + " ".join(said[k].format(v) for k, v in answer.items()), "answer": answer}
        )
    return rows


def fitted(rows):
    return fit_tagger("text", [marked(row["text"], row["answer"]) for row in rows])


def tuned(engine, rows, schema=TRIP):
    with tot_lang.load("extract", model=engine) as tree:
        return tot_lang.tune(tree, rows, "new", inputs={"schema": schema})


def silent():
    return Scripted(lambda prompt, seed: "{}")


def test_it_reads_values_that_it_has_never_seen():
    best = fitted(trips()).readings("go to San Marino for 140 of us from Oslo")[0]
    assert best.record == {"goal": "San Marino", "seats": 140, "origin": "Oslo"}


@pytest.mark.parametrize(
    "text", ["", "to A to B to C", "from  Ōsaka\nto 東京 for ٣ of us, for 007 of us", "to X " * 3000]
)
def test_readings_differ_and_are_passages_with_the_likeliest_first(text):
    found = fitted(trips()).readings(text)
    assert len({json.dumps(one.record, sort_keys=True) for one in found}) == len(found) > 0
    assert [one.log_chance for one in found] == sorted((one.log_chance for one in found), reverse=True)
    for field, value in (item for one in found for item in one.record.items()):
        assert isinstance(value, int) if field == "seats" else why_no_passage(value, text) is None


def test_a_short_value_is_not_marked_inside_a_long_one():
    row = marked("New York Pizza in New York", {"city": "New York", "name": "New York Pizza"})
    assert row.places == {"name": range(14), "city": range(18, 26)}


@pytest.mark.parametrize("value", ["Rome", "Os", ["Oslo"], True, {"name": "Oslo"}, ""])
def test_objects_that_are_not_copied_give_no_tagger(value):
    assert fitted([{"text": "True in Oslo", "answer": {"city": value}}] * 20) is None


def test_a_field_that_labels_give_as_null_is_null_where_the_text_lacks_it():
    rows = [row | {"answer": dict.fromkeys(TRIP["properties"]) | row["answer"]} for row in trips()]
    best = fitted(rows).readings("go from Oslo to Bergen")[0]
    assert best.record == {"origin": "Oslo", "goal": "Bergen", "seats": None}


def test_its_file_gives_the_same_readings_and_a_damaged_one_is_refused():
    tagger, text = fitted(trips()), "go to Bergen from Oslo"
    assert judge_file.loads(judge_file.dumps(tagger)).readings(text) == tagger.readings(text)
    Path("cut.safetensors").write_bytes(judge_file.dumps(replace(tagger, fields=tagger.fields[1:])))
    with pytest.raises(ConfigError, match="safetensors is damaged: the array weights"):
        tot_lang.load(
            "extract",
            overrides={"reasoning.graded.items": [{"learned": str(Path.cwd() / "cut.safetensors")}]},
        )


def test_tuning_takes_it_alone_where_the_model_adds_nothing():
    tuning = tuned(silent(), trips())
    assert (tuning.before.correct, tuning.after.correct, tuning.after.n) == (0, 20, 20)
    controls = {one.name: one.correct for one in tuning.controls}
    assert (controls["a tagger of words"], controls["a dictionary of the rows' values"]) == (20, 0)
    assert [part.name for part in tuning.parts] == ["judge: a tagger of words, alone"]
    with tot_lang.load("new", model=(engine := silent())) as tree:
        result = tree("go to Bergen from Oslo", TRIP)
    assert (result.answer, result.status) == ({"goal": "Bergen", "origin": "Oslo"}, "unverified")
    assert result.confidence > 0.5
    assert engine.queries == []


def test_another_schema_is_left_to_the_model():
    tuned(silent(), trips())
    events = []
    with tot_lang.load("new", model=Scripted(lambda *_: '{"town": "Oslo"}'), on_event=events.append) as tree:
        assert tree("go from Oslo", {"properties": {"town": STRING}}).answer == {"town": "Oslo"}
    assert "has no reading in this shape" in repr(events)


class Geographer(Scripted):
    """It writes nothing of use, but knows a river from a town."""

    def __init__(self, answers):
        super().__init__(lambda prompt, seed: "{}")
        self.answers = answers

    async def weigh(self, query):
        weights = [1.0 if json.loads(one) in self.answers else 1e-6 for one in query.shape.options]
        return Weights(tuple(weight / sum(weights) for weight in weights), Spent())


def test_the_model_chooses_among_the_readings_where_it_knows_more():
    draw = random.Random(0)
    names = [place(draw) for _ in range(160)]
    rows = [{"text": f"go to {name}", "answer": {draw.choice(["town", "river"]): name}} for name in names]
    engine = Geographer([row["answer"] for row in rows])
    tuning = tuned(engine, rows, {"properties": {"town": STRING, "river": STRING}})
    alone = next(one for one in tuning.controls if one.name == "a tagger of words")
    assert tuning.parts[-1].name == "judge: a tagger of words, with the model"
    assert alone.correct < 30 < tuning.after.correct


def test_a_model_that_reads_better_is_not_displaced():
    draw = random.Random(0)
    rows = [
        {"text": f"go to {(name := place(draw))}", "answer": {draw.choice(["origin", "goal"]): name}}
        for _ in range(120)
    ]
    answers = {row["text"]: json.dumps(row["answer"]) for row in rows}
    tuning = tuned(Scripted(lambda prompt, seed: answers[prompt.split("Text: ")[-1].split("\n")[0]]), rows)
    assert (tuning.after.score, tuning.parts) == (1, [])


def test_with_two_schemas_each_gets_only_its_own_fields():
    goal = {"properties": {"goal": STRING}}
    short = [
        {"text": row["text"], "schema": goal, "answer": {"goal": row["answer"]["goal"]}}
        for row in trips(40, 1)
        if "goal" in row["answer"]
    ]
    with tot_lang.load("extract", model=silent()) as tree:
        tot_lang.tune(tree, [row | {"schema": TRIP} for row in trips()] + short, "new")
    with tot_lang.load("new", model=silent()) as tree:
        assert tree("go from Oslo to Bergen", goal).answer == {"goal": "Bergen"}
        assert tree("go from Oslo to Bergen", TRIP).answer == {"origin": "Oslo", "goal": "Bergen"}
