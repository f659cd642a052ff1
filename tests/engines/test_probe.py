"""Faulty builds of llama.cpp, played by a stand-in that dies of a real signal where they would."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.engines.random_models import write_model
from tot_lang.engines.llamacpp import probe

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the stand-ins send signals")

# Python runs this as each process starts. It notes each load of a model in trials.txt.
STAND_IN = """
import os, signal, sys

def die(*_):
    os.kill(os.getpid(), signal.SIGILL)

class Finder:
    def find_spec(self, name, *_):
        fault = os.environ["FAULT"]
        if name == "llama_cpp.llama_cpp" and fault == "import":
            die()
        if name == "tot_lang.engines.llamacpp.cores":
            import llama_cpp
            load = llama_cpp.llama_model_load_from_file

            def loading(path, params):
                with open("loads.txt", "a") as loads:
                    print(os.path.basename(path).decode(), params.use_extra_bufts, file=loads)
                if fault == "decode" or (fault == "amx" and params.use_extra_bufts):
                    llama_cpp.llama_decode = die
                return load(path, params)

            llama_cpp.llama_model_load_from_file = loading

sys.meta_path.insert(0, Finder())
"""


@pytest.fixture
def run(tmp_path):
    """Runs `tot` on a tiny model. Gives the process, and the models that it and its children loaded."""
    Path("site").mkdir()
    Path("site/sitecustomize.py").write_text(STAND_IN)
    write_model(tmp_path / "tiny.gguf")
    path = os.pathsep.join([str(tmp_path / "site"), str(Path(probe.__file__).parents[3])])

    def run(fault, **variables):
        variables |= {"FAULT": fault, "PYTHONPATH": path, "TOT_CACHE": str(tmp_path / "cache")}
        command = [
            sys.executable,
            "-m",
            "tot_lang",
            "run",
            "game24",
            "2 3 4",
            "--model",
            "tiny.gguf",
            "--json",
        ]
        Path("loads.txt").write_text("")
        done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
        assert "Traceback" not in done.stderr
        return done, Path("loads.txt").read_text().splitlines()

    return run


def test_a_sound_build_is_tried_once_and_keeps_its_fast_code(run):
    for expected in (["trial.gguf True", "tiny.gguf True"], ["tiny.gguf True"]):
        done, loads = run("none")
        assert (json.loads(done.stdout)["status"], loads) == ("verified", expected)
        assert "rebuild" not in done.stderr


def test_a_build_with_broken_amx_goes_on_without_it_and_says_how_to_rebuild(run):
    for expected in (["trial.gguf True", "trial.gguf False", "tiny.gguf False"], ["tiny.gguf False"]):
        done, loads = run("amx")
        assert (json.loads(done.stdout)["status"], loads) == ("verified", expected)
        assert done.stderr.count("make rebuild") == 1


@pytest.mark.parametrize("fault", ["import", "decode"])
def test_a_build_for_another_cpu_gets_a_message(run, fault):
    done, _ = run(fault)
    assert done.returncode == 3
    assert all(words in done.stderr for words in ("illegal instruction", "another CPU", "make rebuild"))
    assert not list(Path("cache").rglob("*"))


def test_a_library_that_cannot_be_loaded_gets_a_message(run, tmp_path):
    done, _ = run("none", LLAMA_CPP_LIB_PATH=str(tmp_path / "site"))
    assert done.returncode == 3
    assert "llama.cpp cannot be loaded" in done.stderr and "make rebuild" in done.stderr


def test_another_build_or_cpu_is_tried_anew(monkeypatch, tmp_path):
    library = tmp_path / "libggml-cpu.so"
    monkeypatch.setenv("LLAMA_CPP_LIB_PATH", str(tmp_path))
    library.write_text("one build")
    first = probe._identity()
    assert probe._identity() == first
    library.write_text("another build")
    second = probe._identity()
    monkeypatch.setattr(probe, "_cpu", lambda: ["flags: amx_tile"])
    assert len({first, second, probe._identity()}) == 3
