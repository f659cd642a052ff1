"""What release 0.1.0 stored opens whole and resumes. See record.py for how it was written."""

import json
import time
from collections import Counter
from pathlib import Path

import httpx2
import pytest

from tests.release.record import RUNS
from tests.server.serving import PATIENCE, tot_serve
from tot_lang import load
from tot_lang.engines.base import Engine

pytestmark = pytest.mark.usefixtures("stored")

TOKEN = "a-token-for-the-tests"
UNFINISHED = [name for name in RUNS if name != "chess"]


class NeverAsked(Engine):
    name = "random"

    async def generate(self, query):
        raise AssertionError(f"a finished call was made again: {query}")

    weigh = generate


def read(name):
    """What the release itself made of its files."""
    return json.loads(Path("read", f"{name}.json").read_bytes())


def lines(file):
    return [json.loads(line) for line in Path(file).read_bytes().splitlines()]


def keep_lines(file, count):
    """Leave what a crash would have."""
    Path(file).write_bytes(b"".join(Path(file).read_bytes().splitlines(keepends=True)[:count]))


def calls(events):
    said = ("node", "role", "text", "options")
    return Counter(json.dumps([one.get(key) for key in said]) for one in events if one["type"] == "called")


def narrowed(now, then):
    """`now` without the keys that have been added since."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: narrowed(now[key], then[key]) for key in then if key in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(narrowed, now, then))
    return now


@pytest.mark.parametrize("name", [*RUNS, "solved"])
def test_a_run_opens_whole_and_is_left_as_it_was(tot, name):
    log, then = Path("runs", name, "events.jsonl"), read("shown")[name]
    before = log.read_bytes()
    assert narrowed(tot("show", name, "--json"), then) == then
    nodes = tot("view", name, "--json")["nodes"]
    assert len(nodes) == sum(one["type"] == "proposed" for one in lines(log))
    assert sum(len(node.get("calls", ())) for node in nodes) == calls(lines(log)).total()
    assert log.read_bytes() == before


@pytest.mark.parametrize("name", UNFINISHED)
def test_a_stopped_run_goes_on_and_repeats_no_call(tot, name):
    log, then = Path("runs", name, "events.jsonl"), read("shown")[name]
    before = lines(log)
    model = ["--model", "random"] if name == "profiled" else []
    tot("resume", name, "--json", "-q", *model)
    after = calls(lines(log))
    assert {call: after[call] for call in calls(before)} == calls(before)
    now = {node["id"]: node["text"] for node in tot("show", name, "--json")["nodes"]}
    assert now.items() > {node["id"]: node["text"] for node in then["nodes"]}.items()


@pytest.mark.parametrize("name", ["game24", "sorter", "writing", "open_question", "crossword", "chess"])
def test_a_run_killed_before_its_last_line_ends_without_the_model(name):
    log, then = Path("runs", name, "events.jsonl"), read("shown")[name]["result"]
    started = lines(log)[0]
    keep_lines(log, -1)
    with load(name, model=NeverAsked(), overrides=started["overrides"]) as tree:
        result = tree.resume(log.parent)
    assert (result.status, result.stopped_by) == (then["status"], then["stopped_by"])
    assert (result.path, result.usage.calls) == (then["path"], then["usage"]["calls"])


@pytest.mark.parametrize("name", ["game24", "sorter"])
def test_a_run_killed_in_mid_phase_comes_to_the_same_tree(tot, name):
    log, then = Path("runs", name, "events.jsonl"), read("shown")[name]
    whole = lines(log)
    keep_lines(log, max(number for number, one in enumerate(whole, 1) if one["type"] == "called") + 1)
    tot("resume", name, "-q")
    assert calls(lines(log)) == calls(whole)
    stages = [(node["id"], node["text"], node["stage"]) for node in tot("show", name, "--json")["nodes"]]
    assert stages == [(node["id"], node["text"], node["stage"]) for node in then["nodes"]]


def test_a_run_whose_own_code_has_changed_is_still_refused(tot):
    with Path("sorter/checks.py").open("a") as checks:
        checks.write("\nLIMIT = 3\n")
    with pytest.raises(AssertionError, match="changed"):
        tot("resume", "sorter", "-q")


def without_estimates(figures):
    """How they are worked out may improve. What was counted may not change."""
    return {key: value for key, value in figures.items() if not key.endswith("interval")}


@pytest.mark.parametrize("name", ["eval", "resampled"])
def test_a_study_gives_the_same_report(tot, name):
    tot("report", Path("runs", name))
    written = Path("read", f"{name}-overview.json").read_bytes()
    then = json.loads(written, object_hook=without_estimates) | {"study": name}
    now = json.loads(Path("runs", name, "report", "overview.json").read_bytes())
    del then["format"]
    assert narrowed(now, then) == then


def test_an_unfinished_eval_runs_only_what_has_no_result(tot):
    study = Path("runs/eval/study.jsonl")
    keep_lines(study, 5)
    kept = lines(study)[2:]
    result = tot("resume", study.parent, "--json", "-q")
    scored = [one for one in lines(study) if one["type"] == "scored"]
    assert narrowed(scored[:3], kept) == kept
    assert sorted((one["arm"], one["number"]) for one in scored) == [
        (arm, number) for arm in ("chain", "random", "tree", "vote") for number in (1, 2)
    ]
    assert (result["n"], result["correct"], result["baselines"]["random"]["correct"]) == (2, 1, 1)
    assert len(list(study.parent.glob("runs/*"))) == 2


def test_an_unfinished_resampling_makes_only_the_missing_trials(tot):
    study = Path("runs/resampled/study.jsonl")
    whole = [(one["key"], one["index"], one["leaves"]) for one in lines(study) if one["type"] == "trial"]
    keep_lines(study, -1)
    cells = next(one["cells"] for one in lines(study) if one["type"] == "asked")
    tot("resample", study.parent, "--trials", "2", *(f"--node={cell['id']}" for cell in cells), "-q")
    assert [(o["key"], o["index"], o["leaves"]) for o in lines(study) if o["type"] == "trial"] == whole


def test_a_session_with_edits_is_served_whole_and_goes_on():
    then = read("session")
    session = f"/api/tot/sessions/{then['session_id']}"
    log = Path("sessions", then["session_id"], "events.jsonl")
    before = calls(lines(log))
    with (
        tot_serve("game24", "--model", "random", "--runs", "sessions", TOT_TOKEN=TOKEN) as (_, link),
        httpx2.Client(headers={"Authorization": f"Bearer {TOKEN}"}, trust_env=False) as api,
    ):
        api.base_url, api.timeout = link.partition("/#")[0], PATIENCE
        assert narrowed(api.get(session).json(), then) == then
        api.post(f"{session}/step").raise_for_status()
        while (now := api.get(session).json())["state"] == "running":
            time.sleep(0.01)
    nodes = {node["id"]: node for node in now["nodes"]}
    assert now["error"] is None and now["expansions"] > then["expansions"]
    assert all(nodes[node["id"]]["text"] == node["text"] for node in then["nodes"])
    assert (nodes["0.1"]["stage"], nodes["0.1"]["reason"]) == ("pruned", "removed by the user: too large")
    new = [one for one in lines(log) if one["type"] == "called"][before.total() :]
    assert new and all("Look for 6 and 4." in one["prompt"] for one in new)
    assert not calls(new).keys() & before.keys()


def test_a_memory_is_listed_recalled_and_added_to(tot):
    def listed():
        entries = tot("memory", "list", "--memory", "memory.sqlite", "--json")["entries"]
        return [(one["tree"], one["status"], one["trajectory"]["thoughts"]) for one in entries]

    assert listed() == [("game24", "verified", ["4 * 6"])]
    result = tot("run", "game24", "1 4 6", "--model", "random", "--memory", "memory.sqlite", "--json", "-q")
    (recalled,) = lines(Path(result["run"], "events.jsonl"))[0]["recalled"]
    assert (recalled["inputs"]["numbers"], recalled["answer"]) == ([4, 6], "4 * 6")
    assert listed() == [("game24", "verified", ["4 * 6"]), ("game24", "verified", result["path"])]


def test_a_tree_in_the_json_form_is_read_whole(tot):
    then = json.loads(Path("tree.json").read_bytes())
    assert narrowed(tot("view", "tree.json", "--json"), then) == then
    tot("view", "tree.json", "-o", "page.html")
    assert then["result"]["evidence"] in Path("page.html").read_text(encoding="utf-8")


def test_profiles_are_read(tot):
    said = tot("check", "game24", "--model", "profile:profiles/work.yaml")
    assert all(name in said for name in ("gpu-box:8080", "some-model", "SmolLM2-360M-Instruct"))
    result = tot("run", "game24", "4 6", "--model", "profile:profiles/no_model.yaml", "--json", "-q")
    assert (result["answer"], result["status"]) == ("4 * 6", "verified")


def test_a_run_is_exported(tot):
    (row,) = map(json.loads, tot("export", "solved", "--format", "chat").splitlines())
    assert row["status"] == "verified" and "4 * 6" in row["messages"][-1]["content"]
