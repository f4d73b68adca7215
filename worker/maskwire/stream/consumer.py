"""Membership of a consumer group: which partitions this worker owns, and what it has read from them.

It takes two clients: the member only holds the partitions, and the fetcher reads them. At every rebalance librdkafka
pauses a member from a thread of its own, and resumes it from the position that it last noted. If `consume` had
gathered records but not yet noted them, they come a second time. A client outside the group is never paused.
"""

import logging
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from confluent_kafka import OFFSET_END, Consumer, TopicPartition

from maskwire.core.errors import UnavailableError
from maskwire.core.records import Partition, Record
from maskwire.kafka.offsets import GroupOffsets
from maskwire.kafka.polling import Polled, poll
from maskwire.stream.rotation import Rotation
from maskwire.support.threads import in_background

log = logging.getLogger(__name__)
_SECONDS_OF_QUIET = 0.1


@dataclass(eq=False)
class Assignment:
    """One spell of owning a partition. If the partition goes and comes back, or is read again, that is a new one.

    The broker checks the member and generation of a commit, but not who owns the partition. So work done
    under an assignment that has ended must never be committed.
    """

    partition: Partition
    live: bool = True
    # The group's offset, which is looked up in the background so that a slow answer holds up no other partition.
    start: Future[int] = field(init=False)
    # The offset of the next record, and whether the fetcher is reading from there.
    position: int | None = None
    fetching: bool = False
    last_record: int | None = None
    sleeps_until: float = 0
    committed: int = 0
    progressed: float = field(default_factory=time.time)


class Fetched(NamedTuple):
    """Without a record, this only moves the offset: past transaction markers, or to where the group starts."""

    assignment: Assignment
    record: Record | None
    next_offset: int


class GroupConsumer:
    """Serves one thread. Rebalances happen inside `read` and `close`, when no transaction is open.

    `delay` says for how many seconds a record must still wait; its partition sleeps for so long.
    """

    def __init__(
        self,
        clients: tuple[Consumer, Consumer],
        offsets: GroupOffsets,
        delay: Callable[[Record], float] | None = None,
        on_rebalance: Callable[[], None] = lambda: None,
    ) -> None:
        self._member, self._fetcher = clients
        self._offsets = offsets
        self._delay = delay
        self._on_rebalance = on_rebalance
        self._assignments: dict[Partition, Assignment] = {}
        self._rotation = Rotation(self._lagging, time.monotonic())
        self._rebalances = 0

    def subscribe(self, topics: Iterable[str]) -> None:
        self._member.subscribe([*topics], on_assign=self._on_assign, on_revoke=self._on_end, on_lost=self._on_end)

    def close(self) -> None:
        """Leaves the group, which blocks for as long as its coordinator does not answer."""
        # A rebalance inside the client's `close` can hang it with the GIL held (librdkafka #4041), so those come first.
        self._member.unsubscribe()
        rebalances = -1
        while self._assignments or rebalances != self._rebalances:
            rebalances = self._rebalances
            self._member.consume(100, _SECONDS_OF_QUIET)
        self._member.close()
        self._fetcher.close()

    def read(self, count: int, timeout: float) -> list[Fetched]:
        """Serves the group, then waits `timeout` seconds or for `count` records, which may be 0.

        Raises WorkerError or SetupError if it cannot go on.
        """
        poll(self._member, 100, 0)
        if not count:
            self._take_turns([], is_full=True)
            return []
        started = [fetched for assignment in self._assignments.values() if (fetched := self._start(assignment))]
        polled = poll(self._fetcher, count, timeout)
        accepted = [fetched for item in polled if (fetched := self._accept(item))]
        self._take_turns(polled, is_full=len(polled) == count)
        return started + accepted

    def membership(self) -> Any | None:
        """Gives what a transaction needs to prove that this worker is in the group, or None if it no longer is."""
        metadata = self._member.consumer_group_metadata()
        # A client that has stalled blanks its member id, and the broker lets a blank one commit anything.
        return metadata if self._member.memberid() else None

    def rewind(self) -> None:
        """Reads on from the group's offsets. An abort does not do this by itself."""
        for partition in list(self._assignments):
            self._begin(partition)

    def progress(self) -> dict[Partition, tuple[int, float]]:
        """Gives each partition's lag, by what the last fetch told, and the time of its last commit."""
        found = {}
        for partition, assignment in self._assignments.items():
            found[partition] = self._left_after(partition, assignment.committed), assignment.progressed
        return found

    def _left_after(self, partition: Partition, offset: int) -> int:
        low, high = self._fetcher.get_watermark_offsets(TopicPartition(*partition), cached=True) or (0, 0)
        return max(0, high - max(low, offset))

    def _lagging(self) -> set[Partition]:
        return {p for p, own in self._assignments.items() if own.fetching and self._left_after(p, own.position or 0)}

    def _take_turns(self, polled: list[Polled], is_full: bool) -> None:
        self._rotation.note_read((item.partition for item in polled if item.record), is_full, time.monotonic())
        for partition in self._rotation.resting & self._assignments.keys():
            self._stop_fetching(self._assignments[partition])

    def _begin(self, partition: Partition) -> None:
        assignment = Assignment(partition)
        if earlier := self._end(partition):
            assignment.committed, assignment.progressed = earlier.committed, earlier.progressed
        assignment.start = in_background(lambda: self._find_start(assignment))
        self._assignments[partition] = assignment

    def _end(self, partition: Partition) -> Assignment | None:
        if assignment := self._assignments.pop(partition, None):
            assignment.live = False
            self._stop_fetching(assignment)
        return assignment

    def _find_start(self, assignment: Assignment) -> int:
        """The last owner may have died in a transaction, which must time out first."""
        while True:
            try:
                return self._offsets.position(assignment.partition)
            except UnavailableError as error:
                if not assignment.live:
                    raise
                log.info("waiting for the group's offsets in %s: %s", assignment.partition, error)
                time.sleep(0.5)

    def _start(self, assignment: Assignment) -> Fetched | None:
        """What it gives is committed, so that even a partition on which nothing arrives gets its checkpoint."""
        if assignment.fetching or not assignment.start.done():
            return None
        if time.monotonic() < assignment.sleeps_until or assignment.partition in self._rotation.resting:
            return None
        if assignment.position is None:
            assignment.position = assignment.committed = assignment.start.result()
        self._fetcher.incremental_assign([TopicPartition(*assignment.partition, assignment.position)])
        assignment.fetching = True
        return Fetched(assignment, None, assignment.position)

    def _stop_fetching(self, assignment: Assignment) -> None:
        if assignment.fetching:
            assignment.fetching = False
            self._fetcher.incremental_unassign([TopicPartition(*assignment.partition)])

    def _accept(self, item: Polled) -> Fetched | None:
        assignment = self._assignments.get(item.partition)
        if assignment is None or assignment.position is None or not assignment.fetching:
            return None
        if item.lost:
            self._offsets.report_loss(item.partition, assignment.position)
            self._begin(item.partition)
            return None
        if item.record is None and item.offset <= assignment.position:
            return None
        if item.record and self._delay and (seconds := self._delay(item.record)) > 0:
            self._stop_fetching(assignment)
            assignment.sleeps_until = time.monotonic() + seconds
            item = item._replace(record=None)
        if item.record:
            item.record.follows, assignment.last_record = assignment.last_record, item.offset
        assignment.position = item.next_offset
        return Fetched(assignment, item.record, item.next_offset)

    def _on_assign(self, member: Consumer, assigned: list[TopicPartition]) -> None:
        if assigned:
            member.incremental_assign([TopicPartition(p.topic, p.partition, OFFSET_END) for p in assigned])
            member.pause(assigned)
            for partition in self._report("assigned", assigned):
                self._begin(partition)

    def _on_end(self, _: Consumer, ended: list[TopicPartition]) -> None:
        """Revoked or lost alike: unfinished work is dropped, and the next owner reads it again."""
        for partition in self._report("gave up", ended) if ended else ():
            self._end(partition)

    def _report(self, change: str, changed: list[TopicPartition]) -> list[Partition]:
        partitions = sorted(Partition(partition.topic, partition.partition) for partition in changed)
        self._rebalances += 1
        self._on_rebalance()
        log.info("%s %s", change, ", ".join(map(str, partitions)))
        return partitions
