"""Each provider's protocol as its documentation gives it. A request in a known trap is refused."""

import json

from tests.engines.served.mock_server import Answer
from tests.engines.served.toy_model import ToyModel, cut, next_logprobs, read_gbnf, size, templated, tokenized
from tot_lang.query import Json, Regex

CONTEXT = 3000


def refuse(message, **more):
    raise Answer(400, {"error": {"message": message, "type": "invalid_request_error", **more}})


def only(body, fields):
    assert not (unknown := body.keys() - set(fields.split())), unknown


def strict(schema, root=True):
    assert not root or schema["type"] == "object"
    assert not schema.keys() & {"minimum", "maximum", "pattern", "minLength", "maxLength", "oneOf"}
    if schema.get("type") == "object":
        assert schema["additionalProperties"] is False
        assert set(schema["required"]) == schema["properties"].keys()
    for part in (*schema.get("properties", {}).values(), *schema.get("$defs", {}).values()):
        strict(part, root=False)


class Protocol:
    def __init__(self):
        self.model = ToyModel()

    def write_strictly(self, prompt, seed, schema):
        """The bounds that a strict schema cannot hold are followed only because the prompt tells them."""
        strict(schema)
        text = self.model.write(prompt, seed)
        return f'{{"value": {text}}}' if schema["required"] == ["value"] else text


class Compatible(Protocol):
    provider = "openai-compatible"
    path = "/v1/chat/completions"
    fields = "model messages temperature seed logprobs top_logprobs max_tokens"
    has_logprobs = True
    hidden_tokens = 0

    def answer(self, seen):
        assert seen.path == self.path
        only(seen.body, self.fields)
        assert seen.body["messages"][-1]["role"] == "user"
        return self.chat(seen.body, templated(seen.body["messages"]))

    def write(self, body, prompt):
        wanted = body.get("response_format", {})
        if "json_schema" in wanted:
            assert wanted["json_schema"]["strict"] is True
            return self.write_strictly(prompt, body["seed"], wanted["json_schema"]["schema"])
        return self.model.write(prompt, body["seed"], Regex(wanted["pattern"]) if wanted else None)

    def chat(self, body, prompt):
        assert 0 <= body.get("top_logprobs", 0) <= 20
        assert 0 <= body.get("temperature", 1) <= 2
        if size(prompt) > CONTEXT:
            refuse(
                f"This model's maximum context length is {CONTEXT} tokens. "
                f"However, your messages resulted in {size(prompt)} tokens.",
                code="context_length_exceeded",
            )
        cap = body.get("max_completion_tokens") or body["max_tokens"]
        hidden = min(self.hidden_tokens, cap)
        text, count, capped = cut(self.write(body, prompt), cap - hidden, body.get("stop", ()))
        entry = {"token": text[:4], "logprob": -0.5}
        entry["top_logprobs"] = self.model.top(prompt, body.get("top_logprobs", 0))
        choice = {"index": 0, "message": {"role": "assistant", "content": text}}
        choice["logprobs"] = {"content": [entry]} if body.get("logprobs") and self.has_logprobs else None
        counts = {"prompt_tokens": size(prompt), "completion_tokens": count + hidden}
        counts["prompt_tokens_details"] = {"cached_tokens": 1}
        counts["completion_tokens_details"] = {"reasoning_tokens": hidden}
        return {"choices": [choice | {"finish_reason": "length" if capped else "stop"}], "usage": counts}


class OpenAI(Compatible):
    provider = "openai"
    fields = "model messages temperature seed logprobs top_logprobs max_completion_tokens response_format"


class Reasoning(OpenAI):
    hidden_tokens = 300

    def answer(self, seen):
        for field in ("temperature", "logprobs", "top_logprobs"):
            if field in seen.body:
                refuse(f"Unsupported parameter: '{field}' is not supported with this model.", param=field)
        return super().answer(seen)


class Azure(OpenAI):
    provider = "azure"
    path = "/openai/v1/chat/completions"


class Groq(Compatible):
    provider = "groq"
    path = "/openai/v1/chat/completions"
    fields = "model messages temperature seed max_completion_tokens response_format"

    def answer(self, seen):
        if "response_format" in seen.body:
            refuse("This model does not support response format `json_schema`.", param="response_format")
        return super().answer(seen)


class Together(Compatible):
    provider = "together"
    fields = "model messages temperature seed max_tokens response_format"


class GpuServer(Compatible):
    fields = """model messages prompt temperature seed logprobs top_logprobs max_tokens stop top_p top_k min_p
        continue_final_message add_generation_prompt chat_template_kwargs repetition_penalty """

    def answer(self, seen):
        body = seen.body
        only(body, self.fields)
        if seen.path == "/v1/chat/completions":
            going_on = body["messages"][-1]["role"] == "assistant"
            assert (
                going_on
                == body.get("continue_final_message", False)
                != body.get("add_generation_prompt", True)
            )
            return self.chat(body, templated(body["messages"], open_ended=going_on))
        assert seen.path == "/v1/completions"
        assert body["prompt"]
        assert type(body["logprobs"]) is int
        data = self.chat(body, body["prompt"])
        [choice] = data["choices"]
        choice.update(text=choice.pop("message")["content"], logprobs={"token_logprobs": [-0.5]})
        return data

    def forced(self, body, prompt, regex=None, grammar=None, json_schema=None):
        assert [regex, grammar, json_schema].count(None) >= 2
        shape = regex and Regex(regex)
        shape = shape or (grammar and read_gbnf(grammar))
        return self.model.write(
            prompt, body["seed"], shape or (json_schema and Json(json.dumps(json_schema)))
        )


class Vllm(GpuServer):
    provider = "vllm"
    fields = GpuServer.fields + "structured_outputs add_special_tokens"

    def answer(self, seen):
        body = seen.body
        if seen.path == "/detokenize":  # Its tokens cannot be spelled, so plain prompts stay as they are.
            return {"prompt": ""}
        if seen.path == "/tokenize":
            return {"tokens": tokenized(body["prompt"] if "prompt" in body else templated(body["messages"]))}
        if not isinstance(body.get("prompt"), list):
            return super().answer(seen)
        assert body["max_tokens"] == 1
        if "prompt_logprobs" not in body:
            assert body["logprobs"] <= 20
            assert body["return_tokens_as_token_ids"]
            likeliest = sorted(enumerate(next_logprobs(body["prompt"])), key=lambda each: -each[1])
            top = {f"token_id:{token}": logprob for token, logprob in likeliest[: body["logprobs"]]}
            counts = {"prompt_tokens": len(body["prompt"]), "prompt_tokens_details": None}
            return {"choices": [{"logprobs": {"top_logprobs": [top]}}], "usage": counts}
        choices = [
            {
                "index": index,
                "prompt_logprobs": [each and {token: {"logprob": each}} for each, token in _read(tokens)],
            }
            for index, tokens in enumerate(body["prompt"])
        ]
        return {"choices": choices[::-1], "usage": {"prompt_tokens": sum(map(len, body["prompt"]))}}

    def write(self, body, prompt):
        wanted = body.get("structured_outputs", {})
        only(wanted, "regex grammar json")
        return self.forced(body, prompt, wanted.get("regex"), wanted.get("grammar"), wanted.get("json"))


class Sglang(GpuServer):
    provider = "sglang"
    fields = GpuServer.fields + "regex ebnf response_format"

    def answer(self, seen):
        if seen.path != "/generate":
            return super().answer(seen)
        body = seen.body
        assert body["sampling_params"]["max_new_tokens"] == 0

        def one(text):
            info = {"prompt_tokens": len(tokenized(text)), "cached_tokens": 0}
            if body.get("return_logprob"):
                (_, first), *rest = _read(tokenized(text))[body["logprob_start_len"] :]
                info["input_token_logprobs"] = [[None, first, None], *([*each, None] for each in rest)]
            return {"text": "", "meta_info": info}

        return one(body["text"]) if isinstance(body["text"], str) else list(map(one, body["text"]))

    def write(self, body, prompt):
        schema = body.get("response_format", {}).get("json_schema", {}).get("schema")
        return self.forced(body, prompt, body.get("regex"), body.get("ebnf"), schema)


def _read(tokens):
    return [(next_logprobs(tokens[:at])[token] if at else None, token) for at, token in enumerate(tokens)]


class Anthropic(Protocol):
    """A recent model, which takes neither a temperature nor the start of its own reply."""

    provider = "anthropic"
    calls = 0

    def answer(self, seen):
        body = seen.body
        assert seen.path == "/v1/messages"
        assert seen.headers["anthropic-version"] == "2023-06-01"
        only(body, "model max_tokens messages system temperature output_config")
        if "temperature" in body:
            refuse("`temperature` is deprecated for this model.")
        assert body["messages"][-1]["role"] == "user"
        assert all(turn["role"] != "system" and turn["content"].strip() for turn in body["messages"])
        prompt = templated(body["messages"])
        if size(prompt) > CONTEXT:
            refuse(f"prompt is too long: {size(prompt)} tokens > {CONTEXT} maximum")
        self.calls += 1
        schema = body.get("output_config", {}).get("format", {}).get("schema")
        text = (
            self.write_strictly(prompt, self.calls, schema)
            if schema
            else self.model.write(prompt, self.calls)
        )
        text, count, capped = cut(text, body["max_tokens"])
        counts = {"input_tokens": size(prompt) - 1, "cache_read_input_tokens": 1, "output_tokens": count}
        reason = "max_tokens" if capped else "end_turn"
        return {"content": [{"type": "text", "text": text}], "stop_reason": reason, "usage": counts}


class Ollama(Protocol):
    provider = "ollama"

    def answer(self, seen):
        if seen.path == "/api/show":
            return {"model_info": {"general.parameter_count": 1000}, "capabilities": ["completion"]}
        body, options = seen.body, seen.body["options"]
        only(
            body, "model options stream think truncate shift logprobs top_logprobs format messages prompt raw"
        )
        penalties = {"repeat_penalty": 1, "presence_penalty": 0, "frequency_penalty": 0}
        assert options.items() >= penalties.items()
        only(
            options,
            " ".join(["num_predict temperature seed top_k top_p min_p num_ctx num_thread stop", *penalties]),
        )
        assert body["stream"] is body["think"] is body["truncate"] is body["shift"] is False
        assert body["top_logprobs"] <= 20
        chat = seen.path == "/api/chat"
        assert body["messages"][-1]["role"] == "user" if chat else body["raw"] and body["prompt"]
        prompt = templated(body["messages"]) if chat else body["prompt"]
        if size(prompt) > options["num_ctx"]:
            raise Answer(400, {"error": "the input length exceeds the context length"})
        shape = Json(json.dumps(body["format"], ensure_ascii=False)) if "format" in body else None
        text = self.model.write(prompt, options["seed"], shape)
        text, count, capped = cut(text, options["num_predict"], options.get("stop", ()))
        entry = {
            "token": text[:4],
            "logprob": -0.5,
            "top_logprobs": self.model.top(prompt, body["top_logprobs"]),
        }
        return {
            **({"message": {"role": "assistant", "content": text}} if chat else {"response": text}),
            "done": True,
            "done_reason": "length" if capped else "stop",
            "prompt_eval_count": size(prompt),
            "eval_count": count,
            "logprobs": [entry],
        }


class LlamaServer(Protocol):
    """Only enough for tests of pacing and failure: the real server is there for the rest."""

    provider = "llama-server"
    slots = 6

    def answer(self, seen):
        if seen.path == "/props":
            return {"total_slots": self.slots}
        if seen.path == "/tokenize":
            return {"tokens": [{"id": byte, "piece": "x"} for byte in seen.body["content"].encode()]}
        assert seen.path == "/completion"
        counts = {
            "tokens_evaluated": len(seen.body["prompt"]),
            "tokens_predicted": 1,
            "timings": {"cache_n": 0},
        }
        return {"content": self.model.write("", seen.body["seed"]), "stop_type": "eos", **counts}


PROTOCOLS = [Compatible, OpenAI, Azure, Groq, Together, Vllm, Sglang, Anthropic, Ollama]
