"""Questions to the brokers about topics and groups, and the making of topics."""

import logging
import math
import threading
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import TypeVar

from confluent_kafka import (
    Consumer,
    ConsumerGroupTopicPartitions,
    IsolationLevel,
    KafkaError,
    KafkaException,
    TopicCollection,
    TopicPartition,
)
from confluent_kafka.admin import ConfigResource, ConsumerGroupDescription, OffsetSpec, ResourceType, TopicDescription
from confluent_kafka.cimpl import NewPartitions, NewTopic

from maskwire.core.errors import SetupError
from maskwire.core.records import Partition, Topic
from maskwire.kafka.clients import TIMEOUT, Clients
from maskwire.kafka.errors import Cause, cause_of, failing_as, failure

log = logging.getLogger(__name__)
Answer = TypeVar("Answer")
_SECONDS_A_TRY = 1.0


class ConfigRefusedError(SetupError):
    """The brokers do not allow a topic with these settings."""


class Cluster:
    """Its methods block until the brokers answer, and raise the `failure` of an error. Threads may share it."""

    def __init__(self, clients: Clients, wait: bool = True) -> None:
        """Returns once a broker has answered. Raises SetupError: at once if the login or the certificate is refused."""
        errors: list[KafkaError] = []
        self.clients = clients
        self.admin = clients.admin(errors.append)
        self._lock = threading.Lock()
        self._onlookers: dict[tuple[str, bool], Consumer] = {}
        deadline = time.monotonic() + TIMEOUT
        while wait and (error := self.admin.describe_cluster(request_timeout=_SECONDS_A_TRY).exception()):
            self.admin.poll(0)
            causes = [cause for cause in errors if cause.code() != KafkaError._ALL_BROKERS_DOWN] or [error.args[0]]
            _give_up_if_hopeless(clients, causes, time.monotonic() > deadline)

    def describe(self, names: Collection[str]) -> dict[str, Topic]:
        """Gives those of the topics that exist."""
        return {name: to_topic(found, self.config(name)) for name, found in self.metadata(names).items()}

    def topic(self, name: str) -> Topic:
        """Gives a topic that has just been made."""
        return _once_known(name, lambda: self.describe([name]).get(name))

    def metadata(self, names: Collection[str], timeout: float = TIMEOUT) -> dict[str, TopicDescription]:
        """Gives the ids and partitions of those that exist. It asks by name, since a list hides forbidden topics."""
        found = {}
        for name, answer in self.admin.describe_topics(TopicCollection([*{*names}]), request_timeout=timeout).items():
            try:
                found[name] = answer.result()
            except KafkaException as error:
                if cause_of(error.args[0]) is Cause.REFUSED:
                    raise SetupError(f"not authorized to use {name}; `maskwire check` lists the missing ACLs") from None
                if cause_of(error.args[0]) is not Cause.NO_SUCH_TOPIC:
                    raise failure(error.args[0], f"cannot describe the topic {name}") from None
        return found

    def config(self, name: str) -> dict[str, str]:
        """Gives a topic's settings. It raises rather than guess: "not compacted" could bring deleted data back."""
        resource = ConfigResource(ResourceType.TOPIC, name)

        def ask() -> dict[str, str] | None:
            answer = self.admin.describe_configs([resource], request_timeout=TIMEOUT)[resource]
            if (error := answer.exception()) and cause_of(error.args[0]) is Cause.NO_SUCH_TOPIC:
                return None
            return {key: entry.value for key, entry in answer.result().items() if entry.value is not None}

        with failing_as(f"cannot read the settings of {name} (DescribeConfigs)"):
            return _once_known(name, ask)

    def replicas(self, name: str) -> int:
        return len(_once_known(name, lambda: self.metadata([name]).get(name)).partitions[0].replicas)

    def create(self, name: str, partitions: int, replicas: int, config: dict[str, str]) -> None:
        """Makes the topic, unless another process just has, and waits until the brokers list it."""
        wanted = NewTopic(name, partitions, replicas, config=config)
        try:
            self.admin.create_topics([wanted], request_timeout=TIMEOUT)[name].result()
            log.info("created %s with %d partitions and %s", name, partitions, config)
        except KafkaException as error:
            if error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:
                refused = error.args[0].code() in (KafkaError.POLICY_VIOLATION, KafkaError.INVALID_CONFIG)
                kind = ConfigRefusedError if refused else SetupError
                raise kind(f"cannot create {name}: {error.args[0].str()}") from None
        _once_known(name, lambda: self.metadata([name]).get(name))

    def grow(self, name: str, partitions: int) -> None:
        """Raises the topic's partition count, unless another process just has."""
        try:
            self.admin.create_partitions([NewPartitions(name, partitions)], request_timeout=TIMEOUT)[name].result()
        except KafkaException as error:
            if error.args[0].code() != KafkaError.INVALID_PARTITIONS:
                raise failure(error.args[0], f"{name} needs {partitions} partitions") from None

    def group(self, name: str, timeout: float = 3 * TIMEOUT) -> ConsumerGroupDescription:
        """Gives a group's state and members."""
        with failing_as(f"cannot describe the group {name}"):
            answers = self.admin.describe_consumer_groups([name], request_timeout=timeout)
            found: ConsumerGroupDescription = answers[name].result()
        return found

    def group_offsets(
        self, group: str, partitions: Iterable[Partition], stable: bool = False, timeout: float = TIMEOUT
    ) -> dict[Partition, TopicPartition]:
        """Gives the offsets that the group has. With `stable`, it first waits for transactions that hold one.

        It asks through a consumer: the admin client can crash the process if the coordinator dies (librdkafka #4605).
        """
        wanted = [TopicPartition(*partition) for partition in partitions]
        with self._lock:
            if (group, stable) not in self._onlookers:
                self._onlookers[group, stable] = self.clients.onlooker(group, stable)
        with failing_as(f"cannot read the offsets of the group {group}"):
            return _with_offsets(self._onlookers[group, stable].committed(wanted, timeout) if wanted else [])

    def all_group_offsets(self, group: str) -> dict[Partition, TopicPartition]:
        """Gives the group's offsets in whatever topics it has some."""
        with failing_as(f"cannot read the offsets of the group {group}"):
            request = [ConsumerGroupTopicPartitions(group)]
            answers = self.admin.list_consumer_group_offsets(request, request_timeout=TIMEOUT)
            return _with_offsets(answers[group].result().topic_partitions)

    def log_offsets(self, partitions: Iterable[Partition], which: str, committed: bool = False) -> dict[Partition, int]:
        """Gives the `earliest` or `latest` offsets of the partitions whose leaders answer.

        With `committed`, the latest is where a `read_committed` reader stops.
        """
        wanted = {TopicPartition(*partition): getattr(OffsetSpec, which)() for partition in partitions}
        isolation = IsolationLevel.READ_COMMITTED if committed else IsolationLevel.READ_UNCOMMITTED
        answers = self.admin.list_offsets(wanted, isolation_level=isolation, request_timeout=TIMEOUT) if wanted else {}
        return {Partition(p.topic, p.partition): a.result().offset for p, a in answers.items() if not a.exception()}


def to_topic(found: TopicDescription, config: Mapping[str, str]) -> Topic:
    """Gives what Maskwire needs to know of a topic, from its description and its settings."""
    policy, kept_for = config.get("cleanup.policy", ""), int(config.get("retention.ms", -1))
    retention = math.inf if kept_for < 0 or policy == "compact" else kept_for
    limit = int(config.get("max.message.bytes", Topic.max_bytes))
    segment = int(config.get("segment.ms", 0))
    return Topic(found.name, len(found.partitions), "compact" in policy, limit, retention, str(found.topic_id), segment)


def _with_offsets(found: Sequence[TopicPartition]) -> dict[Partition, TopicPartition]:
    for error in (offset.error for offset in found if offset.error):
        raise KafkaException(error)
    return {Partition(offset.topic, offset.partition): offset for offset in found if offset.offset >= 0}


def _once_known(name: str, ask: Callable[[], Answer | None]) -> Answer:
    """Brokers learn of a new topic one by one, and each question may go to another broker."""
    deadline = time.monotonic() + TIMEOUT
    while (answer := ask()) is None:
        if time.monotonic() > deadline:
            raise SetupError(f"the brokers do not list {name} yet")
        time.sleep(0.1)
    return answer


def _give_up_if_hopeless(clients: Clients, causes: Sequence[KafkaError], too_late: bool) -> None:
    where = f"Kafka at {clients.bootstrap_servers}"
    login = "sasl.username, sasl.password and sasl.mechanism under [kafka]"
    if clients.msk_region:
        login = "msk_region, and that this process's AWS identity has kafka-cluster:Connect"
    for cause in causes:
        if cause.code() == KafkaError._AUTHENTICATION:
            raise SetupError(f"{where} refused the login. Check {login} ({cause.str()})")
        if cause.code() == KafkaError._SSL and "certificate verify failed" in cause.str():
            raise SetupError(
                f"the certificate of {where} is not trusted. Set ssl.ca.location under [kafka] to the authority "
                f"that signed it, and use an address that it names ({cause.str()})"
            )
    if too_late:
        raise SetupError(
            f"cannot reach {where}. Check the address, and security.protocol under [kafka] ({causes[-1].str()})"
        )
