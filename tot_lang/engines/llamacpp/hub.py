"""One repository on the Hugging Face hub, with every failure as a ModelError."""

import errno
import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import huggingface_hub as hub
from huggingface_hub import constants, errors

from tot_lang.errors import ModelError

# Otherwise each request names any coding agent that runs us, and Xet reports on each download.
# The variable of this name would come too late if the user's program has imported the library already.
constants.HF_HUB_DISABLE_TELEMETRY = True

MAX_REASON = 500
_DISK_ERRORS = {
    errno.ENOSPC,
    errno.EDQUOT,
    errno.EFBIG,
    errno.EROFS,
    errno.EACCES,
    errno.ENOTDIR,
    errno.EEXIST,
}


class Repository:
    """The files of one revision, by default the newest. All downloads come from that one commit."""

    def __init__(self, name: str, revision: str | None = None) -> None:
        self.name = name
        with self._explained(f"hf:{name}"):
            info = hub.HfApi().model_info(name, revision=revision, timeout=constants.HF_HUB_DOWNLOAD_TIMEOUT)
        self._commit = info.sha
        self.files = sorted(sibling.rfilename for sibling in info.siblings or ())

    def download(self, file: str) -> Path:
        with self._explained(f"hf:{self.name}/{file}"):
            if isinstance(cached := hub.try_to_load_from_cache(self.name, file, revision=self._commit), str):
                return Path(cached).absolute()
            # The download would retry a silent server for minutes before its first byte; this asks once.
            url = hub.hf_hub_url(self.name, file, revision=self._commit)
            etag = hub.get_hf_file_metadata(url, timeout=constants.HF_HUB_DOWNLOAD_TIMEOUT).etag
            path = Path(hub.hf_hub_download(self.name, file, revision=self._commit)).absolute()
            _require_intact(path, etag or "")
            return path

    @contextmanager
    def _explained(self, what: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # The hub's HTTP client, and so its errors, vary with its version.
            raise ModelError(f"cannot fetch {what}: {_cause(error)}") from error


def _require_intact(path: Path, etag: str) -> None:
    """A large file's ETag is its SHA-256. The library checks only the size, and damaged weights still run."""
    if not re.fullmatch("[0-9a-f]{64}", etag):
        return
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    if digest != etag:
        path.resolve().unlink()
        path.unlink(missing_ok=True)
        raise ValueError("what came does not have the hub's checksum")


class Snapshot:
    """The files of one commit that any program has downloaded into the hub's cache."""

    def __init__(self, name: str, folder: Path) -> None:
        self.name = name
        self._folder = folder
        self.files = sorted(one.relative_to(folder).as_posix() for one in folder.rglob("*") if one.is_file())

    def download(self, file: str) -> Path:
        return self._folder / file


def snapshots(repo: str, revision: str | None = None) -> list[Snapshot]:
    """That of the revision. With none: the main branch's, then the newest that is no other branch's or tag's.

    The library's own look-up needs `refs/main`, which it does not write for a download that names a commit.
    """
    home = Path(constants.HF_HUB_CACHE, f"models--{repo.replace('/', '--')}").absolute()
    with suppress(OSError, ValueError):
        refs = {ref: ref.read_text("ascii").strip() for ref in (home / "refs").rglob("*") if ref.is_file()}
        if revision:
            folder = home / "snapshots" / refs.get(home / "refs" / revision, revision)
            return [Snapshot(repo, folder)] if folder.is_dir() else []
        main = refs.get(home / "refs" / "main")
        folders = [
            one for one in (home / "snapshots").iterdir() if one.name == main or one.name not in refs.values()
        ]
        folders.sort(key=lambda one: (one.name == main, one.stat().st_mtime_ns), reverse=True)
        return [Snapshot(repo, folder) for folder in folders]
    return []


def _cause(error: Exception) -> str:
    refusal = error.server_message if isinstance(error, errors.HfHubHTTPError) else None
    if not refusal:
        return _summary(error)
    return f"{_summary(error).removesuffix('.')}. The hub says: {' '.join(refusal.split())[:MAX_REASON]!r}"


def _summary(error: Exception) -> str:
    if isinstance(error, errors.GatedRepoError):
        return "the repository is gated. Accept its terms on the hub, and set HF_TOKEN."
    if isinstance(error, errors.RepositoryNotFoundError):
        return "there is no such repository. Check its spelling; a private one needs HF_TOKEN."
    if isinstance(error, errors.RevisionNotFoundError):
        return "there is no such branch, tag or commit"
    if isinstance(error, errors.OfflineModeIsEnabled):
        return "it is not in the cache, and HF_HUB_OFFLINE is set"
    if isinstance(error, errors.HFValidationError):
        return str(error)
    if isinstance(error, errors.HfHubHTTPError) and error.response is not None:
        return f"{constants.ENDPOINT} answered with HTTP status {error.response.status_code}"
    if isinstance(error, OSError) and error.errno in _DISK_ERRORS:
        return (
            f"cannot write in {constants.HF_HUB_CACHE}: {error.strerror}. "
            "Set HF_HUB_CACHE to a writable folder with room for the download."
        )
    if "Timeout" in type(error).__name__:
        return (
            f"{constants.ENDPOINT} timed out after {constants.HF_HUB_DOWNLOAD_TIMEOUT} s. "
            "Try again, or raise HF_HUB_DOWNLOAD_TIMEOUT."
        )
    detail = str(error).partition("\n")[0] or type(error).__name__
    return f"the download from {constants.ENDPOINT} failed ({detail}). Check the connection and try again."
