"""The folder of converted models. A file there is whole or absent, whatever stops its writer."""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from tot_lang.engines.hub_names import HubName
from tot_lang.engines.llamacpp.gguf_file import check_model
from tot_lang.errors import ModelError
from tot_lang.files import make_private_folder, write_atomically

# Raise this whenever convert.py would write other bytes, so that older conversions are not used.
CONVERTER_VERSION = 1
DEFAULT_PRECISION = "Q8_0"
_CHOICE_VERSION = 1


def cache_folder() -> Path:
    from platformdirs import user_cache_path

    chosen = os.environ.get("TOT_CACHE")
    root = Path(chosen).expanduser() if chosen else user_cache_path("tot_lang", appauthor=False)
    return root.absolute() / "models"


def converted_path(name: HubName) -> Path:
    precision = name.quantisation or DEFAULT_PRECISION
    return cache_folder() / f"{name.versioned_repo.replace('/', '--')}.v{CONVERTER_VERSION}.{precision}.gguf"


def is_whole(path: Path) -> bool:
    try:
        check_model(path)
    except ModelError:
        return False
    return True


def build_once(target: Path, write: Callable[[Path], None], on_wait: Callable[[], None]) -> Path:
    """Have `write` make the model, unless another process does so first."""
    from filelock import FileLock, Timeout

    try:
        make_private_folder(target.parent)
        lock = FileLock(target.with_suffix(".lock"))
        try:
            lock.acquire(timeout=0)
        except Timeout:
            on_wait()
            lock.acquire()
        # One fixed name under the lock: what a killed process left is overwritten, not piled up.
        partial = target.with_suffix(".partial")
        try:
            if not is_whole(target):
                write(partial)
                with partial.open("r+b") as file:
                    os.fsync(file.fileno())
                if not is_whole(partial):  # NumPy does not report a write that fails as it closes a file.
                    raise OSError("it came out incomplete, as on a full disk")
                partial.replace(target)
        finally:
            with suppress(OSError):
                partial.unlink()
            lock.release()
    except OSError as error:
        raise ModelError(
            f"cannot write the converted model in {target.parent}: {error.strerror or error}. "
            "Set TOT_CACHE to a writable folder with room for it."
        ) from error
    return target


def recall(name: str) -> Path | None:
    """The downloaded GGUF that this hub name led to before, if it is still whole."""
    try:
        choice = json.loads(_choice_path(name).read_bytes())
        path = Path(choice["path"])
        return path if choice["version"] == _CHOICE_VERSION and is_whole(path) else None
    except (OSError, ValueError, LookupError, TypeError):
        return None


def remember(name: str, path: Path) -> None:
    # A note that is missing costs only one more request to the hub.
    with suppress(OSError):
        note = _choice_path(name)
        make_private_folder(note.parent)
        write_atomically(note, json.dumps({"version": _CHOICE_VERSION, "path": str(path)}))


def _choice_path(name: str) -> Path:
    return cache_folder() / f"{name.replace('/', '--').replace(':', '--')}.json"
