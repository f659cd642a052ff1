"""Steering in the live page. One server offers every shipped tree, with no model or with a stand-in's."""

import contextlib
import json
import re
import sqlite3
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from tests.engines.served.mock_server import HANG, Answer, MockServer
from tests.engines.served.protocols import OpenAI
from tests.explorer.pages import card, choose, expect_selected
from tests.server.client import Client, nodes_of
from tests.server.serving import TOKEN, serving

CAP = 12
SCHEMA = json.dumps({"type": "object", "properties": {"name": {"type": "string"}}})
# Each tree's inputs, and a thought of the user's with what the page must say of it.
STEERED = {
    "algebra": ({"equation": "2x + 1 = 7"}, "Subtract 1.", "added as subtract 1"),
    "chess": ({"fen": "6k1/5ppp/8/8/8/8/8/R3K3 w", "plies": 2}, "Qh5", "rejected: illegal"),
    "crossword": ({"puzzle": "\n".join(f"clue {n}" for n in range(10))}, "HELLO", "added as hello"),
    "decision": (
        {"question": "Which?", "options": "tea, milk", "facts": "Late"},
        "wine",
        "rejected: it is not",
    ),
    "evidence": (
        {"prevalence": 0.01, "sensitivities": "0.9", "false_positive_rates": "0.1"},
        "1",
        "rejected",
    ),
    "extract": ({"text": "Ann is here.", "schema": SCHEMA}, "Ann", "no step"),
    "game24": ({"numbers": "4 9 10 13"}, "9+4", "added as 4 + 9"),
    "letter_count": ({"word": "tree", "letter": "e"}, "3 + 4 = 7", "rejected"),
    "math": ({"problem": "What is 3 plus 4?"}, "3 + 4 = 7", "with a score of"),
    "open_question": ({"question": "Why is the sky blue?"}, "Air scatters light.", "with a score of"),
    "physics": ({"problem": "A car goes 100 m in 20 s. What is its speed?"}, "3 + 4 = 7", "rejected"),
    "sql": ({"question": "Which pets are there?"}, "SELECT 1", "no step"),
    "word_problem": ({"problem": "Tom has 8 figs and eats 6. How many are left?"}, "3 + 4 = 7", "rejected"),
    "writing": ({"task": "A line on rain."}, "Begin with its sound.", "added as"),
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder, stand_in = tmp_path_factory.mktemp("steering"), MockServer(OpenAI())
    with contextlib.closing(sqlite3.connect(folder / "pets.db")) as database:
        database.executescript("CREATE TABLE pets (name TEXT); INSERT INTO pets VALUES ('Rex');")
    (folder / "reviewing.yaml").write_text(f"""
        version: 1
        default: none
        roles: {{review: stand_in}}
        models: {{none: {{model: random}}, stand_in: {{model: "{stand_in.model}", retries: 0}}}}
    """)
    models = {"default": "random", "reviewing": f"profile:{folder}/reviewing.yaml", "served": stand_in.model}
    fixed = {"database": str(folder / "pets.db")}
    try:
        with serving(folder / "runs", (), models, max_expansions=CAP, fixed=fixed) as url, Client(url) as api:
            yield SimpleNamespace(home=f"{url}/#token={TOKEN}", api=api, stand_in=stand_in)
    finally:
        stand_in.stop()


def opened(page, server, tree, inputs=None, **body):
    session = server.api.create(tree, inputs or STEERED[tree][0], **{"run_on_create": False} | body)
    page.goto(f"{server.home}&session={session.rpartition('/')[2]}")
    expect(card(page, "0")).to_be_attached()
    return session


def steer(page, button, text, outcome):
    page.fill("#steer-text", text)
    page.click(button)
    expect(page.locator("#steer-outcome")).to_contain_text(outcome)


def press(page, server, session, button):
    """Returns the session once that has stopped."""
    expect(page.locator("#state")).to_have_text("paused")
    with page.expect_response(lambda reply: reply.request.method == "POST") as answered:
        page.click(button)
    assert answered.value.ok
    found = server.api.idle(session)
    expect(page.locator("#expansions")).to_have_text(
        f"{found['expansions']} of {found['max_expansions']} expansions"
    )
    expect(page.locator("#state")).to_have_text(found["state"])
    return found


def test_every_offered_tree_is_steered_here(server):
    assert {tree["name"] for tree in server.api.get("/api/tot/trees").json()["trees"]} == STEERED.keys()


@pytest.mark.parametrize("tree", STEERED)
def test_a_tree_takes_a_note_a_thought_and_a_pruning_and_goes_on(page, server, tree):
    _, thought, outcome = STEERED[tree]
    session = opened(page, server, tree)
    steer(page, "#add-note", "Be careful.", "will have your note")
    steer(page, "#add-thought", thought, outcome)
    found = press(page, server, session, "#step")
    assert found["error"] is None and found["expansions"] > 0

    # With no model, all of a tree's first nodes may have failed their checks.
    for node in [one["id"] for one in found["nodes"][1:] if one["stage"] not in ("pruned", "merged")][:1]:
        choose(page, node)
        page.click("#prune")
        page.click("#ask-review")
        expect(page.locator("#steer-outcome")).to_contain_text("It is pruned")
        found = server.api.idle(session)
        assert nodes_of(found)[node]["stage"] == "pruned"
        assert not f"{found['result']['node']}.".startswith(f"{node}.")
    expect(page.locator("#state")).to_have_text(found["state"])
    if found["state"] == "paused":
        assert press(page, server, session, "#step")["error"] is None
    expect(page.locator("#trouble")).to_be_hidden()
    assert "Traceback" not in page.text_content("#notices")


def test_a_wide_search_goes_on_from_just_short_of_its_cap(page, server):
    session = opened(page, server, "crossword", run_on_create=True)
    expansions = [server.api.idle(session)["expansions"]]
    expect(page.locator("#run")).to_have_text("Continue past the cap")
    expansions += [press(page, server, session, button)["expansions"] for button in ("#step", "#run")]
    assert expansions[0] < CAP < expansions[1] < expansions[2]


def test_legal_moves_are_offered_and_a_twin_is_named(page, server):
    opened(page, server, "game24")
    page.get_by_label("Legal moves").select_option("10 - 4")
    page.click("#add-thought")
    page.locator("#steer-outcome").get_by_role("button", name="10 - 4").click()
    expect(page.locator("#moves option").nth(1)).to_have_text("6 + 9")
    choose(page, "0")
    steer(page, "#add-thought", "10-4", "says the same as 0.1")
    steer(page, "#add-thought", "10 - 4 = 7", "rejected: 10 - 4 is 6, not 7")
    expect(page.locator("#steer-text")).to_have_value("10 - 4 = 7")


def test_text_typed_during_an_edit_stays_and_a_note_is_found(page, server):
    opened(page, server, "game24")
    held = []
    page.route("**/note", lambda route: held.append(route))
    steer(page, "#add-note", "Think of sixes.", "Working…")
    page.fill("#steer-text", "13 - 9")
    held[0].continue_()
    expect(page.locator("#steer-outcome")).to_contain_text("your note")
    expect(page.locator("#steer-text")).to_have_value("13 - 9")
    page.fill("#find", "sixes")
    expect(page.locator("#find-count")).to_have_text("1 of 1")


@pytest.fixture
def reviewed(page, server):
    """The dialog for node 0.1 is open, and the stand-in will review it."""
    server.stand_in.always = None
    session = opened(page, server, "game24", profile="reviewing")
    steer(page, "#add-thought", "4 + 9", "added")
    choose(page, "0.1")
    page.click("#prune")
    return session


@pytest.mark.parametrize(
    ("fault", "said"), [(None, "objects"), (Answer(500), "HTTP 500"), (HANG, "reading it")]
)
def test_a_review_that_objects_fails_or_hangs_can_be_overruled(page, server, reviewed, fault, said):
    server.stand_in.protocol.model.first_tokens = lambda prompt: {"No": 0.9, "Yes": 0.1}
    server.stand_in.always = fault
    page.click("#ask-review")
    expect(page.locator("#review")).to_contain_text(said)
    expect(card(page, "0.1")).to_have_attribute("data-fate", "open")
    page.click("#overrule")
    expect(card(page, "0.1")).to_have_attribute("data-fate", "pruned")
    expect_selected(page, "0")


def test_a_review_that_hangs_can_be_given_up(page, server, reviewed):
    server.stand_in.always = HANG
    for leave in (lambda: page.click("#keep"), lambda: page.keyboard.press("Escape")):
        asked = len(server.stand_in.seen)
        page.click("#ask-review")
        while len(server.stand_in.seen) == asked:
            expect(page.locator("#review")).to_contain_text("reading it")
        leave()
        expect(page.locator("#pruning")).to_be_hidden()
        assert server.api.idle(reviewed)["frontier"] == ["0.1", "0"]
        page.click("#prune")


def test_a_pause_shows_that_it_waits_for_the_model_and_need_not(page, server):
    server.stand_in.always, asked = HANG, len(server.stand_in.seen)
    opened(page, server, "open_question", profile="served", run_on_create=True)
    while len(server.stand_in.seen) == asked:
        expect(page.locator("#state")).to_have_text("running")
    page.get_by_role("button", name="Pause").click()
    expect(page.locator("#state")).to_have_text("pausing")
    page.get_by_role("button", name="Stop now").click()
    expect(page.locator("#state")).to_have_text("paused")
    expect(page.locator("#trouble")).to_be_hidden()


def test_a_form_keeps_its_text_and_speaks_of_no_flags(page, server):
    page.goto(server.home)
    page.fill("[data-input=question]", " \n")
    page.click("#start")
    expect(page.locator("#refusal")).to_have_text("Fill in question first.")
    page.fill("[data-input=question]", "Why?")
    page.check("[value=crossword]")
    page.fill("[data-input=puzzle]", "mini.ipuz")
    page.click("#start")
    expect(page.locator("#refusal")).to_contain_text("paste its text into puzzle")
    expect(page.get_by_label("Most expansions")).to_have_attribute("max", str(CAP))
    for tree, name, text in (("open_question", "question", "Why?"), ("crossword", "puzzle", "mini.ipuz")):
        page.check(f"[value={tree}]")
        expect(page.locator(f"[data-input={name}]")).to_have_value(text)
    blank = server.api.post("/api/tot/sessions", json={"tree": "open_question", "inputs": {"question": " "}})
    assert (blank.status_code, blank.json()["detail"]) == (422, "the input 'question' is blank")


def test_a_search_can_be_deleted_and_its_link_leads_home(page, server):
    opened(page, server, "game24")
    link = page.url
    page.on("dialog", lambda question: question.accept())
    page.click("#delete")
    expect(page.locator("#launcher")).to_be_visible()
    page.goto(link)
    expect(page.locator("#trouble")).to_contain_text(re.compile("no session"))
    page.get_by_role("link", name="Start a new search").click()
    expect(page.locator("#launcher")).to_be_visible()
