"""Rows as a variant's file of examples."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from tot_lang.analysis.tune.folder import free_name
from tot_lang.analysis.tune.tuner import Tuner
from tot_lang.analysis.tune.variants import Edit, Part, Variant
from tot_lang.data import Problem
from tot_lang.events import Trajectory, rendered
from tot_lang.lang.context import AT_NODE
from tot_lang.lang.example_answers import as_text
from tot_lang.lang.program import Program
from tot_lang.query import Choice
from tot_lang.search.examples.rows import as_examples, read_rows

FEWEST_EXAMPLES = 8
# A tree that answers at once has none of what concerns thoughts.
AT_ONCE = (
    *(
        Edit(key=f"reasoning.{key}")
        for key in ("thought", "actions", "plan", "stopping", "graded", "novelty")
    ),
    Edit(key="reasoning.steps", value=[]),
)


def answers_are_enough(program: Program) -> bool:
    """Whether a label shows all that the model has to write: there is no step, or one that is the answer."""
    template = program.conclusion.template
    follows = bool(template and any(name.partition(".")[0] in AT_NODE for name in template.names))
    is_one_step = len(program.steps) == 1 and not program.repeats
    return not program.steps or (is_one_step and (follows or program.world_defines("answer")))


def can_answer_at_once(program: Program) -> bool:
    """Whether its thoughts are only the model's musing, which no code reads and no answer needs."""
    reasoning = program.spec.reasoning
    return (
        bool(program.steps)
        and not (
            program.world or answers_are_enough(program) or reasoning.vital.items or reasoning.fatal.items
        )
        and not any(step.tools or step.each or not step.asks_model for step in program.steps)
        and program.conclusion.parse not in (int, float)  # Sums need working.
    )


def labelled_lines(program: Program, rows: Sequence[Problem]) -> dict[int, Trajectory]:
    """The rows that can be shown as they are, by their numbers."""
    if isinstance(program.conclusion.shape, Choice):  # Of several right options, one is shown.
        rows = [
            replace(row, expected=row.expected[0]) if isinstance(row.expected, list) and row.expected else row
            for row in rows
        ]
    shows_all = answers_are_enough(program)
    return {
        line.row: line for line in as_examples(program, rows) if line.row and (line.thoughts or shows_all)
    }


def own_lines(tuner: Tuner, program: Program, rows: Sequence[Problem]) -> dict[int, Trajectory]:
    """For each of the rows, a line that has led to its right answer, if any has."""
    lines, state = {}, tuner.state
    for row in rows:
        inputs = rendered(dict(row.inputs))
        for own in state.taught.values():
            if (taught := own.get(row.number)) and taught.right_line:
                label = "" if row.expected is None else as_text(row.expected)
                lines[row.number] = Trajectory(inputs, taught.right_line, [], label)
        for known in state.outcomes.values():
            one = known.get(row.number)
            if one and one.scored.correct and bool(one.thoughts) == bool(program.steps):
                lines[row.number] = Trajectory(inputs, one.thoughts, one.actions, one.conclusion)
    as_rows = [
        Problem(
            number, line.inputs, line.answer or None, row={"thoughts": line.thoughts, "actions": line.actions}
        )
        for number, line in lines.items()
    ]
    return {line.row: line for line in as_examples(program, as_rows) if line.row}


def examples_file(program: Program, lines: Iterable[Trajectory]) -> bytes:
    """After the rows of the tree's own file, whose place it takes."""
    own = read_rows(program, program.example_file)[0] if program.example_file else []
    rows: dict[str, dict[str, object]] = {}
    for line in (*own, *lines):
        inputs = rendered(line.inputs)
        more = {"thoughts": line.thoughts, "actions": line.actions if any(line.actions) else []}
        row = {
            **inputs,
            **{key: value for key, value in more.items() if value},
            "answer": line.answer or None,
        }
        rows[json.dumps(inputs, sort_keys=True)] = row
    text = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows.values())
    return text.encode("utf-8", "backslashreplace")


def showing(
    tuner: Tuner, content: str, how: Mapping[str, object], source: str, *, at_once: bool = False
) -> Variant:
    """The user's tree with examples from a stored file. A judge that it has would not fit the new prompts."""
    name = free_name(tuner.program, "examples.jsonl", replacing="from")
    edits = (
        *(AT_ONCE if at_once else ()),
        Edit(key="initial.examples", value={"from": name, **how}, replaces="from"),
        Edit(key="reasoning.graded.items", replaces="learned"),
    )
    nearest = f"{how['k']} nearest {source}" + (" by meaning" if how.get("by") == "meaning" else "")
    shown = nearest if how["pick"] == "nearest" else f"first {how['k']} {source}"
    words = f"examples: the {shown}" + (", and no thoughts" if at_once else "")
    return Variant(parts=(Part(kind="examples", words=words, edits=edits, files={name: content}),))


def all_examples(tuner: Tuner, best: Variant) -> bytes:
    """For the tuned tree, once the figures are taken: from every row, held out or not."""
    program, rows = tuner.compiled(best), tuner.split.rows
    labelled = labelled_lines(program, rows)
    lines = own_lines(tuner, program, [row for row in rows if row.number not in labelled]) | labelled
    return examples_file(tuner.program, (lines[number] for number in sorted(lines)))
