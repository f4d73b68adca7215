"""A group's members and offsets at one moment. Joins no group and commits nothing."""

import threading
import time
from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

from confluent_kafka import (
    ConsumerGroupState,
    ConsumerGroupTopicPartitions,
    IsolationLevel,
    KafkaError,
    KafkaException,
    TopicCollection,
    TopicPartition,
)
from confluent_kafka.admin import AclOperation, AdminClient, OffsetSpec, TopicDescription

from maskwire.errors import SetupError, UnavailableError, WorkerError
from maskwire.settings.model import Settings
from maskwire.stream.clients import TIMEOUT, reader_client
from maskwire.stream.offsets import Place
from maskwire.stream.reader import read_ranges

# Up to this many offsets of a partition are fetched, to tell records from markers and aborted records.
_MOST_COUNTED = 1000
# The client has no names for the rebalancing states of KIP-848.
_SETTLED = (ConsumerGroupState.STABLE, ConsumerGroupState.EMPTY, ConsumerGroupState.DEAD)


@dataclass(frozen=True)
class Member:
    id: str
    client_id: str
    host: str
    places: frozenset[Place]


@dataclass(frozen=True)
class Position:
    """`end` is where a `read_committed` reader stops. While a transaction is open, `written` lies beyond it."""

    first: int
    end: int
    written: int
    committed: int | None
    counted: int | None = None

    @property
    def unread(self) -> range:
        return range(max(self.first, self.committed or 0), self.end)

    @property
    def lag(self) -> int:
        return len(self.unread) if self.counted is None else self.counted


@dataclass(frozen=True)
class Snapshot:
    """A partition without a leader has no position."""

    taken_at: float
    rebalancing: bool
    members: list[Member]
    positions: Mapping[Place, Position | None]

    def owner(self, place: Place) -> Member | None:
        return next((member for member in self.members if place in member.places), None)


def take_snapshot(admin: AdminClient, settings: Settings, topics: Collection[str] = ()) -> Snapshot:
    """Of these topics, or else those that the group reads. Raises SetupError or WorkerError."""
    group = settings.group or ""
    try:
        rebalancing, members = _members(admin, group)
        committed = _committed(admin, group)
        taken_at = time.monotonic()
    except KafkaException as error:
        raise _failure(error, f"the group {group}") from None
    assigned = {topic for member in members for topic, _ in member.places}
    # A group keeps the offsets of a topic for days after it has stopped reading it.
    topics = topics or (assigned if assigned and not rebalancing else assigned | {topic for topic, _ in committed})
    if not topics:
        raise SetupError(
            f"the group {group} has no partitions and no offsets on {settings.bootstrap_servers}. "
            "Check its name, and that this user has Describe on its input topics"
        )
    descriptions = _describe(admin, topics)
    positions = _positions(admin, descriptions, committed)
    readable = {topic.name for topic in descriptions if AclOperation.READ in (topic.authorized_operations or ())}
    return Snapshot(taken_at, rebalancing, members, positions | _counted(settings, positions, readable))


def _members(admin: AdminClient, group: str) -> tuple[bool, list[Member]]:
    found = admin.describe_consumer_groups([group], request_timeout=TIMEOUT)[group].result()
    members = []
    for member in found.members:
        places = frozenset((partition.topic, partition.partition) for partition in member.assignment.topic_partitions)
        members.append(Member(member.member_id, member.client_id, member.host.lstrip("/"), places))
    return found.state not in _SETTLED, members


def _committed(admin: AdminClient, group: str) -> dict[Place, int]:
    found = admin.list_consumer_group_offsets([ConsumerGroupTopicPartitions(group)], request_timeout=TIMEOUT)
    return {(p.topic, p.partition): p.offset for p in found[group].result().topic_partitions if p.offset >= 0}


def _describe(admin: AdminClient, topics: Collection[str]) -> list[TopicDescription]:
    answers = admin.describe_topics(
        TopicCollection(sorted(topics)), include_authorized_operations=True, request_timeout=TIMEOUT
    )
    descriptions = []
    for name, answer in answers.items():
        try:
            descriptions.append(answer.result())
        except KafkaException as error:
            raise _failure(error, f"the topic {name}") from None
    return descriptions


def _positions(
    admin: AdminClient, topics: list[TopicDescription], committed: Mapping[Place, int]
) -> dict[Place, Position | None]:
    leaders = {(topic.name, partition.id): partition.leader for topic in topics for partition in topic.partitions}
    led = [place for place, leader in leaders.items() if leader is not None and leader.id >= 0]
    spec: Any = OffsetSpec  # Its methods have no annotations.
    # In this order, so that no offset is older than one that it must not be below.
    first = _offsets(admin, led, spec.earliest(), IsolationLevel.READ_UNCOMMITTED)
    end = _offsets(admin, led, spec.latest(), IsolationLevel.READ_COMMITTED)
    written = _offsets(admin, led, spec.latest(), IsolationLevel.READ_UNCOMMITTED)
    answered = first.keys() & end.keys() & written.keys()
    return {
        place: Position(first[place], end[place], written[place], committed.get(place)) if place in answered else None
        for place in leaders
    }


def _offsets(admin: AdminClient, places: list[Place], which: Any, isolation: IsolationLevel) -> dict[Place, int]:
    """Of the partitions whose leaders answer."""
    if not places:
        return {}
    wanted = {TopicPartition(*place): which for place in places}
    answers = admin.list_offsets(wanted, isolation_level=isolation, request_timeout=TIMEOUT)
    return {(p.topic, p.partition): answer.result().offset for p, answer in answers.items() if not answer.exception()}


def _counted(
    settings: Settings, positions: Mapping[Place, Position | None], readable: set[str]
) -> dict[Place, Position]:
    short = {
        place: position
        for place, position in positions.items()
        if position and place[0] in readable and 0 < len(position.unread) <= _MOST_COUNTED
    }
    if not short:
        return {}
    ranges = {place: position.unread for place, position in short.items()}
    with closing(reader_client(settings)) as consumer:
        batches = read_ranges(consumer, ranges, _MOST_COUNTED, threading.Event())
        try:
            counts = Counter((record.topic, record.partition) for batch in batches for record in batch)
        except UnavailableError:
            return {}  # The offsets still give an upper bound.
    return {place: replace(position, counted=counts[place]) for place, position in short.items()}


def _failure(error: KafkaException, what: str) -> SetupError | WorkerError:
    cause = error.args[0]
    if cause.code() in (KafkaError.GROUP_AUTHORIZATION_FAILED, KafkaError.TOPIC_AUTHORIZATION_FAILED):
        return SetupError(f"not authorized to describe {what}. Grant this user Describe on it")
    if cause.code() in (KafkaError.UNKNOWN_TOPIC_OR_PART, KafkaError.GROUP_ID_NOT_FOUND):
        return SetupError(f"{what} does not exist")
    return WorkerError(f"cannot describe {what}: {cause.str()}")
