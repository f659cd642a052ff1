"""The trees and models that the operator offers. A request can name nothing else."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from tot_lang.api.shared import SharedModel
from tot_lang.api.tree_of_thoughts import TreeOfThoughts, load, program_of
from tot_lang.errors import ConfigError, InputError
from tot_lang.lang.inputs import Input, bind
from tot_lang.lang.program import Program
from tot_lang.lang.source import SHIPPED, shipped_trees
from tot_lang.server.bodies import NewSession, OfferedInput, OfferedTree
from tot_lang.spelling import suggest

FOR_A_BARE_PROBLEM = "open_question"


class Catalog:
    def __init__(
        self,
        trees: Sequence[str],
        profiles: Mapping[str, SharedModel],
        runs: Path,
        *,
        strict: bool = False,
        fixed: Mapping[str, object] | None = None,
        allow_exec: bool = False,
    ) -> None:
        """Without `trees`, every shipped tree that can be offered; `left_out` says why the others cannot.

        `fixed` inputs hold for each tree that has one of that name.
        """
        self.runs = runs
        self.profiles = profiles
        self._strict, self._fixed, self._allow_exec = strict, dict(fixed or {}), allow_exec
        self.left_out: list[str] = []
        self._programs: dict[str, Program] = {}
        self._loaded: dict[tuple[str, str], TreeOfThoughts] = {}
        for tree in trees or [str(SHIPPED / name) for name in shipped_trees()]:
            try:
                self._add(tree)
            except (ConfigError, InputError) as error:
                if trees:
                    raise
                self.left_out.append(str(error))
        names = {one.name for program in self._programs.values() for one in program.inputs}
        for name in self._fixed.keys() - names:
            raise InputError(f"no offered tree has the input '{name}'. {suggest(name, names)}")

    def _add(self, tree: str) -> None:
        for profile, model in self.profiles.items():
            loaded = load(tree, model=model, runs=self.runs, strict=self._strict, allow_exec=self._allow_exec)
            program = program_of(loaded)
            self._require_fit(program)
            if (program.name, profile) in self._loaded:
                raise InputError(f"two trees are named {program.name}. Rename the folder or file of one.")
            self._programs[program.name] = program
            self._loaded[program.name, profile] = loaded

    def trees(self) -> list[OfferedTree]:
        return [
            OfferedTree(
                name=name,
                description=program.spec.initial.description,
                inputs=[
                    OfferedInput.model_validate(one, from_attributes=True) for one in self._open(program)
                ],
            )
            for name, program in self._programs.items()
        ]

    def program(self, name: str) -> Program:
        return program_of(self.tree(name, next(iter(self.profiles))))

    def tree(self, name: str, profile: str) -> TreeOfThoughts:
        for kind, wanted, offered in (("tree", name, self._programs), ("profile", profile, self.profiles)):
            if wanted not in offered:
                raise InputError(
                    f"no {kind} named {wanted!r:.80} is offered. {suggest(wanted[:80], offered)}"
                )
        return self._loaded[name, profile]

    def resolve(self, asked: NewSession) -> tuple[str, str, dict[str, object]]:
        """The tree, the profile and the typed inputs that a request asks for."""
        name = FOR_A_BARE_PROBLEM if asked.tree is None else asked.tree
        profile = next(iter(self.profiles)) if asked.profile is None else asked.profile
        program = program_of(self.tree(name, profile))
        for one in program.inputs:
            if one not in self._open(program) and one.name in asked.inputs:
                kind = "local" if one.local else "fixed"
                raise InputError(f"the input '{one.name}' is {kind}, so a request cannot set it")
        first = [asked.problem_context.problem_statement] if asked.problem_context else []
        given = bind(self._open(program), first, asked.inputs)
        for one in self._open(program):
            if one.required and isinstance(text := given[one.name], str) and not text.strip():
                raise InputError(f"the input '{one.name}' is blank")
        return name, profile, given | self._fixed_for(program)

    def close(self) -> None:
        for tree in self._loaded.values():
            tree.close()
        for model in self.profiles.values():
            model.close()

    def _open(self, program: Program) -> list[Input]:
        """Those that a request may set."""
        return [one for one in program.inputs if not one.local and one.name not in self._fixed]

    def _fixed_for(self, program: Program) -> dict[str, object]:
        fixed = [one for one in program.inputs if one.name in self._fixed]
        return bind(fixed, (), {one.name: self._fixed[one.name] for one in fixed})

    def _require_fit(self, program: Program) -> None:
        # Even with its inputs fixed, a user's own thought would become the code that such a tree runs.
        if program.executes and not self._allow_exec:
            raise InputError(
                f"{program.name} cannot be offered: it runs commands or code. Allow that with --allow-exec."
            )
        for one in program.inputs:
            if one.local and one.required and one.name not in self._fixed:
                raise InputError(
                    f"{program.name} cannot be offered: no request may set its local input '{one.name}'. "
                    f"Fix it with --input {one.name}=VALUE."
                )
        self._fixed_for(program)
