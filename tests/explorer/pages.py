"""Ways to get a tree onto the page, and to find things on it."""

import json
from pathlib import Path

from playwright.sync_api import expect

from tot_lang.cli.main import main

MARKUP = "</script><img src=x onerror=alert(1)><b>bold</b><!--<script> &amp; ${x} $& \u2028 🌳"


def view(page, run="last", *flags):
    assert main(["view", str(run), "-o", "tree.html", *flags]) == 0
    page.goto(Path("tree.html").absolute().as_uri())
    expect(selected(page)).to_be_attached()


def tree_file(nodes, name="tree.json", **more):
    Path(name).write_text(json.dumps({"format": 1, "nodes": nodes} | more))
    return name


def bushy(count, branches=3):
    """Nodes numbered layer by layer, of which the last is the answer."""
    nodes = [{"id": 0, "text": "top"}]
    nodes += [{"id": n, "parent": (n - 1) // branches, "text": f"step {n}."} for n in range(1, count)]
    nodes[-1]["answer"] = "the last"
    return nodes


def card(page, node):
    return page.locator(f'.card[data-node="{node}"]')


def selected(page):
    return page.locator('.card[aria-selected="true"]')


def expect_selected(page, node):
    expect(selected(page)).to_have_attribute("data-node", str(node))


def choose(page, node):
    """By searching for its id, which reaches a node wherever it is."""
    page.fill("#find", str(node))
    drawn(page)
    for _ in range(int(page.text_content("#find-count").partition(" of ")[2])):
        if page.text_content("#panel .id") == str(node):
            break
        page.press("#find", "Enter")
        drawn(page)
    expect_selected(page, node)
    page.fill("#find", "")


def drawn(page):
    """The page draws once a frame, so after two frames it shows all that it has been told."""
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")


def places(page):
    drawn(page)
    return page.evaluate(
        """Object.fromEntries([...document.querySelectorAll(".card")]
            .map((card) => [card.dataset.node, card.getBoundingClientRect().toJSON()]))"""
    )


def spills_sideways(page):
    drawn(page)
    return page.evaluate("document.documentElement.scrollWidth > document.documentElement.clientWidth")
