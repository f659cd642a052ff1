"""Labelled rows, read as a tree's problems. A format is one module, listed in `reader.FORMATS`."""

from tot_lang.data.problems import DataSet, Grade, Problem
from tot_lang.data.reader import read_problems

__all__ = ["DataSet", "Grade", "Problem", "read_problems"]
