import os

import pytest
from hypothesis import settings

# llama.cpp's threads spin while they wait, which starves the tests that run beside them.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

SMALL_MODEL = "hf:HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(scope="session")
def small_model():
    """The path of the 135M model, downloaded and converted on first use."""
    from tot_lang.engines.llamacpp.model_files import locate_model

    return locate_model(SMALL_MODEL)


@pytest.fixture(scope="session", autouse=True)
def _own_state(tmp_path_factory):
    """What the product keeps for its user must not reach the user who runs the tests."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        patch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.mktemp("config")))
        yield


@pytest.fixture
def sentence_model():
    """Lets a test use the sentence model, which the others do without."""


@pytest.fixture(autouse=True)
def _no_sentence_model(request, monkeypatch):
    if "sentence_model" not in request.fixturenames:
        monkeypatch.setattr("tot_lang.meaning.sentences.is_installed", lambda: False)


@pytest.fixture(autouse=True)
def _scratch_folder(tmp_path, monkeypatch):
    """Runs are written under the working folder, which must not be the checkout."""
    monkeypatch.chdir(tmp_path)
