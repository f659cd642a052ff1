import pytest

from tests.scripted import Scripted
from tot_lang.engines import registry


@pytest.fixture
def script(monkeypatch):
    """Puts a scripted engine in place of every model but `random`."""

    def use(engine=None):
        engine = engine or Scripted()

        def open_engine(name, *settings):
            return registry.open_engine(name, *settings) if name == "random" else engine

        monkeypatch.setattr("tot_lang.api.shared.open_engine", open_engine)
        return engine

    return use
