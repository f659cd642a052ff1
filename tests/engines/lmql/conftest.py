from contextlib import closing

import pytest

from tests.engines.random_models import write_model
from tot_lang.engines.base import EngineSettings
from tot_lang.engines.registry import open_engine

SETTINGS = EngineSettings(threads=1, context=4096)


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """Random weights write every kind of token, so nothing fits a shape by luck."""
    return str(write_model(tmp_path_factory.mktemp("model") / "tiny.gguf"))


@pytest.fixture(scope="module")
def tiny(tiny_model):
    with closing(open_engine(tiny_model, SETTINGS, "lmql")) as engine:
        yield engine


@pytest.fixture(scope="module")
def tiny_embedded(tiny_model):
    with closing(open_engine(tiny_model, SETTINGS)) as engine:
        yield engine


@pytest.fixture(scope="module")
def small(small_model):
    with closing(open_engine(str(small_model), SETTINGS, "lmql")) as engine:
        yield engine


@pytest.fixture(scope="module")
def small_embedded(small_model):
    with closing(open_engine(str(small_model), SETTINGS)) as engine:
        yield engine
