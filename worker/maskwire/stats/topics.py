"""What must be in Kafka before Faust starts. Faust itself would make topics with 8 partitions and one replica."""

import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition

from maskwire.core.errors import SetupError
from maskwire.core.records import Partition, Topics
from maskwire.kafka.clients import TIMEOUT, Clients
from maskwire.kafka.cluster import Cluster, to_topic
from maskwire.kafka.reader import Reader
from maskwire.settings.model import Settings
from maskwire.stats.counts import KEPT_MINUTES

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
    cluster = Cluster(Clients.of(settings))
    found = {name: to_topic(topic, {}) for name, topic in cluster.metadata([*names.outputs, names.changelog]).items()}
    if missing := [name for name in names.outputs if name not in found]:
        raise SetupError(f"the output topic {', '.join(missing)} does not exist")
    if names.changelog in found and found[names.changelog].partitions != 1:
        raise SetupError(f"{names.changelog} must have 1 partition; delete it, and the counts are made again")
    outputs = Topics(found).partitions(names.outputs)
    # A commit would wait for ever for a group that it may not use.
    cluster.group_offsets(names.group, outputs[:1], timeout=3 * TIMEOUT)
    if names.changelog not in found:
        cluster.create(names.changelog, 1, cluster.replicas(names.outputs[0]), _CHANGELOG_CONFIG)
    with closing(cluster.clients.member(names.group)) as consumer:
        if not Reader(consumer).bounds(Partition(names.changelog, 0)):
            _rewind(consumer, outputs, names.group)


def _rewind(consumer: Consumer, outputs: Sequence[Partition], group: str) -> None:
    since, reader = int(time.time() - KEPT_MINUTES * 60) * 1000, Reader(consumer)
    offsets = [TopicPartition(*partition, reader.offset_since(partition, since)) for partition in outputs]
    try:
        for partition in consumer.commit(offsets=offsets, asynchronous=False) or ():
            if partition.error:
                raise KafkaException(partition.error)
    except KafkaException as error:
        if error.args[0].code() == KafkaError.UNKNOWN_MEMBER_ID:
            raise SetupError(
                f"another instance is in the group {group}. Run only one; one that was killed leaves within a minute"
            ) from None
        raise SetupError(f"cannot set the offsets of the group {group}: {error.args[0].str()}") from None
