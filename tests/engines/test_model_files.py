import gguf
import pytest

from tests.engines.tiny_models import write_gguf
from tot_lang.engines.llamacpp.gguf_file import BLOCK_SIZES
from tot_lang.engines.llamacpp.model_files import choose_gguf, locate_model
from tot_lang.errors import ModelError


def test_a_path_may_be_relative_or_have_a_tilde_and_spaces(tmp_path, monkeypatch):
    model = write_gguf(tmp_path / "my model.gguf")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    assert locate_model("~/my model.gguf") == locate_model("my model.gguf") == model


def test_a_file_cut_at_any_byte_is_truncated(tmp_path):
    model = write_gguf(tmp_path / "m.gguf")
    whole = model.read_bytes()
    for size in range(4, len(whole)):
        model.write_bytes(whole[:size])
        with pytest.raises(ModelError, match="is truncated"):
            locate_model("m.gguf")


def test_a_damaged_header_raises_nothing_but_model_errors(tmp_path):
    model = write_gguf(tmp_path / "m.gguf")
    whole = model.read_bytes()
    refused = 0
    for at in range(300):
        model.write_bytes(whole[:at] + b"\xff" + whole[at + 1 :])
        try:
            locate_model("m.gguf")
        except ModelError:
            refused += 1
    assert refused > 100


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "it is empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "git lfs pull"),
        (b"<!DOCTYPE html><html>", "web page"),
        (b'\x10\0\0\0\0\0\0\0{"a":', "safetensors"),
        (b"tjgg\3\0\0\0", "older GGML"),
        (b"hello", "not a GGUF model"),
        (b"GGUF\1\0\0\0" + bytes(16), "version is 1"),
        (b"GGUF\3\0\0\0" + bytes(16), "no weights"),
    ],
)
def test_other_files_are_named_for_what_they_are(tmp_path, content, message):
    (tmp_path / "m.gguf").write_bytes(content)
    with pytest.raises(ModelError, match=message):
        locate_model("m.gguf")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("", "name is empty"),
        ("absent.gguf", "no file .*absent.gguf"),
        ("~nobody-at-all/m.gguf", "no file"),
        ("x" * 5000, "cannot read|no file"),
        ("owner/repo", r"Did you mean hf:owner/repo\?"),
        ("hf:repo", "does not name a repository"),
        ("hf:owner/repo/model.safetensors", "does not name a GGUF file"),
    ],
    ids=lambda value: value[:30],
)
def test_bad_names(name, message):
    with pytest.raises(ModelError, match=message):
        locate_model(name)


def test_a_folder_lists_its_models(tmp_path):
    write_gguf(tmp_path / "inside.gguf")
    with pytest.raises(ModelError, match=r"is a folder.*\n.*inside\.gguf"):
        locate_model(".")


def test_a_split_model_needs_every_part_and_opens_at_the_first(tmp_path):
    first = write_gguf(tmp_path / "m-00001-of-00002.gguf")
    with pytest.raises(ModelError, match=r"no file .*m-00002-of-00002\.gguf"):
        locate_model(str(first))
    assert locate_model(str(write_gguf(tmp_path / "m-00002-of-00002.gguf"))) == first


@pytest.mark.parametrize(
    ("files", "chosen"),
    [
        (["README.md", "m-f16.gguf", "mmproj-f16.gguf"], "m-f16.gguf"),
        (["m.Q2_K.gguf", "m.Q8_0.gguf", "m.q4_k_m.gguf"], "m.q4_k_m.gguf"),
        (["m-Q4_0_4_4.gguf", "m-Q4_0.gguf"], "m-Q4_0.gguf"),
    ],
)
def test_the_choice_of_quantisation(files, chosen):
    assert choose_gguf("o/r", files) == chosen


def test_two_models_at_one_quantisation_are_listed_not_guessed():
    with pytest.raises(ModelError, match=r"hf:o/r/1b-Q4_K_M\.gguf\n  hf:o/r/7b-Q4_K_M\.gguf"):
        choose_gguf("o/r", ["1b-Q4_K_M.gguf", "7b-Q4_K_M.gguf", "7b-Q8_0.gguf"])


def test_block_sizes_agree_with_the_gguf_package():
    shared = BLOCK_SIZES.keys() & gguf.GGML_QUANT_SIZES.keys()
    assert len(shared) > 25
    assert all(BLOCK_SIZES[kind] == gguf.GGML_QUANT_SIZES[kind] for kind in shared)
