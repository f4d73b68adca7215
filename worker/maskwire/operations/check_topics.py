"""Checks of a worker's topics: that they exist, may be used, and are safe."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from confluent_kafka import KafkaError, KafkaException, TopicCollection
from confluent_kafka.admin import AclOperation, AdminClient, ConfigResource, ResourceType, TopicDescription
from confluent_kafka.cimpl import NewTopic

from maskwire.operations.findings import Finding, Level, lacking, refused
from maskwire.settings.model import Settings
from maskwire.stream.clients import TIMEOUT
from maskwire.stream.topics import verdict_retention_needed

_READ, _WRITE, _CONFIGS = AclOperation.READ, AclOperation.WRITE, AclOperation.DESCRIBE_CONFIGS
_MILLISECONDS_AN_HOUR = 3_600_000


@dataclass(frozen=True)
class TopicFacts:
    """`config` is empty if it cannot be read. `in_sync` is that of the worst partition, 0 if one has no leader."""

    partitions: int
    replicas: int
    in_sync: int
    config: Mapping[str, str]
    may_alter: bool = True

    @property
    def compacted(self) -> bool:
        return "compact" in self.config.get("cleanup.policy", "")

    @property
    def retention_ms(self) -> float:
        milliseconds = int(self.config.get("retention.ms", -1))
        deletes = "delete" in self.config.get("cleanup.policy", "") and milliseconds >= 0
        return milliseconds if deletes else math.inf


def check_topics(admin: AdminClient, settings: Settings) -> Iterator[Finding]:
    needs = _needs(settings)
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
            found[name] = _facts(admin, topic)
        except KafkaException as error:
            yield _not_described(admin, settings, name, needs[name], error.args[0])
        else:
            uses = " and ".join(operation.name.lower() for operation in needs[name] if operation != _CONFIGS)
            yield from problems or [Finding(Level.OK, "topics", f"may {uses} {name}")]
    yield from judge_topics(settings, found)


def judge_topics(settings: Settings, found: Mapping[str, TopicFacts]) -> Iterator[Finding]:
    """What is unsafe about those of the topics that exist."""
    yield from _replication(settings, found)
    yield from _compaction(settings, found)
    yield from _retention(settings, found)
    yield from _review_loop(settings, found)


def _needs(settings: Settings) -> dict[str, list[AclOperation]]:
    roles = [
        *((name, [_READ, _CONFIGS]) for name in settings.input),
        *((name, [_WRITE, _CONFIGS]) for name in _outputs(settings)),
        (settings.dead_letter, [_WRITE, _CONFIGS]),
    ]
    if settings.review:
        roles += [(name, [_READ, _WRITE, _CONFIGS]) for name in (settings.review, settings.verdicts)]
        roles += [(settings.wordings, [_READ, _CONFIGS])]
    return {name: operations for name, operations in roles if name}


def _outputs(settings: Settings) -> list[str | None]:
    return [settings.output_for(name) for name in settings.input or [""]]


def _facts(admin: AdminClient, topic: TopicDescription) -> TopicFacts:
    config = {}
    if topic.authorized_operations is None or _CONFIGS in topic.authorized_operations:
        resource = ConfigResource(ResourceType.TOPIC, topic.name)
        entries = admin.describe_configs([resource], request_timeout=TIMEOUT)[resource].result()
        config = {key: entry.value for key, entry in entries.items() if entry.value is not None}
    replicas = min(len(partition.replicas) for partition in topic.partitions)
    in_sync = min(len(p.isr) if p.leader is not None and p.leader.id >= 0 else 0 for p in topic.partitions)
    may_alter = topic.authorized_operations is None or AclOperation.ALTER in topic.authorized_operations
    return TopicFacts(len(topic.partitions), replicas, in_sync, config, may_alter)


def _not_described(
    admin: AdminClient, settings: Settings, name: str, needed: list[AclOperation], error: KafkaError
) -> Finding:
    if error.code() == KafkaError.TOPIC_AUTHORIZATION_FAILED:
        return refused(needed, f"the topic {name}")
    if error.code() != KafkaError.UNKNOWN_TOPIC_OR_PART:
        return Finding(Level.FAIL, "topics", f"cannot describe {name}: {error.str()}. Check its name and the brokers")
    if name in settings.input:
        return Finding(Level.FAIL, "topics", f"the input topic {name} does not exist. Check its name")
    if not settings.create_topics and name not in (settings.verdicts, settings.wordings):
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
        least = min(int(topic.config.get("min.insync.replicas", 1)), topic.replicas)
        return 1 if name in settings.input else least

    if names := named(lambda name, topic: topic.in_sync < least_in_sync(name, topic)):
        yield Finding(Level.FAIL, "replication", f"too few replicas are in sync for {names}. Bring the brokers back")
    harm = "so losing one broker can lose committed records"
    if names := named(lambda _, topic: topic.replicas == 1):
        yield Finding(Level.WARN, "replication", f"no replication for {names}, {harm}. Use 3 replicas")
    if names := named(lambda _, topic: topic.replicas > 1 and topic.config.get("min.insync.replicas") == "1"):
        yield Finding(Level.WARN, "replication", f"min.insync.replicas is 1 for {names}, {harm}. Use 2, of 3 replicas")


def _compaction(settings: Settings, found: Mapping[str, TopicFacts]) -> Iterator[Finding]:
    compacted = {name for name, topic in found.items() if topic.compacted}
    fix = "Set cleanup.policy=delete"
    if settings.dead_letter in compacted:
        harm = "which would lose dead letters that share a key"
        yield Finding(Level.FAIL, "topics", f"{settings.dead_letter} is compacted, {harm}. {fix}")
    if settings.review in compacted:
        harm = "so held events can be lost or their raw data kept for ever"
        yield Finding(Level.WARN, "topics", f"{settings.review} is compacted, {harm}. {fix}")
    for name in settings.input:
        if (output := settings.output_for(name)) in compacted and settings.policy_for(name).keys.action == "drop":
            yield Finding(Level.FAIL, "topics", f"{output} is compacted, so keys cannot be dropped. Change keys.action")


def _retention(settings: Settings, found: Mapping[str, TopicFacts]) -> Iterator[Finding]:
    review, expiry = found.get(settings.review or ""), settings.queue.expire_after_hours
    if review is None and not settings.create_topics:
        return
    hours = review.retention_ms / _MILLISECONDS_AN_HOUR if review else 24 * settings.raw_retention_days
    if hours <= expiry:
        yield Finding(
            Level.WARN,
            "retention",
            f"{settings.review} keeps records for {hours:g} h and queue.expire_after_hours is {expiry:g}, so held "
            f"events can be deleted unreleased. Raise {'its retention.ms' if review else 'raw_retention_days'}",
        )


def _review_loop(settings: Settings, found: Mapping[str, TopicFacts]) -> Iterator[Finding]:
    review, verdicts, wordings = map(found.get, (settings.review or "", settings.verdicts, settings.wordings))
    if review and verdicts:
        needed = verdict_retention_needed(settings, review.retention_ms)
        if review.config and (verdicts.compacted or verdicts.retention_ms < needed):
            retention = "-1" if needed == math.inf else f"at least {math.ceil(needed)}"
            yield Finding(
                Level.FAIL,
                "retention",
                f"{settings.verdicts} could forget a first verdict, and an event be released twice. "
                f"Set cleanup.policy=delete and a retention.ms of {retention}",
            )
        if verdicts.partitions < review.partitions and not verdicts.may_alter:
            problem = f"{settings.verdicts} has fewer partitions than {settings.review}"
            yield Finding(Level.FAIL, "topics", f"{problem}. Raise them to {review.partitions}")
    if wordings and wordings.retention_ms < math.inf:
        problem = f"{settings.wordings} will forget approved wordings"
        yield Finding(Level.WARN, "retention", f"{problem}. Set cleanup.policy=compact")
