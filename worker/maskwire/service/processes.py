"""Pipelines in processes of their own.

Python's share of the work fills a core long before a GPU is busy. So several processes share the GPU, and while one
waits for its forward pass, the others tokenize and mask.
"""

import gc
import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from loky import cpu_count

from maskwire.core.errors import MaskwireError, WorkerError
from maskwire.core.records import Outcome, Record, Topics, Turn
from maskwire.detect.taggers.loading import load_tagger
from maskwire.pipeline.pipeline import Pipeline
from maskwire.policy.wordings import WordingUpdate
from maskwire.service.pool import AnyPipeline
from maskwire.settings.model import Settings
from maskwire.support.logs import log_to_standard_error
from maskwire.support.threads import in_background

_MOST_BY_DEFAULT = 6
# In a tagging process, its pipeline.
_pipeline: Pipeline


def process_count(wanted: int | None, device: str) -> int:
    """Gives how many processes tag. On a GPU, one core is left for Kafka."""
    return wanted or (max(1, min(cpu_count() - 1, _MOST_BY_DEFAULT)) if device == "cuda" else 1)


@contextmanager
def open_pipelines(settings: Settings, count: int, secret: bytes, topics: Topics) -> Iterator[Sequence[AnyPipeline]]:
    """Blocks until each has loaded its model. A single one runs in this process. Raises SetupError."""
    if count == 1:
        pipeline = Pipeline(settings, load_tagger(settings), secret, topics)
        yield [pipeline]
        pipeline.warn_of_unmatched_paths()
        return
    try:
        with ThreadPoolExecutor(count) as starters:
            remotes = list(starters.map(lambda _: _Remote(settings, secret, topics), range(count)))
        yield remotes
    finally:
        for child in multiprocessing.active_children():
            child.kill()


class _Remote:
    def __init__(self, settings: Settings, secret: bytes, topics: Topics) -> None:
        # CUDA does not survive a fork.
        self._process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        self.model: str = self._call(_start, settings, secret, topics)

    def update_wordings(self, updates: Sequence[WordingUpdate]) -> None:
        if updates:
            self._call(_update_wordings, updates)

    def process(self, records: Sequence[Record]) -> list[Outcome]:
        outcomes: list[Outcome] = self._call(_process, records)
        return outcomes

    def turns(self, records: Sequence[Record]) -> list[Turn | None]:
        turns: list[Turn | None] = self._call(_turns, records)
        return turns

    def _call(self, function: Callable[..., Any], *arguments: object) -> Any:
        try:
            return self._process.submit(function, *arguments).result()
        except BrokenExecutor:
            raise WorkerError("a tagging process has died, perhaps for lack of memory") from None
        except MaskwireError:
            raise
        except Exception as error:
            raise WorkerError(f"a tagging process raised {type(error).__name__}") from None


def _start(settings: Settings, secret: bytes, topics: Topics) -> str:
    global _pipeline
    # A signal to the whole process group must not cut the last batch short. This process ends when the worker does.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    if parent := multiprocessing.parent_process():
        in_background(parent.join).add_done_callback(lambda _: os._exit(0))
    log_to_standard_error(settings.log_format)
    _pipeline = Pipeline(settings, load_tagger(settings, default_threads=1), secret, topics)
    gc.freeze()
    return _pipeline.model


def _update_wordings(updates: Sequence[WordingUpdate]) -> None:
    _pipeline.update_wordings(updates)


def _process(records: Sequence[Record]) -> list[Outcome]:
    return _pipeline.process(records)


def _turns(records: Sequence[Record]) -> list[Turn | None]:
    return _pipeline.turns(records)
