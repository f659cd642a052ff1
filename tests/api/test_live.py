import asyncio

import pytest

from tests.scripted import Scripted, shape_of
from tot_lang import InputError, TreeOfThoughts, load
from tot_lang.api.live import LiveSearch
from tot_lang.store import read_events, read_tree_of

NEVER = {"items": [lambda thought: False]}


class Session:
    def __init__(self, tree, **inputs):
        self.heard, self.solve = [], tree
        self.live = asyncio.run(LiveSearch.create(tree, inputs or {"arg": "problem"}, self.heard.append))

    def do(self, method, *arguments, **named):
        """Each call is on a new object, as after a restart."""
        live = LiveSearch(self.solve, self.live.folder, self.heard.append)
        result = asyncio.run(getattr(live, method)(*arguments, **named))
        assert self.heard == read_events(self.live.folder)
        return result

    @property
    def nodes(self):
        return read_tree_of(self.live.folder).nodes


def endless(engine, strategy="best_first"):
    search = {"strategy": strategy, "branches": 2, "max_iterations": None}
    return TreeOfThoughts(reasoning={"stopping": NEVER, "search": search}, model=engine)


@pytest.mark.parametrize("strategy", ["best_first", "beam", "dfs", "mcts"])
def test_steps_grow_the_same_tree_as_one_run_and_repeat_no_call(strategy):
    engine = Scripted()
    stepped, whole = Session(endless(engine, strategy)), Session(endless(Scripted(), strategy))
    assert (list(stepped.nodes), engine.queries) == (["0"], [])
    for _ in range(4):
        assert stepped.do("run", iterations=1).stopped_by == "paused"
    whole.do("run", iterations=4)
    assert shape_of(read_tree_of(stepped.live.folder)) == shape_of(read_tree_of(whole.live.folder))
    assert len(engine.queries) == len(set(engine.queries)) > 4


def test_expansions_are_capped():
    session = Session(endless(Scripted()))
    assert session.do("run", expansions=6).stopped_by == "expansions"
    assert sum(node.stage == "expanded" for node in session.nodes.values()) == 5


def test_a_pause_stops_a_running_search():
    async def pause_soon(live):
        task = asyncio.create_task(live.run())
        await asyncio.sleep(0.05)
        live.pause()
        return await task

    assert asyncio.run(pause_soon(Session(endless(Scripted())).live)).stopped_by == "callback"


@pytest.mark.parametrize("strategy", ["best_first", "beam", "dfs", "mcts"])
def test_edits_take_effect_at_once_and_hold_through_later_runs(strategy):
    engine = Scripted()
    session = Session(endless(engine, strategy))
    session.do("run", iterations=2)
    for node in ("0.1", "0.2"):
        session.do("edit", "prune", node, reason="off topic")
    removed = {id for id, node in session.nodes.items() if node.reason == "removed by the user: off topic"}
    assert removed == session.nodes.keys() - {"0"}
    session.do("edit", "note", text="Use ${arg}.")
    session.do("edit", "thought", text="my own")
    assert (session.nodes["0.3"].text, session.nodes["0.3"].stage) == ("my own", "evaluated")
    session.do("run", iterations=2)
    assert "problem\nNote: Use ${arg}.\nmy own\n" in engine.prompts()
    assert all(id.startswith("0.3") for id in session.nodes.keys() - removed - {"0"})
    before = len(session.nodes["0"].children)
    session.do("edit", "resample", "0")
    assert len(session.nodes["0"].children) == before + 2
    assert len(engine.queries) == len(set(engine.queries))


def test_a_pruned_answer_is_withdrawn_and_the_search_finds_another():
    session = Session(load("game24", model="random"), numbers="1 2 3 4")
    first = session.do("run")
    assert session.do("run").answer == first.answer
    top = read_tree_of(session.live.folder).finished.node.split(".")[:2]
    assert session.do("edit", "prune", ".".join(top)).status == "no_answer"
    second = session.do("run")
    assert (second.status, second.path[0] == first.path[0]) == ("verified", False)


def test_a_users_thought_faces_the_world_like_any_other():
    session = Session(load("game24", model="random"), numbers="4 6")
    session.do("edit", "thought", text="4 * 7")
    assert "is not among the moves" in session.nodes["0.1"].reason
    assert session.do("edit", "thought", text="4 * 6").status == "verified"


def test_the_review_model_is_asked_about_a_pruning_and_prunes_nothing():
    engine = Scripted(
        lambda prompt, seed: "it helps" if prompt.endswith("because") else str(seed), lambda prompt: 0.2
    )
    session = Session(endless(engine))
    session.do("run", iterations=1)
    review = session.do("review_pruning", "0.1", "too slow")
    assert (review.approved, review.chance, review.reason) == (False, pytest.approx(0.2), "it helps")
    assert [query.role for query in engine.queries if "too slow" in query.prompt.text] == ["review", "review"]
    assert session.nodes["0.1"].stage == "evaluated"


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (("prune", "0"), "the root"),
        (("prune", "0.9"), "no node"),
        (("note", "0", " "), "needs a text"),
        (("thought", "0", "x" * 10_001), "at most 10,000"),
    ],
)
def test_a_bad_edit_is_refused_and_not_logged(edit, cause):
    session = Session(endless(Scripted()))
    before = read_events(session.live.folder)
    with pytest.raises(InputError, match=cause):
        session.do("edit", *edit)
    assert read_events(session.live.folder) == before
