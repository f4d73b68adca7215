"""Which device to tag on, and with how many threads."""

import ctypes
import importlib.util
import logging
import os
import sys
from pathlib import Path

from maskwire.errors import SetupError

log = logging.getLogger(__name__)
_MOST_THREADS = 4


def choose_device(wanted: str) -> str:
    """`cpu` or `cuda`. Torch is imported only where a driver is installed, since that takes seconds."""
    if wanted == "cpu":
        return "cpu"
    if not _driver_installed():
        obstacle = "no NVIDIA driver is installed"
    elif importlib.util.find_spec("torch") is None:
        obstacle = "torch is not installed; install Maskwire with its gpu extra"
        log.warning("an NVIDIA driver is installed, but %s", obstacle)
    else:
        import torch

        if torch.cuda.is_available():
            return "cuda"
        obstacle = "torch finds no GPU"
    if wanted == "cuda":
        raise SetupError(f"the device is set to cuda, but {obstacle}")
    return "cpu"


def usable_threads() -> int:
    """Short texts gain little from more than a few."""
    return min(usable_cores(), _MOST_THREADS)


def usable_cores(cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    """The cores that this process may use, within a container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        try:
            quota, period = map(int, " ".join((cgroup / name).read_text() for name in names).split())
        except (OSError, ValueError):
            continue  # No quota in this version of cgroups.
        if quota > 0:
            cores = min(cores, quota // period)
    return max(1, cores)


def _driver_installed() -> bool:
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True
