"""Inputs that the model would never see."""

import re
from typing import Literal

from tot_lang.lang.context import AT_NODE, Context
from tot_lang.lang.program import Program


def report_unused_inputs(context: Context, program: Program) -> None:
    # After an error, parts of the program are stand-ins, which use nothing.
    if not program.inputs or any(found.severity == "error" for found in context.diagnostics):
        return
    templates = (program.prompt, *context.templates)
    shown = {path[0] for template in templates for path in template.paths}
    wanted = {*context.wanted, *(program.world.wants if program.world else ())}
    names = [one.name for one in program.inputs]
    by_code = set(names) if "**" in wanted else wanted
    is_blind = not program.world and not shown - {*AT_NODE, "result", "reason", "attempt", "value"}
    text = "\0".join(part for template in templates for part in template.parts if isinstance(part, str))
    prompt, before = ("initial", "prompt"), len(context.diagnostics)
    for name in names:
        braced = re.search(rf"\{{\{{? *{re.escape(name)}(\.\w+)* *\}}\}}?", text)
        if braced and name not in shown:
            message = f"{braced[0]} is plain text, so the model never sees the input '{name}'"
            is_sure = is_blind or name not in by_code
            context.report(prompt, message, f"Write ${{{name}}}.", "error" if is_sure else "warning")
    if len(context.diagnostics) > before:
        return
    if is_blind:
        advice = f"Write ${{{names[0]}}} where it belongs. A tree without inputs has inputs: {{}}."
        severity: Literal["error", "warning"] = "warning" if by_code.intersection(names) else "error"
        context.report(prompt, "it uses no input, so the model would never see the problem", advice, severity)
        return
    for name in names:
        if name not in shown | by_code:
            advice = f"Write ${{{name}}} where it belongs, or remove it."
            context.report(("initial", "inputs", name), "nothing uses this input", advice, "warning")
