"""Ends a loop at a point in each partition."""

import logging
import math
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

from maskwire.core.errors import UnavailableError
from maskwire.core.records import Partition, Record
from maskwire.kafka.offsets import GroupOffsets
from maskwire.kafka.reader import Reader
from maskwire.support.terminal import progress_bar
from maskwire.support.threads import Stop

log = logging.getLogger(__name__)
_SECONDS_BETWEEN_LOOKS, _SECONDS_BETWEEN_REPORTS = 0.25, 30


class Until:
    """The point is `latest`, or the first record of a time. Making one blocks, and raises as a `Reader` does."""

    def __init__(self, point: str | datetime, partitions: Sequence[Partition], reader: Reader) -> None:
        self.is_reached = False
        self._moment = point.timestamp() * 1000 if isinstance(point, datetime) else None
        self._partitions, self._reader = partitions, reader
        self.ends = self._find_ends()

    def delay(self, record: Record) -> float:
        """Is a loop's `delay`: what lies past the point waits for ever."""
        if self.ends is None:
            return 0 if record.timestamp < (self._moment or 0) else math.inf
        return 0 if record.offset < self.ends.get(Partition(record.topic, record.partition), 0) else math.inf

    def wait(self, offsets: GroupOffsets, stop: Stop) -> None:
        """Blocks until the group has got there, by its offsets, since other workers may do part of the work."""
        while self.ends is None and not stop.wait(_SECONDS_BETWEEN_LOOKS):
            with suppress(UnavailableError):
                self.ends = self._find_ends()
        total, done, reported = 0, 0.0, time.monotonic()
        with progress_bar("catching up", 1) as advance:
            while self.ends is not None and not self.is_reached and not stop.wait(_SECONDS_BETWEEN_LOOKS):
                with suppress(UnavailableError):
                    left = offsets.left_before(self.ends)
                    total, self.is_reached = max(total, left, 1), not left
                    advance(1 - left / total - done)
                    done = 1 - left / total
                if time.monotonic() - reported > _SECONDS_BETWEEN_REPORTS:
                    reported = time.monotonic()
                    log.info("%d%% of the way to the end", 100 * done)

    def _find_ends(self) -> dict[Partition, int] | None:
        """There are none yet for a time that is still to come."""
        if self._moment is None:
            return {partition: self._reader.bounds(partition).stop for partition in self._partitions}
        if self._moment > time.time() * 1000:
            return None
        return {partition: self._reader.offset_since(partition, int(self._moment)) for partition in self._partitions}
