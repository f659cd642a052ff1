"""File plumbing: text as people save it, whole writes, privacy, and the user's own files."""

import stat
import sys

import pytest

from tot_lang import files
from tot_lang.errors import InputError

posix = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such modes")


@pytest.fixture(autouse=True)
def receipts(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252"])
@pytest.mark.parametrize("text", ["é", "5 €", "arg\ncafé – “naïve”\n", '<?xml encoding="koi8-r"?>ü'])
def test_text_reads_the_same_however_it_was_saved(tmp_path, encoding, text):
    (tmp_path / "a").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert files.read_text(tmp_path / "a", 1000) == text


@pytest.mark.parametrize("data", [b"", b"\xef\xbb\xbf"])
def test_an_empty_file_is_empty_text(data):
    assert files.decode(data, "a") == ""


@pytest.mark.parametrize("data", ["こんにちは、世界".encode("shift-jis"), b"\xef\xbb\xbfcaf\xc3\xa9 \xe9"])
def test_an_encoding_is_never_guessed(data):
    with pytest.raises(InputError, match="notes is not text that can be read"):
        files.decode(data, "notes")


def test_what_cannot_be_read_is_named(tmp_path):
    (tmp_path / "long").write_text("12345")
    assert files.read_text(tmp_path / "long", 5) == "12345"
    for name, cause in {"long": "over the limit of 4 bytes", "absent": "No such file", "": "folder"}.items():
        with pytest.raises(InputError, match=cause):
            files.read_text(tmp_path / name, 4)


def test_a_failed_write_leaves_the_earlier_file(tmp_path):
    files.write_atomically(tmp_path / "a", "whole")
    with pytest.raises(OSError, match="full"), files.drafted(tmp_path / "a") as draft:
        draft.write_text("ha")
        raise OSError("full")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "whole"}


@posix
def test_what_is_made_is_private_and_what_was_there_is_left(tmp_path):
    tmp_path.chmod(0o755)
    files.make_private_folder(tmp_path / "a" / "b")
    files.write_atomically(tmp_path / "a" / "kept", "x")
    made = [tmp_path, tmp_path / "a", tmp_path / "a" / "b", tmp_path / "a" / "kept"]
    assert list(map(mode, made)) == [0o755, 0o700, 0o700, 0o600]


def test_an_output_replaces_itself_until_the_user_edits_it(tmp_path):
    output = tmp_path / "new" / "out"
    files.write_output(output, "one")
    files.write_output(output, "two")
    assert output.read_text() == "two"
    output.write_text("two, with my notes")
    with pytest.raises(InputError, match="has changed since tot_lang wrote it"):
        files.write_output(output, "three")
    assert output.read_text() == "two, with my notes"


@posix
def test_one_file_of_the_users_stops_all_outputs_even_behind_a_link(tmp_path):
    (tmp_path / "data").write_text("mine")
    (tmp_path / "link").symlink_to("data")
    with pytest.raises(InputError, match="link exists, and tot_lang did not write it"):
        files.write_outputs({tmp_path / "page": "page", tmp_path / "link": "table"})
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"data": "mine", "link": "mine"}
