"""Checks, describes and creates the topics that the settings name."""

import logging
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from confluent_kafka import KafkaError, KafkaException, TopicCollection
from confluent_kafka.admin import ConfigResource, ResourceType, TopicDescription
from confluent_kafka.cimpl import NewPartitions, NewTopic

from maskwire.errors import SetupError
from maskwire.pipeline import Topics
from maskwire.records import Topic
from maskwire.settings.model import Settings
from maskwire.stream.clients import TIMEOUT, is_refusal
from maskwire.stream.connection import connect

log = logging.getLogger(__name__)
Answer = TypeVar("Answer")
# A review record holds the original bytes in base64, and the text again with its spans.
_REVIEW_GROWTH = 4
_LARGEST_CREATED = 64 * 2**20
_MILLISECONDS_A_DAY = 86_400_000


def written_topics(settings: Settings) -> list[str]:
    names = (*map(settings.output_for, settings.input), settings.review, settings.dead_letter)
    return [name for name in dict.fromkeys(names) if name]


def check_names(settings: Settings) -> None:
    """Raises SetupError unless a worker has every name that it needs, and no topic has two roles."""
    needed = {
        "bootstrap-servers": settings.bootstrap_servers,
        "group": settings.group,
        "input": settings.input,
        "output": all(map(settings.output_for, settings.input or [""])) or settings.dry_run,
        "review": settings.review or settings.dry_run,
        "dead-letter": settings.dead_letter or settings.dry_run,
    }
    if missing := [f"--{name}" for name, value in needed.items() if not value]:
        raise SetupError(f"missing {', '.join(missing)}; give each as a flag, a MASKWIRE_* variable or in --config")
    if strangers := sorted(set(settings.topics) - set(settings.input)):
        raise SetupError(f"[topics] has a section for {', '.join(strangers)}, which is not an input")
    roles = [
        *set(settings.input),
        *set(map(settings.output_for, settings.input)),
        settings.review,
        settings.dead_letter,
        settings.verdicts,
        settings.wordings,
    ]
    if twice := sorted({name for name in roles if name and roles.count(name) > 1}):
        raise SetupError(f"{', '.join(twice)} has two roles; input, output, review and dead-letter topics must differ")


def verdict_retention_needed(settings: Settings, review_retention_ms: float) -> float:
    """While an item can still get a second verdict, its first must be there to win."""
    return max(review_retention_ms, settings.queue.expire_after_hours * 3_600_000) + _MILLISECONDS_A_DAY


def _when_listed(names: Sequence[str], ask: Callable[[Sequence[str]], dict[str, Answer]]) -> dict[str, Answer]:
    """Brokers learn of a new topic one by one, and each question may go to another broker."""
    deadline = time.monotonic() + TIMEOUT
    while not (found := ask(names)).keys() >= set(names):
        if time.monotonic() > deadline:
            raise SetupError(f"the brokers do not list {', '.join(names)} yet")
        time.sleep(0.1)
    return found


class Cluster:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._admin = connect(settings)

    def prepare(self) -> Topics:
        settings = self._settings
        found = self.describe([*settings.input, *written_topics(settings)])
        if missing := [name for name in settings.input if name not in found]:
            raise SetupError(f"the input topic {', '.join(missing)} does not exist on {settings.bootstrap_servers}")
        missing = [name for name in written_topics(settings) if name not in found]
        if missing and not settings.dry_run:
            if not settings.create_topics:
                raise SetupError(
                    f"these topics do not exist: {', '.join(missing)}. Create them, or pass --create-topics"
                )
            found |= self._create([self._like_input(name, found) for name in missing])
        if not settings.dry_run:
            found |= self._prepare_review_loop(found[settings.review or ""])
        topics = Topics(found)
        if topics[settings.dead_letter].compacted:
            raise SetupError(f"{settings.dead_letter} is compacted, which would lose dead letters that share a key")
        for name in settings.input:
            output = topics[settings.output_for(name)]
            if output.compacted and settings.policy_for(name).keys.action == "drop":
                raise SetupError(f"{output.name} is compacted, so record keys cannot be dropped")
        return topics

    def describe(self, names: Sequence[str]) -> dict[str, Topic]:
        """Those of the topics that exist."""
        metadata = self._metadata(names)
        found = {}
        for name in names:
            if name in metadata:
                config = self._config(name)
                compacted = "compact" in config.get("cleanup.policy", "")
                limit = int(config.get("max.message.bytes", Topic.max_bytes))
                kept_for = int(config.get("retention.ms", -1))
                retention = math.inf if kept_for < 0 or config.get("cleanup.policy") == "compact" else kept_for
                found[name] = Topic(name, len(metadata[name].partitions), compacted, limit, retention)
        return found

    def _prepare_review_loop(self, review: Topic) -> dict[str, Topic]:
        """These two belong to the review topic, so they are made whenever they are missing."""
        settings = self._settings
        needed = verdict_retention_needed(settings, review.retention_ms)
        retention = -1 if needed == math.inf else int(2 * needed)
        wanted = {
            settings.verdicts: (review.partitions, {"cleanup.policy": "delete", "retention.ms": str(retention)}),
            settings.wordings: (1, {"cleanup.policy": "compact"}),
        }
        found = self.describe(list(wanted))
        if missing := [name for name in wanted if name not in found]:
            replicas = self._replicas(review.name)
            found |= self._create([NewTopic(n, wanted[n][0], replicas, config=wanted[n][1]) for n in missing])
        verdicts = found[settings.verdicts]
        if verdicts.compacted or verdicts.retention_ms < needed:
            raise SetupError(
                f"{verdicts.name} could forget a first verdict, and release an event twice: it needs "
                f"cleanup.policy=delete and retention.ms={retention}"
            )
        if found[settings.wordings].retention_ms < math.inf:
            log.warning("%s will forget approved wordings: set its cleanup.policy to compact", settings.wordings)
        if review.retention_ms < settings.queue.expire_after_hours * 3_600_000:
            log.warning(
                "%s keeps records for %.3g hours, but items expire after %g (queue.expire_after_hours): "
                "held events will be lost",
                *(review.name, review.retention_ms / 3_600_000, settings.queue.expire_after_hours),
            )
        if verdicts.partitions < review.partitions:
            self._grow(verdicts.name, review.partitions)
            found[verdicts.name] = replace(verdicts, partitions=review.partitions)
        return found

    def _grow(self, name: str, partitions: int) -> None:
        try:
            self._admin.create_partitions([NewPartitions(name, partitions)], request_timeout=TIMEOUT)[name].result()
        except KafkaException as error:
            if error.args[0].code() != KafkaError.INVALID_PARTITIONS:  # Another worker was first.
                raise SetupError(
                    f"{name} needs {partitions} partitions, as the review topic has: {error.args[0].str()}"
                ) from None

    def _replicas(self, name: str) -> int:
        return len(_when_listed([name], self._metadata)[name].partitions[0].replicas)

    def _metadata(self, names: Sequence[str]) -> dict[str, TopicDescription]:
        """Asked by name, since a list of all topics hides those that the login may not see."""
        found = {}
        for name, answer in self._admin.describe_topics(TopicCollection([*{*names}]), request_timeout=TIMEOUT).items():
            try:
                found[name] = answer.result()
            except KafkaException as error:
                if is_refusal(error.args[0]):
                    raise SetupError(f"not authorized to use {name}; `maskwire check` lists the missing ACLs") from None
                if error.args[0].code() not in (KafkaError.UNKNOWN_TOPIC_OR_PART, KafkaError.LEADER_NOT_AVAILABLE):
                    raise SetupError(f"cannot describe the topic {name}: {error.args[0].str()}") from None
        return found

    def _config(self, name: str) -> dict[str, str]:
        return _when_listed([name], lambda _: self._config_if_known(name))[name]

    def _config_if_known(self, name: str) -> dict[str, dict[str, str]]:
        resource = ConfigResource(ResourceType.TOPIC, name)
        try:
            entries = self._admin.describe_configs([resource], request_timeout=TIMEOUT)[resource].result()
        except KafkaException as error:
            if error.args[0].code() == KafkaError.UNKNOWN_TOPIC_OR_PART:
                return {}
            # Guessing "not compacted" could bring deleted data back.
            raise SetupError(f"cannot read the settings of {name} (DescribeConfigs): {error.args[0].str()}") from None
        return {name: {key: entry.value for key, entry in entries.items() if entry.value is not None}}

    def _create(self, wanted: list[NewTopic]) -> dict[str, Topic]:
        names = [topic.topic for topic in wanted]
        for topic, done in zip(
            wanted, self._admin.create_topics(wanted, request_timeout=TIMEOUT).values(), strict=True
        ):
            try:
                done.result()
                log.info("created %s with %d partitions and %s", topic.topic, topic.num_partitions, topic.config)
            except KafkaException as error:
                if error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:
                    raise SetupError(f"cannot create {topic.topic}: {error.args[0].str()}") from None
        return _when_listed(names, self.describe)

    def _like_input(self, name: str, found: dict[str, Topic]) -> NewTopic:
        settings = self._settings
        sources = [source for source in settings.input if settings.output_for(source) == name] or settings.input
        model = max((found[source] for source in sources), key=lambda topic: topic.partitions)
        limit = max(found[source].max_bytes for source in sources)
        config = {"max.message.bytes": str(limit)}
        if name in (settings.review, settings.dead_letter):
            config["max.message.bytes"] = str(max(limit, min(_REVIEW_GROWTH * limit, _LARGEST_CREATED)))
            config["retention.ms"] = str(settings.raw_retention_days * _MILLISECONDS_A_DAY)
            # Retention deletes whole segments, which by default stay open for a week.
            config["segment.ms"] = str(_MILLISECONDS_A_DAY)
            config["cleanup.policy"] = "delete"
        elif all(found[s].compacted and settings.policy_for(s).keys.action != "drop" for s in sources):
            config["cleanup.policy"] = self._config(model.name)["cleanup.policy"]
        replicas = self._replicas(model.name)
        return NewTopic(name, num_partitions=model.partitions, replication_factor=replicas, config=config)
