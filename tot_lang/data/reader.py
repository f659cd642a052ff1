"""From a data file to its problems: find its syntax and its format, then read each row."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from tot_lang.data.columns import ANSWER, COLUMNS
from tot_lang.data.crossword import CROSSWORD, is_ipuz
from tot_lang.data.csv_rows import possible_tables
from tot_lang.data.game24 import GAME24
from tot_lang.data.gsm8k import GSM8K
from tot_lang.data.json_rows import array_rows, line_rows
from tot_lang.data.lichess import LICHESS
from tot_lang.data.problems import DataSet, Format, Problem, TreeInputs
from tot_lang.data.rows import BadRow, Row, column_key
from tot_lang.data.svamp import SVAMP
from tot_lang.errors import Diagnostic, InputError, Place

MAX_BYTES = 32 * 2**20
MAX_LINES = 500_000
# In order: a published file may also have a column named like the tree's input.
FORMATS = (SVAMP, GSM8K, GAME24, LICHESS, CROSSWORD, COLUMNS)
_SAMPLE = 20  # rows that decide the format
_NOT_TEXT = {
    (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"): "is a spreadsheet or an archive. Save its table as CSV.",
    (b"\x1f\x8b", b"\x28\xb5\x2f\xfd"): "is compressed. Unpack it first.",
    (b"PAR1",): "is a Parquet file. Save its table as CSV or JSON Lines.",
    (b"version https://git-lfs",): "is a Git LFS pointer. Run `git lfs pull` to fetch the data.",
    (b"<!DOCTYPE", b"<!doctype", b"<html"): "is a web page. Download the raw file.",
}


def read_problems(path: Path, inputs: Sequence[str], required: Sequence[str]) -> DataSet:
    """Read a data file for a tree with these inputs, of which `required` have no default."""
    tree = TreeInputs(inputs, required)
    form, rows = _recognise(path, _read_text(path), tree)
    if form is COLUMNS and ANSWER in map(column_key, inputs):
        raise InputError(
            f"the tree has an input named {ANSWER!r}, and {path} would give it the expected answer"
        )
    problems: list[Problem] = []
    skipped: list[Diagnostic] = []
    for number, row in enumerate(rows, start=1):
        try:
            problems.append(form.read(number, row, tree))
        except BadRow as reason:
            place = Place(str(path), row.line, 1)
            skipped.append(Diagnostic(place, f"problem {number} is skipped: {reason}", severity="warning"))
    if not problems:
        raise InputError("\n".join([f"{path} has no row that can be used", *map(str, skipped[:3])]))
    return DataSet(form.name, tuple(problems), tuple(skipped))


def _read_text(path: Path) -> str:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name the data file in it.")
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from error
    for signatures, advice in _NOT_TEXT.items():
        if data.startswith(signatures):
            raise InputError(f"{path} {advice}")
    if len(data) > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES // 2**20} MiB. Take a part of it.")
    try:
        text = data.decode(json.detect_encoding(data)).replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            f'{path}:{line}: this is not UTF-8 text. Save it as UTF-8 ("CSV UTF-8" in Excel).'
        ) from None
    if text.count("\n") > MAX_LINES:
        raise InputError(f"{path} is over the limit of {MAX_LINES:,} lines. Take a part of it.")
    if not text.strip():
        raise InputError(f"{path} is empty")
    return text


def _recognise(path: Path, text: str, tree: TreeInputs) -> tuple[Format, Iterable[Row]]:
    if (rows := _json_rows(path, text)) is not None:
        if form := _format_of(path, rows[:_SAMPLE], tree):
            return form, rows
        keys = next((list(row.value) for row in rows if isinstance(row.value, Mapping)), [])
        raise _unrecognised(path, keys, tree)
    tables = possible_tables(str(path), text)
    for table in tables:
        header = Row(0, dict.fromkeys(table.header, ""))
        if form := _format_of(path, [header, *table.rows(_SAMPLE)], tree):
            return form, table.rows()
    wanted = {ANSWER, *map(column_key, tree.names)}
    headers = (table.header for table in tables)
    likeliest = max(
        headers, key=lambda names: (len(wanted & set(map(column_key, names))), len(names) > 1), default=()
    )
    raise _unrecognised(path, likeliest, tree)


def _json_rows(path: Path, text: str) -> list[Row] | None:
    if re.match(r"\s*\[\s*[\[{\]]", text):
        try:
            rows = list(islice(array_rows(text), MAX_LINES + 1))
        except json.JSONDecodeError as error:
            raise InputError(
                f"{path}:{error.lineno}:{error.colno}: this is not valid JSON: {error.msg}"
            ) from None
        if not 0 < len(rows) <= MAX_LINES:
            raise InputError(f"{path} must hold from 1 to {MAX_LINES:,} rows")
        return rows
    if re.match(r"\s*([^\s{].*\n\s*){1,3}\[\s*\{", text[:1000]):
        raise InputError(f"{path} has text above its JSON array. Remove it.")
    if re.match(r"\s*\{ *\n", text):
        whole = next(line_rows(text.replace("\n", " ")))
        if is_ipuz(whole):  # An ipuz file is one puzzle.
            return [whole]
        raise InputError(
            f"{path} has a JSON object over several lines. Give an array of them, or one a line."
        )
    if re.match(r"\s*\{", text) or any(isinstance(row.value, Mapping) for row in islice(line_rows(text), 3)):
        return list(line_rows(text))
    return None


def _format_of(path: Path, sample: Sequence[Row], tree: TreeInputs) -> Format | None:
    def recognises(form: Format, row: Row) -> bool:
        with suppress(BadRow):
            return form.recognises(row, tree)
        return False

    forms = [form for form in FORMATS if any(recognises(form, row) for row in sample)]
    fitting = [form for form in forms if tree.first_is_enough or not form.first_input_only]
    if forms and not fitting:
        needs = f"needs {', '.join(tree.required)}" if tree.names else "has no input"
        raise InputError(
            f"{path} is {forms[0].name} data, which fills a tree's first input; this tree {needs}"
        )
    return fitting[0] if fitting else None


def _unrecognised(path: Path, columns: Sequence[str], tree: TreeInputs) -> InputError:
    needed = [*(tree.required or tree.names[:1]), ANSWER]
    missing = [name for name in needed if column_key(name) not in map(column_key, columns)]
    found = ", ".join(f"{name!r:.40}" for name in columns[:12]) or "none"
    return InputError(
        f"{path} has no column {' or '.join(map(repr, missing or needed))} (found: {found}). "
        f"This tree needs the columns {', '.join(needed)}, or a published file: "
        f"{', '.join(form.name for form in FORMATS if form is not COLUMNS)}."
    )
