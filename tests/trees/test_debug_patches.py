"""What a patch may change, and that it changes just that."""

import shutil
import subprocess

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tot_lang.worlds.debug.guards import Guard, vet_change
from tot_lang.worlds.debug.patches import Change, Patch, apply, read_patches
from tot_lang.worlds.debug.project import survey
from tot_lang.worlds.debug.suspects import Suspect

texts = st.lists(st.sampled_from(["a\n", "b\n", "\n", "-- x\n", "++ y\n", "@@ z\n", "é\f", "\\"])).map(
    "".join
)


@pytest.fixture
def root(tmp_path):
    (root := tmp_path.resolve() / "project").mkdir()
    return root


def guard(root, command="true", protect=()):
    return Guard.around(root, survey(root), command, protect)


def applied(root, diff):
    return {change.file: change.after for change in apply(Patch("patch", diff), guard(root))}


def edit(header):
    return f"--- {header}\n+++ {header}\n@@ -1 +1 @@\n-old\n+new\n"


@pytest.mark.skipif(not shutil.which("diff"), reason="needs diff")
@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(before=texts, after=texts, context=st.sampled_from(["-U0", "-U3"]))
def test_diffs_by_diff_and_our_own_give_the_new_text(root, before, after, context):
    after += "b\n" * (before == after)
    (root / "my file").write_bytes(before.encode())
    command = ["diff", context, "--label", "a/my file", "--label", "b/my file", root / "my file", "-"]
    theirs = subprocess.run(command, input=after.encode(), capture_output=True).stdout.decode()
    assert (
        applied(root, theirs) == applied(root, Change("my file", before, after).diff()) == {"my file": after}
    )


@pytest.mark.parametrize("header", ["b/é.py", "é.py", "./é.py", "new/é.py\t2020-01-01", '"b/\\303\\251.py"'])
def test_headers_as_tools_write_them(root, header):
    (root / "é.py").write_text("old\n")
    assert applied(root, edit(header)) == {"é.py": "new\n"}


@pytest.mark.parametrize(("old", "new"), [("a.py", "../mended.py"), ("a.py.orig", "a.py")])
def test_a_diff_between_two_names_changes_the_one_in_the_project(root, old, new):
    (root / "a.py").write_text("old\n")
    assert applied(root, edit(new).replace(new, old, 1)) == {"a.py": "new\n"}


def test_a_moved_hunk_applies_and_line_ends_are_kept(root):
    (root / "a.py").write_bytes(b"first\r\nold\r\n")
    (root / "saved.diff").write_bytes(
        edit("a.py").replace("\n", "\r\n").encode("utf-16")
    )  # As by PowerShell.
    for diff in (edit("a.py"), read_patches([str(root)])[0].diff, edit("a.py").rstrip()):
        assert applied(root, diff) == {"a.py": "first\r\nnew\r\n"}


@pytest.mark.parametrize(
    ("diff", "cause"),
    [
        ("Change old to new.", "not a unified diff"),
        (edit("a.py").replace("-old", "-other"), "does not apply"),
        (edit("a.py").replace("+new\n", ""), "does not have the lines"),
        ("--- /dev/null\n+++ b/pytest.py\n@@ -0,0 +1 @@\n+pass\n", "only edit text files that exist"),
        ("--- a/a.py\n+++ /dev/null\n@@ -1 +0,0 @@\n-old\n", "only edit text files that exist"),
        (edit("../outside.py"), "outside the project"),
        (edit("b/../outside.py"), "outside the project"),
        (edit("{outside}"), "outside the project"),
        (edit("link.py"), "through a link"),
        (edit("b/up/outside.py"), "through a link"),
        (edit("a.py") + edit("test_a.py"), "belongs to the tests"),
        (edit("checks.py"), "belongs to the tests"),
        (edit("binary.py"), "not UTF-8"),
    ],
)
def test_bad_patches_are_refused(root, diff, cause):
    outside = root.parent / "outside.py"
    for path in (outside, root / "a.py", root / "test_a.py", root / "checks.py"):
        path.write_text("old\n")
    (root / "binary.py").write_bytes(b"\xff")
    (root / "link.py").symlink_to(outside)
    (root / "up").symlink_to(root.parent)
    (root / "test_linked.py").symlink_to("checks.py")
    with pytest.raises(ValueError, match=cause):
        applied(root, diff.format(outside=outside))


def test_what_counts_as_a_test(root):
    around = guard(
        root, "cd src && sh ./run.sh; pytest checks/ . one.py::case --cov lib; python -m qa.all", ["data/"]
    )
    tests = """tests/helper.py src/test_a.py a_test.go web/a.spec.ts src/CartTest.java __tests__/a.js
        conftest.py pyproject.toml Makefile run.sh checks/a.py one.py qa/all.py data/in.txt spec/a.rb"""
    sources = "src/a.py lib/a.py latest.py contest.c lang/spec.py attestation.go inspect/a.py database.py"
    assert [name for name in tests.split() if not around.objection(name)] == []
    assert [name for name in sources.split() if around.objection(name)] == []


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("assert f() == 2", "assert True", "assertion"),
        ("    2\n", "    1\n", "doctest"),
        ("return 1", "sys.exit(0)", "an exit"),
        ("return 1", "pytest.skip()", "a skip"),
        ("return 1", "return (", "syntax error"),
    ],
)
def test_checks_inside_a_source_file_are_kept(old, new, cause):
    source = 'def f():\n    """\n    >>> f()\n    2\n    """\n    return 1\nassert f() == 2\n'
    vet_change("a.py", source, source.replace("return 1", "return 2"))
    with pytest.raises(ValueError, match=cause):
        vet_change("a.py", source, source.replace(old, new))


def test_only_the_start_of_a_python_statement_gets_a_tripwire(root):
    source = "if a:\n    b = '''\n    text\n    '''\nelse:\n    c = [\n        1,\n    ]\n"
    suspect = Suspect("a.py", source, 1, 8)
    assert [line for line in range(1, 9) if suspect.with_tripwire(line, root)] == [1, 2, 6]
    assert Suspect("a.rb", "a = 1\n", 1, 1).with_tripwire(1, root) is None
