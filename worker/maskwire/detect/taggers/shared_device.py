"""Lets several processes feed one that owns the device, so that it holds one copy of the model and gets large batches.

A feeder prepares rows and finishes scores as ever, and only its `Runner` is in the owner.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any, NamedTuple

import numpy as np

from maskwire.detect.taggers.folder import ModelFolder
from maskwire.detect.taggers.native import Runner
from maskwire.detect.taggers.protocol import COLUMNS, Floats, Integers
from maskwire.detect.taggers.windows import Window


class _Request(NamedTuple):
    stage: str
    rows: Integers
    windows: Integers


class RemoteRunner:
    def __init__(self, owner: Connection, folder: ModelFolder, stage: str) -> None:
        self._owner = owner
        self._stage = stage

    def score(self, rows: Integers, windows: Sequence[Window], into: Floats) -> None:
        """Raises EOFError or OSError if the owner has died, and RuntimeError if its network failed."""
        self._owner.send(_Request(self._stage, rows, np.array(windows, np.int32)))
        if isinstance(scores := self._owner.recv(), str):
            raise RuntimeError(scores)
        for _, _, start, end in windows:
            into[start:end] = scores[start:end]


def serve(runners: Mapping[str, Runner], feeders: list[Connection], work: Counter[str]) -> None:
    """Answers all requests that are waiting in one run, until the feeders have left, and counts its `work`."""
    while feeders:
        ready: list[Any] = wait(feeders)
        began = time.monotonic()
        by_stage: dict[str, dict[Connection, _Request]] = defaultdict(dict)
        for feeder in ready:
            try:
                request = feeder.recv()
                by_stage[request.stage][feeder] = request
            except (EOFError, OSError):
                feeders.remove(feeder)
        for stage, requests in by_stage.items():
            for feeder, answer in zip(requests, _answers(runners[stage], list(requests.values()), work), strict=True):
                with suppress(OSError):
                    feeder.send(answer)
        work["busy_ms"] += round(1000 * (time.monotonic() - began))


def _answers(runner: Runner, requests: list[_Request], work: Counter[str]) -> Sequence[Floats | str]:
    edges = np.cumsum([0, *(len(request.rows) for request in requests)])
    shifted = np.concatenate([request.windows + start for request, start in zip(requests, edges, strict=False)])
    scores, began = np.zeros((edges[-1], COLUMNS), np.float32), time.monotonic()
    try:
        runner.score(np.concatenate([r.rows for r in requests]), list(map(Window._make, shifted.tolist())), scores)
    except Exception as error:
        # One feeder's text must not fail the others'.
        if len(requests) > 1:
            return [_answers(runner, [request], work)[0] for request in requests]
        return [type(error).__name__]
    work.update(runs=1, windows=len(shifted), network_ms=round(1000 * (time.monotonic() - began)))
    return np.split(scores, edges[1:-1])
