"""What the page of `tot view` says about a run."""

import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.explorer.pages import MARKUP, card, choose, expect_selected, spills_sideways, tree_file, view
from tests.scripted import Scripted, in_turn, search
from tot_lang import load
from tot_lang.cli.main import main
from tot_lang.store import read_events, read_tree_of
from tot_lang.tree import Tree

ACROSS = ["abcde", "fghij", "klmno", "pqrst", "uvwxy"]
REASONING = {
    "graded": {"items": [{"ask": "It makes progress.", "weight": 2}]},
    "vital": {"items": ["Is it sound?"]},
    "search": {"width": 1, "branches": 2, "max_depth": 1},
}


def judge(prompt):
    if "sound?" in prompt:
        return 0.2 if "astray" in prompt else 0.9
    return 7 if "progress" in prompt else None


@pytest.fixture
def judged():
    """0.1 is pruned, and 0.2 leads to the answer."""
    engine = Scripted(in_turn("go astray", "add them up", "forty-two"), judge)
    return (engine, *search(engine, REASONING, argument="a 🌳 sum", runs="runs"))


def solved(tree, *inputs, **options):
    with load(tree, model="random", **options) as solve:
        return solve(*inputs)


def test_it_works_offline_with_the_answer_on_top_and_its_path_in_bold(new_page):
    result = solved("game24", "4 9 10 13")
    page, requests = new_page(offline=True), []
    page.on("request", lambda request: requests.append(request.url))
    view(page)
    expect(page.locator("#banner .headline")).to_have_text(result.answer)
    expect(page.locator("#banner .badge")).to_have_text("✓ verified")
    expect(page.locator("#banner .evidence")).to_have_text(result.evidence)
    path = page.locator(".card[data-chosen] .text").all_text_contents()
    assert sorted(path) == sorted(["4 9 10 13 · 24", *result.path, result.answer])
    expect(card(page, "0")).to_have_css("font-weight", "600")
    expect(page.locator(".card:not([data-chosen])").first).to_have_css("font-weight", "400")
    assert requests == [page.url]
    assert read_tree_of(result.run).started.folder not in Path("tree.html").read_text(encoding="utf-8")


def test_connectors_and_the_panel_give_each_judgement(page, judged):
    view(page)
    expect(card(page, "0.1").locator(".verdict")).to_have_text("✗")
    expect(card(page, "0.2").locator(".verdict")).to_have_text("✓0.75")
    card(page, "0.1").click()
    expect(page.locator("#panel .outcome")).to_contain_text('the model said no (80%) to "Is it sound?"')
    expect(page.locator('.criterion[data-passed="false"]')).to_contain_text("P(yes) 0.20")
    card(page, "0.2").click()
    expect(page.locator("#panel .thought")).to_have_text("add them up")
    expect(page.locator(".criterion")).to_contain_text(["P(yes) 0.90", "grade 0.75weight 2by model"])


def test_the_panel_gives_the_exact_prompts_and_their_tokens(page, judged):
    engine, _, tree = judged
    view(page)
    card(page, "0.2").click()
    page.get_by_text("wrote it").click()
    written = engine.prompts()[1]
    assert page.text_content(".call[open] .prompt") == written + "add them up"
    expect(page.locator(".call[open]")).to_contain_text(f"{len(written.split()) + 1} requested")
    for summary in page.locator(".call summary").all()[1:]:
        summary.click()
    expect(page.locator(".prompt")).to_have_count(1 + len(tree.calls["0.2"]))
    others = page.locator(".prompt").all_text_contents()[1:]
    assert others == [tree.prompt(call) + (call.text or "") for call in tree.calls["0.2"]]


def test_a_prompt_that_two_lines_share_is_shown_on_both(page):
    thought = {"choice": ["left", "right"], "prompt": "Which way?", "history": False}
    reasoning = {"thought": thought, "stopping": {"items": [lambda _: False]}, "search": {"max_depth": 2}}
    _, tree = search(Scripted(judge=lambda _: {"left": 3, "right": 1}), reasoning, runs="runs")
    assert [call for call in tree.calls["0.2"] if call.options] == []
    view(page)
    choose(page, "0.2.1")
    page.get_by_text("offered it").click()
    expect(page.locator(".prompt")).to_contain_text("Which way?")
    expect(page.locator(".options li")).to_have_text(["left75%", "right25%"])


def test_the_slider_shows_the_tree_as_each_phase_left_it(page, judged):
    events = read_events(judged[1].run)
    ends = [at for at, event in enumerate(events) if event.type == "entered"]
    view(page)
    for frame in reversed(range(len(ends))):
        page.locator("#slider").fill(str(frame))
        opening = events[ends[frame - 1]]
        name = f"iteration {opening.iteration} · {opening.phase}" if frame else "start"
        expect(page.locator("#phase")).to_have_text(name)
        then = Tree(events[: ends[frame]]).nodes.values()
        expect(page.locator(".card")).to_have_count(len(then))
        assert page.locator('.card[data-fate="pruned"]').count() == sum(n.stage == "pruned" for n in then)
        expect(page.locator("#banner")).to_have_text("No answer at this point")
    page.locator("#slider").fill(str(len(ends) - 2))
    page.click("#play")
    expect(page.locator("#phase")).to_have_text("end")
    expect(page.locator("#banner .headline")).to_have_text("forty-two")
    expect(page.locator("#play")).to_have_attribute("aria-pressed", "false")


def test_markup_is_shown_as_text_everywhere(page):
    said = MARKUP.replace("\u2028 ", "")
    engine = Scripted(lambda prompt, seed: f"{said} {seed}")
    search(engine, {"search": {"branches": 1, "max_depth": 1}}, argument=MARKUP, runs="runs")
    view(page, "last", "--beside", "last")
    card(page, "0.1").click()
    page.get_by_text("wrote it").click()
    assert page.text_content("#problem .value") == MARKUP
    for place in ("#banner .answer", "#panel .thought", "#chain .stream", ".prompt mark", ".card .text"):
        expect(page.locator(place).last).to_contain_text(said)
    assert page.locator("img").count() == page.locator("b", has_text="bold").count() == 0


def test_another_programs_tree_renders_whatever_its_texts_and_states(page):
    judgement = {"label": MARKUP, "reason": MARKUP, "passed": False}
    nodes = [
        {"id": "list", "parent": MARKUP, "text": "a \ud800", "state": [1, "<i>"], "judgements": [judgement]},
        {"id": MARKUP, "text": MARKUP, "state": None},
        {"id": "__proto__", "parent": MARKUP, "state": {"fen": "no/board", "grid": 3, MARKUP: {"a": None}}},
        {"id": "gone", "parent": MARKUP, "text": "x" * 100_000, "reason": MARKUP},
        {"id": 7, "parent": "list", "answer": 12345678901234567890123, "state": {"far": float("inf")}},
    ]
    view(page, tree_file(nodes, title=MARKUP))
    expect(page.locator(".card")).to_have_count(5)
    expect(page.locator("#banner .headline")).to_have_text("12345678901234567890123")
    expect(page.locator("#panel")).to_contain_text("farInfinity")
    for node, shown in (("list", '"<i>"'), ("__proto__", "no/board"), ("gone", "Why it was pruned</script>")):
        choose(page, node)
        expect(page.locator("#panel")).to_contain_text(shown)
        assert page.locator("img, i, .board, .grid").count() == 0


def test_a_run_without_an_answer_says_why(page):
    result = solved("game24", "1 1 1 1")
    view(page)
    expect(page.locator("#banner .badge")).to_have_text("no answer")
    expect(page.locator("#banner .evidence")).to_have_text(result.evidence)
    expect_selected(page, "0")


def test_a_killed_run_shows_what_it_had(page, judged):
    log = judged[1].run / "events.jsonl"
    log.write_bytes(log.read_bytes().partition(b'"type":"answered"')[0])
    view(page)
    expect(page.locator("#banner")).to_have_text("No answer yet")
    expect(card(page, "0.2")).to_be_visible()


def test_chess_shows_a_board_with_the_move_marked(page):
    result = solved("chess", "6k1/5ppp/8/8/8/8/8/R3K3 w", overrides={"reasoning.budget.seconds": 600})
    assert result.path[0] == "Ra8#"
    view(page)
    choose(page, "0.1")
    expect(page.locator('[data-square="a8"][data-side="white"][data-changed]')).to_contain_text("♜")
    expect(page.locator('[data-square="a1"][data-dark][data-changed]')).to_be_empty()
    expect(page.locator('[data-square="g8"][data-side="black"]')).to_contain_text("♚")
    expect(page.locator("figcaption")).to_have_text("Checkmate")


def test_a_crossword_shows_a_numbered_grid_with_the_new_word_marked(page):
    puzzle = "\n".join(f"clue {number}" for number in range(10))
    result = solved("crossword", puzzle, "\n".join([*ACROSS, *map("".join, zip(*ACROSS, strict=True))]))
    view(page)
    expect(page.locator("#banner .grid")).to_have_text(result.answer.replace("\n", ""))
    page.locator("#panel .steps button").first.click()
    expect(page.locator("#panel .grid [data-changed]")).to_have_text(list(result.path[0].upper()))
    expect(page.locator("#panel .grid [data-number]")).to_have_count(9)


def test_resampling_categories_colour_the_nodes(page):
    names = ["critical", "redundant_viable", "mixed", "misleading", "dead_end"]
    nodes = [{"id": name, "parent": 0, "text": "t", "category": name, "success_rate": 0.25} for name in names]
    view(page, tree_file([{"id": 0}, *nodes]))
    colour = "(card) => getComputedStyle(card).backgroundImage"
    assert len({card(page, name).evaluate(colour) for name in [0, *names]}) == 6
    expect(page.locator("#categories .key")).to_have_text([name.replace("_", " ") for name in names])
    card(page, "misleading").click()
    expect(page.get_by_label("Resampling")).to_contain_text(re.compile("seldom succeeds.*25%"))


def test_a_resampled_run_has_its_categories(page, capsys):
    result = solved("game24", "1 2 3 4")
    assert main(["resample", "last", "--trials", "1", "--node", "0.1", "--json", "-q"]) == 0
    (found,) = json.loads(capsys.readouterr().out)["nodes"]
    view(page, result.run)
    choose(page, "0.1")
    expect(page.locator(".card[data-category]")).to_have_attribute("data-category", found["category"])


def test_a_plain_chain_stands_beside_the_tree(page):
    solved("game24", "4 9 10 13")
    view(page)
    expect(page.locator("#show-chain")).to_be_hidden()
    view(page, "last", "--plain", "-q")
    expect(page.locator("#chain .stream")).to_contain_text(re.compile(r"\d [-+*/] \d"))
    expect(page.locator("#chain .badge")).to_have_text("no answer")
    expect(page.locator("#chain .evidence")).to_contain_text("cannot make 24")
    expect(page.locator("#banner .badge")).to_have_text("✓ verified")
    page.click("#show-chain")
    expect(page.locator("#chain")).to_be_hidden()


def test_it_is_light_or_dark_as_the_system_says_until_one_chooses(new_page, judged):
    view(page := new_page(color_scheme="dark"))
    expect(page.locator("body")).to_have_css("background-color", "rgb(23, 26, 33)")
    page.click("#theme")
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")


def test_it_fits_a_phone(new_page):
    engine = Scripted(lambda prompt, seed: f"{'unbroken' * 30}{seed}")
    search(engine, {"search": {"max_depth": 1}}, argument="long" * 50, runs="runs")
    page = new_page(viewport={"width": 360, "height": 740}, has_touch=True, is_mobile=True)
    view(page, "last", "--beside", "last")
    expect(page.locator("#banner .badge")).to_be_in_viewport()
    page.tap("#panel .steps button >> nth=0")
    expect_selected(page, "0.1")
    assert not spills_sideways(page)
