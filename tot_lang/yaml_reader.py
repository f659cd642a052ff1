"""YAML as text with positions.

Every scalar stays as it was written, and the spec converts it where it wants a number or a truth value.
That is what keeps `[yes, no]`, `1:30` and `010` from turning into something else.
"""

import re
from dataclasses import dataclass, field
from typing import Any

import yaml

from tot_lang.errors import Diagnostic, InputError, Place
from tot_lang.files import decode

MAX_BYTES = 1_000_000
MAX_NESTING = 40
MAX_VALUES = 100_000  # After aliases are expanded.
MAX_CHARACTERS = 10_000_000  # Likewise.

KeyPath = tuple[str | int, ...]
QUOTE_IT = "Put the text in single quotes if it holds ': ', ' #' or '?', or starts with [ { * & ! % @ or `."
_ADVICE = {
    "'\\t'": "Indent with spaces, not tabs.",
    "another document": "A file holds one document, so remove this ---.",
}


class Plain(str):
    """A scalar written without quotes, which may therefore mean a number, a truth value or null."""

    __slots__ = ()

    @property
    def is_null(self) -> bool:
        return self in ("", "~", "null")


@dataclass
class Document:
    data: Any = None
    keys: dict[KeyPath, Place] = field(default_factory=dict)
    values: dict[KeyPath, Place] = field(default_factory=dict)
    mistakes: list[Diagnostic] = field(default_factory=list)
    readable: bool = True


class _Refused(Exception):
    pass


class _Composer(yaml.SafeLoader):
    """Keeps to the limits as it reads, and takes tabs wherever they do not indent, as YAML allows."""

    depth = count = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        self.depth += 1
        self.count += 1
        if self.count > MAX_VALUES:
            raise _Refused(self.get_mark(), f"more than {MAX_VALUES:,} values")
        if self.depth > MAX_NESTING:
            raise _Refused(self.get_mark(), f"nested more than {MAX_NESTING} levels deep")
        try:
            return super().compose_node(parent, index)
        finally:
            self.depth -= 1

    def scan_to_next_token(self) -> None:
        super().scan_to_next_token()
        while self.peek() == "\t":
            blanks, ends_line = self._blanks()
            if self.allow_simple_key and not self.flow_level and not ends_line:
                return
            self.forward(len(blanks))
            super().scan_to_next_token()

    def scan_plain_spaces(self, indent: Any, start_mark: Any) -> Any:
        blanks, ends_line = self._blanks()
        self.forward(len(blanks))
        return [blanks] if blanks and not ends_line else super().scan_plain_spaces(indent, start_mark)

    def _blanks(self) -> tuple[str, bool]:
        """The spaces and tabs ahead, and whether only a comment follows them on their line."""
        length = 0
        while self.peek(length) in " \t":
            length += 1
        return self.prefix(length), self.peek(length) in "#\0\r\n\x85\u2028\u2029"


def _compose(text: str) -> yaml.Node | None:
    composer = _Composer(text)
    try:
        return composer.get_single_node()
    except (ValueError, OverflowError):  # PyYAML passes on what chr and int raise.
        raise _Refused(composer.get_mark(), "this is not valid YAML: the number is out of range") from None


def read_yaml(content: bytes | str, file: str, under: KeyPath = ()) -> Document:
    """Read one document. Its positions are filed under the key path `under`."""
    reader = _Reader(file)
    try:
        if len(content) > MAX_BYTES:
            raise _Refused(None, f"the file is larger than {MAX_BYTES:,} bytes")
        text = content if isinstance(content, str) else decode(content, file)
        root = _compose(text)
        reader.document.data = None if root is None else reader.convert(root, under)
    except _Refused as refusal:
        return _unreadable(reader.place(refusal.args[0]), refusal.args[1])
    except yaml.MarkedYAMLError as error:
        problem = error.problem or "invalid YAML"
        advice = next((advice for sign, advice in _ADVICE.items() if sign in problem), QUOTE_IT)
        # An unclosed quote is noticed at the end of the file, but begins at the context's mark.
        mark = error.context_mark if "end of stream" in problem else error.problem_mark
        if mark and ":\xa0" in "".join(text.split("\n")[max(0, mark.line - 1) : mark.line + 1]):
            advice = "A no-break space follows a colon here or on the line above. Use a plain space."
        return _unreadable(reader.place(mark), f"this is not valid YAML: {problem}", advice)
    except InputError:
        return _unreadable(Place(file), "this is not text that can be read", "Save the file as UTF-8.")
    except yaml.reader.ReaderError as error:
        message = f"YAML does not allow the character U+{ord(text[error.position]):04X}"
        return _unreadable(_after(text[: error.position], file), message, "Remove it.")
    return reader.document


def _after(text: str, file: str) -> Place:
    return Place(file, text.count("\n") + 1, len(text) - text.rfind("\n"))


def _unreadable(place: Place, message: str, suggestion: str = "") -> Document:
    return Document(mistakes=[Diagnostic(place, message, suggestion)], readable=False)


class _Reader:
    def __init__(self, file: str) -> None:
        self.file = file
        self.document = Document()
        self.count = self.characters = 0

    def place(self, mark: Any) -> Place:
        return Place(self.file, mark.line + 1, mark.column + 1) if mark else Place(self.file)

    def convert(self, node: yaml.Node, path: KeyPath) -> Any:
        self.visit(node, len(path))
        self.document.values[path] = self.place(node.start_mark)
        if not node.tag.startswith("tag:yaml.org,2002:") or "python" in node.tag:
            self.mistake(node, f"YAML tags such as {node.tag} are not supported", QUOTE_IT)
        if isinstance(node, yaml.ScalarNode):
            # Escapes such as "\ud83d\ude00" give surrogates, which no file or model can take.
            text = node.value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
            return text if node.style else Plain(text)
        if isinstance(node, yaml.SequenceNode):
            return [self.convert(item, (*path, index)) for index, item in enumerate(node.value)]
        mapping = {}
        for name, (key, value) in self.entries(node, len(path)).items():
            self.document.keys[*path, name] = self.place(key.start_mark)
            mapping[name] = self.convert(value, (*path, name))
        return mapping

    def entries(self, node: yaml.Node, depth: int) -> dict[str, tuple[yaml.Node, yaml.Node]]:
        """A mapping's own entries, over those that `<<` merges into it."""
        merged: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        own: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        for key, value in node.value:
            self.visit(key, depth)
            if not isinstance(key, yaml.ScalarNode):
                self.mistake(key, "a key must be plain text", QUOTE_IT)
            elif key.value.startswith(("\xa0", "\u3000")) and not key.style:
                self.mistake(key, "this line is indented with no-break or wide spaces", "Use plain spaces.")
            elif key.tag.endswith(":merge"):
                for part in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    self.visit(part, depth)
                    if isinstance(part, yaml.MappingNode):
                        merged = self.entries(part, depth + 1) | merged
                    else:
                        self.mistake(part, "<< can only merge mappings", "Write <<: *anchor.")
            elif key.value in own:
                first = own[key.value][0].start_mark.line + 1
                self.mistake(
                    key, f"'{key.value}' is written twice", f"Merge it with the one on line {first}."
                )
            else:
                own[key.value] = (key, value)
        return merged | own

    def visit(self, node: yaml.Node, depth: int) -> None:
        self.count += 1
        if self.count > MAX_VALUES:
            raise _Refused(node.start_mark, f"more than {MAX_VALUES:,} values once aliases are expanded")
        self.characters += len(node.value) if isinstance(node, yaml.ScalarNode) else 0
        if self.characters > MAX_CHARACTERS:
            raise _Refused(node.start_mark, f"over {MAX_CHARACTERS:,} characters once aliases are expanded")
        if depth > MAX_NESTING:
            raise _Refused(node.start_mark, f"nested more than {MAX_NESTING} levels deep through aliases")

    def mistake(self, node: yaml.Node, message: str, suggestion: str) -> None:
        self.document.mistakes.append(Diagnostic(self.place(node.start_mark), message, suggestion))


_INTEGER = re.compile(r"-?(0|[1-9][0-9]{0,99})")
_DECIMAL = re.compile(_INTEGER.pattern + r"(\.[0-9]+)?([eE][-+]?[0-9]{1,2})?")


def as_json(value: Any) -> Any:
    """Give unquoted scalars the types that JSON would, where no spec says what is wanted."""
    if isinstance(value, dict):
        return {key: as_json(item) for key, item in value.items()}
    if isinstance(value, list):
        return [as_json(item) for item in value]
    if not isinstance(value, Plain):
        return value
    if value.is_null:
        return None
    if value in ("true", "false"):
        return value == "true"
    if _INTEGER.fullmatch(value):
        return int(value)
    return float(value) if _DECIMAL.fullmatch(value) else str(value)
