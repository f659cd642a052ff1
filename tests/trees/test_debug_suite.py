"""One run of the tests: its copy, its limits, and what it leaves behind."""

import shlex
import sys
import tempfile
import time

import psutil
import pytest

from tot_lang import load
from tot_lang.worlds.debug import project
from tot_lang.worlds.debug.output import KEPT_BYTES
from tot_lang.worlds.debug.suite import Suite

COMMAND = f"{shlex.quote(sys.executable)} -S run.py"
# It ends by itself, so that a failing test leaves nothing for long.
SLEEPER = """
import subprocess, time
child = subprocess.Popen(["sleep", "50"], start_new_session={detached})
print(child.pid, file=open({pid_file!r}, "w"), flush=True)
time.sleep({seconds})
"""


@pytest.fixture
def root(tmp_path, monkeypatch):
    for name in ("project", "temporary"):
        (tmp_path / name).mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temporary"))
    monkeypatch.setattr(tempfile, "tempdir", None)
    return tmp_path.resolve() / "project"


def run(root, script, seconds=30, megabytes=500, changes=None):
    (root / "run.py").write_text(script)
    return Suite(root, COMMAND, seconds, megabytes).run(changes)


def sleeper(root, seconds, detached=False):
    return SLEEPER.format(detached=detached, pid_file=str(root.parent / "pid"), seconds=seconds)


def nothing_is_left(root):
    try:
        is_gone = psutil.Process(int((root.parent / "pid").read_text())).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        is_gone = True
    return is_gone and not any((root.parent / "temporary").iterdir())


@pytest.mark.parametrize("detached", [False, True])
def test_a_child_that_outlives_the_tests_is_killed(root, detached):
    assert run(root, sleeper(root, 0 if sys.platform == "linux" else 0.5, detached)).status == 0
    assert nothing_is_left(root)


def test_the_time_limit(root):
    assert run(root, sleeper(root, 50), seconds=2).status == "time"
    assert nothing_is_left(root)


def test_the_memory_limit(root):
    assert (
        run(root, "import time; kept = b'x' * 120_000_000; time.sleep(20)", megabytes=60).status == "memory"
    )


def test_a_search_that_is_cut_short_leaves_nothing(root):
    (root / "run.py").write_text(sleeper(root, 50, detached=True))
    (root / "cart.py").write_text("price = 1\n")
    with load("debug", allow_exec=True, runs=None, overrides={"reasoning.budget.seconds": 4}) as tree:
        assert tree(str(root), test=COMMAND).stopped_by == "seconds"
    deadline = time.monotonic() + 20
    while not nothing_is_left(root):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_nothing_is_left_if_the_supervisor_is_killed(root):
    (root / "run.py").write_text(sleeper(root, 0))
    with pytest.raises(RuntimeError, match="supervisor was killed"):
        Suite(root, f"{COMMAND}; sleep 0.3; kill -9 $PPID", 30, 500).run()
    deadline = time.monotonic() + 20
    while not nothing_is_left(root):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_only_the_end_of_a_flood_of_output_is_kept(root):
    report = run(root, "import sys; sys.stdout.buffer.write(b'x' * 5_000_000 + b'\\xff end')")
    assert len(report.output) == KEPT_BYTES
    assert report.output.endswith("\ufffd end")


def test_output_is_the_same_on_every_copy(root):
    assert run(root, "print(__file__, object(), 'done in 0.12s')").output == "run.py <object object> done\n"


def test_no_link_leads_from_the_copy_to_the_original(root):
    for path in (root / "inside", root.parent / "outside"):
        path.write_text("kept")
        (root / f"to_{path.name}").symlink_to(path)
    script = "for to in 'in', 'out': open(f'to_{to}side', 'w').write('changed')\nprint(open('inside').read())"
    assert run(root, script).output == "changed\n"
    assert (root / "inside").read_text() == (root.parent / "outside").read_text() == "kept"
    with pytest.raises(RuntimeError, match="not a regular file"):
        run(root, "", changes={"to_outside": "changed"})


def test_python_imports_the_copy(root, monkeypatch):
    for folder in ("src", "lib"):
        (root / folder).mkdir()
        (root / folder / f"in_{folder}.py").write_text("print('original')")
    monkeypatch.setenv("PYTHONPATH", str(root / "lib"))
    changes = dict.fromkeys(["src/in_src.py", "lib/in_lib.py"], "print('copy')")
    assert run(root, "import in_src, in_lib", changes=changes).output == "copy\ncopy\n"


def test_history_is_left_out_and_installed_packages_are_set_apart(root):
    for name in (".git/HEAD", "env/pyvenv.cfg", "node_modules/a.js", "a.py"):
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).touch()
    contents = project.survey(root)
    assert (contents.files, contents.environments) == (["a.py"], ["env", "node_modules"])


def test_a_large_project_is_refused(root, monkeypatch):
    with (root / "large").open("wb") as sparse:
        sparse.truncate(project.MOST_MEGABYTES * 10**6 + 1)
    with pytest.raises(ValueError, match=r"too large to copy.*at large"):
        project.survey(root)
    (root / "large").write_text("")
    monkeypatch.setattr(project, "MOST_ENTRIES", 0)
    with pytest.raises(ValueError, match="too large to copy"):
        project.survey(root)
