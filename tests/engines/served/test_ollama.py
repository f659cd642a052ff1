"""The real Ollama, with the 135M model. `.ci/install-servers ollama` installs it."""

import pytest

from tests.engines.served.calls import generate, weigh
from tests.engines.served.servers import ollama
from tot_lang import load
from tot_lang.engines.base import EngineSettings
from tot_lang.errors import ContextOverflow, ModelError
from tot_lang.query import Message, Prompt

pytestmark = pytest.mark.model

SETTINGS = EngineSettings(threads=1, context=512)


@pytest.fixture(scope="module")
def address(small_model, tmp_path_factory):
    with ollama(small_model, tmp_path_factory.mktemp("server")) as address:
        yield address


@pytest.fixture
def engine(address, connect):
    return connect(f"ollama:small@{address}", settings=SETTINGS)


@pytest.mark.parametrize("prompt", [Prompt("1" * 600), Prompt("", (Message("user", "1" * 600),))])
def test_a_prompt_that_is_too_long_is_refused_and_not_cut(engine, prompt):
    with pytest.raises(ContextOverflow) as error:
        generate(engine, prompt=prompt)
    assert error.value.needed > error.value.available == 512


def test_a_judge_has_the_embedded_engines_probabilities(engine, connect, small_model):
    question = Prompt("Is ice cold? Answer:")  # A sample here is often the end token.
    ours, theirs = (
        weigh(one, prompt=question) for one in (connect(str(small_model), settings=SETTINGS), engine)
    )
    assert theirs.probabilities == pytest.approx(ours.probabilities, abs=0.1)
    assert theirs.notices == ()


def test_a_missing_model_is_named(address, connect):
    with pytest.raises(ModelError, match=r"HTTP 404: .*absent"):
        generate(connect(f"ollama:absent@{address}"))


def test_game24_is_solved_and_the_result_says_how_options_were_ranked(engine):
    result = load("game24", model=engine, runs=None)("2 3 4")
    assert result.status == "verified"
    assert "picks from a list" in result.notices[0]
