"""What the compiler knows while it works: the names in scope, and the mistakes found so far."""

import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from tot_lang.code import Code
from tot_lang.errors import Diagnostic, Place
from tot_lang.files import decode
from tot_lang.lang.linker import BadCode, installed, resolve, wanted_names
from tot_lang.lang.shape_templates import Kind, ShapeTemplate, names_in, spans_in, whole_name, written_shape
from tot_lang.lang.source import Source, dotted
from tot_lang.lang.spec.shared import ShapeSpec
from tot_lang.lang.template import Template
from tot_lang.lang.validate import validate
from tot_lang.spelling import suggest
from tot_lang.yaml_reader import KeyPath

AT_NODE = ("state", "thought", "depth")


class Context:
    def __init__(self, source: Source) -> None:
        self.source = replace(source, keys=dict(source.keys), values=dict(source.values))
        self.validated = validate(self.source)
        self.spec = self.validated.spec
        self.diagnostics = self.validated.mistakes
        # None stands for "not known before the run", or "lost to a mistake that is already reported".
        self.names: set[str] | None = set()
        self.state_keys: set[str] | None = None
        self.has_world = self.spec.reasoning.world is not None or self.validated.lost("reasoning", "world")
        self.code: list[Code] = []
        self.templates: list[Template] = []
        self.wanted: set[str] = set()  # The names that functions ask for.
        self._code_mistakes: set[str] = set()

    def report(
        self, path: KeyPath, message: str, suggestion: str, severity: Literal["error", "warning"] = "error"
    ) -> None:
        place = self.source.place(path)
        self.diagnostics.append(Diagnostic(place, f"{dotted(path)}: {message}", suggestion, severity))

    def template(self, text: str, path: KeyPath, extra: Collection[str] = ()) -> Template:
        """Parse a template that may use the inputs, the derived values and the names in `extra`."""
        try:
            template = Template.parse(text, self.source.place(path))
        except ValueError as error:
            self.report(path, str(error), "Write ${name}, or $$ for a dollar sign.")
            return Template()
        inputs = self.spec.initial.inputs or {}
        template = replace(
            template, json_inputs=frozenset(name for name in inputs if inputs[name].type == "json")
        )
        for head, *rest in template.paths:
            if head == "state" and "state" in extra and self.has_world:
                if rest and self.state_keys is not None and rest[0] not in self.state_keys:
                    self._unknown(path, f"state.{rest[0]}", [f"state.{key}" for key in self.state_keys])
            elif self.names is not None and (head == "state" or head not in {*self.names, *extra}):
                self._unknown(path, head, {*self.names, *extra} - {"state"})
        self.templates.append(template)
        return template

    def shape_template(
        self, spec: ShapeSpec, path: KeyPath, extra: Collection[str] = AT_NODE
    ) -> ShapeTemplate | None:
        """The shape that `spec` declares, if it names any value."""
        if (found := written_shape(spec)) is None:
            return None
        kind, written = found
        path, names = (*path, kind), []
        if kind == "span" and not names_in(written):
            self.report(path, "a span names the text that it is from", 'Write "${text}" for the input text.')
        known = {*(self.names or ()), *extra} - (set() if self.has_world else {"state"})
        for name in names_in(written):
            head = name.partition(".")[0]
            if (
                head in known
                or whole_name(written)
                or kind == "span"
                or (self.names is None and head != "state")
            ):
                self.template(f"${{{name}}}", path, extra)
                names.append(name)
            else:
                message = f"nothing is named '{head}' here, so ${{{name}}} stays as it is written"
                self.report(path, message, suggest(head, sorted(known)), "warning")
        return self.with_spans(kind, written, names, path, extra)

    def with_spans(
        self, kind: Kind, written: Any, names: Collection[str], path: KeyPath, extra: Collection[str]
    ) -> ShapeTemplate | None:
        """The template of a shape that has `names`, and perhaps fields that are passages of other values."""
        spans = spans_in(written) if kind in ("json", "type") else []
        known = {*(self.names or ()), *extra} - (set() if self.has_world else {"state"})
        for name in spans:
            if whole_name(f"${{{name}}}") and (self.names is None or name.partition(".")[0] in known):
                self.template(f"${{{name}}}", path, extra)
            else:
                advice = f"{suggest(name, sorted(known))} It takes a name, without ${{}}.".strip()
                self.report(path, f"a span is of {name!r:.60}, and nothing is named so here", advice)
        named = tuple(dict.fromkeys([*names, *spans]))
        return ShapeTemplate(kind, written, named, self.source.place(path)) if named else None

    def _unknown(self, path: KeyPath, name: str, known: Collection[str]) -> None:
        advice = f"{suggest(name, sorted(known))} Write $$ for a dollar sign.".strip()
        message = f"{dotted(path)}: nothing is named '{name}' here"
        self.diagnostics.append(Diagnostic(self._place_of_field(path, name), message, advice))

    def _place_of_field(self, path: KeyPath, name: str) -> Place:
        """Point at the `${name}` itself, which may be many lines into a block of text."""
        place = self.source.place(path)
        files = self.source.files
        content = next(
            (files[file] for file in files if place.file.endswith(file)), files.get("tree.yaml", b"")
        )
        lines = decode(content, place.file).splitlines() if place.line else []
        for number, line in enumerate(lines[place.line - 1 :], place.line):
            start = place.column - 1 if number == place.line else 0
            if match := re.compile(rf"\$(\{{ *)?{re.escape(name)}\b").search(line, start):
                return Place(place.file, number, match.start() + 1)
        return place

    def plug_in(self, value: Any, path: KeyPath, kind: str, built_in: Collection[str] = ()) -> Code | None:
        """Like `link`, but a bare name is an entry point in the group `tot_lang.KIND`."""
        if not isinstance(value, str) or ":" in value:
            return self.link(value, path)
        offered = installed(kind)
        if value in offered:
            return self.link(offered[value], path, Path())
        advice = f"{suggest(value, [*built_in, *offered])} Name your own as file.py:object."
        self.report(path, f"there is no {path[-1]} '{value}'", advice.strip())
        return None

    def link(self, value: Any, path: KeyPath, folder: Path | None = None) -> Code | None:
        """The object that `value` names or is; None if there is none or it cannot be had."""
        if value is None:
            return None
        code = Code(value, getattr(value, "__qualname__", type(value).__name__), self.source.place(path))
        if isinstance(value, str):
            try:
                target, reference = resolve(value, folder or self.source.folder)
            except BadCode as error:
                # One broken file is one mistake, however many of its functions the tree names.
                if error.message not in self._code_mistakes:
                    self._code_mistakes.add(error.message)
                    self.report(path, error.message, error.suggestion)
                return None
            code = Code(target, str(value), code.place, reference)
        self.code.append(code)
        return code

    def function(
        self, value: Any, path: KeyPath, *, takes_subject: bool = True, more: Collection[str] = ()
    ) -> Code | None:
        """Link a function, which may ask by name for inputs, derived values, `state` and `thoughts`."""
        code = self.link(value, path)
        if code is None:
            return None
        at_node = {"thoughts", *more, *(["state"] if self.has_world else [])} if takes_subject else set()
        offered = None if self.names is None else sorted(self.names | at_node)
        try:
            wants = wanted_names(code.target, offered, takes_subject=takes_subject)
        except BadCode as error:
            self.report(path, error.message, error.suggestion)
            return None
        self.wanted.update(wants)
        return replace(code, wants=wants)
