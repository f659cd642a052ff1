"""Downloads and conversion, against a stand-in for the hub on loopback."""

import errno
import hashlib
import json
import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import gguf
import pytest
from huggingface_hub import constants

from tests.engines.tiny_models import SHAPES, safetensors_repo, write_gguf
from tot_lang.engines.hub_names import HubName
from tot_lang.engines.llamacpp import model_cache
from tot_lang.engines.llamacpp.model_files import locate_model
from tot_lang.errors import ModelError
from tot_lang.meaning import sentences

COMMIT = "c" * 40


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub = self.server
        listing = self.path.startswith("/api/")
        stage = "list" if listing else self.command
        hub.requests.append(f"{stage} {self.path.rpartition('/')[2]}")
        hub.agents.add(self.headers["User-Agent"])
        fault = hub.faults.get(stage)
        if fault == "hang":
            hub.finished.wait()
        elif isinstance(fault, tuple):
            self.reply(fault[0], b"", dict(zip(("X-Error-Code", "X-Error-Message"), fault[1:], strict=False)))
        elif listing:
            hub.revisions.append(self.path.partition("/revision/")[2].partition("?")[0])
            siblings = [{"rfilename": name} for name in hub.files]
            self.reply(200, json.dumps({"id": "o/r", "sha": COMMIT, "siblings": siblings}).encode(), {})
        else:
            body = hub.files[self.path.partition(f"{COMMIT}/")[2]]
            headers = {"ETag": hashlib.sha256(body).hexdigest(), "X-Repo-Commit": COMMIT}
            self.reply(200, {"short": body[:100], "damaged": body[:-1] + b"?"}.get(fault, body), headers)

    do_HEAD = do_GET

    def reply(self, status, body, headers):
        self.send_response(status)
        for key, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(key, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.files, server.faults, server.requests, server.finished = {}, {}, [], threading.Event()
    server.agents, server.revisions = set(), []
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}"
    # huggingface_hub reads its variables on import: they serve child processes, and its constants this one.
    for name, value in {
        "HF_ENDPOINT": address,
        "HF_HUB_CACHE": str(tmp_path / "hub"),
        "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
        "HF_HUB_OFFLINE": False,
        "TOT_CACHE": str(tmp_path / "cache"),
    }.items():
        monkeypatch.setenv(name, str(value))
        monkeypatch.setattr(constants, name, value, raising=False)
    monkeypatch.setattr(constants, "ENDPOINT", address)
    monkeypatch.setattr(
        constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/resolve/{revision}/{filename}"
    )
    yield server
    server.finished.set()
    server.shutdown()
    server.server_close()


@pytest.fixture
def model(tmp_path):
    return write_gguf(tmp_path / "source.gguf").read_bytes()


def start_process(name):
    script = (
        "import sys; from tot_lang.engines.llamacpp.model_files import locate_model;"
        "print(locate_model(sys.argv[1])); print({'numpy', 'huggingface_hub', 'pydantic'} & set(sys.modules))"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-c", script, name], **pipes)


def cached_models():
    return [path for path in model_cache.cache_folder().glob("*") if path.suffix != ".lock"]


@pytest.mark.parametrize("name", ["hf:o/r", "hf:o/r/m-Q4_K_M.gguf", "hf:o/safetensors"])
def test_a_cached_model_needs_no_network_and_no_heavy_import(hub, model, name, capsys):
    hub.files = safetensors_repo() if "safetensors" in name else {"m-Q4_K_M.gguf": model, "m-Q8_0.gguf": b""}
    path = locate_model(name)
    printed = capsys.readouterr()
    assert printed.out == "" and "Fetching" in printed.err
    hub.requests.clear()
    assert start_process(name).communicate() == (f"{path}\nset()\n", "")
    assert hub.requests == []


def test_all_parts_of_a_split_model_are_fetched_side_by_side(hub, model):
    hub.files = {f"Q4/m-0000{part}-of-00002.gguf": model for part in (1, 2)}
    path = locate_model("hf:o/r")
    assert path.name == "m-00001-of-00002.gguf"
    assert path.with_name("m-00002-of-00002.gguf").read_bytes() == model


def test_a_wrong_file_name_lists_the_right_ones(hub, model):
    hub.files = {"m.gguf": model}
    with pytest.raises(ModelError, match=r"no file n\.gguf.*\n  hf:o/r/m\.gguf"):
        locate_model("hf:o/r/n.gguf")


@pytest.mark.parametrize(
    ("stage", "fault", "message"),
    [
        ("list", (401, "RepoNotFound"), "no such repository"),
        ("list", (503, ""), "status 503"),
        ("list", "hang", "timed out"),
        ("HEAD", (403, "GatedRepo"), "gated"),
        ("HEAD", "hang", "timed out"),
        ("GET", (404, ""), "status 404"),
        ("GET", "short", "download from .* failed"),
        ("GET", "damaged", "checksum"),
        ("GET", "hang", "timed out"),
    ],
)
def test_a_failed_download_is_explained_and_can_be_tried_again(
    hub, model, monkeypatch, stage, fault, message
):
    hub.files, hub.faults = {"m.gguf": model}, {stage: fault}
    with monkeypatch.context() as patch, pytest.raises(ModelError, match=f"cannot fetch hf:o/r.*{message}"):
        if fault == "hang":
            patch.setattr(constants, "HF_HUB_DOWNLOAD_TIMEOUT", 0.3)
        patch.setattr("time.sleep", lambda _: None)
        locate_model("hf:o/r")
    hub.faults = {}
    assert locate_model("hf:o/r").read_bytes() == model


@pytest.mark.parametrize("stage", ["list", "HEAD", "GET"])
@pytest.mark.parametrize("status", [401, 402, 403])
@pytest.mark.parametrize("code", ["", "GatedRepo"])
def test_a_refusal_keeps_the_hubs_own_reason(hub, model, stage, status, code):
    hub.files, hub.faults = {"m.gguf": model}, {stage: (status, code, "Your token has expired")}
    with pytest.raises(ModelError, match="The hub says: 'Your token has expired'"):
        locate_model("hf:o/r")


def test_the_hub_is_told_nothing_but_which_files_are_wanted(hub, model, monkeypatch, tmp_path):
    for name in ("HF_HUB_DISABLE_TELEMETRY", "DISABLE_TELEMETRY", "DO_NOT_TRACK"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HF_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("AI_AGENT", "some-agent")
    hub.files = {"m.gguf": model}
    assert start_process("hf:o/r").communicate()[0].splitlines()[0].endswith("m.gguf")
    assert set(hub.requests) == {"list r", "HEAD m.gguf", "GET m.gguf"}
    assert not any("agent/" in agent for agent in hub.agents)


@pytest.mark.parametrize("name", ["hf:o/r/m.gguf", "hf:o/safetensors"])
def test_downloads_are_found_without_the_hub_and_without_our_own_cache(hub, model, name):
    hub.files = safetensors_repo() if "safetensors" in name else {"m.gguf": model}
    whole = locate_model(name).read_bytes()
    shutil.rmtree(model_cache.cache_folder())
    hub.requests.clear()
    assert locate_model(name).read_bytes() == whole
    assert hub.requests == []


def test_the_sentence_model_is_asked_for_once(hub):
    hub.files = {"tokenizer.json": b"{}", "onnx/model.onnx": b"weights"}
    first = sentences.model_files()
    hub.requests.clear()
    assert sentences.model_files() == first
    assert [file.read_bytes() for file in first] == [b"{}", b"weights"]
    assert hub.requests == []


def test_onnxruntime_is_never_imported_with_its_telemetry_on(tmp_path):
    (tmp_path / "onnxruntime.py").write_text(
        "import os; raise SystemExit(os.getenv('ORT_DISABLE_TELEMETRY'))"
    )
    script = "from tot_lang.meaning.sentences import similarities; similarities(['a'])"
    variables = os.environ | {"ORT_DISABLE_TELEMETRY": "0"}
    done = subprocess.run([sys.executable, "-c", script], env=variables, capture_output=True, text=True)
    assert done.stderr == "1\n"


def test_a_silent_hub_does_not_change_which_quantisation_is_chosen(hub, model):
    hub.files = {"m-Q4_K_M.gguf": model, "m-Q8_0.gguf": model}
    locate_model("hf:o/r/m-Q8_0.gguf")
    hub.faults = {"list": (503, "")}
    with pytest.raises(ModelError, match=r"can be named:\n  hf:o/r/m-Q8_0\.gguf"):
        locate_model("hf:o/r")
    hub.faults = {}
    assert locate_model("hf:o/r").name == "m-Q4_K_M.gguf"


def test_another_branchs_file_is_not_taken(hub, model):
    home = Path(constants.HF_HUB_CACHE, "models--o--r")
    for file, content in {"refs/trial": b"d" * 40, f"snapshots/{'d' * 40}/m.gguf": model}.items():
        (home / file).parent.mkdir(parents=True)
        (home / file).write_bytes(content)
    hub.files = {"m.gguf": model}
    assert locate_model("hf:o/r/m.gguf").parent.name == COMMIT


def test_a_checkpoint_that_lacks_a_shard_is_fetched(hub):
    hub.files = safetensors_repo()
    hub.files |= {f"model-0000{n}-of-00002.safetensors": hub.files["model.safetensors"] for n in (1, 2)}
    del hub.files["model.safetensors"]
    locate_model("hf:o/r").unlink()
    next(Path(constants.HF_HUB_CACHE).rglob("model-00002-*")).unlink()
    hub.requests.clear()
    locate_model("hf:o/r")
    assert "HEAD model-00002-of-00002.safetensors" in hub.requests


def test_offline_mode_is_named(hub, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(ModelError, match="HF_HUB_OFFLINE"):
        locate_model("hf:o/r")


def test_conversion_permutes_rotary_rows_and_keeps_the_tokenizer(hub):
    hub.files = safetensors_repo({"rope_parameters": {"rope_type": "default", "rope_theta": 500.0}})
    path = locate_model("hf:o/r")
    assert path == Path(os.environ["TOT_CACHE"], "models", f"o--r.v{model_cache.CONVERTER_VERSION}.Q8_0.gguf")
    reader = gguf.GGUFReader(path)
    rows = {t.name: gguf.dequantize(t.data, t.tensor_type).round().T[0].tolist() for t in reader.tensors}
    assert rows["blk.0.attn_k.weight"] == [0, 4, 1, 5, 2, 6, 3, 7, 8, 12, 9, 13, 10, 14, 11, 15]
    assert rows["blk.0.attn_q.weight"][:16] == rows["blk.0.attn_k.weight"]
    assert rows["blk.0.attn_v.weight"] == list(range(16))
    assert reader.fields["llama.rope.freq_base"].contents() == 500
    assert reader.fields["tokenizer.chat_template"].contents() == "{{ messages }}"
    assert reader.fields["tokenizer.ggml.merges"].contents() == ["a b"]
    assert reader.fields["tokenizer.ggml.token_type"].contents() == [3, 1, 1, 1]


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        (safetensors_repo({"model_type": "qwen2"}), "model_type 'qwen2'"),
        (safetensors_repo({"rope_scaling": {"factor": 8}}), "rope_scaling"),
        (safetensors_repo({"rope_parameters": {"rope_type": "yarn"}}), "yarn"),
        (safetensors_repo({"vocab_size": 5}), "4 tokens"),
        (safetensors_repo(tokenizer={"pre_tokenizer": None}), "another tokenizer"),
        (safetensors_repo(tokenizer={"model": 1}), "unknown layout"),
        (safetensors_repo() | {"config.json": b"{"}, "not JSON"),
        ({"pytorch_model.bin": b"x"}, "neither GGUF nor safetensors"),
    ],
)
def test_other_models_are_refused_before_their_weights_are_fetched(hub, files, reason):
    hub.files = files
    with pytest.raises(ModelError, match=f"{reason}.*Name a GGUF"):
        locate_model("hf:o/r")
    assert "GET model.safetensors" not in hub.requests


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        (safetensors_repo({"tie_word_embeddings": False}), "lack lm_head"),
        (safetensors_repo({"intermediate_size": 64}), "gate_proj"),
        (safetensors_repo(shapes=SHAPES | {"extra.bias": (2,)}), "unknown tensor extra.bias"),
        (safetensors_repo() | {"model.safetensors": b"rubbish"}, "damaged"),
    ],
)
def test_weights_that_contradict_the_config_are_refused(hub, files, reason):
    hub.files = files
    with pytest.raises(ModelError, match=reason):
        locate_model("hf:o/r")
    assert cached_models() == []


@pytest.mark.parametrize(
    ("fault", "raised", "message"),
    [
        (OSError(errno.ENOSPC, "No space left on device"), ModelError, "No space left.*TOT_CACHE"),
        (KeyboardInterrupt(), KeyboardInterrupt, None),
    ],
)
def test_a_stopped_conversion_leaves_nothing(hub, monkeypatch, fault, raised, message):
    def stop(*_):
        raise fault

    hub.files = safetensors_repo()
    with monkeypatch.context() as patch, pytest.raises(raised, match=message):
        patch.setattr(gguf.GGUFWriter, "write_tensor_data", stop)
        locate_model("hf:o/r")
    assert cached_models() == []
    assert [locate_model("hf:o/r")] == cached_models()


@pytest.mark.usefixtures("capsys")  # Output is then kept in memory, beyond the cap on files.
def test_a_conversion_that_fills_the_disk_leaves_nothing(hub):
    resource = pytest.importorskip("resource")
    hub.files = safetensors_repo()
    path = locate_model("hf:o/r")
    size, before = path.stat().st_size, resource.getrlimit(resource.RLIMIT_FSIZE)
    path.unlink()
    for room in (100, size // 2, size - 1):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, before[1]))
        try:
            with pytest.raises(ModelError, match="TOT_CACHE"):
                locate_model("hf:o/r")
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)
        assert cached_models() == []
        assert not path.with_suffix(".partial").exists()


def test_unwritable_caches_name_their_variable(hub, tmp_path):
    # A file where the folder should be stops root too, as a read-only folder would not.
    hub.files = safetensors_repo()
    (tmp_path / "cache").touch()
    (tmp_path / "hub").touch()
    with pytest.raises(ModelError, match="Set HF_HUB_CACHE"):
        locate_model("hf:o/r")
    (tmp_path / "hub").unlink()
    with pytest.raises(ModelError, match="Set TOT_CACHE"):
        locate_model("hf:o/r")


def test_a_damaged_conversion_and_a_killed_one_are_replaced(hub):
    hub.files = safetensors_repo()
    path = locate_model("hf:o/r")
    whole = path.read_bytes()
    path.write_bytes(whole[:-200])
    path.with_suffix(".partial").write_bytes(whole * 2)
    assert locate_model("hf:o/r").read_bytes() == whole
    assert cached_models() == [path]


def test_two_processes_convert_once(hub):
    from filelock import FileLock

    hub.files = safetensors_repo()
    target = model_cache.converted_path(HubName("o/r"))
    with FileLock(target.with_suffix(".lock")):
        processes = [start_process("hf:o/r") for _ in range(2)]
        for process in processes:
            assert any("Waiting" in line for line in process.stderr)
    outputs = [process.communicate() for process in processes]
    assert [out.splitlines()[0] for out, _ in outputs] == [str(target)] * 2
    assert sum("Converting" in progress for _, progress in outputs) == 1


@pytest.mark.model
def test_the_converted_model_answers(small_model):
    from llama_cpp import Llama

    llama = Llama(str(small_model), n_ctx=128, n_threads=1, n_threads_batch=1, verbose=False)
    question = [{"role": "user", "content": "What is the capital of France?"}]
    reply = llama.create_chat_completion(question, max_tokens=10, temperature=0)
    llama.close()
    assert "Paris" in reply["choices"][0]["message"]["content"]


@pytest.mark.parametrize(
    "name",
    ["hf:o/r:Q8_0", "hf:o/r:q8_0", "hf.co/o/r:Q8_0", "huggingface.co/o/r:m-Q8_0.gguf", "hf:o/r@v1.0:Q8_0"],
)
def test_a_quantisation_is_named_as_llama_cpp_or_ollama_spells_it(hub, model, name):
    hub.files = {
        "m-Q4_K_M.gguf": b"",
        "m-Q8_0.gguf": model,
        "mtp-m-Q8_0.gguf": b"",
        "d/eagle3-m-Q8_0.gguf": b"",
    }
    assert locate_model(name).name == "m-Q8_0.gguf"
    assert hub.revisions == ["v1.0" if "@" in name else ""]


def test_a_quantisation_that_is_not_there_is_never_replaced_by_another(hub, model):
    hub.files = {"m-Q8_0.gguf": model, "dflash-m-Q4_0.gguf": model}
    with pytest.raises(ModelError, match=r"no model at Q4_0. Its models are:\n  hf:o/r/m-Q8_0.gguf$"):
        locate_model("hf:o/r:Q4_0")


def test_the_suffix_chooses_the_conversion_and_each_is_kept_apart(hub, monkeypatch):
    monkeypatch.setattr("tot_lang.engines.llamacpp.convert._VALUES_AT_ONCE", 160)
    hub.files = safetensors_repo()
    for precision in ("Q4_0", "Q8_0", "F16"):
        tensors = {one.name: one for one in gguf.GGUFReader(locate_model(f"hf:o/r:{precision}")).tensors}
        up = tensors["blk.0.ffn_up.weight"]
        assert up.tensor_type.name == precision
        assert gguf.dequantize(up.data, up.tensor_type)[:, 0] == pytest.approx(range(48), rel=0.01)
    assert len(cached_models()) == 3
    with pytest.raises(ModelError, match=r"convert to Q4_0, .* not Q4_K_M"):
        locate_model("hf:o/r:Q4_K_M")
