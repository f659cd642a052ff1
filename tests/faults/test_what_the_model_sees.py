"""What the user wrote reaches the model as it was written, or the tree is refused."""

import pytest

from tests.scripted import write_tree
from tot_lang.api.compiling import compiled
from tot_lang.lang.source import from_dicts


@pytest.mark.parametrize(
    "text",
    [
        "Ticket #12 is late",
        "Note: be brief",
        "Q: ",
        " two\nlines ",
        "[draft]",
        "{x}",
        "- a",
        "&a b",
        "# A",
        "|",
    ],
)
@pytest.mark.parametrize("key", ["initial.preamble", "initial.prefix", "initial.inject.tone"])
def test_set_keeps_text_as_typed(key, text):
    value = compiled(from_dicts({}), {key: text}).spec.model_dump()
    for part in key.split("."):
        value = value[part]
    assert value == text


def test_set_still_reads_quotes_null_numbers_and_structures():
    settings = {
        "initial.inputs.arg": "{default: x}",
        "initial.inputs.arg.default": "Room #4: hot",
        "initial.preamble": r'"a\nb"',
        "initial.prompt": "null",
        "reasoning.search.width": "3",
        "reasoning.thought.after": "",
        "reasoning.vital.items": "[Good, Fine]",
        "reasoning.vital.items.0": "Check: is #1 right?",
    }
    spec = compiled(from_dicts({"initial": {"prompt": "old $arg"}}), settings).spec
    assert (spec.initial.preamble, spec.initial.prompt) == ("a\nb", None)
    assert spec.initial.inputs["arg"].default == "Room #4: hot"
    assert (spec.reasoning.search.width, spec.reasoning.thought.after) == (3, "")
    assert [item.ask for item in spec.reasoning.vital.items] == ["Check: is #1 right?", "Fine"]


def test_json_inputs_are_shown_as_json_and_items_stay_apart(tot):
    tree = write_tree(
        initial="inputs: {o: json, t: 'list[str]'}\nprompt: $o|${o.grid}|${o.paid}|${o.item}|$t"
    )
    order = '{"paid": true, "item": "thé", "grid": [[1, 2], [5, null]]}'
    output = tot("compile", tree, order, "--input", "t=Paris, Texas", "--input", "t=Rome")[1]
    assert f'{order}|[[1, 2], [5, null]]|true|thé|["Paris, Texas", "Rome"]' in output
    assert '\n["a", true]\n' in tot("compile", write_tree(initial="inputs: {o: json}"), '["a",true]')[1]


@pytest.mark.parametrize(
    ("initial", "status", "said"),
    [
        ("inputs: {note: str}\nprompt: 'Note: {{ note }}'", 2, "{{ note }} is plain text"),
        ("inputs: {a: str, note: str}\nprompt: '$a {note}'", 2, "Write ${note}."),
        ("prompt: Is it food?", 2, "it uses no input"),
        ("inputs: {a: str, b: str}\nprompt: $a", 0, "initial.inputs.b: nothing uses this input"),
    ],
)
def test_an_input_that_the_model_never_sees_is_named(tot, initial, status, said):
    found, _, errors = tot("check", write_tree(initial=initial))
    assert (found, said in errors) == (status, True)


@pytest.mark.parametrize(
    "initial",
    ["inputs: {}\nprompt: A poem.", "prompt: '$arg as {arg}'", "prepare: checks.py:loud\nprompt: $loud"],
)
def test_an_input_may_reach_the_model_in_any_way(tot, initial):
    tree = write_tree(initial=initial, checks="def loud(arg):\n    return {'loud': arg.upper()}\n")
    assert tot("check", tree)[::2] == (0, "")


@pytest.mark.parametrize(
    ("shape", "good", "bad"),
    [
        ("{type: 'list[str]'}", "[soup, salt]", "'soup, salt'"),
        ("{choice: [food, travel]}", "food", "meals"),
        ("{choice: ['${arg}', travel]}", "soup", "food"),
        ("{type: int}", "12", "twelve"),
        ("{grammar: 'start: /a+/'}", "aa", "ab"),
        ("{grammar: 'start: / a+/'}", "aa", "ab"),
        ("{json: {properties: {n: {type: integer}}, required: [n]}}", "{n: 1}", "{m: 1}"),
        ("{}", '"one line\\n"', '"two\\nlines"'),
    ],
)
def test_an_example_must_fit_the_shape(tot, shape, good, bad):
    def check(thought, answer):
        initial = f"examples: [{{inputs: {{arg: soup}}, thoughts: [{thought}], answer: {answer}}}]"
        return tot("check", write_tree("t", initial, f"steps: [{shape}]", f"conclusion: {shape}"))[::2]

    assert check(good, good) == (0, "")
    for what, (status, errors) in (("answer", check(good, bad)), ("thought", check(bad, good))):
        assert status == 2
        assert f"initial.yaml:1:12: error: this example fails: the model could not write the {what}" in errors
