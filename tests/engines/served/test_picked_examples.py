import json
from pathlib import Path

import pytest

from tot_lang import TreeOfThoughts


@pytest.mark.parametrize("chat", [False, True])
def test_a_server_is_sent_the_picked_row_and_no_other(serve, chat):
    Path("train.csv").write_text("arg,answer\nlegs of a cat,four\nwings of a bee,two pairs\n")
    server, initial = serve(), {"examples": {"from": "train.csv", "k": 1}, "chat": chat}
    with TreeOfThoughts(initial, {"steps": [], "search": {"branches": 1}}, model=server.model) as solve:
        solve("legs of a dog")
    sent = json.dumps(server.seen[-1].body)
    assert sent.index("legs of a cat") < sent.index("Answer: four") < sent.index("legs of a dog")
    assert "bee" not in sent
