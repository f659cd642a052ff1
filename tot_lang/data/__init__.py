"""Labelled rows, read as a tree's problems. A format is one module, listed in `reader.FORMATS`."""

from tot_lang.data.problems import DataSet, Grade, Problem
from tot_lang.data.reader import read_problems
from tot_lang.data.rows import column_key
from tot_lang.data.sources import Data, Held

__all__ = ["Data", "DataSet", "Grade", "Held", "Problem", "column_key", "read_problems"]
