"""Kafka clients, set up so that no setting can break a promise."""

import hmac
import logging
import re
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer
from confluent_kafka.admin import AdminClient

from maskwire.core.errors import SetupError
from maskwire.core.records import Topic
from maskwire.kafka.msk import tokens_for
from maskwire.settings.model import Settings

log = logging.getLogger(__name__)
Client = TypeVar("Client")
TIMEOUT = 10.0
_SECONDS_BETWEEN_WARNINGS = 30
_TRANSACTION_TIMEOUT_MS = 20_000
# How long added partitions stay unknown, and how long the admin client may go on asking a broker that has died.
_METADATA_MS = 10_000
# A producer that has been replaced reports that as fatal, at any log level.
_UNHEARD = logging.Logger("librdkafka", logging.CRITICAL + 1)
_RESERVED = {
    "use the bootstrap_servers setting": "bootstrap.servers metadata.broker.list",
    "use the group setting": "group.id",
    "use the instance setting": "transactional.id",
    "use the start and skip_lost_offsets settings": "auto.offset.reset",
    "it follows the topics' max.message.bytes": "message.max.bytes",
    "it would break the order of records": "partitioner",
    "it would break exactly-once delivery": "enable.auto.commit auto.commit.enable enable.auto.offset.store acks "
    "request.required.acks isolation.level enable.idempotence enable.partition.eof partition.assignment.strategy "
    "allow.auto.create.topics",
}


@dataclass(frozen=True)
class Clients:
    """Makes the clients of one cluster. Its methods raise SetupError for a wrong property.

    They block only with an `msk_region`, until the client has a token, and raise SetupError if none can be had.
    """

    bootstrap_servers: str
    properties: Mapping[str, str] = field(default_factory=dict, repr=False)
    # Readers join no group, but the client needs the name of one that this login may describe.
    reader_group: str = "maskwire-reader"
    msk_region: str | None = None

    @classmethod
    def of(cls, settings: Settings, client_id: str = "maskwire") -> Self:
        properties = {"client.id": client_id} | settings.kafka
        return cls(
            settings.bootstrap_servers or "", properties, settings.group or cls.reader_group, settings.msk_region
        )

    @property
    def transaction_seconds(self) -> float:
        return float(self.properties.get("transaction.timeout.ms", _TRANSACTION_TIMEOUT_MS)) / 1000

    def admin(self, on_error: Callable[[KafkaError], None]) -> AdminClient:
        return self._make(AdminClient, {"topic.metadata.refresh.interval.ms": _METADATA_MS}, {"error_cb": on_error})

    def member(self, group: str) -> Consumer:
        """Gives a consumer for a group. It reports an offset that is gone, and moves on only when told to."""
        # A waiting record costs the client several hundred bytes besides its own, so their number is limited too.
        prefetch = {"queued.max.messages.kbytes": 8192, "queued.min.messages": 5000, "fetch.max.bytes": 2**20}
        return self._consumer(prefetch, {"group.id": group, "auto.offset.reset": "error"})

    def onlooker(self, group: str, stable: bool) -> Consumer:
        """Gives a consumer that only asks for a group's offsets. If `stable`, it waits for open transactions."""
        isolation = "read_committed" if stable else "read_uncommitted"
        return self._consumer({}, {"group.id": group, "isolation.level": isolation})

    def reader(self) -> Consumer:
        """Gives a consumer that reads little ahead, and goes on from the oldest record if an offset is gone."""
        prefetch = {"queued.max.messages.kbytes": 2048, "queued.min.messages": 2000, "fetch.max.bytes": 2**21}
        return self._consumer(prefetch, {"group.id": self.reader_group, "auto.offset.reset": "earliest"})

    def producer(self, topics: Iterable[Topic] = (), transactional_id: str | None = None) -> Producer:
        """Gives a producer whose size limits suit the topics that it will write to."""
        limits = [topic.max_bytes for topic in topics] or [1_000_000]
        defaults: dict[str, Any] = {"compression.type": "lz4", "queue.buffering.max.kbytes": 65_536}
        defaults["topic.metadata.refresh.interval.ms"] = _METADATA_MS
        fixed: dict[str, Any] = {
            "partitioner": "murmur2_random",
            "message.max.bytes": min(max(*limits, 1_000_000), 1_000_000_000),
            # A topic's limit is on whole batches, and compression can add a little to one.
            "batch.size": max(1, min(min(limits) // 2, 1_000_000)),
            "allow.auto.create.topics": False,
        }
        if transactional_id:
            defaults["transaction.timeout.ms"] = _TRANSACTION_TIMEOUT_MS
            fixed["transactional.id"] = transactional_id
            if "debug" not in self.properties:
                fixed["logger"] = _UNHEARD
        else:
            # A cluster without transactions may lack idempotence too. One request at a time keeps the order.
            defaults["message.timeout.ms"] = 20_000
            fixed |= {"acks": "all", "max.in.flight.requests.per.connection": 1}
        return self._make(Producer, defaults, fixed)

    def _consumer(self, defaults: dict[str, Any], fixed: dict[str, Any]) -> Consumer:
        defaults |= {"group.protocol": "classic", "fetch.queue.backoff.ms": 20, "fetch.wait.max.ms": 100}
        defaults["topic.metadata.refresh.interval.ms"] = _METADATA_MS
        if self.properties.get("group.protocol", "classic") == "classic":
            defaults |= {"partition.assignment.strategy": "cooperative-sticky", "session.timeout.ms": 20_000}
        fixed.setdefault("isolation.level", "read_committed")
        fixed |= {"enable.auto.commit": False, "enable.auto.offset.store": False}
        return self._make(Consumer, defaults, fixed | {"enable.partition.eof": True, "error_cb": _Warnings()})

    def _make(self, kind: Callable[[Any], Client], defaults: dict[str, Any], fixed: dict[str, Any]) -> Client:
        for name in self.properties:
            for reason, names in _RESERVED.items():
                if name.removeprefix("topic.") in names.split():
                    raise SetupError(f"kafka.{name} cannot be set: {reason}")
        if self.msk_region:
            fixed = fixed | {"oauth_cb": tokens_for(self.msk_region).current}
        quiet = {} if "debug" in self.properties else {"log_level": 0}
        try:
            return kind({"bootstrap.servers": self.bootstrap_servers, **quiet, **defaults, **self.properties, **fixed})
        except KafkaException as error:
            problem = error.args[0].str()
        except (TypeError, ValueError) as error:
            problem = str(error)
        raise SetupError(f"a [kafka] setting is wrong: {_without_values(problem, self.properties.values())}")


def secret_fingerprint(secret: bytes) -> str:
    """Gives eight characters that tell one secret from another."""
    return hmac.digest(secret, b"fingerprint", "sha256").hex()[:8]


def _without_values(problem: str, values: Iterable[str]) -> str:
    # The client quotes values, and a password may have been pasted under any name.
    for value in sorted(filter(None, values), key=len, reverse=True):
        problem = re.sub(rf"(?<![\w.]){re.escape(value)}(?!\w|\.\w)", "[hidden]", problem)
    # It also cuts a long value short, and quotes a name into which `=` and a value were pasted.
    problem = re.sub(r'Invalid value ".*?(" for|$)', r'Invalid value "[hidden]\1', problem, flags=re.DOTALL)
    return re.sub(r'(No such configuration property: "[\w.]*)[^\w."].*', r'\1[hidden]"', problem, flags=re.DOTALL)


class _Warnings:
    """The client reconnects by itself, and reports every try."""

    def __init__(self) -> None:
        self._quiet_until = 0.0

    def __call__(self, error: KafkaError) -> None:
        if time.monotonic() >= self._quiet_until:
            self._quiet_until = time.monotonic() + _SECONDS_BETWEEN_WARNINGS
            log.warning("Kafka: %s", error.str())
