"""Pipelines in processes of their own.

Python's share of the work fills a core long before a GPU is busy. So several processes share the GPU, and while one
waits for its forward pass, the others tokenize and mask.
"""

import gc
import multiprocessing
import signal
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from multiprocessing.connection import Connection
from typing import Any

from maskwire.detect.taggers.devices import usable_cores
from maskwire.detect.taggers.loading import load_tagger
from maskwire.errors import MaskwireError, WorkerError
from maskwire.logs import log_to_standard_error
from maskwire.pipeline import Pipeline, Topics
from maskwire.policy.wordings import Lesson
from maskwire.records import Outcome, Record
from maskwire.settings.model import Settings

_MOST_BY_DEFAULT = 6


def process_count(settings: Settings, device: str) -> int:
    """On a GPU, one core is left for Kafka."""
    return settings.processes or (max(1, min(usable_cores() - 1, _MOST_BY_DEFAULT)) if device == "cuda" else 1)


@contextmanager
def open_pipelines(
    settings: Settings, count: int, secret: bytes, topics: Topics
) -> Iterator[Sequence["Pipeline | _Remote"]]:
    """Each has its model loaded. A single one runs in this process."""
    if count == 1:
        pipeline = Pipeline(settings, load_tagger(settings), secret, topics)
        yield [pipeline]
        pipeline.warn_of_unmatched_paths()
        return
    cap = settings.limits.max_held_per_minute
    tagger = settings.tagger.model_copy(update={"threads": settings.tagger.threads or 1})
    with ExitStack() as stack:
        remotes = []
        for index in range(count):
            limits = settings.limits.model_copy(update={"max_held_per_minute": (cap + index) // count})
            own = settings.model_copy(update={"tagger": tagger, "limits": limits})
            remotes.append(stack.enter_context(closing(_Remote(own, secret, topics))))
        for remote in remotes:
            remote.model = remote.receive()
        yield remotes


class _Remote:
    def __init__(self, settings: Settings, secret: bytes, topics: Topics) -> None:
        # CUDA does not survive a fork.
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, settings, secret, topics))
        self._lessons: list[Lesson] = []
        self.model = ""
        self._process.start()
        theirs.close()

    def learn(self, lessons: Sequence[Lesson]) -> None:
        self._lessons += lessons

    def process(self, records: Sequence[Record]) -> list[Outcome]:
        lessons, self._lessons = self._lessons, []
        outcomes: list[Outcome] = self.receive(after_sending=(lessons, records))
        return outcomes

    def receive(self, after_sending: object = None) -> Any:
        try:
            if after_sending is not None:
                self._pipe.send(after_sending)
            answer = self._pipe.recv()
        except (EOFError, OSError):
            raise WorkerError("a tagging process has died, perhaps for lack of memory") from None
        if isinstance(answer, MaskwireError):
            raise answer
        return answer

    def close(self) -> None:
        self._process.kill()
        self._process.join()


def _serve(pipe: Connection, settings: Settings, secret: bytes, topics: Topics) -> None:
    """Ends when the worker does. A signal to the whole process group must not cut the last batch short."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    log_to_standard_error(settings.log_format)
    pipeline = None
    answer: object
    lessons: list[Lesson]
    records: list[Record]
    try:
        while True:
            lessons, records = pipe.recv() if pipeline else ([], [])
            try:
                if pipeline is None:
                    pipeline = Pipeline(settings, load_tagger(settings), secret, topics)
                    gc.freeze()
                    answer = pipeline.model
                else:
                    pipeline.learn(lessons)
                    answer = pipeline.process(records)
            except Exception as error:
                unexpected = WorkerError(f"a tagging process raised {type(error).__name__}")
                answer = error if isinstance(error, MaskwireError) else unexpected
            pipe.send(answer)
            if pipeline is None:
                return
    except (EOFError, OSError):
        return
