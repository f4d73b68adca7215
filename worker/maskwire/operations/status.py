"""What two snapshots of a group say about its health. Knows nothing of Kafka's clients."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from maskwire.core.records import Partition
from maskwire.operations.snapshot import Member, Position, Snapshot
from maskwire.service.registration import fingerprints


class PartitionState(StrEnum):
    """The worst first."""

    OFFLINE = "offline"
    RECORDS_LOST = "records-lost"
    STALLED = "stalled"
    UNASSIGNED = "unassigned"
    BLOCKED = "blocked"
    BEHIND = "behind"
    OK = "ok"


class GroupState(StrEnum):
    OFFLINE = "offline"
    RECORDS_LOST = "records-lost"
    NO_WORKERS = "no-workers"
    MIXED_SECRETS = "mixed-secrets"
    REBALANCING = "rebalancing"
    STALLED = "stalled"
    BLOCKED = "blocked"
    FALLING_BEHIND = "falling-behind"
    CATCHING_UP = "catching-up"
    KEEPING_UP = "keeping-up"


@dataclass(frozen=True)
class PartitionStatus:
    topic: str
    partition: int
    state: PartitionState
    worker: str | None
    committed: int | None = None
    end: int | None = None
    lag: int = 0
    lag_is_exact: bool = False
    arriving_per_second: float = 0
    processed_per_second: float = 0


@dataclass(frozen=True)
class WorkerStatus:
    client_id: str
    host: str
    partitions: int
    lag: int
    processed_per_second: float
    at_full_speed: bool
    model: str | None
    policy: str | None


@dataclass(frozen=True)
class Capacity:
    """`workers_needed` is capped by the partitions, and `workers_wanted` is not."""

    per_worker_per_second: float
    workers_to_keep_up: int
    workers_wanted: int
    workers_needed: int
    catch_up_within_seconds: float


@dataclass(frozen=True)
class Status:
    """`docs/diagnosing.md` explains each field. `capacity` is None unless a worker ran at full speed."""

    group: str
    state: GroupState
    sample_seconds: float
    lag: int
    lag_is_exact: bool
    arriving_per_second: float
    processed_per_second: float
    seconds_to_catch_up: float | None
    capacity: Capacity | None
    workers: list[WorkerStatus]
    partitions: list[PartitionStatus]


def assess(group: str, before: Snapshot, after: Snapshot, batch_records: int, catch_up_seconds: float) -> Status:
    """Works out a group's state, rates and needed workers from two snapshots."""
    sample = _Sample(before, after, batch_records)
    partitions = [sample.partition(partition) for partition in sorted(after.positions)]
    workers = sorted(map(sample.worker, after.members), key=lambda worker: worker.client_id)
    lag = sum(partition.lag for partition in partitions)
    arriving = sum(partition.arriving_per_second for partition in partitions)
    processed = sum(partition.processed_per_second for partition in partitions)
    state = _group_state(after, {partition.state for partition in partitions}, gaining=processed > arriving)
    speeds = [worker.processed_per_second for worker in workers if worker.at_full_speed]
    return Status(
        group=group,
        state=state,
        sample_seconds=sample.seconds,
        lag=lag,
        lag_is_exact=all(partition.lag_is_exact for partition in partitions),
        arriving_per_second=arriving,
        processed_per_second=processed,
        seconds_to_catch_up=_seconds_to_catch_up(state, lag, processed - arriving),
        capacity=_capacity(speeds, arriving, lag, len(partitions), catch_up_seconds) if speeds else None,
        workers=workers,
        partitions=partitions,
    )


class _Sample:
    def __init__(self, before: Snapshot, after: Snapshot, batch_records: int) -> None:
        self.seconds = after.taken_at - before.taken_at
        self._before, self._after = before, after
        self._batch_records = batch_records
        self._pairs = {
            partition: (before.positions.get(partition) or now, now)
            for partition, now in after.positions.items()
            if now
        }

    def partition(self, partition: Partition) -> PartitionStatus:
        owner = self._after.owner(partition)
        worker = owner.client_id if owner else None
        if partition not in self._pairs:
            return PartitionStatus(*partition, PartitionState.OFFLINE, worker)
        then, now = self._pairs[partition]
        return PartitionStatus(
            *partition,
            state=self._state(partition, owner),
            worker=worker,
            committed=now.committed,
            end=now.end,
            lag=now.lag,
            lag_is_exact=now.counted is not None or not now.unread,
            arriving_per_second=max(0, now.end - then.end) / self.seconds,
            processed_per_second=self._rate([partition]),
        )

    def worker(self, member: Member) -> WorkerStatus:
        partitions = [partition for partition in member.partitions if partition in self._pairs]
        lag = sum(self._pairs[partition][1].lag for partition in partitions)
        at_full_speed = member in self._before.members and all(self._backlogs(self._moving(member)))
        figures = len(member.partitions), lag, self._rate(partitions), at_full_speed
        return WorkerStatus(member.client_id, member.host, *figures, *(member.versions or (None, None)))

    def _state(self, partition: Partition, owner: Member | None) -> PartitionState:
        then, now = self._pairs[partition]
        if now.committed is not None and now.committed < now.first:
            return PartitionState.RECORDS_LOST
        if owner is None:
            return PartitionState.UNASSIGNED
        if then.lag and now.lag and not _progress(then, now):
            # A worker reads a backlog one partition at a time, and a new owner needs a moment.
            excused = any(self._backlogs(self._moving(owner))) or not self._has_kept(owner, partition)
            return PartitionState.BEHIND if excused else PartitionState.STALLED
        if not now.lag and then.end == now.end < then.written:
            return PartitionState.BLOCKED
        return PartitionState.BEHIND if self._backlogs([partition])[1] else PartitionState.OK

    def _has_kept(self, owner: Member, partition: Partition) -> bool:
        earlier = self._before.owner(partition)
        return earlier is not None and earlier.id == owner.id

    def _moving(self, member: Member) -> list[Partition]:
        return [
            partition
            for partition in member.partitions
            if partition in self._pairs and _progress(*self._pairs[partition])
        ]

    def _rate(self, partitions: Sequence[Partition]) -> float:
        return sum(_progress(*self._pairs[partition]) for partition in partitions) / self.seconds

    def _backlogs(self, partitions: Sequence[Partition]) -> tuple[bool, bool]:
        """At the start and at the end of the sample. Less than a batch, or a second's work, is just work in flight."""
        least = max(self._batch_records, self._rate(partitions))
        pairs = [self._pairs[partition] for partition in partitions]
        return sum(then.lag for then, _ in pairs) >= least, sum(now.lag for _, now in pairs) >= least


def _progress(then: Position, now: Position) -> int:
    """Records that retention deleted meanwhile are no progress."""
    return max(0, (now.committed or 0) - then.unread.start)


def _group_state(after: Snapshot, states: set[PartitionState], gaining: bool) -> GroupState:
    for holds, state in (
        (PartitionState.OFFLINE in states, GroupState.OFFLINE),
        (PartitionState.RECORDS_LOST in states, GroupState.RECORDS_LOST),
        (not after.members, GroupState.NO_WORKERS),
        (len(fingerprints(member.client_id for member in after.members)) > 1, GroupState.MIXED_SECRETS),
        (after.rebalancing, GroupState.REBALANCING),
        (PartitionState.STALLED in states or PartitionState.UNASSIGNED in states, GroupState.STALLED),
        (PartitionState.BLOCKED in states, GroupState.BLOCKED),
        (PartitionState.BEHIND in states, GroupState.CATCHING_UP if gaining else GroupState.FALLING_BEHIND),
    ):
        if holds:
            return state
    return GroupState.KEEPING_UP


def _seconds_to_catch_up(state: GroupState, lag: int, gain: float) -> float | None:
    if state == GroupState.CATCHING_UP:
        return lag / gain
    return 0 if state == GroupState.KEEPING_UP else None


def _capacity(speeds: Sequence[float], arriving: float, lag: int, partitions: int, seconds: float) -> Capacity:
    speed = sum(speeds) / len(speeds)
    wanted = math.ceil((arriving + lag / seconds) / speed)
    return Capacity(speed, max(1, math.ceil(arriving / speed)), wanted, min(wanted, partitions), seconds)
