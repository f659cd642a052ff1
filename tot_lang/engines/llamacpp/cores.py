"""How many threads to use: llama.cpp slows down with more than one on a physical core."""

import math
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path


def physical_cores() -> int:
    """The physical cores that this process may use."""
    with suppress(OSError, ValueError, subprocess.SubprocessError):
        if sys.platform == "linux":
            return max(1, int(min(_linux_cores(), _container_quota())))
        elif sys.platform == "darwin":  # noqa: RET505 (mypy skips only the branches of other platforms)
            performance = ["/usr/sbin/sysctl", "-n", "hw.perflevel0.physicalcpu"]
            return int(subprocess.run(performance, capture_output=True, check=True, timeout=2).stdout)
    logical = os.cpu_count() or 1
    return logical if logical <= 2 else logical // 2


if sys.platform == "linux":

    def _linux_cores() -> int:
        allowed = os.sched_getaffinity(0)
        cpus = Path("/sys/devices/system/cpu")
        try:
            return len({(cpus / f"cpu{cpu}/topology/thread_siblings_list").read_text() for cpu in allowed})
        except OSError:
            return len(allowed)

    def _container_quota() -> float:
        try:
            quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
            return int(quota) / int(period)
        except (OSError, ValueError):
            return math.inf
