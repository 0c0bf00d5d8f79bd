"""How many cores there are to use."""

import os
from contextlib import suppress
from pathlib import Path

_CONTAINER_QUOTA = Path("/sys/fs/cgroup/cpu.max")


def usable_cores() -> int:
    """Those that this process may run on, within a container's quota."""
    cores = os.process_cpu_count() or 1
    with suppress(OSError, ValueError):  # there is no such file, or it says "max"
        quota, period = map(int, _CONTAINER_QUOTA.read_text().split())
        cores = min(cores, -(-quota // period))
    return cores
