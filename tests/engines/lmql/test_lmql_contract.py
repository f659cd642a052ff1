"""The engines' contract, on LMQL and the real model."""

import pytest

from tests.engines import test_contract as contract
from tests.engines.test_contract import *  # noqa: F403
from tot_lang.errors import ModelError
from tot_lang.query import Grammar

pytestmark = pytest.mark.model


@pytest.fixture
def engine(small):
    return small


@pytest.mark.parametrize("name", contract.SHAPES)
def test_a_reply_has_its_shape_or_is_marked_as_a_misfit(engine, name):
    shape, _ = contract.SHAPES[name]
    if isinstance(shape, Grammar):
        with pytest.raises(ModelError, match="no constraint for a context-free grammar"):
            contract.samples(engine, shape)
    else:
        contract.test_a_reply_has_its_shape_or_is_marked_as_a_misfit(engine, name)


def test_most_tokens_bounds_what_is_requested(engine, monkeypatch):
    shapes = {name: case for name, case in contract.SHAPES.items() if not isinstance(case[0], Grammar)}
    monkeypatch.setattr(contract, "SHAPES", shapes)
    contract.test_most_tokens_bounds_what_is_requested(engine)
