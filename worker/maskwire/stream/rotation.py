"""Has a consumer's partitions take turns during a backlog.

A busy client asks for its partitions in a fixed order, so the first would fill every fetch for as long as it has a
lag (librdkafka #1854).
"""

from collections.abc import Callable, Iterable

from maskwire.core.records import Partition

_SECONDS_A_TURN = 3
# Longer than it takes a fetch to come back.
_SECONDS_OF_SHORT_READS = 0.3


class Rotation:
    """A partition that has had its turn rests until the others have had theirs, or the consumer runs out of work.

    `lagging` gives the partitions that are being fetched and have unread records.
    """

    def __init__(self, lagging: Callable[[], set[Partition]], now: float) -> None:
        self.resting: set[Partition] = set()
        self._lagging = lagging
        self._served: set[Partition] = set()
        self._turn_began = self._last_full_read = now

    def note_read(self, served: Iterable[Partition], is_full: bool, now: float) -> None:
        """A read is full if it gave as many records as there was room for, which may be none."""
        self._served.update(served)
        if is_full:
            self._last_full_read = now
        if now - self._last_full_read > _SECONDS_OF_SHORT_READS:
            self._begin_round(now)
        elif now - self._turn_began >= _SECONDS_A_TURN:
            self._end_turn(now)

    def _end_turn(self, now: float) -> None:
        lagging = self._lagging()
        if lagging <= self._served:
            self._begin_round(now)
        else:
            self.resting |= lagging & self._served
            self._turn_began = now

    def _begin_round(self, now: float) -> None:
        self.resting.clear()
        self._served.clear()
        self._turn_began = now
