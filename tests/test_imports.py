"""What the layers in pyproject.toml leave open. Imports inside functions count too."""

import re
import subprocess
import sys
import tomllib
from graphlib import TopologicalSorter
from importlib.metadata import packages_distributions
from pathlib import Path

import grimp
import pytest

ROOT = Path(__file__).parents[1]
# Nothing in tot_lang/ imports these: compiled queries and a shipped tree do.
FOR_TREES = {"outlines", "regex"}
# They come with fastapi, jinja2 and pydantic, which each fix their own version.
INDIRECT = {"starlette", "markupsafe", "pydantic-core"}


@pytest.fixture(scope="module")
def graph():
    return grimp.build_graph("tot_lang", include_external_packages=True, cache_dir=None)


def test_no_modules_import_each_other_in_a_circle(graph):
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert set(TopologicalSorter(imports).static_order()) == graph.modules  # A circle raises, and is named.


def test_only_itself_imports_a_shipped_world(graph):
    worlds = [f"tot_lang.worlds.{file.parent.name}" for file in ROOT.glob("tot_lang/worlds/*/__init__.py")]
    assert "tot_lang.worlds.physics" in worlds
    for world in worlds:
        own = {world, *graph.find_descendants(world)}
        importers = {other for module in own for other in graph.find_modules_that_directly_import(module)}
        assert importers <= own


def test_the_dependencies_are_what_is_imported(graph):
    def name_of(requirement):
        return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-").replace(".", "-")

    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = [
        one for name, extra in project["optional-dependencies"].items() if name != "dev" for one in extra
    ]
    modules = {
        name for name in graph.modules if name.split(".")[0] not in {"tot_lang", *sys.stdlib_module_names}
    }
    installed = packages_distributions()
    imported = {name_of(one) for name in modules for one in installed.get(name.split(".")[0], [name])}
    assert set(map(name_of, project["dependencies"])) - imported <= FOR_TREES
    assert imported - set(map(name_of, [*project["dependencies"], *extras])) <= INDIRECT


def test_check_loads_neither_the_search_nor_an_engine():
    code = "import sys; from tot_lang.cli.main import main; main(['check', 'game24']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "tot_lang.lang.compiler" in loaded.split()
    assert not {"tot_lang.search.loop", "tot_lang.engines.base", "numpy"} & set(loaded.split())
