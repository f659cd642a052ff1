import re
import shlex
from pathlib import Path

import pytest

from tot_lang.cli.main import main
from tot_lang.lang.spec import TreeSpec

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.MULTILINE | re.DOTALL
    )


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_reference_names_every_key():
    text = "".join(
        (ROOT / "docs" / f"{page}.md").read_text("utf-8") for page in ("language", "search", "open-questions")
    )
    schemas = TreeSpec.model_json_schema()["$defs"].values()
    keys = {
        key
        for schema in schemas
        for one in schema.get("anyOf", [schema])
        for key in one.get("properties", ())
    }
    assert len(keys) > 60
    assert {key for key in keys if not re.search(rf"[`{{ .]{key}[`:,}}]", text)} == set()


@pytest.fixture
def no_model(monkeypatch):
    monkeypatch.setattr("tot_lang.api.shared.DEFAULT_MODEL", "random")


@pytest.mark.usefixtures("no_model")
@pytest.mark.parametrize(
    ("page", "printed"), [("README.md", "verified 8 / (3 - 8 / 3)"), ("docs/python.md", "callback")]
)
def test_python_snippets_run(page, printed, capsys):
    for snippet in blocks(page, "python"):
        exec(snippet, {})  # noqa: S102
    assert printed in capsys.readouterr().out


@pytest.mark.usefixtures("no_model")
@pytest.mark.parametrize("page", ["docs/tutorial.md", "docs/open-questions.md"])
def test_commands_are_accepted(page):
    commands = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    assert len(commands) >= 5
    for command in commands:
        assert main(shlex.split(command)[1:]) in (0, 1), command
