"""The problems that `tot eval` runs. A format is one module, listed in `reader.FORMATS`."""

from tot_lang.analysis.datasets.problems import DataSet, Problem
from tot_lang.analysis.datasets.reader import read_problems
from tot_lang.analysis.grading import Grade

__all__ = ["DataSet", "Grade", "Problem", "read_problems"]
