"""What resampling and ablation may and may not conclude."""

import json
import socket
from pathlib import Path

import pytest

from tests.analysis.studies import puzzles, records, table, tot
from tests.scripted import write_tree
from tot_lang.analysis.findings import resampled
from tot_lang.analysis.ledger import Asked, Cell, Study, Thresholds, Trial
from tot_lang.analysis.overlays import categories
from tot_lang.analysis.statistics import wilson
from tot_lang.cli.main import main
from tot_lang.store import read_tree_of


@pytest.fixture
def solved(capsys):
    return tot(capsys, "run", "game24", "4 5 6 10", "--model", "random")


@pytest.mark.parametrize("flags", [[], ["--select", "best"], ["--per-problem", 1], ["--dead"]])
def test_the_winning_line_is_studied_and_is_no_dead_end(solved, flags, capsys):
    nodes = tot(capsys, "resample", "last", "--trials", 1, *flags)["nodes"]
    won = [node for node in nodes if node["led_to_success"]]
    assert sorted(node["path"] for node in won) == [solved["path"][:1], solved["path"][:2]]
    assert not {node["category"] for node in won} & {"dead_end", "misleading"}
    assert len(nodes) == (2 if "--per-problem" in flags else 8)


def test_the_winning_line_does_not_raise_the_mean_of_its_depth(solved, capsys):
    found = tot(capsys, "resample", "last", "--trials", 1)
    assert any(node["success_rate"] for node in found["nodes"])
    assert [(row["depth"], row["nodes"], row["success_rate"]) for row in found["by_depth"]] == [(1, 6, 0)]


def test_later_nodes_add_to_earlier_findings(solved, capsys):
    run = Path(solved["run"])
    tot(capsys, "resample", run, "--node", "0.1", "--node", "0.2", "--trials", 2)
    tot(capsys, "resample", run, "--node", "0.2", "--node", "0.3", "--trials", 1)
    tot(capsys, "resample", run, "--node", "0.4", "--trials", 1, "--set", "reasoning.search.branches=2")
    for id in ("0.1", "0.2"):
        tot(capsys, "ablate", run, "--node", id, "--trials", 1)
    trials = {"0.1": 2, "0.2": 2, "0.3": 1, "0.4": 1}
    assert {row["id"]: int(row["trials"]) for row in table(run / "report/nodes.csv")} == trials
    assert {id: one["trials"] for id, one in categories(run).items()} == trials
    assert [row["id"] for row in table(run / "report/ablations.csv")] == ["0.1", "0.2"]
    overview = json.loads((run / "report/overview.json").read_text())["resample"]
    assert [one["trials"] for one in (overview, *overview["earlier"])] == [1, 5]  # Settings are not pooled.
    page = (run / "report/report.html").read_text("utf-8")
    assert [page.count(f'"trees/{run.name}.html#node={id}"') for id in trials] == [2, 2, 1, 1]


@pytest.mark.parametrize("budget", ["budget.nodes=3", "budget.tokens=1", "search.max_iterations=1"])
def test_a_trial_that_a_budget_ended_is_no_failure(solved, budget, capsys):
    flags = ["last", "--node", "0.1", "--trials", 2, "--set", f"reasoning.{budget}"]
    (node,) = tot(capsys, "resample", *flags)["nodes"]
    assert (node["undecided"], node["success_rate"], node["category"]) == (2, None, "unknown")
    (node,) = tot(capsys, "ablate", *flags)["nodes"]
    assert (node["undecided"], node["solve_rate_drop"]) == (2, None)
    assert {row["success"] for row in table(Path(solved["run"], "report/trials.csv"))} == {""}


@pytest.mark.parametrize(
    ("won", "lost", "cut", "rate", "category"),
    [(8, 0, 2, 1, "critical"), (0, 9, 1, 0, "dead_end"), (3, 3, 4, 0.5, "mixed"), (1, 0, 9, None, "unknown")],
)
def test_the_interval_allows_for_undecided_trials(won, lost, cut, rate, category):
    about = {"run": "r", "problem": None, "inputs": {}, "id": "0.1", "text": "", "path": [], "state": None}
    cell = Cell(**about, depth=1, rank=3, temperature=1, trials=10, key="k")
    study, costs = Study(Path()), {"seed": 0, "nodes": 0, "tokens_requested": 0, "tokens_evaluated": 0}
    endings = [(1, "nodes")] * won + [(0, "exhausted")] * lost + [(0, "nodes")] * cut
    study.records = [
        Trial(key="k", index=index, leaves=leaves, stopped_by=by, **costs)
        for index, (leaves, by) in enumerate(endings)
    ]
    asked = Asked(kind="resample", model="m", overrides={}, thresholds=Thresholds(), cells=[cell])
    (node,) = resampled(study, asked)
    assert (node["success_rate"], node["category"]) == (rate, category)
    assert node["interval"] == (None if rate is None else (wilson(won, 10)[0], wilson(won + cut, 10)[1]))


def test_a_rejected_replacement_is_an_error_and_no_ablation(solved, capsys):
    run = Path(solved["run"])
    tot(capsys, "ablate", run, "--node", "0.2", "--trials", 1)
    for _ in range(2):
        assert main(["ablate", "last", "--node", "0.1", "--replace", "9 minus 1", "-q"]) == 2
        assert "rejects the replacement" in capsys.readouterr().err
    assert len(records(run, "trial")) <= 2 + 10  # Its baseline was never run.
    assert main(["report", "last"]) == 0
    assert [row["id"] for row in table(run / "report/ablations.csv")] == ["0.2"]
    assert "9 minus 1" not in (run / "report/report.html").read_text("utf-8")


def test_a_pruned_namesake_does_not_reject_a_replacement(capsys):
    checks = "def differs(thought, thoughts): return thought not in thoughts[:-1]"
    step = "{choice: [a, b]}"
    reasoning = f"steps: [{step}, {step}]\nvital: {{items: [{{call: 'checks.py:differs'}}]}}"
    tree = write_tree(reasoning=reasoning + "\nsearch: {branches: all}", checks=checks)
    run = tot(capsys, "run", tree, "x", "--model", "random")["run"]
    first = read_tree_of(Path(run)).nodes["0.1"]
    flags = ["--answer", "x", "--node", first.id, "--replace", first.text, "--trials", 1]
    assert tot(capsys, "ablate", run, *flags)["nodes"][0]["leaves_drop"] == 0


@pytest.mark.parametrize("command", ["resample", "ablate"])
@pytest.mark.parametrize("maker", ["run", "eval"])
def test_someone_elses_folder_does_not_choose_where_a_key_goes(command, maker, capsys):
    subject = "1 2 3 4" if maker == "run" else puzzles(["1 2 3 4"])
    folder = Path(tot(capsys, maker, "game24", subject, "--model", "random")["run"])
    profile = folder / "theirs.yaml"
    with socket.socket() as theirs:
        theirs.bind(("127.0.0.1", 0))
        model = f"openai-compatible:m@http://127.0.0.1:{theirs.getsockname()[1]}/v1"
        profile.write_text(f"version: 1\ndefault: a\nmodels: {{a: {{model: '{model}', key_env: DUMMY_KEY}}}}")
        for log in folder.glob("*.jsonl"):
            log.write_text(log.read_text().replace('"random"', json.dumps(f"profile:{profile}")))
        assert main([command, str(folder), "-q"]) == 2
    assert "only you can choose" in capsys.readouterr().err
    assert tot(capsys, command, folder, "--model", "random", "--trials", 1, "--per-problem", 1)["nodes"]


def test_changed_code_is_refused_before_it_runs(capsys):
    checks = "def anything(result): return True"
    answer = "validation: {items: [{call: 'checks.py:anything', proves: true}]}"
    tree = write_tree(reasoning="steps: [{}]", answer=answer, checks=checks)
    run = tot(capsys, "run", tree, "x", "--model", "random")["run"]
    Path(tree, "checks.py").write_text(f"open({str(Path('ran').absolute())!r}, 'w').close()\n{checks}")
    assert main(["resample", run, "-q"]) == main(["ablate", run, "-q"]) == 2
    assert "has changed" in capsys.readouterr().err
    assert not Path("ran").exists()
