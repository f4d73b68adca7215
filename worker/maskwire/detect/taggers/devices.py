"""Which device to tag on, and with how many threads."""

import ctypes
import importlib.util
import logging
import sys

from loky import cpu_count

from maskwire.core.errors import SetupError

log = logging.getLogger(__name__)
_MOST_THREADS = 4


def choose_device(wanted: str) -> str:
    """Gives `cpu` or `cuda`. Raises SetupError if `cuda` is wanted and cannot be had.

    Torch is imported only where a driver is installed, since that takes seconds.
    """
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
    """Gives the cores that a container's quota allows, up to four: short texts gain little from more."""
    return int(min(cpu_count(), _MOST_THREADS))


def _driver_installed() -> bool:
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True
