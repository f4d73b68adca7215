"""Has a consumer's partitions take turns during a backlog.

A busy client asks for its partitions in a fixed order, so the first would fill every fetch for as long as it has a
lag (librdkafka #1854).
"""

from collections.abc import Callable, Iterable

from maskwire.core.records import Partition

_SECONDS_A_TURN = 3
# Longer than it usually takes a fetch to come back.
_SECONDS_OF_SHORT_READS = 0.3


class Rotation:
    """A partition that has had its turn rests until the others have had theirs, or the consumer runs out of work.

    `lagging` gives the partitions that are being fetched and have unread records.
    """

    def __init__(self, lagging: Callable[[], set[Partition]], now: float) -> None:
        self.resting: set[Partition] = set()
        self._lagging = lagging
        self._served_in_turn: set[Partition] = set()
        self._served_earlier: set[Partition] = set()
        self._turn_began = self._last_full_read = now

    def note_read(self, served: Iterable[Partition], is_full: bool, now: float) -> None:
        """A read is full if it gave as many records as there was room for, which may be none."""
        self._served_in_turn.update(served)
        if is_full:
            self._last_full_read = now
        elif now - self._last_full_read > _SECONDS_OF_SHORT_READS or (self.resting and not self._lagging()):
            self.resting.clear()
            self._turn_began = now
        if self._served_in_turn and now - self._turn_began >= _SECONDS_A_TURN:
            self._end_turn()
            self._turn_began = now

    def _end_turn(self) -> None:
        lagging, served = self._lagging(), self._served_earlier | self._served_in_turn
        # If the turn reached no further partition, those that are left are blocked, as by an open transaction.
        if lagging <= served or served == self._served_earlier:
            self.resting.clear()
            self._served_earlier = set()
        else:
            self.resting |= lagging & served
            self._served_earlier = served
        self._served_in_turn.clear()
