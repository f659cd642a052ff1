"""Moving about the drawn tree: by mouse, by touch and by keyboard."""

import itertools
import random

import pytest
from playwright.sync_api import expect

from tests.explorer.pages import bushy, card, expect_selected, places, selected, tree_file, view


def test_a_node_folds_and_stays_where_it_is(page):
    view(page, tree_file(bushy(13)))
    before = places(page)["1"]
    card(page, 1).locator(".fold").click()
    expect(page.locator(".card")).to_have_count(10)
    expect(card(page, 1).locator(".fold")).to_have_text("+3")
    assert places(page)["1"] == pytest.approx(before, abs=1)
    page.click("#fold-to-path")
    expect(page.locator(".card")).to_have_count(7)
    page.click("#unfold-all")
    expect(page.locator(".card")).to_have_count(13)


def test_dragging_pans_and_the_wheel_zooms_about_the_pointer(page):
    view(page, tree_file(bushy(13)))
    start = places(page)["2"]
    x, y = round(start["x"]) + 10, round(start["y"]) + 10
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 60, y + 40, steps=2)
    page.mouse.up()
    moved = places(page)["2"]
    assert (moved["x"] - start["x"], moved["y"] - start["y"]) == pytest.approx((60, 40), abs=1)
    expect_selected(page, 12)

    scale = page.get_attribute("#cards", "style")
    page.mouse.wheel(0, -200)
    expect(page.locator("#cards")).not_to_have_attribute("style", scale)
    zoomed = places(page)["2"]
    assert zoomed["width"] > 1.3 * moved["width"]
    assert (zoomed["x"], zoomed["y"]) == pytest.approx((moved["x"], moved["y"]), abs=7)
    page.click("#fit")
    assert places(page)["2"] == pytest.approx(start, abs=1)


def test_two_fingers_zoom(new_page):
    view(page := new_page(has_touch=True), tree_file(bushy(4)))
    before, touch = places(page)["2"], page.context.new_cdp_session(page)
    x, y = before["x"], before["y"]
    for kind, reach in (("touchStart", 40), ("touchMove", 70), ("touchMove", 80), ("touchEnd", None)):
        fingers = [{"x": x + side * reach, "y": y, "id": side + 1} for side in (-1, 1) if reach]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    assert places(page)["2"]["width"] == pytest.approx(2 * before["width"], rel=0.05)


def test_the_keyboard_reaches_everything(page):
    view(page, tree_file(bushy(13)))
    page.focus("#find")
    page.keyboard.press("Tab")
    expect(page.get_by_role("tree")).to_be_focused()
    route = [
        ("Home", 0),
        ("ArrowRight", 3),
        ("ArrowUp", 2),
        ("ArrowRight", 7),
        ("ArrowUp", 6),
        ("ArrowLeft", 1),
    ]
    for key, node in route:
        page.keyboard.press(key)
        expect_selected(page, node)
    expect(page.get_by_role("tree")).to_have_attribute("aria-activedescendant", "node-1")
    page.keyboard.press("Space")
    expect(card(page, 1)).to_have_attribute("aria-expanded", "false")
    before = places(page)["1"]
    page.keyboard.press("Shift+ArrowDown")
    assert places(page)["1"]["y"] < before["y"]
    page.keyboard.press("-")
    assert places(page)["1"]["width"] < before["width"]
    page.keyboard.press("[")
    expect(page.locator("#phase")).to_have_text("iteration 1 · generate")
    page.keyboard.press("]")
    page.keyboard.press("/")
    page.keyboard.type("p 5.")
    expect_selected(page, 5)
    page.keyboard.press("Escape")
    page.keyboard.press("Enter")
    expect(page.locator("#panel")).to_be_focused()
    page.keyboard.press("?")
    expect(page.get_by_role("dialog", name="Keys")).to_be_visible()


def test_a_tree_of_5000_opens_folded_and_search_reaches_all_of_it(page):
    view(page, tree_file(bushy(5000)))
    expect(page.locator("#spent")).to_have_text("5,000 nodes")
    expect(card(page, 4999)).to_be_in_viewport()
    page.fill("#find", "STEP 123")
    expect(page.locator("#find-count")).to_have_text("1 of 11")
    page.press("#find", "Shift+Enter")
    expect(page.locator("#find-count")).to_have_text("11 of 11")
    expect(selected(page)).to_contain_text("step 1239.")
    expect(selected(page)).to_be_in_viewport()
    page.fill("#find", "nowhere")
    expect(page.locator("#find-count")).to_have_text("none found")

    page.click("#unfold-all")
    assert 0 < len(places(page)) < 200
    page.click("#fit")
    expect(page.locator(".card")).to_have_count(0)
    expect(page.locator(".bar.open")).to_be_in_viewport(ratio=1)
    page.click("#drawing")
    expect(selected(page)).to_be_in_viewport()


def test_a_line_of_5000_opens_at_its_end(page):
    view(page, tree_file(bushy(5000, branches=1)))
    expect(card(page, 4999)).to_be_in_viewport()


@pytest.mark.parametrize("seed", range(2))
def test_cards_never_overlap_and_the_chosen_path_is_level(new_page, seed):
    chance, nodes = random.Random(seed), bushy(70)
    for node in nodes[1:]:
        node.update(parent=chance.randrange(node["id"]), text="word " * chance.choice([1, 8, 30]))
    view(page := new_page(viewport={"width": 3000, "height": 2400}), tree_file(nodes))
    boxes = places(page)
    assert len(boxes) == len(nodes)
    for a, b in itertools.combinations(boxes.values(), 2):
        assert (
            a["right"] < b["left"]
            or b["right"] < a["left"]
            or a["bottom"] < b["top"]
            or b["bottom"] < a["top"]
        )
    first, last = ((boxes[id]["top"] + boxes[id]["bottom"]) / 2 for id in ("0", "69"))
    assert first == pytest.approx(last, abs=1)
