"""Which verdict on an item came first. Read from the verdict topic as needed, and kept in a temporary file."""

import sqlite3
import time
from dataclasses import dataclass

from maskwire.core.records import Partition
from maskwire.kafka.reader import Reader
from maskwire.pipeline.formats.verdicts import CLOCK_SKEW_MS, read_verdict

_SECONDS_BETWEEN_REBUILDS = 86_400


@dataclass
class _Covered:
    since: int
    start: int
    stop: int


class FirstVerdictIndex:
    """Serves one thread at a time."""

    def __init__(self, reader: Reader, topic: str) -> None:
        self._reader = reader
        self._topic = topic
        self._covered: dict[int, _Covered] = {}
        self._built = time.monotonic()
        self._firsts = sqlite3.connect("", check_same_thread=False)
        self._firsts.execute("CREATE TABLE firsts (subject TEXT PRIMARY KEY, offset INTEGER) WITHOUT ROWID")

    def cover(self, partition: int, queued_at: int, stop: int | None = None) -> None:
        """Takes in the partition's verdicts on items as old as `queued_at`, up to the offset `stop` or to its end.

        Blocks and raises as a `Reader` does.
        """
        if time.monotonic() - self._built > _SECONDS_BETWEEN_REBUILDS:
            # Otherwise it would grow for as long as the worker lives.
            self._firsts.execute("DELETE FROM firsts")
            self._covered, self._built = {}, time.monotonic()
        held = self._reader.bounds(Partition(self._topic, partition))
        low, stop = held.start, held.stop if stop is None else stop
        covered = self._covered.get(partition)
        if covered is None or queued_at < covered.since:
            # An hour more than is needed, so that each slightly older item does not cost a question.
            since = queued_at - 3_600_000
            # Without an answer, from the beginning: the embedded cluster never gives one.
            found = self._reader.offset_at(Partition(self._topic, partition), since - CLOCK_SKEW_MS) or 0
            start = min(max(low, found), stop)
            covered = covered or _Covered(since, start, start)
            self._read(partition, range(start, covered.start))
            self._covered[partition] = covered = _Covered(since, min(start, covered.start), covered.stop)
        self._read(partition, range(max(low, covered.stop), stop))
        covered.stop = max(covered.stop, stop)

    def first(self, subject: str) -> int | None:
        """Gives the offset of the first verdict, among those taken in."""
        row = self._firsts.execute("SELECT offset FROM firsts WHERE subject = ?", (subject,)).fetchone()
        return row[0] if row else None

    def _read(self, partition: int, offsets: range) -> None:
        for records in self._reader.read({Partition(self._topic, partition): offsets}):
            rows = [(verdict.subject, record.offset) for record in records if (verdict := read_verdict(record))]
            with self._firsts:
                self._firsts.executemany(
                    "INSERT INTO firsts VALUES (?, ?) ON CONFLICT DO UPDATE SET offset = min(offset, excluded.offset)",
                    rows,
                )
