"""Whether this build of llama.cpp runs on this CPU. A child finds out, since a faulty build kills it."""

import functools
import hashlib
import os
import platform
import signal
import subprocess
import sys
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from tot_lang.engines.llamacpp.model_cache import cache_folder
from tot_lang.errors import ModelError
from tot_lang.files import make_private_folder, write_atomically
from tot_lang.processes import start_python

FORMAT_VERSION = 1
TRIAL = "tot_lang.engines.llamacpp.trial_batch"
TRIAL_SECONDS = 120
SOUND, NO_EXTRA_BUFFERS = "sound", "no extra buffers"
ILLEGAL = "an illegal instruction"
BAD_ACCESS = "a bad memory access"

# By exit status. Any other end, such as a kill for lack of memory, says nothing about the build.
if sys.platform == "win32":
    _CRASHES = {0xC000001D: ILLEGAL, 0xC0000005: BAD_ACCESS}
else:
    _CRASHES = {
        -signal.SIGILL: ILLEGAL,
        -signal.SIGSEGV: BAD_ACCESS,
        -signal.SIGBUS: BAD_ACCESS,
        -signal.SIGFPE: "an arithmetic fault",
        -signal.SIGABRT: "a failed assertion",
    }


def how_to_rebuild() -> str:
    from importlib.metadata import version

    package = f"--no-binary llama-cpp-python llama-cpp-python=={version('llama-cpp-python')}"
    return (
        "To build it anew on this machine, run `make rebuild` in a clone, or else:\n"
        f"  pip install --force-reinstall --no-deps --no-cache-dir {package}\n"
        "With GCC, first: export CXXFLAGS='-fno-tree-dse -fno-dse'"
    )


@functools.cache
def extra_buffers_work() -> bool:
    """Whether weights may be repacked for AMX and the like. Raises ModelError if nothing would run."""
    note = cache_folder().with_name("builds") / _identity()
    try:
        verdict: str | None = note.read_text(encoding="ascii")
    except (OSError, ValueError):
        verdict = None
    if verdict not in (SOUND, NO_EXTRA_BUFFERS) and (verdict := _find_out()):
        with suppress(OSError):  # The next process then tries again.
            make_private_folder(note.parent)
            write_atomically(note, verdict)
    if verdict != NO_EXTRA_BUFFERS:
        return True
    print(
        "This build of llama.cpp crashes in its fast matrix code, as GCC 12 makes it do on CPUs with AMX. "
        f"Going on without that code, so prompts are read several times slower.\n{how_to_rebuild()}",
        file=sys.stderr,
        flush=True,
    )
    return False


def _find_out() -> str | None:
    """None if the trial itself could not be made."""
    status = _try(extra_buffers=True)
    if status not in _CRASHES:
        return SOUND if status == 0 else None
    if crash := _CRASHES.get(_try(extra_buffers=False) or 0):
        why = "It was probably compiled for another CPU, and copied here or taken from pip's cache. "
        raise ModelError(
            f"this build of llama.cpp cannot run on this machine: it dies of {crash}. "
            f"{why if crash == ILLEGAL else ''}{how_to_rebuild()}"
        )
    return NO_EXTRA_BUFFERS


def _try(*, extra_buffers: bool) -> int | None:
    """The trial's exit status."""
    with suppress(OSError, subprocess.TimeoutExpired), start_python(TRIAL) as child:
        try:
            child.communicate(bytes([extra_buffers]), TRIAL_SECONDS)
            return child.returncode
        finally:
            child.kill()
    return None


def _identity() -> str:
    """Of the library's files and the CPU. It must not load the library, which may be enough to crash."""
    package = find_spec("llama_cpp")
    installed = Path(package.origin).with_name("lib") if package and package.origin else ""
    files = []
    with suppress(OSError):
        for file in sorted(Path(os.environ.get("LLAMA_CPP_LIB_PATH", installed)).iterdir()):
            status = file.stat()
            files.append((str(file), status.st_size, status.st_mtime_ns))
    return hashlib.sha256(ascii((FORMAT_VERSION, files, _cpu())).encode()).hexdigest()[:32]


def _cpu() -> list[str]:
    try:
        with Path("/proc/cpuinfo").open(encoding="ascii", errors="replace") as lines:
            return sorted({line for line in lines if line.startswith(("model name", "flags", "Features"))})
    except OSError:
        return list(platform.uname())


if __name__ == "__main__":  # `make setup` builds anew if this fails.
    try:
        sys.exit(not extra_buffers_work())
    except ModelError as error:
        sys.exit(str(error))
