"""tot resample, tot ablate and tot report."""

import random
import shutil
from pathlib import Path

import pytest

from tests.analysis.studies import NARROW, is_solvable, puzzles, records, table, tot
from tests.scripted import Scripted, in_turn, write_tree
from tot_lang.analysis.overlays import categories
from tot_lang.cli.main import main
from tot_lang.engines.base import Capabilities
from tot_lang.store import read_tree_of


class Opinionated(Scripted):
    async def weigh(self, query):
        self.judge = lambda prompt: {
            option: random.Random(prompt + option).random() for option in query.shape.options
        }
        return await super().weigh(query)


def test_an_exact_solver_agrees_and_no_state_is_ranked_twice(script, capsys):
    engine = script(Opinionated())
    tot(capsys, "eval", "game24", puzzles(), *NARROW)
    flags = ["--temperatures", "0,1", "--trials", 6, "--dead"]
    nodes = tot(capsys, "resample", "last", *flags)["nodes"]
    assert {node["depth"] for node in nodes} == {1, 2}
    assert all(node["success_rate"] == 0 for node in nodes if not is_solvable(node["state"]))
    assert all(
        node["success_rate"] == 1 for node in nodes if node["depth"] == 2 and is_solvable(node["state"])
    )
    assert any(0 < node["success_rate"] < 1 for node in nodes)
    assert {(node["trials"], node["interval"]) for node in nodes if node["temperature"] == 0} == {(1, None)}

    wide = tot(capsys, "resample", "last", "--trials", 1, "--dead", "--set", "reasoning.search.branches=all")[
        "nodes"
    ]
    assert [node["success_rate"] for node in wide] == [is_solvable(node["state"]) for node in wide]
    tot(capsys, "ablate", "last", "--trials", 2, "--limit", 2)
    assert len(engine.prompts()) == len(set(engine.prompts()))


def test_ballots_are_samples_and_are_not_remembered(script, capsys):
    engine = script(Opinionated())
    engine.capabilities = Capabilities(probabilities=False)
    tot(capsys, "run", "game24", "1 2 3 4")
    engine.queries.clear()
    tot(capsys, "resample", "last", "--node", "0.1", "--trials", 3)
    assert len(engine.queries) == 3


def coin_tree(script, capsys):
    """After `sure` every second step is right, after `coin` half of them, and after `lost` none."""
    first = in_turn("sure", "coin", "lost")

    def write(prompt, seed):
        lines = prompt.split("\n")
        if len(lines) == 2:
            return first(prompt, seed)
        is_right = lines[1] == "sure" or (lines[1] == "coin" and seed % 2)
        return (
            lines[2].split()[0]
            if prompt.endswith("Answer:")
            else f"{'right' if is_right else 'wrong'} {seed}"
        )

    engine = script(Scripted(write))
    tree = write_tree(
        reasoning="steps: [{}, {}]\nsearch: {branches: 3, width: 3, stop: exhaust, widen: false}"
    )
    return engine, tot(capsys, "run", tree, "problem")["run"]


def test_trials_are_fresh_samples_that_go_on_past_a_success(script, capsys):
    engine, run = coin_tree(script, capsys)
    nodes = tot(capsys, "resample", run, "--answer", "right", "--depths", 1, "--trials", 20)["nodes"]
    sure, coin, lost = nodes
    assert (sure["category"], sure["mean_successful_leaves"], lost["category"]) == (
        "redundant_viable",
        3,
        "dead_end",
    )
    assert coin["interval"][0] < 7 / 8 < coin["interval"][1]
    assert 1 < coin["mean_successful_leaves"] < 2
    seeds = [query.seed for query in engine.queries if query.temperature]
    assert len(seeds) == len(set(seeds)) > 180
    shown = categories(Path(run))["0.3"]
    assert (shown["category"], shown["trials"]) == ("dead_end", 20)
    assert shown["interval"] == pytest.approx((0, 0.161), abs=0.001)


def test_asking_again_runs_only_the_trials_that_are_missing(script, capsys):
    engine, run = coin_tree(script, capsys)
    flags = ["resample", run, "--answer", "right", "--node", "0.1"]
    tot(capsys, *flags, "--trials", 2)
    engine.queries.clear()
    (node,) = tot(capsys, *flags, "--trials", 2, "--threshold", "redundant_leaves=5")["nodes"]
    assert (node["category"], engine.queries) == ("critical", [])
    tot(capsys, *flags, "--trials", 3, "--keep-runs")
    trials = records(run, "trial")
    assert [trial["index"] for trial in trials] == [0, 1, 2]
    kept = read_tree_of(Path(run, "runs", trials[2]["run"]))
    assert [child.text for child in kept.root.children] == ["sure"]


def test_without_a_proof_or_an_answer_it_says_that_it_cannot_tell(script, capsys):
    _, run = coin_tree(script, capsys)
    assert main(["resample", run]) == main(["ablate", run]) == 2
    assert "cannot tell which trials succeed" in capsys.readouterr().err


def test_ablation_is_paired_so_only_the_blocked_branch_differs(script, capsys):
    _, run = coin_tree(script, capsys)
    flags = ["ablate", run, "--answer", "right"]
    sure, coin, lost = tot(capsys, *flags, "--depths", 1, "--trials", 30)["nodes"]
    assert (sure["leaves_drop"], sure["leaves_drop_interval"]) == (3, [3, 3])
    assert 0 < sure["solve_rate_drop"] < 0.4
    assert (coin["solve_rate_drop"], lost["leaves_drop"], lost["leaves_drop_interval"]) == (0, 0, [0, 0])
    (replaced,) = tot(capsys, *flags, "--node", "0.1", "--replace", "lost again")["nodes"]
    assert (replaced["leaves_drop"], replaced["replacement"]) == (3, "lost again")


def test_a_blocked_state_cannot_be_reached_by_another_line_and_joined_lines_each_count(capsys):
    world = """
    from tot_lang import Outcome, World

    class Sum(World):
        def start(self): return ""
        def moves(self, state): return [letter for letter in "abc" if letter not in state]
        def step(self, state, move): return "".join(sorted(state + move))
        def judge(self, state): return Outcome.complete(proved=True) if len(state) == 3 else Outcome.open()
        def answer(self, state): return state
    """
    search = "search: {strategy: beam, width: 9, branches: all, stop: exhaust}"
    tree = write_tree(reasoning=f"world: checks.py:Sum\nthought: {{rank: false}}\n{search}", checks=world)
    run = tot(capsys, "run", tree, "x", "--model", "random")["run"]
    first, second = tot(capsys, "ablate", run, "--node", "0.1", "--node", "0.1.1", "--trials", 2)["nodes"]
    assert (first["path"], first["leaves_drop"]) == (["a"], 2)  # abc and acb, of the six orders.
    assert (second["path"], second["leaves_drop"]) == (["a", "b"], 2)  # abc and bac.


def test_selection_follows_the_best_paths_or_spreads_over_ranks(script, capsys):
    script(Scripted(judge=lambda prompt: {"a": 4, "b": 3, "c": 2, "d": 1}))
    step = "{choice: [a, b, c, d]}"
    search = "search: {branches: all, width: 30, stop: exhaust}"
    run = tot(capsys, "run", write_tree(reasoning=f"steps: [{step}, {step}]\n{search}"), "x")["run"]

    def chosen(*flags):
        nodes = tot(
            capsys, "resample", run, "--answer", "x", "--temperatures", 0, "--per-problem", 4, *flags
        )["nodes"]
        return ["".join(node["path"]) for node in nodes]

    assert chosen("--depths", 2) == ["aa", "ab", "ac", "ad"]
    assert chosen("--select", "best") == ["a", "aa", "b", "ab"]


def test_the_report_is_made_again_from_the_ledger_alone(script, capsys):
    script(Opinionated())
    folder = Path(tot(capsys, "eval", "game24", puzzles(), "--baselines", *NARROW)["run"])
    nodes = tot(capsys, "resample", "last", "--trials", 4)["nodes"]
    tot(capsys, "ablate", "last", "--trials", 2, "--limit", 1)
    shutil.rmtree(folder / "runs")
    shutil.rmtree(folder / "report" / "trees")
    assert main(["report", str(folder)]) == 0
    Path("copy", folder.name).mkdir(parents=True)
    shutil.copy(folder / "study.jsonl", Path("copy", folder.name))
    assert main(["report", f"copy/{folder.name}", "-o", "again"]) == 0
    made = {path.name: path.read_bytes() for path in Path("again").iterdir()}
    assert made == {path.name: path.read_bytes() for path in (folder / "report").iterdir()}
    assert len(table("again/nodes.csv")) == len(nodes)
    assert sum(row["arm"] == "resampled" for row in table("again/trials.csv")) == 4 * len(nodes)
    page = made["report.html"].decode()
    assert all(f"<td>{node['problem']}:{node['id']}" in page for node in nodes)
    assert "http:" not in page and "https:" not in page


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["resample", "--node", "0.99"], "has no thought '0.99'"),
        (["resample", "--depths", "9"], "no living thought at depth 9"),
        (["resample", "--threshold", "viabel=1"], "Did you mean 'viable'"),
        (["resample", "--threshold", "viable=75"], "from 0 to 1"),
        (["ablate", "--replace", "1 + 2"], "one --node"),
        (["report"], "no results to report"),
    ],
)
def test_bad_requests(flags, cause, capsys):
    tot(capsys, "run", "game24", "1 2 3 4", "--model", "random")
    assert main([flags[0], "last", *flags[1:]]) == 2
    assert cause in capsys.readouterr().err


def test_the_settings_of_a_sweep_are_not_pooled(capsys):
    tot(
        capsys,
        "eval",
        "game24",
        puzzles(["1 2 3 4"]),
        "--model",
        "random",
        "--set",
        "reasoning.search.branches=1,3",
        *NARROW,
    )
    assert main(["resample", "last"]) == 2
    assert "2: reasoning.search.branches=3" in capsys.readouterr().err
    nodes = tot(capsys, "resample", "last", "--setting", 2, "--trials", 1)["nodes"]
    assert len({node["run"] for node in nodes}) == 1


def test_equal_runs_resample_alike(capsys):
    runs = [tot(capsys, "run", "game24", "1 2 3 4", "--model", "random")["run"] for _ in range(2)]
    for run in runs:
        tot(capsys, "resample", run, "--node", "0.1", "--trials", 3)
    assert len({tuple(trial["seed"] for trial in records(run, "trial")) for run in runs}) == 1


def test_trials_have_the_budget_that_a_resumed_run_was_given(capsys):
    assert (
        main(["run", "game24", "1 2 3 4", "--model", "random", "--set", "reasoning.budget.nodes=2", "-q"])
        == 1
    )
    tot(capsys, "resume", "last", "--set", "reasoning.budget.nodes=5000")
    assert tot(capsys, "resample", "last", "--node", "0.1", "--trials", 2)["nodes"][0]["cut_short"] == 0
