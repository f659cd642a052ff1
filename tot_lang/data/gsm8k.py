"""GSM8K (Cobbe et al. 2021): a question, and a worked answer whose result follows ####."""

from tot_lang.data.problems import Format, Problem, Wanted
from tot_lang.data.rows import BadRow, Row, is_number


def _result(worked: str) -> str | None:
    _, mark, result = worked.rpartition("####")
    return result.strip() if mark and is_number(result) else None


def _recognises(row: Row, wanted: Wanted) -> bool:
    return row.has("question", "answer") and _result(row.text("answer")) is not None


def _read(number: int, row: Row, wanted: Wanted) -> Problem:
    result = _result(row.text("answer"))
    if result is None:
        raise BadRow("the answer does not end with #### and a number")
    working = row.text("answer").rpartition("####")[0]
    return Problem(number, {wanted.names[0]: row.text("question")}, result, working=working)


GSM8K = Format("gsm8k", _recognises, _read)
