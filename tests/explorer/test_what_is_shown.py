"""Answers, inputs and a node's sources, in the forms in which people read them."""

import json
from pathlib import Path

from playwright.sync_api import expect

from tests.explorer.pages import MARKUP, card, choose, drawn, places, spills_sideways, tree_file, view
from tests.explorer.test_saved_page import solved
from tests.learning import test_learned_judge as judges
from tests.scripted import Scripted, in_turn, search, write_tree
from tot_lang import load
from tot_lang.concurrency import in_thread
from tot_lang.tools.calculator import calculate

LAST = {"conclusion": {"choice": ["${thought}"]}}
PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}


def answered(answer, state=None, **more):
    return tree_file([{"id": 0, "state": state}, {"id": 1, "parent": 0, "answer": answer}], **more)


def cards_in_sight(page):
    frame = page.locator("#drawing").bounding_box()
    return [
        node
        for node, box in places(page).items()
        if 0 <= box["x"] - frame["x"] < frame["width"] and 0 <= box["y"] - frame["y"] < frame["height"]
    ]


def test_the_view_follows_a_replay_after_a_search_a_pan_and_a_selection(new_page):
    page = new_page(viewport={"width": 830, "height": 600})
    solved("game24", "4 9 10 13")
    view(page)
    page.fill("#find", "117-4")
    page.locator('.card[aria-selected="true"][data-found]').click()
    page.mouse.wheel(3000, 0)
    page.locator("#slider").fill("0")
    assert cards_in_sight(page) == ["0"]
    page.mouse.wheel(3000, 0)
    page.click("#play")
    page.press("#drawing", "Home")
    expect(page.locator('.card[aria-level="3"]').first).to_be_in_viewport()


def test_find_reaches_what_the_page_shows(page):
    nodes = [
        {"id": 0, "text": "top"},
        {"id": "a", "parent": 0, "text": "4 * 6", "state": {"left": "24"}},
        {"id": "b", "parent": 0, "text": "4 + 6", "reason": "too small"},
        {"id": "c", "parent": "a", "text": "24", "answer": 24, "status": "verified"},
        {"id": "d", "parent": "a", "text": "25", "answer": 25},
    ]
    view(page, tree_file(nodes))
    for wanted, node in {"4*6": "a", "4×6": "a", "left: 24": "a", "Pruned": "b", "verified": "c"}.items():
        page.fill("#find", wanted)
        drawn(page)
        assert [one.get_attribute("data-node") for one in page.locator("[data-found]").all()] == [node]


def test_an_answer_that_is_an_object_is_not_shown_as_json(page):
    solved("evidence", 0.01, "0.9 0.9", "0.05 0.05")
    view(page)
    for place in ("#banner .headline", "#panel .thought", '.card[data-fate="answer"] .text'):
        expect(page.locator(place)).to_have_text("0.139 to 1")
    view(page, answered({"sql": "SELECT *", "rows": [[MARKUP, 3], ["Rex", None]]}))
    expect(page.locator("#banner dd")).to_have_text("SELECT *")
    assert page.locator("#banner td").all_text_contents() == [MARKUP, "3", "Rex", "null"]
    expect(page.locator("#panel caption")).to_have_text("2 rows")


def test_a_crossword_is_seen_whole_in_the_dark_with_its_clues_in_words(new_page):
    grid = "\n".join(["#" + "." * 14] * 15)
    puzzle = {"title": "Pets", "puzzle": [[1, 0, 2]] * 2, "clues": {"Across": [[1, "Purrs"]]}}
    page = new_page(color_scheme="dark")
    view(page, answered(grid, {"grid": grid}, inputs={"puzzle": json.dumps(puzzle)}))
    expect(page.locator("#problem .value")).to_have_text("Pets, a 3×2 crossword Across: 1 Purrs")
    cells = page.locator("#banner .grid span")
    expect(cells.last).to_be_in_viewport(ratio=0.95)
    lightness = "(cell) => Number(getComputedStyle(cell).backgroundColor.match(/\\d+/)[0])"
    assert cells.nth(1).evaluate(lightness) - cells.first.evaluate(lightness) > 150


def test_on_a_phone_the_question_is_read_and_a_tapped_nodes_panel_is_seen(new_page):
    question = "Why is the sky blue by day and red at dusk?"
    page = new_page(**PHONE)
    view(page, answered("Long. " * 60, inputs={"question": question}, title="open_question"))
    expect(page.locator("#problem .value")).to_be_in_viewport(ratio=0.95)
    expect(page.locator("#node-head")).not_to_be_in_viewport()
    card(page, "1").tap()
    expect(page.locator("#node-head")).to_be_in_viewport(ratio=0.95)
    assert not spills_sideways(page)


def test_another_run_is_not_called_a_plain_chain(page):
    first, other = solved("game24", "1 2 3 4"), solved("letter_count", "tree", "e")
    for beside, about in (
        (first, "game24 on the same problem: one line of"),
        (other, "letter_count on tree · e"),
    ):
        view(page, first.run, "--beside", str(beside.run))
        expect(page.locator("#chain header")).to_contain_text(f"Another run{about}")


def test_each_thought_shows_its_own_tool_calls(page):
    tool = {"between": ["<<", "="], "call": calculate, "insert": "${value}>>"}
    reasoning = {"steps": [{"tools": {"calc": tool}}], "search": {"branches": 3}}
    search(Scripted(in_turn("<<3+4=", "<<13+4=", "<<1/0=", " so")), reasoning, LAST, runs="runs")
    view(page)
    for node, shown in (
        ("0.1", "calculate(3+4) → 7"),
        ("0.2", "calculate(13+4) → 17"),
        ("0.3", "calculate(1/0) "),
    ):
        card(page, node).click()
        expect(page.locator("#panel .id")).to_have_text(node)
        expect(page.locator(".tool")).to_contain_text(shown)


def test_thinking_a_sub_tree_and_the_examples_picked_are_shown(page):
    initial = "{prompt: 'Numbers for ${arg}:', examples: {from: rows.jsonl, pick: first, k: 1}}"
    reasoning = "steps: [{regex: '. .', think: {max_tokens: 9}}, {tree: game24}]\nsearch: {branches: 1}"
    folder = write_tree(initial=initial, reasoning=reasoning, answer=json.dumps(LAST))
    row = {"arg": "a dozen", "thoughts": ["3 4", "3 * 4"], "answer": "3 * 4"}
    Path(folder, "rows.jsonl").write_text(json.dumps(row))
    with load(folder, model=Scripted(in_turn("four sixes", "4 6"))) as solve:
        solve("two dozen")
    view(page)
    choose(page, "0")
    page.get_by_label("Examples picked").get_by_text("a dozen").click()
    expect(page.get_by_label("Examples picked")).to_contain_text("row 1a dozen3 4")
    choose(page, "0.1")
    expect(page.get_by_label("Thinking")).to_contain_text("four sixes")
    expect(card(page, "0.1.01")).to_contain_text("sub-tree")
    choose(page, "0.1.01.1.1")
    expect(page.locator("#panel .outcome")).to_contain_text("The sub-tree's answer")


def test_a_learned_judges_score_is_shown_on_each_sibling(page):
    folder = in_thread(lambda: judges.tuned(judges.Knowing(), judges.CHOICE)).result()  # It runs a loop.
    judges.solve(folder, judges.Knowing(), runs="runs")
    view(page)
    expect(page.locator("#panel .thought")).to_have_text("lime")
    expect(page.locator(".criterion")).to_contain_text("by a learned judge")
    page.get_by_text("The learned judge's scores").click()
    expect(page.locator(".call[open] .options li").first).to_contain_text("limelogit")
