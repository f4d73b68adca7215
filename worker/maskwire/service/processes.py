"""Pipelines in processes of their own.

Python's share of the work fills a core long before a GPU is busy. So several processes tokenize and mask, and one more
owns the GPU and runs the networks for them all.
"""

import logging
import multiprocessing
import os
import signal
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from functools import partial
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

from loky import cpu_count

from maskwire.core.errors import MaskwireError, WorkerError
from maskwire.core.records import Outcome, Record, Topics, Turn
from maskwire.detect.taggers.devices import choose_device
from maskwire.detect.taggers.folder import STAGES
from maskwire.detect.taggers.loading import load_tagger, native_tagger, own_model
from maskwire.detect.taggers.native import Runner
from maskwire.detect.taggers.protocol import Tagger
from maskwire.detect.taggers.shared_device import RemoteRunner, serve
from maskwire.pipeline.pipeline import Pipeline
from maskwire.policy.wordings import WordingUpdate
from maskwire.service.pool import AnyPipeline
from maskwire.settings.model import Settings
from maskwire.support.logs import log_to_standard_error
from maskwire.support.memory import settle_memory
from maskwire.support.threads import in_background, stop_signals

log = logging.getLogger(__name__)
_MOST_BY_DEFAULT = 14
# In a tagging process, its pipeline.
_pipeline: Pipeline
# In the owner of a device, its networks and the counts of its work.
_runners: dict[str, Runner] = {}
_work: Counter[str] = Counter()


def process_count(wanted: int | None, device: str) -> int:
    """Gives how many processes tag. On a GPU, one core is left for Kafka, and one for its owner."""
    return wanted or (max(1, min(cpu_count() - 2, _MOST_BY_DEFAULT)) if device == "cuda" else 1)


@contextmanager
def open_pipelines(
    settings: Settings, count: int, secret: bytes, topics: Topics, owner: "DeviceOwner | None" = None
) -> Iterator[Sequence[AnyPipeline]]:
    """Blocks until each has loaded its model. A single one runs in this process. Raises SetupError.

    On a GPU, several that have one of Maskwire's own models get an `owner` of it, if none is given.
    """
    if count == 1 and not owner:
        pipeline = Pipeline(settings, load_tagger(settings), secret, topics)
        yield [pipeline]
        pipeline.warn_of_unmatched_paths()
        return
    try:
        if not owner and own_model(settings.model) and choose_device(settings.device) == "cuda":
            owner = DeviceOwner(settings, "cuda")
        with ThreadPoolExecutor(count) as starters, owner.connected(count) if owner else nullcontext() as feeds:
            remotes = list(
                starters.map(lambda n: _Remote(settings, secret, topics, feeds[n] if feeds else None), range(count))
            )
        yield remotes
    finally:
        for child in multiprocessing.active_children():
            child.kill()


class _Feed(NamedTuple):
    connection: Connection
    device: str


class _Process:
    def __init__(self, settings: Settings) -> None:
        # CUDA does not survive a fork.
        self._executor = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _set_up, (settings.log_format,))

    def _call(self, function: Callable[..., Any], *arguments: object) -> Any:
        try:
            return self._executor.submit(function, *arguments).result()
        except BrokenExecutor:
            raise WorkerError("a tagging process has died, perhaps for lack of memory") from None
        except MaskwireError:
            raise
        except Exception as error:
            raise WorkerError(f"a tagging process raised {type(error).__name__}") from None


class DeviceOwner(_Process):
    """Runs the networks in torch. Making one blocks until they are loaded."""

    def __init__(self, settings: Settings, device: str) -> None:
        super().__init__(settings)
        self._device = device
        self._call(_load_networks, settings.model, device)

    @contextmanager
    def connected(self, count: int) -> Iterator[list[_Feed]]:
        """Gives a feed for each process. Leaving closes this process's copies, so that each side sees the other die."""
        feeders, owners = zip(*(multiprocessing.Pipe() for _ in range(count)), strict=True)
        self._call(_serve, list(owners))
        yield [_Feed(connection, self._device) for connection in feeders]
        for connection in (*feeders, *owners):
            connection.close()

    def work_done(self) -> Counter[str]:
        """Gives the counts that `serve` keeps."""
        counts: Counter[str] = self._call(_work_done)
        return counts


class _Remote(_Process):
    def __init__(self, settings: Settings, secret: bytes, topics: Topics, feed: _Feed | None) -> None:
        super().__init__(settings)
        self.model: str = self._call(_start, settings, secret, topics, feed)

    def update_wordings(self, updates: Sequence[WordingUpdate]) -> None:
        if updates:
            self._call(_update_wordings, updates)

    def process(self, records: Sequence[Record]) -> list[Outcome]:
        outcomes: list[Outcome] = self._call(_process, records)
        return outcomes

    def turns(self, records: Sequence[Record]) -> list[Turn | None]:
        turns: list[Turn | None] = self._call(_turns, records)
        return turns


def _set_up(log_format: str) -> None:
    # A signal to the whole process group must not cut the last batch short. This process ends when the worker does.
    for number in stop_signals():
        signal.signal(number, signal.SIG_IGN)
    if parent := multiprocessing.parent_process():
        in_background(parent.join).add_done_callback(lambda _: os._exit(0))
    log_to_standard_error(log_format)


def _load_networks(model: str, device: str) -> None:
    from maskwire.detect.taggers.torch_runner import TorchRunner

    if folder := own_model(model):
        _runners.update({stage: TorchRunner(folder, stage, device) for stage in STAGES})
        log.info("tagging with model %s on device %s, for all processes", folder.version, device)


def _serve(feeders: list[Connection]) -> None:
    in_background(partial(serve, _runners, feeders, _work)).add_done_callback(lambda _: os._exit(0))


def _work_done() -> Counter[str]:
    return _work.copy()


def _start(settings: Settings, secret: bytes, topics: Topics, feed: _Feed | None) -> str:
    global _pipeline
    if feed and (folder := own_model(settings.model)):
        tagger: Tagger = native_tagger(folder, settings, feed.device, partial(RemoteRunner, feed.connection))
    else:
        tagger = load_tagger(settings, default_threads=1)
    _pipeline = Pipeline(settings, tagger, secret, topics)
    settle_memory()
    return _pipeline.model


def _update_wordings(updates: Sequence[WordingUpdate]) -> None:
    _pipeline.update_wordings(updates)


def _process(records: Sequence[Record]) -> list[Outcome]:
    return _pipeline.process(records)


def _turns(records: Sequence[Record]) -> list[Turn | None]:
    return _pipeline.turns(records)
