"""A tree's YAML with edits made to it. The user's comments, order and spelling stay."""

import io
import json
import re
from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.error import YAMLError
from ruamel.yaml.resolver import VersionedResolver
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from tot_lang.analysis.tune.variants import Edit, apply
from tot_lang.files import decode
from tot_lang.lang.source import SECTIONS, Source
from tot_lang.yaml_reader import Plain

_WORD = re.compile(r"(?!(?:null|true|false)$)[A-Za-z][\w./-]*", re.IGNORECASE)
_FLOW_CHARACTERS = 100


class _AsWritten(VersionedResolver):
    """Scalars stay text, as in tot_lang's own reader: 010 and 1.10 are not numbers to be spelt anew."""

    @property
    def versioned_resolver(self) -> Any:
        return {"": [("tag:yaml.org,2002:null", re.compile("^$"))]}


def _yaml() -> YAML:
    yaml = YAML()
    yaml.Resolver, yaml.preserve_quotes, yaml.width = _AsWritten, True, 4096
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.brace_single_entry_mapping_in_flow_sequence = True
    return yaml


def edited(source: Source, edits: Sequence[Edit], renamed: Mapping[str, str]) -> dict[str, bytes]:
    """The three files of a tree's folder. `renamed` are values to replace wherever they stand."""
    sections, originals = _documents(source), {}
    for name in SECTIONS:
        originals[name] = _text(sections.get(name))
    apply([edit.model_copy(update={"value": _spelt(edit.value)}) for edit in edits], sections)
    _rename(sections, renamed)
    files = {f"{name}.yaml": _text(sections.get(name)) for name in SECTIONS}
    for file, content in source.files.items():  # One that has not changed keeps its very bytes.
        name = file.partition(".")[0]
        if name in originals and originals[name] == files[f"{name}.yaml"]:
            files[f"{name}.yaml"] = content
        elif not originals.get(name):  # The comments that open a single or an empty file belong to no key.
            lines = takewhile(lambda line: line.startswith("#"), decode(content, file).splitlines())
            target = "initial.yaml" if name == "tree" else f"{name}.yaml"
            files[target] = "".join(f"{line}\n" for line in lines).encode() + files[target]
    return files


def _documents(source: Source) -> dict[str, Any]:
    """A tree that has no files, or whose tabs only our own reader takes, is written from its data."""
    try:
        read = {
            name.partition(".")[0]: _yaml().load(decode(text, name)) for name, text in source.files.items()
        }
    except YAMLError:
        read = {}
    if not read:
        return {name: _spelt(section) for name, section in source.data.items()}
    return dict(read.get("tree") or read)


def _spelt(value: Any) -> Any:
    """Python data, such that our reader reads the same from it."""
    if isinstance(value, Mapping | list | tuple):
        whole = (
            CommentedMap({_spelt(key): _spelt(one) for key, one in value.items()})
            if isinstance(value, Mapping)
            else CommentedSeq(map(_spelt, value))
        )
        inner = whole.values() if isinstance(whole, Mapping) else whole
        if all(isinstance(one, str) for one in inner) and len(str(value)) < _FLOW_CHARACTERS:
            whole.fa.set_flow_style()
        return whole
    if isinstance(value, str):
        is_plain = (isinstance(value, Plain) and value) or _WORD.fullmatch(value)
        return (
            str(value) if is_plain else None if isinstance(value, Plain) else DoubleQuotedScalarString(value)
        )
    return None if value is None else json.dumps(value)


def _rename(holder: Any, renamed: Mapping[str, str]) -> None:
    for key, value in list(holder.items() if isinstance(holder, dict) else enumerate(holder)):
        if isinstance(value, dict | list):
            _rename(value, renamed)
        elif value in renamed:
            holder[key] = _spelt(renamed[value])


def _text(section: object) -> bytes:
    if not section:
        return b""
    if isinstance(section, CommentedMap):
        section.fa.set_block_style()
    text = io.StringIO()
    _yaml().dump(section, text)
    return text.getvalue().encode()
