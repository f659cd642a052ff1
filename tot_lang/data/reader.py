"""From labelled rows to a tree's problems: find the rows and their format, then read each."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from tot_lang.data.columns import COLUMNS
from tot_lang.data.crossword import CROSSWORD
from tot_lang.data.game24 import GAME24
from tot_lang.data.gsm8k import GSM8K
from tot_lang.data.lichess import LICHESS
from tot_lang.data.problems import ANSWER, DataSet, Format, Problem, Wanted
from tot_lang.data.rows import BadRow, Row, Rows, column_key
from tot_lang.data.sources import Data, Reading, name_of, readings
from tot_lang.data.svamp import SVAMP
from tot_lang.errors import Diagnostic, InputError, Place

# In order: a published file may also have a column named like the tree's input.
FORMATS = (SVAMP, GSM8K, GAME24, LICHESS, CROSSWORD, COLUMNS)
_SAMPLE = 20  # rows that decide the format


def read_problems(
    data: Data,
    inputs: Sequence[str],
    required: Sequence[str],
    *,
    columns: Mapping[str, str] | None = None,
    labels: Sequence[str] = (ANSWER,),
    texts: Collection[str] = (),
    or_our_names: bool = False,
) -> DataSet:
    """Read a file, or dicts, for a tree with these inputs, of which `required` have no default.

    `columns` gives the file's column for any of our names. `labels` are the names that grading reads.
    The cells of `texts` stay as they are written, even where they look like a spreadsheet's numbers.
    With `or_our_names`, a file may have our name in place of one of `columns`.
    """
    name, possible, columns = name_of(data), readings(data), columns or {}
    if or_our_names:
        found = {column_key(column) for reading in possible for column in reading.header}
        columns = {
            ours: theirs
            for ours, theirs in columns.items()
            if column_key(theirs) in found or column_key(ours) not in found
        }
    wanted = Wanted(inputs, required, labels, columns)
    form, reading = _recognise(name, possible, wanted)
    if form is COLUMNS and ANSWER in map(column_key, inputs):
        raise InputError(
            f"the tree has an input named {ANSWER!r}, and {name} would give it the expected answer"
        )
    numeric = {column_key(wanted.column(ours)) for ours in (*inputs, *labels, ANSWER) if ours not in texts}
    rows = _under_our_names(reading.rows(numeric), wanted)
    if absent := [
        theirs for ours, theirs in wanted.columns.items() if not any(row.has(ours) for row in rows)
    ]:
        raise InputError(f"{name} has no column {_either(absent)} (found: {_shown(reading.header)})")
    problems: list[Problem] = []
    skipped: list[Diagnostic] = []
    for number, row in enumerate(rows, start=1):
        try:
            problems.append(replace(form.read(number, row, wanted), row=row.readable(), line=row.line))
        except BadRow as reason:
            place = Place(name, row.line, 1)
            skipped.append(Diagnostic(place, f"problem {number} is skipped: {reason}", severity="warning"))
    if not problems:
        raise InputError("\n".join([f"{name} has no row that can be used", *map(str, skipped[:3])]))
    return DataSet(form.name, tuple(problems), tuple(skipped))


def _under_our_names(rows: Iterable[Row], wanted: Wanted) -> list[Row]:
    return [Row(row.line, row.value, wanted.columns) for row in rows]


def _recognise(name: str, possible: Sequence[Reading], wanted: Wanted) -> tuple[Format, Reading]:
    def format_of(reading: Reading) -> Format | None:
        return _format_of(name, _under_our_names(reading.sample(_SAMPLE), wanted), wanted)

    for reading in possible:
        if form := format_of(reading):
            if isinstance(reading, Rows) and reading.key:
                keys = [one.key for one in possible if isinstance(one, Rows) and format_of(one)]
                if len(keys) > 1:
                    advice = "Save the rows that you mean as a file of their own."
                    raise InputError(f"{name} has rows under several keys: {_shown(keys)}. {advice}")
            return form, reading
    raise _unrecognised(name, possible, wanted)


def _format_of(name: str, sample: Sequence[Row], wanted: Wanted) -> Format | None:
    def recognises(form: Format, row: Row) -> bool:
        with suppress(BadRow):
            return form.recognises(row, wanted)
        return False

    forms = [form for form in FORMATS if any(recognises(form, row) for row in sample)]
    if any(ours in wanted.names for ours in wanted.columns) and COLUMNS in forms:
        # The tree has said where its inputs are. Only GSM8K's answers still need their own reading.
        is_question = column_key(wanted.column(wanted.names[0])) == "question" and wanted.first_is_enough
        return GSM8K if GSM8K in forms and is_question else COLUMNS
    fitting = [form for form in forms if wanted.first_is_enough or not form.first_input_only]
    if forms and not fitting:
        needs = f"needs {', '.join(wanted.required)}" if wanted.names else "has no input"
        raise InputError(
            f"{name} is {forms[0].name} data, which fills a tree's first input; this tree {needs}"
        )
    return fitting[0] if fitting else None


def _unrecognised(name: str, possible: Sequence[Reading], wanted: Wanted) -> InputError:
    needed = [wanted.column(ours) for ours in (*(wanted.required or wanted.names[:1]), *wanted.labels)]

    def likelihood(reading: Reading) -> tuple[int, bool, bool]:
        shared = set(map(column_key, needed)) & set(map(column_key, reading.header))
        return len(shared), isinstance(reading, Rows) and bool(reading.key), len(reading.header) > 1

    header = max(possible, key=likelihood).header if possible else ()
    missing = [column for column in needed if column_key(column) not in map(column_key, header)]
    published = ", ".join(form.name for form in FORMATS if form is not COLUMNS)
    return InputError(
        f"{name} has no column {_either(missing or needed)} (found: {_shown(header)}). "
        f"This tree needs the columns {', '.join(needed)}, or a published file: {published}. "
        "To use other columns, name them under answer.eval.columns."
    )


def _either(columns: Iterable[str]) -> str:
    return " or ".join(map(repr, columns))


def _shown(names: Sequence[str]) -> str:
    return ", ".join(f"{name!r:.40}" for name in names[:12]) or "none"
