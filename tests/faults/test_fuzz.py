"""Any text is read or refused with one of our errors. Each @example once crashed."""

import contextlib
import json
from pathlib import Path

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from tot_lang import ConfigError, InputError, load
from tot_lang.analysis import diagrams, traces
from tot_lang.analysis.labels import labelled_runs
from tot_lang.errors import Place
from tot_lang.lang.inputs import Input, bind
from tot_lang.lang.template import Template
from tot_lang.store import LOG, read_tree_of
from tot_lang.user_code.expressions import ExpressionError, parse, to_sympy, written
from tot_lang.yaml_reader import read_yaml


def texts(*pieces):
    return st.lists(st.sampled_from(pieces) | st.characters(), max_size=14).map("".join)


@given(texts("$", "${", "}", "${a.", "${b.", "a", "b", "c", ".", "0", "²", "٣", "_", " ", "\n", "upper"))
@example("${a." + "9" * 5000 + "}")
@example("${b.upper}")
def test_a_template_renders_or_is_refused(text):
    try:
        template = Template.parse(text, Place("here"))
    except ValueError as error:
        assert "is not a name in braces" in str(error)
        return
    with contextlib.suppress(ConfigError):
        assert " at 0x" not in template.render({"a": [{"c": None}, 1], "b": "text"})


@given(
    texts(*"[]{}:,-?&*!|>'\"%#\\\t\n ", "a", ": ", "- ", "<<: ", "&a ", "*a", "!!", "---\n", "\n  ", "\\U")
)
@example('"\\UFFFFFFFF"')
@example('"\\U00110000"')
@example("%YAML 1." + "1" * 5000)
def test_yaml_is_read_or_has_a_mistake(text):
    document = read_yaml(text, "file")
    assert document.readable or document.mistakes
    json.dumps(document.data, ensure_ascii=False).encode()


@given(
    st.sampled_from(["int", "float", "bool", "str", "json", "list[int]", "list[float]", "list[str]"]),
    texts(*"[](){},;'\" \n-.e019", "NaN", "null", "1e999", "\\ud800"),
)
@example("json", "[NaN]")
@example("json", "1e999")
@example("json", '"\\ud800"')
def test_an_input_can_be_logged_or_is_refused(kind, text):
    with contextlib.suppress(InputError):
        bound = bind([Input("a", kind)], [text], {})
        assert json.loads(json.dumps(bound, allow_nan=False, ensure_ascii=False).encode()) == bound


@given(texts(*"x019.+-*/^()|√²⁻½", "e", "e-", "00000", "ln(", "exp(", "atan(", "sinh(", "1e99", "1e-99"))
def test_an_expression_has_a_bounded_value_or_is_refused(text):
    with contextlib.suppress(ExpressionError):
        assert all(abs(part.size or 0) <= 1e200 for part in parse(text).walk())


@given(
    st.recursive(
        st.sampled_from(["x", "0", "99", "1e99", "1e-99", "pi", "(x-x)", "(-1)"]),
        lambda part: st.builds(
            str.format, st.sampled_from(["({}+{})", "({}/{})", "({})^({})", "exp({})", "ln({})"]), part, part
        ),
        max_leaves=6,
    )
)
@example("0^exp(exp(log2(x-x)))")
@example("(x-x+1e100)^99")
def test_a_formula_can_be_written_out_or_is_refused(text):
    with contextlib.suppress(ExpressionError):
        assert written(to_sympy(parse(text)))


@pytest.fixture(scope="module")
def events(tmp_path_factory):
    run = load("game24", model="random", runs=tmp_path_factory.mktemp("runs"))("2 3 4").run
    return [json.loads(line) for line in (run / LOG).read_text("utf-8").splitlines()]


def stored(events):
    Path(LOG).write_text("".join(f"{json.dumps(event)}\n" for event in events))
    return Path()


def read_everywhere(folder):
    tree = read_tree_of(folder)
    assert len(list(tree.walk())) <= len(tree.nodes)
    (run,) = labelled_runs([folder], verified_only=True)
    for rows in (traces.chats, traces.labelled_steps, traces.preference_pairs):
        list(rows(run))
    list(diagrams.dot(tree))


VALUES = st.sampled_from(
    [None, "", "0", "0.1", "0.9", "root", -1, 0, 10**400, 1.5, True, [], [0], {}, "\ud800"]
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=80)
@given(st.data())
def test_a_changed_log_is_read_or_refused_by_line(events, data):
    changed = list(events)
    for _ in range(data.draw(st.integers(1, 3))):
        at = data.draw(st.integers(0, len(changed) - 1))
        event = changed.pop(at)
        if data.draw(st.booleans()):
            changed.insert(at, event | {data.draw(st.sampled_from(sorted(event))): data.draw(VALUES)})
        elif data.draw(st.booleans()):
            changed.insert(data.draw(st.integers(0, len(changed))), event)
    try:
        read_everywhere(stored(changed))
    except InputError as error:
        assert f"{LOG}:" in str(error)


@pytest.mark.parametrize(
    "node",
    [
        {"node": "0.99", "kind": "thought"},
        {"node": "7", "kind": "root"},
        {"node": "0", "kind": "thought", "parent": "0.1"},
        {"node": '0."', "kind": "thought", "parent": "0"},
    ],
)
def test_a_node_whose_id_is_not_its_path_is_damage(events, node):
    with pytest.raises(InputError, match=f"{LOG}:{len(events) + 1}: the log is damaged"):
        read_tree_of(stored([*events, {"type": "proposed", "text": ""} | node]))


@pytest.mark.parametrize("node", [None, "", "0.99"])
def test_an_answer_on_no_node_is_damage(events, node):
    with pytest.raises(InputError, match=f"{LOG}:{len(events)}: the log is damaged: no node"):
        read_tree_of(stored([*events[:-1], events[-1] | {"node": node}]))


def test_two_logs_in_one_file_are_not_taken_for_one_run(events):
    with pytest.raises(InputError, match=f"{LOG}:{len(events) + 1}: the log is damaged"):
        read_tree_of(stored(events * 2))
