"""GSM8K (Cobbe et al. 2021): a question, and a worked answer whose result follows ####."""

from tot_lang.analysis.datasets.problems import Format, Problem, TreeInputs
from tot_lang.analysis.datasets.rows import BadRow, Row
from tot_lang.meaning.numbers import read_number


def _result(worked: str) -> str | None:
    _, mark, result = worked.rpartition("####")
    return result.strip() if mark and read_number(result) is not None else None


def _recognises(row: Row, tree: TreeInputs) -> bool:
    return row.has("question", "answer") and _result(row.text("answer")) is not None


def _read(number: int, row: Row, tree: TreeInputs) -> Problem:
    result = _result(row.text("answer"))
    if result is None:
        raise BadRow("the answer does not end with #### and a number")
    return Problem(number, {tree.names[0]: row.text("question")}, result)


GSM8K = Format("gsm8k", _recognises, _read)
