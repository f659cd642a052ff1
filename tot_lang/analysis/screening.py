"""What is found about labelled rows before a model loads: some cannot be scored, and some cannot be won."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

from pydantic_core import SchemaError, SchemaValidator, core_schema

from tot_lang.analysis.matching import bare, from_json, matches
from tot_lang.analysis.quantities import read_quantity
from tot_lang.data import Problem
from tot_lang.data.rows import MAX_BYTES
from tot_lang.errors import InputError
from tot_lang.events import worded
from tot_lang.files import read_bytes
from tot_lang.lang.criteria.learned import learned
from tot_lang.lang.inputs import bind
from tot_lang.lang.program import Program
from tot_lang.meaning.numbers import folded
from tot_lang.query import Choice, Json, Regex, unanchored

FIGURES = "tuning.json"  # In a tuned tree's folder.
_DRESSES = ("{}", "({})", "{})", "({}) x", "**{}**", '"{}"', "'{}'", "`{}`", "\\boxed{{{}}}")
_LEADS = ("", "answer: ", "the answer is ", "so the answer is ", "final answer: ")
_MAY_WRITE_DIGITS = re.compile(r"\d|\\[dwSp]|\[\^|(?<!\\)\.")


def is_example(program: Program, problem: Problem, common: Mapping[str, object]) -> bool:
    """Whether the tree's prompt shows this very problem, worked."""
    if not program.examples:
        return False
    try:
        inputs = bind(program.inputs, (), {**problem.inputs, **common})
    except InputError:
        return False
    names = [one.name for one in program.inputs if not one.local]
    return any(
        _shows(program, example.text, inputs)
        if example.text is not None
        else all(folded(example.inputs.get(name)) == folded(inputs[name]) for name in names)
        for example in program.examples
    )


def _shows(program: Program, text: str, inputs: Mapping[str, object]) -> bool:
    if any(head not in inputs for head, *_ in program.prompt.paths):
        return False
    prompt = program.prompt.render(inputs).strip()
    last = program.prompt.parts[-1]
    # A prompt that ends with its input must end a line there: "2 + 2" is not "2 + 2 + 3".
    end = "" if isinstance(last, str) and last.strip() else "\n"
    return f"\n{prompt}{end}".casefold() in f"\n{text}\n".casefold()


def row_digest(problem: Problem) -> str:
    """Of its inputs, in whatever case and spacing."""
    texts = sorted(worded(value).casefold().split() for value in problem.inputs.values())
    return hashlib.blake2b(ascii(texts).encode(), digest_size=5).hexdigest()


def fitted_on(program: Program) -> set[str]:
    """The digests of the rows that a tuned tree's judge has learned from."""
    if program.source.folder and learned(program):
        with suppress(InputError, ValueError, LookupError, TypeError, AttributeError):
            figures = json.loads(read_bytes(program.source.folder / FIGURES, MAX_BYTES))
            return set(figures["fitted_on"].split())
    return set()


def require_winnable(program: Program, problems: Sequence[Problem], data: str) -> None:
    """Refuse labels of which the conclusion's shape can write none. Code may turn it into anything."""
    if program.callback or program.world_defines("answer") or program.world_defines("judge"):
        return
    labelled = [one for one in problems if one.expected is not None and one.grader is None]
    if not labelled or any(_can_write(program, one) for one in labelled):
        return
    labels = list(dict.fromkeys(f"{one.expected!s:.40}" for one in labelled))
    raise InputError(
        f"no row of {data} can ever be right: its answers are {_some(labels)}, but the tree's conclusion is "
        f"{_shape_in_words(program)}. Change one of them, or name a function under answer.eval.grade."
    )


def unoffered(program: Program, problems: Iterable[Problem], data: str) -> list[str]:
    """A warning about labels that are none of a choice's options, which is mostly a slip in one of them."""
    is_plain = not (program.callback or program.world) and isinstance(program.conclusion.shape, Choice)
    labelled = (one for one in problems if is_plain and one.expected is not None and one.grader is None)
    if not (lost := [f"{one.expected!s:.40}" for one in labelled if not _can_write(program, one)]):
        return []
    labels = _some(list(dict.fromkeys(lost)))
    return [f"{data}: warning: {len(lost):,} of the rows cannot be right, since no option is {labels}"]


def _can_write(program: Program, problem: Problem) -> bool:
    step = program.conclusion
    label = from_json(problem.expected)
    labels = label if isinstance(label, list) else [label]
    if step.template is not None:
        with suppress(InputError):
            names = [name.partition(".")[0] for name in step.template.names]
            given = bind([one for one in program.inputs if one.name in names], (), _only(problem, names))
            if given.keys() >= set(names) and isinstance(shape := step.shape_at(given), Choice):
                return any(matches(problem.expected, option) for option in shape.options)
        return True
    match step.shape:
        case Choice(options):
            return any(matches(problem.expected, step.parse(option)) for option in options)
        case Regex() if step.parse in (int, float):
            return any(_is_number(one, whole=step.parse is int) for one in labels)
        case Regex(pattern):
            return _is_structure(label, pattern) or any(_spells(pattern, one) for one in labels)
        case Json(schema):
            return _suits(json.loads(schema), problem.expected, labels)
    return True


def _only(problem: Problem, names: Sequence[str]) -> dict[str, object]:
    return {name: value for name, value in problem.inputs.items() if name in names}


def _is_number(label: object, *, whole: bool = False) -> bool:
    quantity = read_quantity(bare(label), with_words=True)
    return quantity is not None and (not whole or matches(label, round(quantity.value)))


def _is_structure(label: object, pattern: str) -> bool:
    return isinstance(label, Mapping | list) and bool(re.search(r"\\[\[{]|\[\^|(?<!\\)\.", pattern))


def _spells(pattern: str, label: object) -> bool:
    if _is_number(label) and _MAY_WRITE_DIGITS.search(re.sub(r"\{[\d,]+\}", "", pattern)):
        return True
    try:
        # This matcher takes linear time, whatever the pattern.
        whole = SchemaValidator(core_schema.str_schema(pattern=rf"(?i)\A(?:{unanchored(pattern)})\z"))
    except SchemaError:
        return True
    return any(map(whole.isinstance_python, _spellings(label)))


def _spellings(label: object) -> Iterator[str]:
    yield str(label)
    words = [bare(label), *(word for word in ("yes", "no", "1", "0") if matches(label, word))]
    for text in (dress.format(word) for word in words for dress in _DRESSES):
        yield from (lead + text + end for lead in _LEADS for end in ("", ".", "!", "\n"))
        yield f" {text}"


def _suits(schema: object, expected: object, labels: Sequence[object]) -> bool:
    if not isinstance(schema, dict):
        return True
    if "const" in schema or "enum" in schema:
        return any(matches(expected, option) for option in schema.get("enum", [schema.get("const")]))
    match schema.get("type"):
        case "object":
            return any(isinstance(one, Mapping) and _has_fields(schema, one) for one in labels)
        case "integer" | "number":
            return any(_is_number(one, whole=schema["type"] == "integer") for one in labels)
        case "boolean":
            return any(matches(expected, option) for option in (True, False))
    return True


def _has_fields(schema: Mapping[str, object], label: Mapping[object, object]) -> bool:
    """One shared field is enough, since it earns a field F1. An alias may differ in case and `_`."""
    fields = schema.get("properties")
    if not isinstance(fields, dict) or not label or schema.get("additionalProperties") is not False:
        return True
    return not set(map(_letters, fields)).isdisjoint(map(_letters, label))


def _letters(name: object) -> str:
    return re.sub(r"[\W_]", "", str(name)).casefold()


def _shape_in_words(program: Program) -> str:
    step = program.conclusion
    match step.shape:
        case Choice(options):
            return "one of the row's own options" if step.template else f"one of {_some(options)}"
        case Regex() if step.parse in (int, float):
            return "a whole number" if step.parse is int else "a number"
        case Regex(pattern):
            return f"text that matches {pattern:.80}"
        case Json(schema):
            return f"JSON of the schema {schema:.120}"
    return "text"


def _some(texts: Sequence[str]) -> str:
    return ", ".join(texts[:5]) + (" and more" if texts[5:] else "")
