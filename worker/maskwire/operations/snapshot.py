"""A group's members and offsets at one moment. Joins no group and commits nothing."""

import time
from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import closing
from dataclasses import dataclass, replace

from confluent_kafka import ConsumerGroupState, KafkaError, KafkaException, TopicCollection
from confluent_kafka.admin import AclOperation, AdminClient, TopicDescription

from maskwire.core.errors import SetupError, UnavailableError, WorkerError
from maskwire.core.records import Partition
from maskwire.kafka.clients import TIMEOUT, Clients
from maskwire.kafka.cluster import Cluster
from maskwire.kafka.errors import Cause, cause_of
from maskwire.kafka.reader import Reader
from maskwire.service.registration import Versions, name_and_versions

# Up to this many offsets of a partition are fetched, to tell records from markers and aborted records.
_MOST_COUNTED = 1000
# The client has no names for the rebalancing states of KIP-848.
_SETTLED = (ConsumerGroupState.STABLE, ConsumerGroupState.EMPTY, ConsumerGroupState.DEAD)


@dataclass(frozen=True)
class Member:
    id: str
    client_id: str
    host: str
    partitions: frozenset[Partition]
    versions: Versions | None = None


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
    positions: Mapping[Partition, Position | None]

    def owner(self, partition: Partition) -> Member | None:
        return next((member for member in self.members if partition in member.partitions), None)


def take_snapshot(cluster: Cluster, group: str, topics: Collection[str] = ()) -> Snapshot:
    """Asks the brokers about these topics, or else those that the group reads. Raises SetupError or WorkerError."""
    try:
        rebalancing, members = _members(cluster.admin, group)
    except KafkaException as error:
        raise _failure(error, f"the group {group}") from None
    committed = {partition: found.offset for partition, found in cluster.all_group_offsets(group).items()}
    taken_at = time.monotonic()
    assigned = {topic for member in members for topic, _ in member.partitions}
    # A group keeps the offsets of a topic for days after it has stopped reading it.
    topics = topics or (assigned if assigned and not rebalancing else assigned | {topic for topic, _ in committed})
    if not topics:
        raise SetupError(
            f"the group {group} has no partitions and no offsets on {cluster.clients.bootstrap_servers}. "
            "Check its name, and that this user has Describe on its input topics"
        )
    descriptions = _describe(cluster.admin, topics)
    positions = _positions(cluster, descriptions, committed)
    readable = {topic.name for topic in descriptions if AclOperation.READ in (topic.authorized_operations or ())}
    return Snapshot(taken_at, rebalancing, members, positions | _counted(cluster.clients, positions, readable))


def _members(admin: AdminClient, group: str) -> tuple[bool, list[Member]]:
    found = admin.describe_consumer_groups([group], request_timeout=TIMEOUT)[group].result()
    members = []
    for member in found.members:
        partitions = frozenset(Partition(p.topic, p.partition) for p in member.assignment.topic_partitions)
        name, versions = name_and_versions(member.client_id)
        members.append(Member(member.member_id, name, member.host.lstrip("/"), partitions, versions))
    return found.state not in _SETTLED, members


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
    cluster: Cluster, topics: list[TopicDescription], committed: Mapping[Partition, int]
) -> dict[Partition, Position | None]:
    leaders = {
        Partition(topic.name, partition.id): partition.leader for topic in topics for partition in topic.partitions
    }
    led = [partition for partition, leader in leaders.items() if leader is not None and leader.id >= 0]
    # In this order, so that no offset is older than one that it must not be below.
    first = cluster.log_offsets(led, "earliest")
    end = cluster.log_offsets(led, "latest", committed=True)
    written = cluster.log_offsets(led, "latest")
    answered = first.keys() & end.keys() & written.keys()
    return {
        partition: Position(first[partition], end[partition], written[partition], committed.get(partition))
        if partition in answered
        else None
        for partition in leaders
    }


def _counted(
    clients: Clients, positions: Mapping[Partition, Position | None], readable: set[str]
) -> dict[Partition, Position]:
    short = {
        partition: position
        for partition, position in positions.items()
        if position and partition[0] in readable and 0 < len(position.unread) <= _MOST_COUNTED
    }
    if not short:
        return {}
    ranges = {partition: position.unread for partition, position in short.items()}
    with closing(Reader(clients.reader())) as reader:
        batches = reader.read(ranges)
        try:
            counts = Counter((record.topic, record.partition) for batch in batches for record in batch)
        except UnavailableError:
            return {}  # The offsets still give an upper bound.
    return {partition: replace(position, counted=counts[partition]) for partition, position in short.items()}


def _failure(error: KafkaException, what: str) -> SetupError | WorkerError:
    cause = error.args[0]
    if cause_of(cause) is Cause.REFUSED:
        return SetupError(f"not authorized to describe {what}. Grant this user Describe on it")
    if cause.code() in (KafkaError.UNKNOWN_TOPIC_OR_PART, KafkaError.GROUP_ID_NOT_FOUND):
        return SetupError(f"{what} does not exist")
    return WorkerError(f"cannot describe {what}: {cause.str()}")
