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


def usable_threads(quota_file: Path = Path("/sys/fs/cgroup/cpu.max")) -> int:
    """The cores that this process may use, within a container's quota. Short texts gain little past a few."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    try:
        quota, period = quota_file.read_text().split()
        cores = min(cores, int(quota) // int(period))
    except (OSError, ValueError):
        pass  # No quota.
    return max(1, min(cores, _MOST_THREADS))


def _driver_installed() -> bool:
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True
