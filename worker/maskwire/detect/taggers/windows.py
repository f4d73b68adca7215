"""Long inputs are read in overlapping windows, and windows in batches of like length."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from maskwire.detect.taggers.protocol import Floats, Integers

log = logging.getLogger(__name__)


class Window(NamedTuple):
    """Reads rows `start:end`, and answers for `keep_start:keep_end`, where it has context on both sides."""

    start: int
    end: int
    keep_start: int
    keep_end: int


def windows(start: int, end: int, size: int) -> list[Window]:
    """Windows of at most `size` rows whose kept parts tile `start:end`."""
    if end - start <= size:
        return [Window(start, end, start, end)] if end > start else []
    margin = size // 8
    found: list[Window] = []
    kept = start
    while kept < end:
        first = min(max(start, kept - margin), end - size)
        keep_end = end if first + size == end else first + size - margin
        found.append(Window(first, first + size, kept, keep_end))
        kept = keep_end
    return found


def length_batches(lengths: Sequence[int], max_tokens: int) -> Iterator[list[int]]:
    """Indexes in batches of like length, each within `max_tokens` once padded."""
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[index] > max_tokens:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


def text_windows(lengths: Sequence[int], size: int) -> list[Window]:
    """Gives the windows of texts whose rows lie one after another."""
    edges = np.cumsum([0, *lengths]).tolist()
    return [window for text in range(len(lengths)) for window in windows(edges[text], edges[text + 1], size)]


def padded_rows(rows: Integers, batch: Sequence[Window], width: int = 0) -> tuple[Integers, Integers]:
    """The rows of each window, padded by repeating its last one, and the true lengths."""
    edges = np.array(batch, np.int32)
    lengths = edges[:, 1] - edges[:, 0]
    return rows[np.minimum(edges[:, :1] + np.arange(width or lengths.max()), edges[:, 1:2] - 1)], lengths


class TokenBudget:
    """The size of a device's batches. It halves, for good, whenever the device runs out of memory."""

    def __init__(self, tokens: int, out_of_memory: type[Exception] = MemoryError) -> None:
        self.tokens = tokens
        self._out_of_memory = out_of_memory

    def score(
        self, wanted: Sequence[Window], run: Callable[[Sequence[Window]], Iterable[Floats]], into: Floats
    ) -> None:
        """Run the windows in batches, and write each one's kept rows to their place in `into`."""
        while wanted:
            wanted = self._score_until_full(wanted, run, into)

    def _score_until_full(
        self, wanted: Sequence[Window], run: Callable[[Sequence[Window]], Iterable[Floats]], into: Floats
    ) -> list[Window]:
        lengths = [window.end - window.start for window in wanted]
        batches = [[wanted[index] for index in indexes] for indexes in length_batches(lengths, self.tokens)]
        for done, batch in enumerate(batches):
            try:
                results = run(batch)
            except self._out_of_memory:
                if len(batch) == 1:
                    raise
                self.tokens = len(batch) * (batch[-1].end - batch[-1].start) // 2
                log.warning("the device ran out of memory; batches now hold up to %d tokens", self.tokens)
                return [window for left in batches[done:] for window in left]
            for (start, _, keep_start, keep_end), scores in zip(batch, results, strict=True):
                into[keep_start:keep_end] = scores[keep_start - start : keep_end - start]
        return []
