"""A server's constraint may cut a number inside JSON. Writing on freely shows what the model meant."""

import json

import pytest

from tests.engines.served import protocols
from tests.engines.served.calls import generate
from tot_lang.query import Json


def fields(*names, **schema):
    properties = {name: {"type": "integer", **schema} for name in names}
    return Json(json.dumps({"type": "object", "properties": properties, "required": names}))


INTS = Json('{"type": "array", "items": {"type": "integer"}, "maxItems": 1}')


@pytest.mark.parametrize("protocol", [protocols.LlamaServer, protocols.Vllm, protocols.Sglang])
@pytest.mark.parametrize(
    ("shape", "script", "read"),
    [
        (fields("n"), ['{"n": 3}', "}"], '{"n": 3}'),
        (fields("n"), ['{"n": 3}', ".00}"], '{"n": 3}'),
        (fields("n"), ['{"n": 3}', "0}"], '{"n": 3}'),  # The 0 was allowed, and was not drawn.
        (fields("n"), ['{"n": 3}', ",400}"], '{"n": 3400}'),
        (fields("n"), ['{"n": 3}', ".75}"], "the model meant 3.75"),
        (fields("n", "m"), ['{"n": 3, "m": 400}', ",400"], "the model meant 3,400"),
        (fields("n", maximum=100), ['{"n": 25}', "0}"], "the model meant 250"),
        (fields("n", minimum=0), ['{"n": 5}', "}", " -5}"], "the model meant -5"),
        (fields("n", minimum=10), ['{"n": 50}', "}", " 5}"], "the model meant 5,"),
        (fields("n", minimum=10), ['{"n": 50}', "}", " 7}"], '{"n": 50}'),
        (INTS, ["[3]", ",4]"], "[3]"),
        (fields("n", type="string"), ['{"n": "3"}'], '{"n": "3"}'),
    ],
)
def test_a_number_in_enforced_json_is_read_whole_or_rejected(serve, connect, protocol, shape, script, read):
    server = serve(protocol)
    server.protocol.model.script += script * 3
    reply = generate(connect(server.model), shape)
    if read.startswith("the model"):
        assert reply.finish == "misfit" and reply.reason.startswith(read)
    else:
        assert (reply.text, reply.finish) == (read, "stop")
