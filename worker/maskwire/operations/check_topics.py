"""Checks of a worker's topics: that they exist, may be used, and are safe."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from confluent_kafka import KafkaError, KafkaException, TopicCollection
from confluent_kafka.admin import AclOperation, AdminClient, TopicDescription
from confluent_kafka.cimpl import NewTopic

from maskwire.core.records import Topic, Topics
from maskwire.kafka.clients import TIMEOUT
from maskwire.kafka.cluster import Cluster, to_topic
from maskwire.operations.findings import Finding, Level, lacking, refused
from maskwire.service.topics import risky_topics, unsafe_topics
from maskwire.settings.model import Settings

_READ, _WRITE, _CONFIGS = AclOperation.READ, AclOperation.WRITE, AclOperation.DESCRIBE_CONFIGS


@dataclass(frozen=True)
class TopicFacts:
    """`in_sync` is that of the worst partition, 0 if one has no leader. `least_in_sync` is 0 if it cannot be read."""

    topic: Topic
    replicas: int
    in_sync: int
    least_in_sync: int
    may_alter: bool = True


def check_topics(cluster: Cluster, settings: Settings) -> Iterator[Finding]:
    admin, needs = cluster.admin, _needs(settings)
    if not needs:
        return
    answers = admin.describe_topics(
        TopicCollection(list(needs)), include_authorized_operations=True, request_timeout=TIMEOUT
    )
    found = {}
    for name, answer in answers.items():
        try:
            topic = answer.result()
            problems = lacking(needs[name], topic.authorized_operations, f"the topic {name}")
            found[name] = _facts(cluster, topic)
        except KafkaException as error:
            yield _not_described(admin, settings, name, needs[name], error.args[0])
        else:
            uses = " and ".join(operation.name.lower() for operation in needs[name] if operation != _CONFIGS)
            yield from problems or [Finding(Level.OK, "topics", f"may {uses} {name}")]
    yield from judge_topics(settings, found)


def judge_topics(settings: Settings, found: Mapping[str, TopicFacts]) -> Iterator[Finding]:
    """What is unsafe about those of the topics that exist."""
    yield from _replication(settings, found)
    topics = {name: facts.topic for name, facts in found.items() if facts.least_in_sync}
    if settings.review and settings.review not in found and settings.create_topics:
        topics[settings.review] = Topic(settings.review, retention_ms=settings.raw_retention_days * 86_400_000)
    yield from (Finding(Level.FAIL, "topics", problem) for problem in unsafe_topics(settings, Topics(topics)))
    yield from (Finding(Level.WARN, "retention", warning) for warning in risky_topics(settings, Topics(topics)))
    review, verdicts = found.get(settings.review or ""), found.get(settings.verdicts)
    if review and verdicts and verdicts.topic.partitions < review.topic.partitions and not verdicts.may_alter:
        problem = f"{settings.verdicts} has fewer partitions than {settings.review}"
        yield Finding(Level.FAIL, "topics", f"{problem}. Raise them to {review.topic.partitions}")


def _needs(settings: Settings) -> dict[str, list[AclOperation]]:
    roles = [
        *((name, [_READ, _CONFIGS]) for name in settings.input),
        *((name, [_WRITE, _CONFIGS]) for name in _outputs(settings)),
        (settings.dead_letter, [_WRITE, _CONFIGS]),
    ]
    if settings.review:
        roles += [(name, [_READ, _WRITE, _CONFIGS]) for name in (settings.review, settings.verdicts, settings.state)]
        roles += [(settings.wordings, [_READ, _CONFIGS])]
    return {name: operations for name, operations in roles if name}


def _outputs(settings: Settings) -> list[str | None]:
    return [settings.output_for(name) for name in settings.input or [""]]


def _facts(cluster: Cluster, topic: TopicDescription) -> TopicFacts:
    may_read_config = topic.authorized_operations is None or _CONFIGS in topic.authorized_operations
    config = cluster.config(topic.name) if may_read_config else {"min.insync.replicas": "0"}
    replicas = min(len(partition.replicas) for partition in topic.partitions)
    in_sync = min(len(p.isr) if p.leader is not None and p.leader.id >= 0 else 0 for p in topic.partitions)
    may_alter = topic.authorized_operations is None or AclOperation.ALTER in topic.authorized_operations
    return TopicFacts(to_topic(topic, config), replicas, in_sync, int(config.get("min.insync.replicas", 1)), may_alter)


def _not_described(
    admin: AdminClient, settings: Settings, name: str, needed: list[AclOperation], error: KafkaError
) -> Finding:
    if error.code() == KafkaError.TOPIC_AUTHORIZATION_FAILED:
        return refused(needed, f"the topic {name}")
    if error.code() != KafkaError.UNKNOWN_TOPIC_OR_PART:
        return Finding(Level.FAIL, "topics", f"cannot describe {name}: {error.str()}. Check its name and the brokers")
    if name in settings.input:
        return Finding(Level.FAIL, "topics", f"the input topic {name} does not exist. Check its name")
    if not settings.create_topics and name not in (settings.verdicts, settings.wordings, settings.state):
        return Finding(Level.FAIL, "topics", f"{name} does not exist. Create it, or pass --create-topics")
    try:
        admin.create_topics([NewTopic(name, 1)], validate_only=True, request_timeout=TIMEOUT)[name].result()
    except KafkaException as failure:
        if failure.args[0].code() == KafkaError.TOPIC_AUTHORIZATION_FAILED:
            return refused([AclOperation.CREATE], f"the topic {name}, which does not exist yet")
        return Finding(Level.FAIL, "topics", f"{name} cannot be created: {failure.args[0].str()}. Create it yourself")
    return Finding(Level.OK, "topics", f"a worker will create {name}; check again then, for its permissions")


def _replication(settings: Settings, found: Mapping[str, TopicFacts]) -> Iterator[Finding]:
    def named(holds: Callable[[str, TopicFacts], bool]) -> str:
        return ", ".join(name for name, topic in found.items() if holds(name, topic))

    def least_in_sync(name: str, topic: TopicFacts) -> int:
        """Kafka caps the setting at the replica count. It does not hold up reading."""
        return 1 if name in settings.input else max(1, min(topic.least_in_sync, topic.replicas))

    if names := named(lambda name, topic: topic.in_sync < least_in_sync(name, topic)):
        yield Finding(Level.FAIL, "replication", f"too few replicas are in sync for {names}. Bring the brokers back")
    harm = "so losing one broker can lose committed records"
    if names := named(lambda _, topic: topic.replicas == 1):
        yield Finding(Level.WARN, "replication", f"no replication for {names}, {harm}. Use 3 replicas")
    if names := named(lambda _, topic: topic.replicas > 1 and topic.least_in_sync == 1):
        yield Finding(Level.WARN, "replication", f"min.insync.replicas is 1 for {names}, {harm}. Use 2, of 3 replicas")
