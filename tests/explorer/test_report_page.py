"""report.html in a browser: its filters, and its links to the explorer."""

from pathlib import Path

from playwright.sync_api import expect

from tests.analysis.studies import puzzles, tot


def test_failures_can_be_filtered_and_a_node_opens_in_its_tree(page, capsys):
    tot(capsys, "eval", "game24", puzzles(["4 4 4 12", "1 1 1 1"]), "--model", "random")
    found = tot(capsys, "resample", "last", "--limit", 1, "--trials", 2, "--per-problem", 2)
    page.goto(Path(found["report"]).as_uri())
    problems = page.locator("#problems ~ form")
    expect(problems.locator("tbody tr:visible")).to_have_count(2)
    problems.get_by_label("failures").check()
    expect(problems.locator("tbody tr:visible")).to_contain_text(["no answer"])
    expect(problems.locator("tbody tr:visible")).to_have_count(1)

    node = next(one for one in found["nodes"] if one["depth"] == 1 and one["led_to_success"])
    page.get_by_role("link", name=f"1:{node['id']} ✓", exact=True).click()
    expect(page.locator("#node-head")).to_contain_text(node["text"])
    expect(page.get_by_label("Resampling")).to_contain_text("trials2")
    expect(page.get_by_label("Resampling")).to_contain_text("% to ")
    assert page.locator("#explorer").evaluate("(one) => getComputedStyle(one).display") != "block"
