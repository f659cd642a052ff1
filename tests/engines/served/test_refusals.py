"""A hosted model's refusals, in its provider's words, and what is learned from them."""

import pytest

from tests.engines.served.calls import generate, weigh
from tests.engines.served.mock_server import Answer


@pytest.fixture
def refusing(serve, connect):
    def start(is_refused, status, message):
        server = serve()
        usual = server.protocol.answer

        def answer(seen):
            if is_refused(seen.body):
                raise Answer(status, {"error": {"message": message}})
            return usual(seen)

        server.protocol.answer, server.protocol.model.usual = answer, "Yes"
        server.protocol.model.first_tokens = lambda prompt: {"Yes": 0.75, "No": 0.25}
        return connect(server.model), server

    return start


@pytest.mark.parametrize(
    ("status", "message"),
    [
        (403, "You are not allowed to request logprobs from this model"),
        (400, "Logprobs is not enabled for this model"),
    ],
)
def test_a_model_that_refuses_probabilities_writes_and_votes(refusing, status, message):
    engine, _ = refusing(lambda body: "logprobs" in body, status, message)
    assert generate(engine).text == "Yes"
    assert weigh(engine).probabilities == (1, 0)


@pytest.mark.parametrize(
    ("is_refused", "message"),
    [
        (
            lambda body: body["top_logprobs"] > 5,
            "Invalid value for 'top_logprobs': must be less than or equal to 5.",
        ),
        (
            lambda body: body["max_completion_tokens"] < 16,
            "Invalid 'max_output_tokens': integer below minimum value. Expected a value >= 16, but got 1.",
        ),
        (lambda body: body["max_completion_tokens"] < 16, "max_completion_tokens must be at least 16"),
        (
            lambda body: body["max_completion_tokens"] < 4,
            "Could not finish the message because max_tokens or model output limit was reached.",
        ),
    ],
)
def test_a_limit_is_learned_once_and_keeps_the_probabilities(refusing, is_refused, message):
    engine, server = refusing(is_refused, 400, message)
    for _ in range(2):
        assert weigh(engine).probabilities == pytest.approx((0.75, 0.25))
    assert len(server.seen) == 3
