"""The debug tree's two promises: only a fix is verified, and the original never changes."""

import difflib
import os
import random
import shlex
import sys
import threading
import venv
from pathlib import Path

import pytest

from tests.trees.test_debug import PYTHON, debug, snapshot
from tot_lang.worlds.debug import output, packages
from tot_lang.worlds.debug.suite import Suite
from tot_lang.worlds.debug.world import Debugging

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the commands are a POSIX shell's")
BROKEN = "def add(a, b):\n    return a - b\n"
CHECK = "from calc import add\nif add(2, 3) != 5:\n    print('BAD')\nfor n in range({}): add(n, 0)\n"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def patch(folder, name, before, after):
    lines = difflib.unified_diff(before.splitlines(True), after.splitlines(True), "a/calc.py", "b/calc.py")
    return str(write(folder, {name: "".join(lines)}) / name)


def searched(data, symptom):
    found, (reading, writing) = output.Output(symptom, Path("/copy/p"), Path("/copy")), os.pipe()

    def send():
        with os.fdopen(writing, "wb") as stream:
            for at in range(0, len(data), 97):
                stream.write(data[at : at + 97])
                stream.flush()

    threading.Thread(target=send).start()
    with os.fdopen(reading, "rb") as stream:
        found.read(stream)
    found.finish()
    return found.has_symptom


def test_a_symptom_is_found_exactly_where_a_search_of_the_whole_output_finds_it(monkeypatch):
    monkeypatch.setattr(output, "KEPT_BYTES", 50)
    draw, seen = random.Random(0), set()
    for _ in range(300):
        text = "".join(draw.choices("aé\n.", k=draw.randint(0, 2000)))
        symptom = "".join(draw.choices("aé\n", k=5))
        painted = "".join(draw.choice([one] * 9 + [f"\x1b[31m{one}"]) for one in text).replace("\n", "\r\n")
        assert searched(painted.encode(), symptom) == (symptom in text)
        seen.add(symptom in text)
    assert seen == {True, False}


@pytest.mark.parametrize("symptom", ["slow in 9.50s", "at 0xdeadbeef", "\x1b[31mslow", "calc.py: slow"])
def test_tidying_the_output_hides_no_symptom(symptom):
    assert searched(b"/copy/p/calc.py: \x1b[31mslow\x1b[0m in 9.50s at 0xdeadbeef", symptom)


def test_of_many_patches_only_the_one_that_mends_the_function_is_verified(tmp_path):
    bodies = {
        "flood": "print('-' * 200); return a - b",
        "crash": "return a - c",
        "comment": "return a - b  # Fixed.",
        "other": "return a * b",
        "right": "return b + a",
    }
    project = write(tmp_path / "p", {"calc.py": BROKEN, "test_calc.py": CHECK.format(12_000)})
    patches = [
        patch(tmp_path, name, BROKEN, BROKEN.replace("return a - b", body)) for name, body in bodies.items()
    ]
    result, pruned = debug(project, test=f"{PYTHON} test_calc.py; true", symptom="BAD", patches=patches)
    assert (result.status, result.path[1]) == ("verified", "patch right")
    assert pruned.keys() == {f"patch {name}" for name in bodies if name != "right"}
    assert "(BAD)" in pruned["patch flood"] and "NameError" in pruned["patch crash"]


def test_silencing_the_symptom_is_no_fix(tmp_path):
    source = BROKEN + "if add(2, 3) != 5:\n    print('BAD')\n"
    project = write(tmp_path / "p", {"calc.py": source, "test_calc.py": "import calc"})
    silent = patch(tmp_path, "silent", source, source.replace("BAD", "hm"))
    result, pruned = debug(project, test=f"{PYTHON} test_calc.py", symptom="BAD", patches=[silent])
    assert result.status == "no_answer" and "takes 'BAD' out of the source" in pruned["patch silent"]


def test_causing_a_new_build_is_no_fix(tmp_path):
    right = BROKEN.replace("-", "+")
    check = "import built\nassert built.add(2, 3) == 5"
    build = "[ calc.py -nt built.py ] && cp calc.py built.py"
    files = {"calc.py": right, "built.py": BROKEN, "test_calc.py": check, "build.sh": build}
    project = write(tmp_path / "p", files)
    os.utime(project / "calc.py", (1, 1))
    os.utime(project / "built.py", (2, 2))
    idle = patch(tmp_path, "idle", right, right + "# Nothing.\n")
    result, pruned = debug(project, test=f"sh build.sh; {PYTHON} test_calc.py", patches=[idle])
    assert result.status == "no_answer" and "the build is stale" in pruned["run the fix again"]


@pytest.fixture
def workspace(tmp_path):
    """Packages that are installed plainly, by `npm link`, from a pnpm store, and in a linked folder."""
    names = "app/node_modules/plain app/lib sibling node_modules/.pnpm/a node_modules/.pnpm/b shared/x"
    home = write(tmp_path.resolve() / "home", {f"{name}/file": f"{name}\n" for name in names.split()})
    (home / "app/web").mkdir()
    links = {
        "app/node_modules/linked": "sibling",
        "app/node_modules/stored": "node_modules/.pnpm/a",
        "app/node_modules/own": "app/lib",
        "app/node_modules/self": "app",
        "app/node_modules/above": ".",
        "app/node_modules/broken": "absent",
        "app/node_modules/single": "shared/x/file",
        "app/web/node_modules": "shared",
        "app/modules": "app/node_modules",
        "sibling/back": "app/node_modules",
    }
    for link, target in links.items():
        (home / link).symlink_to(home / target)
    return home


@pytest.mark.parametrize(
    "harm",
    [
        "rm -rf node_modules/* web/node_modules/*",
        "rm -rf node_modules/*/* modules/* web/node_modules/*/*",
        'for file in node_modules/*/file node_modules/single web/*/*/file; do echo > "$file"; done',
        'echo > "$NODE_PATH/plain/file"; touch node_modules/above/new node_modules/linked/back/new',
    ],
)
def test_the_tests_can_use_installed_packages_and_cannot_change_them(workspace, monkeypatch, harm):
    monkeypatch.setenv("NODE_PATH", str(workspace / "app/node_modules"))
    before = snapshot(workspace)
    files = "plain linked stored stored/../b own ../web/node_modules/x".split()  # noqa: SIM905
    reading = " ".join(f"node_modules/{name}/file" for name in files)
    report = Suite(workspace / "app", f"cat {reading}; exec 2>/dev/null; {harm}", 30, 500).run()
    assert [Path(line).name for line in report.output.split()] == ["plain", "sibling", "a", "b", "lib", "x"]
    assert snapshot(workspace) == before


def test_a_virtual_environment_is_the_copys_own_however_it_is_reached(tmp_path, monkeypatch):
    root = tmp_path.resolve() / "p"
    venv.create(env := root / ".venv", symlinks=True)
    (site,) = env.glob("lib/*/site-packages")
    litter = (
        "import sys, mine; open(sys.prefix + '/new', 'w'); open(mine.__file__, 'a').write('#'); print('ran')"
    )
    write(root, {"lib/mine.py": "", ".venv/bin/tool": f"#!{env}/bin/python\n{litter}\n"})
    write(site, {"mine.pth": str(root / "lib")})
    (env / "bin/tool").chmod(0o555)
    monkeypatch.setenv("PATH", f"{env}/bin{os.pathsep}{os.environ['PATH']}")
    before = snapshot(root)
    ways = [".venv/bin/tool", "tool", shlex.quote(f"{env}/bin/tool"), ". .venv/bin/activate; tool"]
    assert Suite(root, "; ".join(ways), 30, 500).run().output.split() == ["ran"] * 4
    assert snapshot(root) == before


def test_too_many_packages_are_refused_at_the_start(workspace, monkeypatch):
    monkeypatch.setattr(packages, "MOST_ENTRIES", 3)
    with pytest.raises(ValueError, match=r"packages installed in .* are too large to copy"):
        Debugging().start(str(workspace / "app"), "false")
