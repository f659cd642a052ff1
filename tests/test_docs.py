"""The manual against the product. A page's blocks run in order, in one folder, on the random model."""

import argparse
import io
import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import textwrap
import tomllib
from contextlib import redirect_stderr
from pathlib import Path

import pytest
import yaml

from tests.server.serving import TOKEN, serving
from tot_lang import load
from tot_lang.cli.arguments import build_parser
from tot_lang.cli.main import main
from tot_lang.lang.spec import TreeSpec

ROOT = Path(__file__).parents[1]
PAGES = [
    *sorted(ROOT.glob("*.md")),
    *sorted((ROOT / "docs").rglob("*.md")),
    *sorted(ROOT.glob("examples/*.md")),
]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())

# Every exemption. These commands are not run: `check_form` holds them to the real parser, Makefile or extras.
NOT_RUN = {
    r"^(make|pip|source|pytest) ": "it installs the package or runs this suite",
    r"^python benchmarks/": "it takes minutes, or needs published data",
    r"^tot .*--model (?!random\b)": "it names a server, a download or the user's own file",
    r"^tot serve": "it never returns; tests/server starts it",
    r"^tot .*engine=stockfish": "it needs Stockfish; tests/trees/test_chess_uci.py runs that",
    r"^tot (eval|tune) \S+ (?!24\.csv|new\.csv|triage/|configs/|examples/)": "it needs published data",
}
MEASUREMENTS = {"findings.md", "performance.md"}  # Their commands take hours, so they too are only parsed.
BENCHMARKS_ONLY = {
    "torch",
    "transformers",
}  # Without these, a script that imports them is not parsed.

STAND_INS = {
    "24.csv": "Rank,Puzzles\n" + "".join(f"{rank},1 2 3 4\n" for rank in range(1, 1001)),
    "new.csv": "message,answer\nMy password is refused,login\n",
    "words.txt": "apron\nbutter\nlemon\noven\nplate\ntea\n",
}
# Added to a command to keep it short. Of two equal flags, the last counts.
SHORTENED = {
    r"^tot eval": "--limit 1",
    r"^tot (resample|ablate)": "--trials 1 --per-problem 1",
    r"^tot run (debug|chess)": "--set reasoning.budget.seconds=1",
}


def blocks(page):
    return re.findall(r"^ *```(\w*)\n(.*?)^ *```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    text = re.sub(r"`[^`\n]*`", "", prose(page))
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_reference_is_what_the_code_gives():
    written = runpy.run_path(str(ROOT / "docs" / "reference.py"))["page"]()
    assert (ROOT / "docs" / "reference.md").read_text("utf-8") == written, "run `make reference`"


def test_the_reference_names_every_key():
    listed = re.findall(r"^ *- `(\w+)`", (ROOT / "docs" / "reference.md").read_text("utf-8"), re.MULTILINE)
    schemas = TreeSpec.model_json_schema()["$defs"].values()
    keys = {
        key
        for schema in schemas
        for one in schema.get("anyOf", [schema])
        for key in one.get("properties", ())
    }
    assert len(keys) > 60
    assert keys == set(listed)


def test_the_readme_leads_to_every_page():
    linked = {ROOT / file for file in re.findall(r"\]\(([^)#]+)", prose(ROOT / "README.md"))}
    assert set((ROOT / "docs").rglob("*.md")) <= linked


@each_page
def test_commands_in_prose_exist(page, capsys):
    for command in re.findall(r"`((?:tot|make|pip|pytest|python benchmarks)[ /][^`]*)`", prose(page)):
        program, name, *_ = command.split()
        if program != "tot":
            check_form(command)
        elif name != "COMMAND":
            # In a sentence a command may lack its arguments, so only its name and flags are checked.
            with pytest.raises(SystemExit) as stop:
                main([name, "--help"])
            assert stop.value.code == 0, command
            assert flags(command) <= flags(capsys.readouterr().out), command


@each_page
def test_blocks_run(page, monkeypatch, capsys):
    monkeypatch.setattr("tot_lang.api.shared.DEFAULT_MODEL", "random")
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    for folder in ("examples", "configs"):
        shutil.copytree(ROOT / folder, folder, ignore=shutil.ignore_patterns("__pycache__"))
    for name, text in STAND_INS.items():
        Path(name).write_text(text, "utf-8")
    for language, text in blocks(page):
        if language == "sh" and "curl " in text:
            run_against_a_server(text)
        elif language == "sh" or text.startswith("$ "):
            for command, shown in commands(language, text):
                if page.name in MEASUREMENTS or any(re.search(rule, command) for rule in NOT_RUN):
                    check_form(command)
                else:
                    run_command(command, shown, capsys)
        else:
            assert language in SNIPPETS, f"no test runs a block of '{language}'"
            SNIPPETS[language](text, page)


def flags(text):
    return set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", text))


def commands(language, text):
    """Each command, with the lines that the page shows it printing."""
    text = text.replace("\\\n", "")
    if language == "sh":
        return [(line, []) for line in text.splitlines() if line.strip() and not line.startswith("#")]
    sessions = [session.splitlines() for session in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]]
    return [(command, shown) for command, *shown in sessions]


def run_program(program, *arguments):
    """The exit status of `tot` or of a Python script, in this process."""
    if program == "tot":
        return main(list(arguments))
    assert program == "python", f"no test runs '{program}'"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "argv", list(arguments))
        patch.syspath_prepend((ROOT / arguments[0]).parent)
        runpy.run_path(str(ROOT / arguments[0]), run_name="__main__")
    return 0


def run_command(command, shown, capsys):
    command = command.replace("/usr/share/dict/american-english", "words.txt")
    command = re.sub(r"\[(--.*)\]", r"\1", command)
    if "runs/FIRST" in command:
        *_, first, _ = sorted(Path("runs").glob("*/study.jsonl"), key=lambda file: file.stat().st_mtime_ns)
        command = command.replace("runs/FIRST", first.parent.as_posix())
    words = [word.replace("$PWD", str(Path.cwd())) for word in shlex.split(command, comments=True)]
    words += [word for rule, added in SHORTENED.items() if re.search(rule, command) for word in added.split()]
    capsys.readouterr()
    status = run_program(*words)
    printed = capsys.readouterr()
    # The random model may find no answer, which is status 1.
    assert status in ((0, 1) if words[1] == "run" else (0,)), f"{command}\n{printed.err}"
    if "random" in words or words[1:3] == ["run", "evidence"]:
        for line in shown:
            assert line.strip() == "..." or line in printed.out, command


class Parsed(BaseException):
    """Stops a program once it has accepted its arguments."""


def check_form(command):
    # `[--a | --b]` is read as `--a --b`, and the placeholder N as a number.
    plain = command if command.startswith("pip") else re.sub(r"[][|]| > \S+", "", command)
    program, *arguments = ["1" if word == "N" else word for word in shlex.split(plain, comments=True)]
    if program == "make":
        assert set(arguments) <= set(
            re.findall(r"^(\w+):", (ROOT / "Makefile").read_text("utf-8"), re.MULTILINE)
        )
    elif program == "pip":
        project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
        extras = re.findall(r"\w+", "".join(re.findall(r"\[.*\]", command)))
        assert set(extras) <= set(project["optional-dependencies"]), command
    elif program == "pytest":
        assert all((ROOT / word).exists() for word in arguments if "/" in word), command
    elif program == "tot":
        build_parser().parse_args(arguments)
    elif program == "python":
        parse_script(*arguments)
    else:
        assert program == "source", f"no test checks '{program}'"


def parse_script(file, *arguments):
    """Runs a benchmark only as far as its parser."""
    if ".parse_args(" not in (ROOT / file).read_text("utf-8"):
        assert not arguments, f"{file} has no parser"
        return
    parse = argparse.ArgumentParser.parse_args

    def parse_and_stop(*given, **named):
        parse(*given, **named)
        raise Parsed

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(argparse.ArgumentParser, "parse_args", parse_and_stop)
        with pytest.raises((Parsed, ModuleNotFoundError)) as stop:
            run_program("python", file, *arguments)
    assert stop.type is Parsed or stop.value.name in BENCHMARKS_ONLY, stop.value


def run_against_a_server(script):
    if not (shutil.which("bash") and shutil.which("curl")):
        pytest.skip("needs bash and curl")
    strict = 'set -e -o pipefail; curl() { command curl --noproxy "*" --fail-with-body "$@"; }\n'
    with serving("runs") as address:
        script, count = re.subn(r"http://127\.0\.0\.1:8024", address, script)
        assert count == script.count("://")
        done = subprocess.run(
            ["bash", "-c", strict + script],
            env=os.environ | {"TOT_TOKEN": TOKEN},
            capture_output=True,
            text=True,
            timeout=60,
        )
    assert done.returncode == 0, done.stdout[-500:]


def python_snippet(text, page):
    if text.startswith("@lmql.query"):
        text = text.replace('"""', "'''")  # Ruff formats the manual's snippets, but not compiled queries.
        assert any(text in file.read_text("utf-8") for file in ROOT.glob("queries/*/lmql_queries.py"))
        return
    if name := re.match(r"# (\w+\.py)\n", text):
        Path(name[1]).write_text(text, "utf-8")
    if '"hf:' in text:
        from tests.engines.random_models import write_model

        text = re.sub(r'"hf:[^"]*"', repr(str(write_model(Path("tiny.gguf").absolute()))), text)
    names = {"__name__": __name__}
    exec(text, names)  # noqa: S102
    if "engine" in names:
        names["engine"].close()
    if "greedy" in names:
        with load("game24", overrides={"reasoning.search.strategy": names["greedy"]}) as solve:
            assert solve("4 6").status == "verified"


def yaml_snippet(text, page):
    if quoted := {"tutorial.md": "*", "worlds.md": "examples/water_jugs"}.get(page.name):
        files = [yaml.safe_load(file.read_text("utf-8")) or {} for file in Path().glob(f"{quoted}/*.yaml")]
        assert yaml.safe_load(text) in files
    elif page.name == "README.md":  # Its Python calls it.
        Path(text.split()[1]).write_text(text, "utf-8")
    elif "\nmodels:" in text:
        Path("work.yaml").write_text(text, "utf-8")
        assert main(["check", "game24", "--model", "profile:work.yaml"]) == 0  # It calls no model.
    else:
        is_whole = yaml.safe_load(text).keys() <= TreeSpec.model_fields.keys()
        sections = text if is_whole else f"reasoning:\n{textwrap.indent(text, '  ')}"
        inputs = yaml.safe_load(sections).get("initial", {}).get("inputs", ["arg"])
        Path("snippet.yaml").write_text(sections, "utf-8")
        with load("snippet.yaml", overrides={"reasoning.search.max_iterations": 2}) as solve:
            result = solve(**dict.fromkeys(inputs, "Why?"))
            assert result.path or result.answer


def toml_snippet(text, page):
    """Installs the entry point, and expects the product to try its module."""
    ((group, points),) = tomllib.loads(text)["project"]["entry-points"].items()
    ((name, target),) = points.items()
    info = Path("plugin-1.dist-info")
    info.mkdir()
    (info / "METADATA").write_text("Name: plugin\nVersion: 1\n", "utf-8")
    (info / "entry_points.txt").write_text(f"[{group}]\n{name} = {target}\n", "utf-8")
    use = {
        "tot_lang.worlds": ["--set", f"reasoning.world={name}"],
        "tot_lang.engines": ["--model", f"{name}:big"],
    }[group]
    with pytest.MonkeyPatch.context() as patch, redirect_stderr(io.StringIO()) as errors:
        patch.syspath_prepend(Path.cwd())
        main(["check", "game24", *use])
    assert "my_package" in errors.getvalue()


def csv_snippet(text, page):
    Path("mine.csv").write_text(text, "utf-8")
    assert main(["eval", "letter_count", "mine.csv", "-q"]) == 0


def json_snippet(text, page):
    Path("mine.json").write_text(text, "utf-8")
    assert main(["view", "mine.json", "-o", "mine.html"]) == 0


SNIPPETS = {
    "python": python_snippet,
    "yaml": yaml_snippet,
    "toml": toml_snippet,
    "csv": csv_snippet,
    "json": json_snippet,
    "text": lambda text, page: None,  # A diagram, or an excerpt of output.
}
