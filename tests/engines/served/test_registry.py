"""Names of models, plug-ins, profiles and their descriptions. Nothing here calls a default address."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.engines.served import protocols
from tests.engines.served.calls import generate, weigh
from tests.engines.served.mock_server import Answer
from tot_lang.engines import profile, routing
from tot_lang.engines.base import EngineSettings
from tot_lang.engines.model_names import parse_model
from tot_lang.engines.provider import ModelSpec, Unreachable
from tot_lang.engines.registry import describe_model, open_engine
from tot_lang.errors import ConfigError, InputError, ModelError

SHAPES = ("text", "regex", "choice", "json")


@pytest.fixture
def open_profile():
    engines = []

    def opened(text):
        Path("mine.yaml").write_text(f"version: 1\n{text}")
        engines.append(open_engine("profile:mine.yaml", EngineSettings()))
        return engines[-1]

    yield opened
    for engine in engines:
        engine.close()


@pytest.mark.parametrize(
    ("model", "parts"),
    [
        ("ollama:qwen3:8b", ("ollama", "qwen3:8b")),
        ("ollama:qwen3:8b@http://box:1/", ("ollama", "qwen3:8b", "http://box:1")),
        ("vllm:org/model@https://[::1]:8000/v1", ("vllm", "org/model", "https://[::1]:8000/v1")),
        ("llama-server:http://box:8080", ("llama-server", "", "http://box:8080")),
        (
            "openai-compatible:@cf/meta/model@https://box",
            ("openai-compatible", "@cf/meta/model", "https://box"),
        ),
        (r"C:\models\x.gguf", ("", r"C:\models\x.gguf")),
        ("d:/x.gguf", ("", "d:/x.gguf")),
        ("./odd:name.gguf", ("", "./odd:name.gguf")),
        ("hf:owner/repo", ("", "hf:owner/repo")),
    ],
)
def test_a_model_is_a_provider_a_name_and_an_address(model, parts):
    assert parse_model(model) == ModelSpec(*parts)


@pytest.mark.parametrize(
    "model",
    [
        "vllm:m@http://me:hunter2@box",
        "vllm:http://me:hunter2@box",
        "vllm:m@me:hunter2@box:80",
        "vllm:m@http://box/v1?key=hunter2",
        "vllm:m@http://box:hunter2",
        "vllm:m@ftp://hunter2",
        "http://me:hunter2@box",
        "openai:sk-hunter2aaaaaaaaaaaaaaaaaaaa",
        "vllm:hunter2@box:8000",
        "llama-server:localhost:8080",
        "",
    ],
)
def test_credentials_and_bad_addresses_are_refused_without_being_quoted(model):
    with pytest.raises(InputError) as error:
        describe_model(model, ())
    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ("olama:x", "Did you mean 'ollama'"),
        ("zzz:x", "Choose from: anthropic, azure"),
        ("openai:", "needs the name of a model"),
        ("azure:x", "needs an address"),
        ("llama-server:box:8080", "llama-server:http://box:8080"),
        ("claude:x@http://box", "takes no address"),
        ("missing.gguf", "there is no file"),
        ("profile:missing.yaml", "cannot read the profile"),
    ],
)
def test_a_model_that_cannot_work_is_explained(model, words):
    with pytest.raises((InputError, ModelError), match=words):
        describe_model(model, SHAPES)


def test_a_description_tells_native_from_emulated_with_no_key_or_call(serve, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY", raising=False)
    hosted = "\n".join(describe_model("anthropic:big", SHAPES))
    assert all(words in hosted for words in ("decoding: json.", "retried: choice, regex.", "votes 5 times"))
    server = serve(protocols.LlamaServer)
    local = "\n".join(describe_model(server.model, SHAPES))
    assert "decoding: choice, json, regex." in local
    assert "retried" not in local
    assert not server.seen


def test_the_registry_imports_no_back_end():
    code = "import sys, tot_lang.engines.registry; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"httpx2", "numpy", "llama_cpp", "lark", "jsonschema", "tot_lang.engines.served"} & set(loaded)


def test_an_entry_point_adds_a_provider(tmp_path, monkeypatch):
    (tmp_path / "toy_plug_in.py").write_text(
        "from tot_lang.engines.provider import Provider\n"
        "from tot_lang.engines.random import RandomEngine\n"
        "SEEN = []\n"
        "TOY = Provider(lambda spec: SEEN.append(spec) or RandomEngine())\n"
    )
    info = tmp_path / "toy-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: toy\nVersion: 1\n")
    points = "toy = toy_plug_in:TOY\nlost = toy_plug_in:LOST\nodd = toy_plug_in:SEEN\n"
    (info / "entry_points.txt").write_text(f"[tot_lang.engines]\n{points}")
    monkeypatch.syspath_prepend(tmp_path)
    assert generate(open_engine("toy:big", EngineSettings(threads=3))).text
    assert [ModelSpec("toy", "big", settings=EngineSettings(threads=3))] == sys.modules["toy_plug_in"].SEEN
    for model, words in (("lost:x", "failed to load"), ("odd:x", "does not name a")):
        with pytest.raises(ModelError, match=words):
            open_engine(model, EngineSettings())


def test_a_profile_routes_by_role_and_prices_what_was_spent(serve, open_profile):
    writer, judge = serve(), serve(protocols.Ollama)
    engine = open_profile(f"""
default: big
roles: {{evaluate: small, review: small, plan: random}}
models:
  big: {{model: "openai:toy", address: "{writer.address}", price: {{input: 2, output: 10, cached: 1}}}}
  small: {{model: "{judge.model}", context: 512}}
""")
    thought, verdict = generate(engine), weigh(engine, role="review")
    fresh = thought.spent.evaluated - thought.spent.generated
    assert thought.spent.cost == pytest.approx((2 * fresh + 1 + 10 * thought.spent.generated) / 1e6)
    assert (thought.model, verdict.model, verdict.spent.cost) == (writer.model, judge.model, None)
    assert generate(engine, role="plan").model == "random"
    assert [seen.body["options"]["num_ctx"] for seen in judge.seen if "options" in seen.body] == [512]
    assert len(engine._engines) == 3
    assert f"For evaluate, review: {judge.model}." in describe_model(engine.name, SHAPES)


def test_a_fallback_takes_over_only_after_a_transport_failure(serve, open_profile, monkeypatch):
    first, second = serve(), serve()
    engine = open_profile(
        f"default: a\nmodels:\n  a: {{model: '{first.model}', retries: 1, fallback: '{second.model}'}}"
    )
    first.faults.append(Answer(404))
    with pytest.raises(ModelError, match="404"):
        generate(engine)
    assert not second.seen

    first.always = Answer(503)
    for reply in (generate(engine), weigh(engine)):
        assert reply.model == second.model
        assert f"{second.model} took over: {first.model} answered HTTP 503" in reply.notices[-1]
    assert len(first.seen) == 1 + 2

    later = routing.time.monotonic() + routing.REST_SECONDS
    monkeypatch.setattr(routing, "time", type("Clock", (), {"monotonic": lambda: later}))
    first.always = None
    assert (generate(engine).model, generate(engine).notices) == (first.model, ())

    first.always = second.always = Answer(500)
    with pytest.raises(Unreachable, match=f"(?s){first.address}.*fallback failed too.*{second.address}"):
        generate(engine)


def test_a_profile_is_found_by_name_and_its_paths_are_beside_it(tmp_path, monkeypatch):
    folder = tmp_path / "profiles"
    folder.mkdir()
    monkeypatch.setattr(profile, "profiles_folder", lambda: folder)
    (folder / "work.yaml").write_bytes("version: 1\r\ndefault: x.gguf\r\n".encode("utf-8-sig"))
    with pytest.raises(ModelError) as error:
        describe_model("profile:work", ())
    assert str(folder / "x.gguf") in str(error.value)
    with pytest.raises(InputError, match="It holds work"):
        describe_model("profile:wrok", ())


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("roles: {}", "default: this is missing"),
        ("default: random\ndefault: random", r"yaml:3:1: .*written twice"),
        ("default: random\nroles: {judge: random}", r"yaml:3:9: .*'plan', 'generate'"),
        ("default: big", "default: there is no such model"),
        ("default: [random]", "default: input should be a valid string"),
        ("default: llama-server:", "in single quotes"),
        ("default: profile:mine.yaml", "another profile"),
        ("default: random\nmodels: &a {x: *a}", "levels"),
        ("default: a\nmodels:\n a: {model: 'vllm:m', fallback: a}", "circle"),
        (
            "default: a\nmodels:\n a: {model: 'vllm:m', timeout: -1}",
            r"yaml:4:23: .*a.timeout: .*greater than 0",
        ),
        ("default: a\nmodels:\n a: {model: 'vllm:m', retrys: 1}", "Did you mean 'retries'"),
        ("default: a\nmodels:\n a: {model: 'vlm:m'}", r"yaml:4:6: .*Did you mean 'vllm'"),
        ("default: a\nmodels:\n a: {model: x.gguf, timeout: 3}", "for a served model"),
        ("default: a\nmodels:\n a: {model: 'vllm:m', price: {input: 1}}", "output: this is missing"),
        ("default: a\nmodels:\n a: {model: 'vllm:m', api_key: hunter2}", "give its name as key_env"),
        ("default: a\nmodels:\n a: {model: 'vllm:m', key_env: gsk_hunter2}", "not the key"),
        ("default: a\nmodels:\n a: {model: 'vllm:m', address: 'http://me:hunter2@box'}", "no user, password"),
        ("default: 'hunter2", "not valid YAML"),
    ],
)
def test_a_mistake_in_a_profile_has_its_place_and_shows_no_secret(open_profile, text, words):
    with pytest.raises(ConfigError, match=words) as error:
        open_profile(text)
    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize("text", ["", "version: 2\ndefault: random"])
def test_a_profile_has_a_version(text):
    Path("p.yaml").write_text(text)
    with pytest.raises(ConfigError, match="version 1"):
        describe_model("profile:p.yaml", ())
