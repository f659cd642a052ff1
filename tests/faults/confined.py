"""Runs `tot` commands in a process with capped memory, CPU time and file size, and no rights of root."""

import contextlib
import ctypes
import io
import json
import os
import subprocess
import sys

MEMORY_BYTES = 1_500_000_000
CPU_SECONDS = 60


def confined(*commands, file_bytes=0):
    """The exit status, output and errors of each command."""
    ended = subprocess.run(
        [sys.executable, __file__, str(file_bytes)],
        input=json.dumps(commands, default=str),
        capture_output=True,
        text=True,
        # Each thread reserves address space, so a machine with many cores would pass the cap while idle.
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "2"},
    )
    results = [tuple(json.loads(line)) for line in ended.stdout.splitlines()]
    assert ended.returncode == 0, f"{commands[len(results) :][:1]!r:.200}\n{ended.stderr[-2000:]}"
    return results


def _confine(file_bytes):
    import resource

    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    if file_bytes:
        sys.dont_write_bytecode = True
        resource.setrlimit(resource.RLIMIT_FSIZE, (file_bytes, file_bytes))
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
        # Root keeps only the right to read everything (bit 2), so that a read-only folder stops it too.
        header, rights = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
        library = ctypes.CDLL(None)
        assert library.capget(header, rights) == 0
        assert library.capset(header, (ctypes.c_uint32 * 6)(rights[0] & 4, rights[1] & 4)) == 0


def _run(commands):
    from tot_lang.cli.main import main

    for command in commands:
        with (
            contextlib.redirect_stdout(io.StringIO()) as out,
            contextlib.redirect_stderr(io.StringIO()) as err,
        ):
            status = main(command)
        print(json.dumps([status, out.getvalue(), err.getvalue()]), flush=True)


if __name__ == "__main__":
    _confine(int(sys.argv[1]))
    _run(json.load(sys.stdin))
