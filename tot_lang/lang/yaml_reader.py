"""Goes as soon as its last importer has moved to tot_lang.yaml_reader."""

import sys

from tot_lang import yaml_reader
from tot_lang.yaml_reader import KeyPath, as_json

__all__ = ["KeyPath", "as_json"]
sys.modules[__name__] = yaml_reader
