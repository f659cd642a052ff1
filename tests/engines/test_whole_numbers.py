"""A shape never changes the number that the model means. Scripted logits say what it means."""

import json

import pytest

from tests.engines.test_llamacpp_text import kit, says  # noqa: F401 (a fixture)
from tot_lang.engines.llamacpp.prompts import Encoded
from tot_lang.engines.llamacpp.trie import Trie
from tot_lang.engines.llamacpp.writing import Writer
from tot_lang.query import Json, Prompt, Query, Regex
from tot_lang.shapes.numbers import FLOAT, INTEGER

INT, REAL = Regex(INTEGER), Regex(FLOAT)


def schema(kind, **more):
    return Json(json.dumps({"type": kind, **more}))


def field(kind, **more):
    return schema("object", properties={"n": {"type": kind, **more}}, required=["n"])


INTS = schema("array", items={"type": "integer"})


@pytest.fixture
def write(kit):  # noqa: F811
    def written(shape, meant):
        # Its second choice is always a digit, which a mask would gladly take.
        script = {meant[:at]: {"7": 0.01, meant[at]: 1} for at in range(len(meant))}
        return kit.write(shape, script, cap=40)

    return written


@pytest.mark.parametrize(
    ("shape", "meant", "read"),
    [
        (INT, "3,400", "3400"),
        (INT, "-1,234,567 cats", "-1234567"),
        (INT, "3, so", "3"),
        (INT, "42. So", "42"),
        (INT, "42.00 so", "42"),
        (INT, "3 eggs", "3"),
        (INT, "3em", "3"),
        (REAL, "1.5e-3", "1.5e-3"),
        (REAL, "6.02e23.", "6.02e23"),
        (REAL, "1,250.5", "1250.5"),
        (REAL, "42. So", "42"),
        (REAL, ".5", ".5"),
        (Regex("[0-9,]+"), "3,400", "3,400"),
        (Regex("[0-9]+ cats"), "3,400 cats", "3400 cats"),
        (Regex("[0-9]{1,3}(,[0-9]{3})*"), "3, so", "3"),
        (schema("number"), "6.02e23", "6.02e23"),
        (schema("number"), "42. So", "42"),
        (schema("number", minimum=0), "6.02e23", "6.02e23"),
        (schema("number", minimum=0, maximum=1), "2.5e-3", "2.5e-3"),
        (schema("integer"), "3,400", "3400"),
        (schema("string"), '"3,400.x"', '"3,400.x"'),
        (field("number"), '{"n": 1e6}', '{"n": 1e6}'),
        (field("integer"), '{"n": 12,500}', '{"n": 12500}'),
        (INTS, "[3, 400]", "[3, 400]"),
        (INTS, "[3,400, 1,200]", "[3400, 1200]"),
        (INTS, "[1,000]", "[1000]"),
    ],
)
def test_a_number_is_read_whole(write, shape, meant, read):
    reply = write(shape, meant)
    assert (reply.text, reply.finish) == (read, "stop")


@pytest.mark.parametrize(
    ("shape", "meant"),
    [
        (INT, "3.75"),
        (INT, "1e6"),
        (INT, "1/2"),
        (INT, "3,40"),
        (INT, "3,400.5"),
        (INT, "1234,567"),
        (INT, "3 million"),
        (INT, "007"),
        (REAL, "1,5"),
        (REAL, "6.02 x 10^23"),
        (Regex("[0-9]+"), "-5"),
        (Regex("[1-5]"), "10"),
        (Regex(r"[0-9]+\.[0-9]{2}"), "3.14159"),
        (schema("integer", maximum=100), "250"),
        (schema("integer", minimum=10), "5"),
        (schema("integer", minimum=0), "-5"),
        (schema("number", minimum=0), "-5"),
        (schema("number", maximum=100), "250"),
        (field("integer"), '{"n": 3.75}'),
        (field("integer", maximum=127), '{"n": 129}'),
    ],
)
def test_a_number_that_its_shape_cannot_hold_is_rejected(write, shape, meant):
    reply = write(shape, meant)
    assert reply.finish == "misfit"
    assert reply.reason.startswith("the model meant")


def test_a_bound_that_the_mask_misses_is_still_held(kit):  # noqa: F811
    script = {"": {"0": 1}, "0": {"</s>": 1, ".": 0.1}, "0.": {"2": 1}}
    reply = kit.write(schema("number", exclusiveMinimum=0, maximum=0.5), script)
    assert reply.finish == "stop"
    assert 0 < float(reply.text) <= 0.5


def test_a_sign_is_seen_after_the_opening_space(kit):  # noqa: F811
    script = {"": {" ": 1}, " ": {"-": 1, "5": 0.1}, " -": {"5": 1}}
    assert kit.write(Regex("[0-9]+"), script, lead=" ").reason.startswith("the model meant -5")


@pytest.mark.parametrize("shape", [INT, Regex("[0-9]")])
@pytest.mark.parametrize("room", range(1, 8))
def test_the_end_of_the_context_cuts_no_number(kit, shape, room):  # noqa: F811
    def reply(meant):
        job = Writer(Trie(), kit.masks, 1 + room).write(Encoded((1,), "", ()), Query(Prompt(""), shape, 40))
        return kit.drive(job, says(*meant))

    assert reply("3.75").finish in ("context", "misfit")
    assert (reply("3. So").text, reply("3. So").finish) == ("3", "stop" if room > 1 else "context")
