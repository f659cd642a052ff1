"""A tree's queries as Python functions. A target adds the calls into its own library."""

import inspect
import keyword
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from textwrap import indent

from tot_lang.lang.preview import PICKED, REASONING, Preview
from tot_lang.lang.shape_templates import is_open
from tot_lang.lang.targets.text import form, shown
from tot_lang.lang.template import Placeholder
from tot_lang.query import Choice, Message, Prompt, Query, Shape, split_boundary

_AS_LINE = """\
def as_line(text):
    return text if not text or text.endswith('\\n') else text + '\\n'
"""
_PATTERN_OF = """\
def pattern_of(compiled):
    flags = ''.join(letter for letter in 'isx' if compiled.flags & re.RegexFlag[letter.upper()])
    return f'(?{flags}:{compiled.pattern})'
"""
# The names that the source uses for itself.
_TAKEN = re.compile(
    r"model|prompt|lead|shape|options|moves|max_tokens|temperature|inputs|types|re|lmql\w*|\w*opening"
    r"|as_line|pattern_of|split_boundary|as_chat|choose|constrain|make_move|json_schema"
)


class Target(ABC):
    """Each function has `model`, `prompt` and `lead`; and if it writes, `max_tokens` and `temperature`."""

    library: str
    imports: str
    define = "def"
    wait = ""

    @abstractmethod
    def reply(self, shape: Shape) -> str:
        """The statement that asks. An open choice is named `options`, and any other open shape `shape`."""

    @abstractmethod
    def helpers(self, shapes: Sequence[Shape]) -> list[str]:
        """The functions that those statements may call, `as_chat` and `make_move` among them."""

    def write(self, name: str, preview: Preview) -> str:
        functions, shapes = [], []
        for prefix, tree in preview.walk():
            opening = _Opening(identifier(prefix) + "opening", tree.opening)
            functions += [opening.definition()] if opening.text else []
            for title, query in tree.queries.items():
                own = tree.own_shapes.get(title)
                functions.append(self._function(prefix + title, query, own, opening))
                shapes.append(own or query.shape)
        offered = [inspect.getsource(split_boundary), _AS_LINE, _PATTERN_OF, *self.helpers(shapes)]
        helpers = _called(list(dict.fromkeys(offered)), "".join(functions))
        summary = f"The queries of the tree {name}, for {self.library}. Written by `tot compile`."
        imports = "import re\n\n" * (_PATTERN_OF in helpers) + self.imports
        return "\n\n".join([f"{summary!r}\n\n{imports}\n", *helpers, *functions])

    def _function(self, title: str, query: Query, own: Shape | None, opening: "_Opening") -> str:
        """`own` is the shape of a query whose world may pick another."""
        prompt, shape = query.prompt, own or query.shape
        names = ["model", *_parameters([*(turn.content for turn in prompt.messages), prompt.text])]
        body = [f"prompt, lead = split_boundary({opening.within(prompt.text)})"]
        if prompt.messages:
            turns = "".join(f"    {_turn(turn)},\n" for turn in prompt.messages)
            body.append(f"prompt = as_chat([\n{turns}], prompt)")
        if own:
            names.append("moves")
            call = f"{self.wait}make_move(model, prompt, lead, moves, max_tokens, temperature)"
            body.append(f"if moves is not None:\n    return {call}")
        if is_open(shape):
            names.append("options" if isinstance(shape, Choice) else "shape")
            said = f"`{names[-1]}` is this, with its values filled in: {form(shape)}"
            body.insert(0, literal(shown(said)))
        if own or not isinstance(shape, Choice):
            names += ["*", f"max_tokens={query.max_tokens}", f"temperature={query.temperature!r}"]
        lines = indent("\n".join([*body, self.reply(shape)]), "    ")
        return f"{self.define} {identifier(title)}({', '.join(names)}):\n{lines}\n"


class _Opening:
    """The text that a tree's queries share, as a function of its own."""

    def __init__(self, name: str, opening: Prompt) -> None:
        self.text = "" if opening.messages else opening.text.rstrip(" \n")
        self._head = f"{name}({', '.join(_parameters([self.text]))})"
        self._ends_with_value = _ends_with_value(opening.text)

    def definition(self) -> str:
        return f"def {self._head}:\n{indent(f'return {literal(self.text)}', '    ')}\n"

    def within(self, text: str) -> str:
        """An expression for a prompt's text."""
        if not self.text or self.text not in text:
            return literal(text)
        before, _, after = text.partition(self.text)
        call = self._head
        if self._ends_with_value and after.startswith("\n"):  # The value may bring its own line break.
            call, after = f"as_line({call})", after[1:]
        return " + ".join(filter(None, [before and literal(before), call, after and literal(after)]))


def identifier(name: str) -> str:
    name = re.sub(r"\W", "_", name)
    return f"{name}_" if keyword.iskeyword(name) or _TAKEN.fullmatch(name) else name


def _called(helpers: list[str], source: str) -> list[str]:
    """Those that the source calls, itself or through others."""
    names = {helper: re.findall(r"def (\w+)", helper)[0] for helper in helpers}
    called = [helper for helper, name in names.items() if re.search(rf"\b{name}\(", source)]
    if called:
        called += _called([helper for helper in helpers if helper not in called], "".join(called))
    return [helper for helper in helpers if helper in called]


def _parameters(texts: Iterable[str]) -> list[str]:
    names = (name for text in texts for name in Placeholder.PATTERN.findall(text))
    return list(dict.fromkeys(map(identifier, names)))


def _ends_with_value(text: str) -> bool:
    return any(found.end() == len(text) for found in Placeholder.PATTERN.finditer(text))


def _turn(turn: Message) -> str:
    if turn.content == PICKED:
        return f"*{_parameters([PICKED])[0]}"
    content = indent(literal(turn.content), "    ").lstrip()
    trimmed = content + ".rstrip('\\n')" * _ends_with_value(turn.content)
    return f"{{'role': {turn.role!r}, 'content': {trimmed}}}"


def literal(text: str) -> str:
    lines = [_line(line) for line in text.splitlines(keepends=True)] or ["''"]
    return lines[0] if len(lines) == 1 else "(\n" + "".join(f"    {line}\n" for line in lines) + ")"


def _line(text: str) -> str:
    if not Placeholder.PATTERN.search(text):
        return repr(text)
    fields = text.replace("{", "{{").replace("}", "}}").replace(f"{REASONING}\n", "{as_line(reasoning)}")
    return "f" + repr(Placeholder.PATTERN.sub(lambda found: f"{{{identifier(found[1])}}}", fields))
