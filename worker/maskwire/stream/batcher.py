"""Gathers records into micro-batches."""

from collections import deque
from collections.abc import Iterable, Iterator

from maskwire.core.records import Record
from maskwire.settings.model import Batching
from maskwire.stream.consumer import Fetched

_BYTES_PER_TOKEN = 4


def _tokens(record: Record | None) -> int:
    """An estimate, since nothing is decoded yet."""
    return len(record.value or b"") // _BYTES_PER_TOKEN if record else 0


def by_weight(records: Iterable[Record], settings: Batching) -> Iterator[list[Record]]:
    """Cuts records that are all at hand into batches."""
    batch: list[Record] = []
    tokens = 0
    for record in records:
        batch.append(record)
        tokens += _tokens(record)
        if len(batch) >= settings.max_records or tokens >= settings.max_tokens:
            yield batch
            batch, tokens = [], 0
    if batch:
        yield batch


class Batcher:
    def __init__(self, settings: Batching) -> None:
        self._settings = settings
        self._waiting: deque[Fetched] = deque()
        self._tokens = 0
        self.opened = 0.0

    def room(self) -> int:
        """Gives how many more records to read."""
        full = self._tokens >= self._settings.max_tokens
        return 0 if full else max(0, self._settings.max_records - len(self._waiting))

    def add(self, fetched: Iterable[Fetched], now: float) -> None:
        if not self._waiting:
            self.opened = now
        for item in fetched:
            self._waiting.append(item)
            self._tokens += _tokens(item.record)

    def take(self, now: float, handler_idle: bool) -> list[Fetched]:
        """Gives a full batch, or what has waited long enough. While the handler is busy, waiting on costs nothing."""
        if self.room() and not (handler_idle and now >= self.opened + self._settings.max_wait_ms / 1000):
            return []
        batch: list[Fetched] = []
        tokens = 0
        while self._waiting and len(batch) < self._settings.max_records and tokens < self._settings.max_tokens:
            batch.append(self._waiting.popleft())
            tokens += _tokens(batch[-1].record)
        self._tokens -= tokens
        return [item for item in batch if item.assignment.live]
