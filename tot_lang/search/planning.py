"""Before the search: the planning model's routes, actions and criteria for this problem."""

from dataclasses import replace

from tot_lang.events import Given, Planned
from tot_lang.lang.deliberation import PLANNING, PLANNING_TRIES, Planning, plan_query
from tot_lang.lang.planned import planned_action, planned_criterion
from tot_lang.lang.program import Program
from tot_lang.meaning.words import restates
from tot_lang.search.run import Run


async def plan(run: Run) -> Program:
    """The program with what was planned. Routes are handed to the root as its children."""
    program = run.program
    wanted: dict[Planning, int] = {kind: getattr(program.spec.reasoning.plan, kind) for kind in PLANNING}
    if not any(wanted.values()):
        return program
    run.budget.pass_gate(1)
    await run.enter("generate", [run.tree.root])
    lists = await _write_lists(run, wanted)
    run.tree.journal.emit(Planned(lists["routes"], lists["actions"], lists["criteria"]))
    for kind, items in lists.items():
        if len(items) < wanted[kind]:
            run.notice(f"the planning model gave {len(items)} distinct {kind}, not {wanted[kind]}")
    actions = [planned_action(n, text) for n, text in enumerate(lists["actions"], 1)]
    graded = program.criteria["graded"]
    planned = [planned_criterion(n, text) for n, text in enumerate(lists["criteria"], len(graded))]
    routes = [Given(text, "route", f"Approach: {text}\n") for text in lists["routes"]]
    if routes:
        run.tree.given.setdefault(run.tree.root.id, routes)
    return replace(
        program,
        steps=(*program.steps, *actions),
        criteria={**program.criteria, "graded": (*graded, *planned)},
    )


async def _write_lists(run: Run, wanted: dict[Planning, int]) -> dict[Planning, list[str]]:
    lists: dict[Planning, list[str]] = {kind: [] for kind in wanted}
    root, view = run.tree.root.id, run.tree.root.view
    for turn in range(PLANNING_TRIES * max(wanted.values())):
        short = [
            k for k, items in lists.items() if len(items) < wanted[k] and turn < PLANNING_TRIES * wanted[k]
        ]
        queries = [
            plan_query(run.program, view, kind, lists[kind], run.seed_for(root, kind, turn)) for kind in short
        ]
        for kind, call in zip(
            short, await run.model.ask_whole([(root, query) for query in queries]), strict=True
        ):
            text = (call.text or "").strip()
            if text and call.finish == "stop" and not any(restates(text, item) for item in lists[kind]):
                lists[kind].append(text)
    return lists
