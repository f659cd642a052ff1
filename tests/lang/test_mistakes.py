import codecs
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.scripted import write_tree
from tot_lang import ConfigError, InputError, TreeOfThoughts, load
from tot_lang.api.compiling import compiled
from tot_lang.lang import spec
from tot_lang.lang.source import from_dicts, read_tree
from tot_lang.query import Choice, Json, Regex


def mistakes(**files):
    with pytest.raises(ConfigError) as raised:
        load(write_tree(**files))
    return raised.value.diagnostics


def program(**files):
    return compiled(read_tree(write_tree(**files)))


def where(found):
    return Path(found.place.file).name, found.place.line, found.place.column


@pytest.mark.parametrize(
    ("text", "line", "column", "message", "suggestion"),
    [
        ("search:\n  widht: 3", 2, 3, "unknown key 'widht'", "'width'"),
        ("search: {width: many}", 1, 17, "whole number", "digits"),
        ("search: {width: 0}", 1, 17, "cannot be", "greater than or equal to 1"),
        ("search: {strategy: baem}", 1, 20, "no strategy 'baem'", "'beam'"),
        ("search: {stop: exhust}", 1, 16, "cannot be 'exhust'", "'exhaust'"),
        ("search: {branches: {min: 5, max: 2}}", 1, 20, "above max", "Swap"),
        ("search: {branches: {min: 5}}", 1, 20, "lacks 'max'", "Add max"),
        ("search: {branches: all}", 1, 20, "all needs a choice", "number"),
        ("search: {width: 1}\nsearch: {width: 2}", 2, 1, "written twice", "line 1"),
        ("vital:\n  items: Is it right?", 2, 10, "should be a list", "[one, two]"),
        ("vital: {items: [Is it right?]}", 1, 28, "not valid YAML", "quotes"),
        ("vital:\n  items:\n    - Answer: 4", 3, 7, "unknown key 'Answer'", "quotes"),
        ("vital:\n  items:\n    - Is this right: 4", 3, 7, "unknown key", "quotes"),
        ("stopping:\n  suffix: Answer: 4", 2, 17, "not valid YAML", "quotes"),
        ("thought:\n  regex: [0-9]+", 2, 15, "not valid YAML", "quotes"),
        ("thought:\n  regex: [0-9]", 2, 10, "should be text", "quotes"),
        ("thought:\n\tregex: a", 2, 1, "not valid YAML", "tabs"),
        ("thought: {regex: '(a'}", 1, 18, "regex is invalid", "Escape"),
        ("thought: {regex: '(?=a)b'}", 1, 18, "cannot be enforced", "Look-arounds"),
        ("thought: {regex: 'a{99999}'}", 1, 18, "repeats over", "max_tokens"),
        ("thought: {regex: a, choice: [b]}", 1, 10, "exclude each other", "Keep one"),
        ("thought: {grammar: 'start: missing'}", 1, 20, "grammar is invalid", "Lark"),
        ("thought: {json: {type: strnig}}", 1, 17, "cannot be enforced", "JSON Schema"),
        ("thought: {type: integer}", 1, 17, "no type 'integer'", "int"),
        ("thought: {moves: true}", 1, 18, "no world", "world"),
        ("thought: {}\nsteps: []", 1, 1, "exclude each other", "Keep one"),
        ("thought:\n  prompt: |\n    one\n    two ${agr}", 4, 9, "nothing is named 'agr'", "'arg'"),
        ("thought: {prompt: '${arg'}", 1, 19, "not a name in braces", "$$"),
        ("thought: {prompt: '${state.x}'}", 1, 20, "nothing is named 'state'", "arg"),
        ("graded: {items: [{weight: 2}]}", 1, 18, "needs ask or call", "question"),
        ("graded: {items: [{ask: a, weight: .nan}]}", 1, 35, "should be a number", "digits"),
        ("vital: {items: [{call: nowhere.py:f}]}", 1, 24, "cannot read nowhere.py", "Put it in"),
        ("world: !!python/object:os.system x", 1, 8, "tags", "quotes"),
        ("- a list", 1, 1, "should be keys and values", "key: value"),
    ],
)
def test_a_mistake_has_its_place_and_a_suggestion(text, line, column, message, suggestion):
    found = mistakes(reasoning=text)[0]
    assert where(found) == ("reasoning.yaml", line, column)
    assert message in found.message
    assert suggestion in found.suggestion
    assert "tags" in message or len(mistakes(reasoning=text)) == 1


def test_every_mistake_of_all_three_files_is_reported_once():
    found = mistakes(
        initial="imputs: {word: str}\nprompt: ${word} ${wrod}",
        reasoning="thougt: {regex: '('}\nsearch: {width: -1}\nvital: {items: [[1], '${nope}']}",
        answer="validation: {items: [{ask: Right, proves: true}, {call: 'checks.py:okk'}]}",
        checks="def ok(x): return True",
    )
    assert [where(one) for one in found] == [
        ("answer.yaml", 1, 22),
        ("answer.yaml", 1, 57),
        ("initial.yaml", 1, 1),
        ("initial.yaml", 2, 17),
        ("reasoning.yaml", 1, 1),
        ("reasoning.yaml", 1, 17),
        ("reasoning.yaml", 2, 17),
        ("reasoning.yaml", 3, 17),
        ("reasoning.yaml", 3, 23),
    ]
    assert all(one.suggestion for one in found)


def test_a_broken_file_causes_no_false_mistakes_in_the_others():
    (found,) = mistakes(initial="inputs: {word: str", reasoning="thought: {prompt: '${word}'}")
    assert where(found)[0] == "initial.yaml"


def test_code_that_fails_to_import_is_one_mistake_with_its_line():
    (found,) = mistakes(
        reasoning="vital: {items: [{call: checks.py:a}, {call: checks.py:b}]}", checks="x = 1\n1 / 0"
    )
    assert "line 2: ZeroDivisionError" in found.message


def test_a_check_may_only_name_what_exists():
    (found,) = mistakes(
        initial="inputs: {word: str}",
        answer="validation: {items: [{call: checks.py:ok}]}",
        checks="def ok(result, wrod, extra=1): return True",
    )
    assert "'wrod'" in found.message
    assert "'word'" in found.suggestion


def test_derived_values_and_state_are_checked_before_any_run():
    found = mistakes(
        initial="prepare: checks.py:derive\nprompt: ${size} ${sise}",
        reasoning="world: checks.py:W\nthought: {prompt: '${state.left} ${state.lft}'}",
        checks="""
        from tot_lang import World
        def derive(arg): return {"size": len(arg)}
        class W(World):
            def start(self, size): return size
            def step(self, state, move): return state
            def view(self, state): return {"left": state}
        """,
    )
    assert ["'size'" in found[0].suggestion, "'state.left'" in found[1].suggestion] == [True, True]
    assert len(found) == 2


def test_text_stays_as_written():
    compiled_tree = program(
        initial="inputs: {when: {default: 1:30}, n: {type: int, default: 010}}\n"
        "preamble: 1e-3\nprompt: $when $n",
        reasoning="thought: {choice: [yes, no, 1:30, 010, 1e-3, null, On], temperature: 1e-3}",
    )
    assert compiled_tree.steps[0].shape == Choice(("yes", "no", "1:30", "010", "1e-3", "null", "On"))
    assert compiled_tree.steps[0].temperature == 0.001
    assert [one.default for one in compiled_tree.inputs] == ["1:30", 10]
    assert compiled_tree.preamble.render({}) == "1e-3"


def test_a_json_schema_gets_json_types_but_keeps_its_words():
    step = program(
        reasoning="thought: {json: {type: array, maxItems: 2, items: {enum: [yes, no, 3]}}}"
    ).steps[0]
    assert step.shape == Json('{"type": "array", "maxItems": 2, "items": {"enum": ["yes", "no", 3]}}')


def test_anchors_and_merges_work():
    steps = program(
        reasoning="steps:\n- &s {regex: '^[0-9]+$', max_tokens: 3}\n- {<<: *s, max_tokens: 5}"
    ).steps
    assert [(step.shape, step.max_tokens) for step in steps] == [(Regex("[0-9]+"), 3), (Regex("[0-9]+"), 5)]


@pytest.mark.parametrize("encode", [lambda t: codecs.BOM_UTF8 + t.encode(), lambda t: t.encode("utf-16")])
def test_files_as_windows_saves_them(encode):
    folder = write_tree("my tree", initial=None)
    (folder / "initial.yml").write_bytes(encode("prompt: |\r\n  é ${arg}\r\n  b\r\n"))
    assert compiled(read_tree(folder)).prompt.render({"arg": "x"}) == "é x\nb\n"


def test_one_file_holds_a_whole_tree():
    Path("one.yaml").write_text("initial: {prompt: 'Q ${arg}'}\nreasoning:\n  search: {widht: 1}\n")
    with pytest.raises(ConfigError, match=r"one\.yaml:3:12"):
        load("one.yaml")


def test_a_missing_tree_is_named():
    with pytest.raises(InputError, match="Did you mean 'game24'"):
        load("game42")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a: " + "[" * 5000, "nested more than"),
        ("a: &a [*a]", "nested more than"),
        ("a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12)), "aliases"),
        ("#" * 1_000_001, "larger than"),
    ],
    ids=["deep", "cycle", "bomb", "large"],
)
def test_limits_are_refused(text, cause):
    assert cause in mistakes(initial=text)[0].message


def test_a_dict_may_not_name_code():
    with pytest.raises(ConfigError, match=r"answer\.callback_fn.*read from disk"):
        TreeOfThoughts(answer={"callback_fn": "os:system"})


def test_an_override_is_blamed_for_its_own_mistake():
    with pytest.raises(ConfigError, match=r"--set reasoning\.search\.widht: error") as raised:
        load("game24", overrides={"reasoning.search.widht": "8"})
    assert "'width'" in str(raised.value)


def test_an_override_reaches_into_lists_and_keeps_text():
    changes = {"reasoning.steps.1.regex": "[0-9]+", "reasoning.budget.seconds": "3"}
    changed = compiled(read_tree(write_tree(reasoning="steps: [{}, {}]")), changes)
    assert (changed.steps[1].shape, changed.limits.seconds) == (Regex("[0-9]+"), 3)


def test_branches_at_temperature_zero_are_explained():
    (warning,) = program(reasoning="thought: {temperature: 0}\nsearch: {branches: 5}").warnings
    assert "5 branches at temperature 0" in warning.message
    assert not program(reasoning="thought: {temperature: 0, choice: [a, b]}\nsearch: {branches: 5}").warnings


def _all_keys():
    models = [
        value for value in vars(spec).values() if isinstance(value, type) and issubclass(value, spec.Section)
    ]
    return sorted({info.alias or name for model in models for name, info in model.model_fields.items()})


_scalars = (
    st.none() | st.booleans() | st.integers(-1, 3) | st.sampled_from(["", "a", "${x}", "all", "int", "a:b"])
)
_data = st.recursive(
    _scalars,
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(_all_keys()), inner, max_size=4)
    ),
)


@settings(max_examples=300)
@given(st.sampled_from(["initial", "reasoning", "answer"]), st.data())
def test_any_data_compiles_or_is_explained(section, data):
    keys = list(spec.TreeSpec.model_fields[section].annotation.model_fields)
    tree = {section: data.draw(st.dictionaries(st.sampled_from(keys), _data, max_size=3))}
    try:
        assert compiled(from_dicts(tree)).name == "tree"
    except ConfigError as error:
        assert error.diagnostics
        assert all(found.suggestion for found in error.diagnostics)


def test_the_schema_accepts_the_shipped_trees_and_rejects_a_typo():
    import jsonschema

    from tot_lang.lang.source import SHIPPED

    schema = spec.TreeSpec.model_json_schema()
    folders = [path.parent for path in SHIPPED.glob("*/initial.yaml")]
    assert folders
    for folder in folders:
        jsonschema.validate(
            {p.stem: yaml.safe_load(p.read_bytes()) or {} for p in folder.glob("*.yaml")}, schema
        )
    jsonschema.validate(
        {"reasoning": {"vital": {"items": ["Is it?"]}, "search": {"branches": "all"}}}, schema
    )
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"reasoning": {"search": {"widht": 2}}}, schema)


def test_a_regex_with_nested_repeats_compiles():
    nested = r"(([^A\n]|A[^n\n])[^\n]{0,120}\n){0,8}Answer: [^\n]{1,60}"
    solve = TreeOfThoughts(reasoning={"steps": []}, answer={"conclusion": {"regex": nested}}, model="random")
    assert "Answer: " in solve("x").answer


def test_a_missing_file_is_an_empty_one_unless_it_is_there_misspelled():
    folder = write_tree(initial=None, reasoning="steps: []", answer=None)
    (folder / "work.yaml").touch()
    assert load(folder, model="random")("x").status == "unverified"
    (folder / "answers.yaml").touch()
    with pytest.raises(ConfigError, match=r"missing, but answers\.yaml is here"):
        load(folder)
