"""What a user gets outside the checkout: the wheel's contents, and a quick start."""

import json
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.server.serving import TOKEN, tot_serve

ROOT = Path(__file__).parents[1]
HEAVY = {"chess", "fastapi", "httpx2", "huggingface_hub", "llama_cpp", "numpy", "outlines", "ray", "sympy"}
LISTING = """
import json, sys
from tot_lang.__main__ import main
try:
    sys.exit(main())
finally:
    print(json.dumps({name: getattr(module, "__file__", None) for name, module in sys.modules.items()}))
"""


def imported_by(*arguments, **environment):
    """Each module that a command has loaded, with its file."""
    command = [sys.executable, "-c", LISTING, *arguments]
    done = subprocess.run(command, capture_output=True, env=os.environ | environment, timeout=120)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    from hatchling.builders.wheel import WheelBuilder

    folder = tmp_path_factory.mktemp("wheel")
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(folder), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder / "site")
    return folder / "site"


def files_in(folder):
    files = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {path for path in files if not any(part.startswith((".", "__pycache__")) for part in path.parts)}


def test_the_wheel_holds_every_file_of_the_package_and_of_the_shipped_trees(unpacked):
    trees = {"configs" / path for path in files_in(ROOT / "configs")}
    assert files_in(unpacked / "tot_lang") == files_in(ROOT / "tot_lang") | trees
    assert {path.name.partition("-")[0] for path in unpacked.iterdir()} == {"tot_lang"}


def test_a_shipped_tree_runs_from_the_wheel(unpacked):
    modules = imported_by("run", "game24", "4 9 10 13", "--model", "random", PYTHONPATH=str(unpacked))
    own = [file for name, file in modules.items() if name.startswith(("tot_lang", "_tot_tree_"))]
    assert own and all(Path(file).is_relative_to(unpacked.resolve()) for file in own)


def test_a_new_user_gets_from_the_readme_to_an_openai_client_with_the_wheel(unpacked):
    import httpx2
    import openai

    wheel = {"PYTHONPATH": str(unpacked)}
    readme = (ROOT / "README.md").read_text("utf-8")
    for text, name in re.findall(r"^```\w+\n(# ([\w.]+)\n.*?)^```", readme, re.MULTILINE | re.DOTALL):
        Path(name).write_text(text, "utf-8")
    imported_by("new", "triage", "--kind", "classify", **wheel)
    imported_by("tune", "triage", "triage/rows.csv", "-o", "tuned", "--model", "random", "-q", **wheel)
    # The random model writes no pattern that matches a given text, but soon one that avoids it.
    asked = {"tuned": {}, "regex": {"good": [], "bad": ["v1.2"]}}
    with (
        tot_serve("tuned", "regex.yaml", "--model", "random", **wheel) as (_, address),
        httpx2.Client(trust_env=False) as direct,
    ):
        client = openai.OpenAI(base_url=f"{address}/v1", api_key=TOKEN, http_client=direct)
        team, pattern = (
            client.chat.completions.create(
                model=tree, messages=[{"role": "user", "content": "A refund"}], extra_body={"inputs": inputs}
            )
            for tree, inputs in asked.items()
        )
    assert team.choices[0].message.content in ("billing", "delivery", "login")
    assert pattern.tot["status"] == "verified"
    assert not re.fullmatch(pattern.choices[0].message.content, "v1.2")


def test_help_loads_no_library():
    assert not imported_by("--help").keys() & {*HEAVY, "asyncio", "jinja2", "pydantic", "rich", "yaml"}


def test_checking_a_tree_loads_no_heavy_library():
    assert not imported_by("check", "game24").keys() & HEAVY
