"""What must be in Kafka before Faust starts. Faust itself would make topics with 8 partitions and one replica."""

import logging
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition
from confluent_kafka.admin import AdminClient, TopicMetadata
from confluent_kafka.cimpl import NewTopic

from maskwire.errors import SetupError
from maskwire.settings.model import Settings
from maskwire.stats.counts import KEPT_MINUTES
from maskwire.stream.clients import TIMEOUT, consumer_client
from maskwire.stream.connection import connect
from maskwire.stream.offsets import bounds, committed_offsets

log = logging.getLogger(__name__)
_CHANGELOG_CONFIG = {
    "cleanup.policy": "compact,delete",
    "retention.ms": str((KEPT_MINUTES + 60) * 60_000),
    # A minute's row is rewritten with each batch, and only closed segments are compacted.
    "segment.ms": str(30 * 60_000),
}


@dataclass(frozen=True)
class Names:
    outputs: Sequence[str]
    group: str
    changelog: str


def names_from(settings: Settings) -> Names:
    """The group gets a suffix, so that the workers' own settings never make this a member of their group."""
    named = (settings.output, *(policy.output for policy in settings.topics.values()))
    outputs = [name for name in dict.fromkeys(named) if name]
    needed = {"bootstrap-servers": settings.bootstrap_servers, "output": outputs}
    if missing := [f"--{name}" for name, value in needed.items() if not value]:
        raise SetupError(f"missing {', '.join(missing)}; give each as a flag, a MASKWIRE_* variable or in --config")
    group = f"{settings.group or outputs[0]}.stats"
    return Names(outputs, group, f"{group}.counts")


def prepare(settings: Settings, names: Names) -> None:
    """Make the changelog if it is missing. If it is empty, set the group to count the kept minutes again."""
    admin = connect(settings)
    try:
        found = dict(admin.list_topics(timeout=TIMEOUT).topics)
    except KafkaException as error:
        raise SetupError(f"cannot list the topics: {error.args[0].str()}") from None
    if missing := [name for name in names.outputs if name not in found]:
        raise SetupError(f"the output topic {', '.join(missing)} does not exist, or this principal may not read it")
    outputs = [found[name] for name in names.outputs]
    if names.changelog in found and len(found[names.changelog].partitions) != 1:
        raise SetupError(f"{names.changelog} must have 1 partition; delete it, and the counts are made again")
    with closing(consumer_client(settings.model_copy(update={"group": names.group}))) as consumer:
        try:
            # A commit would wait for ever for a group that it may not use.
            committed_offsets(consumer, [(names.outputs[0], 0)], 3 * TIMEOUT)
        except KafkaException as error:
            raise SetupError(f"cannot use the group {names.group}, which needs Read: {error.args[0].str()}") from None
        if names.changelog not in found:
            _create(admin, names.changelog, replicas=len(outputs[0].partitions[0].replicas))
            _rewind(consumer, outputs, names.group)
        elif len(set(bounds(consumer, (names.changelog, 0)))) == 1:
            _rewind(consumer, outputs, names.group)


def _create(admin: AdminClient, name: str, replicas: int) -> None:
    topic = NewTopic(name, num_partitions=1, replication_factor=replicas, config=_CHANGELOG_CONFIG)
    try:
        admin.create_topics([topic], request_timeout=TIMEOUT)[name].result()
        log.info("created %s with 1 partition and %s", name, _CHANGELOG_CONFIG)
        deadline = time.monotonic() + TIMEOUT
        while name not in admin.list_topics(timeout=TIMEOUT).topics:
            if time.monotonic() > deadline:
                raise SetupError(f"{name} was created, but the brokers do not list it yet")
            time.sleep(0.1)
    except KafkaException as error:
        raise SetupError(f"cannot create {name}: {error.args[0].str()}") from None


def _rewind(consumer: Consumer, outputs: Sequence[TopicMetadata], group: str) -> None:
    since = int(time.time() - KEPT_MINUTES * 60) * 1000
    # Taken first, so that a record which arrives meanwhile is not passed over.
    ends = {(t.topic, number): bounds(consumer, (str(t.topic), number))[1] for t in outputs for number in t.partitions}
    try:
        starts = consumer.offsets_for_times([TopicPartition(str(name), n, since) for name, n in ends], TIMEOUT)
        offsets = [
            TopicPartition(p.topic, p.partition, p.offset if p.offset >= 0 else ends[p.topic, p.partition])
            for p in starts
        ]
        for partition in consumer.commit(offsets=offsets, asynchronous=False) or ():
            if partition.error:
                raise KafkaException(partition.error)
    except KafkaException as error:
        if error.args[0].code() == KafkaError.UNKNOWN_MEMBER_ID:
            raise SetupError(
                f"another instance is in the group {group}. Run only one; one that was killed leaves within a minute"
            ) from None
        raise SetupError(f"cannot set the offsets of the group {group}: {error.args[0].str()}") from None
