"""SVAMP (Patel, Bhattamishra and Goyal 2021): a Body, a Question and a numeric Answer."""

from tot_lang.data.problems import Format, Problem, Wanted
from tot_lang.data.rows import BadRow, Row, is_number


def _recognises(row: Row, wanted: Wanted) -> bool:
    return row.has("Body", "Question", "Answer") and not {"body", "question"} <= set(wanted.names)


def _read(number: int, row: Row, wanted: Wanted) -> Problem:
    body, answer = row.text("Body"), row.require("Answer")
    if not is_number(answer):
        raise BadRow(f"the Answer {answer!r:.40} is not a number")
    if not body.endswith((".", "!", "?", ",", ":", ";")):
        body += "."
    return Problem(number, {wanted.names[0]: f"{body} {row.text('Question')}"}, answer)


SVAMP = Format("svamp", _recognises, _read)
