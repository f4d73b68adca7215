"""Memory in a process that runs for long."""

import gc

import psutil


def settle_memory() -> None:
    """Call it once all is loaded. What is left by then lasts, and need not be searched for cycles again and again."""
    gc.freeze()
    # Loading a model leaves tens of megabytes free in this thread's heap, which the other threads cannot use.
    if hasattr(psutil, "heap_trim"):  # Not with musl.
        psutil.heap_trim()
