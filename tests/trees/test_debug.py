"""The debug tree, end to end, on the example cart."""

import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tot_lang import InputError, TotError, load
from tot_lang.cli.main import main
from tot_lang.engines.random import RandomEngine
from tot_lang.query import Completion
from tot_lang.tree import Tree

EXAMPLE = Path(__file__).parents[2] / "examples" / "buggy_cart"
PYTHON = f"{shlex.quote(sys.executable)} -S"
TEST = f"{PYTHON} -m unittest"
FIX = "amount = subtotal(items) - discount"
DECOY, CHEAT, SIGN = map(str, sorted((EXAMPLE / "patches").iterdir()))


class Proposing(RandomEngine):
    def __init__(self, *lines):
        self.lines = list(lines)

    async def generate(self, query):
        return Completion(self.lines.pop(0) if self.lines else "return (")


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(EXAMPLE / "project", tmp_path / "my project")


def debug(project, model="no-such-model.gguf", test=TEST, **inputs):
    """The result, and the reason why each pruned node was pruned."""
    grown, overrides = Tree(), {"reasoning.search.max_iterations": 12}
    with load(
        "debug", model=model, allow_exec=True, runs=None, on_event=grown.apply, overrides=overrides
    ) as tree:
        result = tree(str(project), test=test, **{"reruns": 1} | inputs)
    return result, {node.text: node.reason for node in grown.walk() if node.stage == "pruned"}


def snapshot(folder):
    return {
        path: (path.lstat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in folder.rglob("*")
    }


def test_decoys_are_cleared_and_the_fix_is_run_again(project, tmp_path):
    before, log = snapshot(project), tmp_path / "log"
    test = f"touch litter; {TEST}; status=$?; echo $status >> {shlex.quote(str(log))}; exit $status"
    result, pruned = debug(project, test=test, patches=[DECOY, CHEAT, SIGN], reruns=2)
    assert result.status == "verified"
    assert result.path == ["reproduce the symptom", "patch 3-sign.diff", "run the fix again"]
    assert pruned["patch 1-threshold.diff"].startswith("cleared")
    assert pruned["patch 2-expectation.diff"] == "refused: test_cart.py belongs to the tests"
    statuses = log.read_text().split()
    assert (statuses[0], sorted(statuses[1:3]), statuses[3:]) == ("1", ["0", "1"], ["0", "1", "1", "0"])
    assert snapshot(project) == before


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_the_answer_is_a_diff_that_git_applies_and_that_fixes_the_project(project, capsys):
    inputs = ["--input", f"test={TEST}", "--input", f"patches={EXAMPLE / 'patches'}"]
    assert main(["run", "debug", str(project), *inputs, "--allow-exec", "--json"]) == 0
    answer = json.loads(capsys.readouterr().out)["answer"]
    subprocess.run(["git", "apply"], input=answer.encode(), cwd=project, check=True)
    assert subprocess.run(TEST, shell=True, cwd=project, capture_output=True).returncode == 0


def test_nothing_runs_without_the_flag(project, tmp_path):
    with pytest.raises(TotError, match=r"allow.exec"):
        load("debug", model="random")(str(project), test=f"touch {tmp_path}/ran; false")
    assert not (tmp_path / "ran").exists()


def test_failed_patches_do_not_claim_that_no_fix_exists(project):
    result, _ = debug(project, patches=[DECOY, CHEAT])
    assert result.status == "no_answer"
    assert "cleared" in result.evidence
    assert "no solution" not in result.evidence


@pytest.mark.parametrize(
    ("inputs", "told"),
    [
        ({"test": "true"}, "exits with 0"),
        ({"test": "no-such-command-here"}, "exits with 127"),
        ({"symptom": "KeyError"}, "lacks 'KeyError'"),
    ],
)
def test_no_patch_is_tried_before_the_symptom_is_reproduced(project, inputs, told):
    result, pruned = debug(project, patches=[SIGN], **inputs)
    assert (result.status, list(pruned)) == ("no_answer", ["reproduce the symptom"])
    assert "the symptom was not reproduced" in result.evidence
    assert told in result.evidence


def test_a_symptom_counts_even_if_the_command_exits_with_0(project):
    result, _ = debug(project, test=f"{TEST}; true", symptom="AssertionError", patches=[DECOY, SIGN])
    assert (result.status, result.path[1]) == ("verified", "patch 3-sign.diff")


@pytest.mark.parametrize("passes_if", ["$n -gt 1", "$((n % 2)) -eq 0"])
def test_a_flaky_test_verifies_nothing(project, tmp_path, passes_if):
    count = shlex.quote(str(tmp_path / "count"))
    result, pruned = debug(
        project, test=f"echo >> {count}; n=$(wc -l < {count}); [ {passes_if} ]", patches=[DECOY]
    )
    assert result.status == "no_answer"
    assert "flaky" in pruned["run the fix again"]


def test_the_model_rewrites_a_suspect_line(project):
    model = Proposing("raise SystemExit", "amount = 0", "amount = (", FIX)
    result, pruned = debug(project, model, suspects=["cart.py:15"])
    assert result.status == "verified"
    assert f"\n+    {FIX}\n" in result.answer
    assert "an exit or a skip" in pruned["raise SystemExit"]
    assert pruned["amount = 0"].startswith("cleared")
    assert "syntax error" in pruned["amount = ("]


def test_a_suspect_that_never_runs_is_cleared_without_the_model(project):
    result, pruned = debug(project, suspects=["cart.py:20"])
    assert result.status == "no_answer"
    assert pruned == {"20: return price * count": "cleared: the symptom appears without this line being run"}


def test_with_nothing_listed_the_source_files_are_the_suspects(project):
    (project / "cart.py").write_text("def total(items, discount):\n    return 0\n")
    fix = "return {2000: 2500}.get(amount := sum(p * n for p, n in items) - discount, amount)"
    result, _ = debug(project, Proposing(*[fix] * 8))
    assert (result.status, result.path[1:3]) == ("verified", ["suspect cart.py:1-2", "2: return 0"])


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ({"test": " "}, "test should be the command"),
        ({"test": "echo 'open"}, "no closing quotation"),
        ({"test": "python cart.py"}, "no source file that a patch may change"),
        ({"seconds": 0}, "seconds should be"),
        ({"megabytes": 0}, "megabytes should be"),
        ({"reruns": 0}, "reruns should be"),
        ({"patches": ["absent.diff"]}, "cannot read absent.diff"),
        ({"patches": ["."]}, "holds no .diff"),
        ({"suspects": ["cart.py:99"]}, "has lines 1 to 20"),
        ({"suspects": ["cart.py:2"]}, "no line that could be rewritten"),
        ({"suspects": ["absent.py"]}, "not a file of the project"),
        ({"suspects": ["../cart.py"]}, "outside the project"),
        ({"suspects": ["test_cart.py:8"]}, "belongs to the tests"),
    ],
)
def test_bad_input_is_refused_with_its_cause(project, inputs, cause):
    with pytest.raises(InputError, match=cause):
        debug(project, **inputs)


def test_the_project_must_be_a_folder_that_the_command_does_not_name(project):
    with pytest.raises(InputError, match="should be a folder"):
        debug(project / "cart.py")
    with pytest.raises(InputError, match="would run on the original"):
        debug(project, test=f"cd '{project}' && {TEST}")


@pytest.mark.model
def test_a_real_model_proposes_lines(project, small_model):
    overrides, grown = {"reasoning.search.max_iterations": 4, "reasoning.search.branches": 2}, Tree()
    with load(
        "debug", model=str(small_model), allow_exec=True, on_event=grown.apply, overrides=overrides
    ) as tree:
        tree(str(project), test=TEST, suspects=["cart.py:15"], seconds=10)
    proposals = [node for node in grown.walk() if node.depth == 4]
    assert len(proposals) == 2
    assert all(node.text.strip() and node.stage != "proposed" for node in proposals)
