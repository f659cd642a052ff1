import asyncio
import json
import subprocess
from pathlib import Path

import pytest

from tests.engines.served.calls import LINE, QUESTION, generate, weigh
from tests.engines.served.servers import wait_until
from tests.engines.served.stand_ins import StandIns
from tot_lang.engines.provider import Unreachable
from tot_lang.errors import InputError, ModelError
from tot_lang.query import Prompt, Query, Spent


@pytest.fixture(autouse=True)
def programs(tmp_path_factory, monkeypatch):
    programs = StandIns(tmp_path_factory.mktemp("bin"))
    monkeypatch.setenv("PATH", str(programs.folder))
    return programs


def running(pid):
    state = subprocess.run(["/bin/ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return bool(state.strip()) and "Z" not in state


@pytest.mark.parametrize(
    ("model", "restrictions", "cost"),
    [
        ("claude:small", ["--tools||", "--strict-mcp-config", "--setting-sources=|"], 0.25),
        (
            "codex:small",
            ["--sandbox|read-only", "-c|features.shell_tool=false", "-c|web_search=disabled"],
            None,
        ),
    ],
)
def test_the_prompt_goes_on_stdin_to_a_program_without_tools(
    programs, connect, monkeypatch, model, restrictions, cost
):
    withheld = {"OPENAI_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_USE_BEDROCK", "ANTHROPIC_BASE_URL"}
    for name in withheld:
        monkeypatch.setenv(name, "made-up")
    text = "/clear $(echo hi) --help 猫"
    reply = generate(connect(model), prompt=Prompt(text))
    [call] = programs.calls()
    arguments = "|".join(call["arguments"])
    assert (reply.text, reply.spent) == ("four", Spent(12, 9, 2, cost))
    assert text in call["prompt"]
    assert "猫" not in arguments
    assert all(each in arguments for each in ["--model|small", *restrictions])
    assert call["files"] == []
    assert not Path(call["folder"]).exists()
    assert withheld.isdisjoint(call["variables"])


def test_a_judge_votes(programs, connect):
    programs.plan(say="No.")
    weights = weigh(connect("claude", votes=3))
    assert (weights.probabilities, weights.spent.cost) == ((0, 1), 0.75)


@pytest.mark.parametrize(
    ("model", "plan", "words", "calls"),
    [
        (
            "claude",
            {"print": {"subtype": "success", "is_error": True, "result": "Not logged in"}},
            "logged in",
            1,
        ),
        (
            "claude",
            {"print": {"is_error": True, "result": "API Error: 529 Overloaded"}, "status": 1},
            "529",
            2,
        ),
        ("claude", {"print": "{broken"}, "broken JSON", 2),
        (
            "claude",
            {"print": "", "stderr": "unknown option --tools", "status": 2},
            "status 2: unknown option",
            1,
        ),
        (
            "codex",
            {"print": {"type": "turn.failed", "error": {"message": "no such model"}}},
            "no such model",
            1,
        ),
        (
            "codex",
            {"print": "", "stderr": "bad token made-up-secret", "status": 1},
            r"token \[MY_TOKEN\]$",
            1,
        ),
    ],
)
def test_a_failure_is_named_and_retried_only_if_it_may_pass(
    programs, connect, monkeypatch, model, plan, words, calls
):
    monkeypatch.setenv("MY_TOKEN", "made-up-secret")
    printed = plan["print"]
    programs.plan(**plan | {"print": printed if isinstance(printed, str) else json.dumps(printed)})
    with pytest.raises(ModelError, match=words) as error:
        generate(connect(model, retries=1))
    assert len(programs.calls()) == calls
    assert isinstance(error.value, Unreachable) == (calls > 1)


@pytest.mark.parametrize("ending", ["timeout", "cancel"])
def test_a_program_that_hangs_is_killed_with_its_children(programs, connect, ending):
    programs.plan(hang=1)
    engine = connect("codex", timeout=3 if ending == "timeout" else 30, retries=0)

    async def cancelled():
        call = asyncio.ensure_future(engine.generate(Query(QUESTION, LINE)))
        await asyncio.to_thread(wait_until, programs.calls)
        assert all(map(running, programs.calls()[0]["pids"]))
        call.cancel()

    if ending == "cancel":
        asyncio.run(cancelled())
    else:
        with pytest.raises(Unreachable, match="within 3 s"):
            generate(engine)
    wait_until(lambda: not any(map(running, programs.calls()[0]["pids"])), 10)


def test_a_missing_program_and_a_name_like_an_option_are_refused(programs, connect):
    with pytest.raises(InputError, match="not the name of a model"):
        connect("claude:--help")
    (programs.folder / "claude").unlink()
    with pytest.raises(ModelError, match="no program named claude"):
        connect("claude")
