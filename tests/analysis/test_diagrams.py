import re

import pytest

from tests.scripted import Scripted, search
from tot_lang.analysis.diagrams import mermaid


@pytest.mark.parametrize(("branches", "words"), [(600, 0), (200, 60)])
def test_a_large_tree_is_drawn_within_mermaids_limits_with_its_chosen_line(branches, words):
    reasoning = {"steps": [{}], "search": {"branches": branches}, "budget": {"nodes": 2000}}
    _, tree = search(Scripted(lambda prompt, seed: f"{seed}" + " why?!" * words), reasoning)
    text = "\n".join(mermaid(tree))
    drawn, edges = re.findall(r"(?m)^  (n\w+)\[", text), re.findall(r"(n\w+) [=-]{2}> (n\w+)", text)
    assert len(edges) <= 500 and len(text) <= 50_000
    assert {name for edge in edges for name in edge} == set(drawn)
    assert text.count("==>") == 2
    assert f'more["{len(tree.nodes) - len(drawn)} more nodes' in text
