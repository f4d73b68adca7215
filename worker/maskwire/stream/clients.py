"""Kafka clients, set up so that no setting can break a promise."""

import hmac
import logging
import re
import socket
import time
import uuid
from collections.abc import Callable
from typing import Any, TypeVar

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, Producer
from confluent_kafka.admin import AdminClient

from maskwire.errors import SetupError
from maskwire.records import Record
from maskwire.settings.model import Settings

log = logging.getLogger(__name__)
Client = TypeVar("Client")
TIMEOUT = 10.0
_SECONDS_BETWEEN_WARNINGS = 30
_TRANSACTION_TIMEOUT_MS = 20_000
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
_REFUSALS = (
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError.GROUP_AUTHORIZATION_FAILED,
    KafkaError.CLUSTER_AUTHORIZATION_FAILED,
    KafkaError.TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
    KafkaError.INCONSISTENT_GROUP_PROTOCOL,
    KafkaError.INVALID_SESSION_TIMEOUT,
)


def is_refusal(error: KafkaError) -> bool:
    """Whether trying again is of no use until a setting or an ACL is mended."""
    return error.code() in _REFUSALS


def secret_fingerprint(secret: bytes) -> str:
    return hmac.digest(secret, b"fingerprint", "sha256").hex()[:8]


def with_client_id(settings: Settings, secret: bytes) -> Settings:
    """The group's members then show whether they share one secret."""
    client_id = f"maskwire-{secret_fingerprint(secret)}-{settings.instance or socket.gethostname()}"
    return settings.model_copy(update={"kafka": {"client.id": client_id} | settings.kafka})


def admin_client(settings: Settings, on_error: Callable[[KafkaError], None]) -> AdminClient:
    return _make(AdminClient, settings, {}, {"error_cb": on_error})


def consumer_client(settings: Settings) -> Consumer:
    defaults: dict[str, Any] = {
        "group.protocol": "classic",
        "queued.max.messages.kbytes": 8192,
        "fetch.queue.backoff.ms": 20,
        "fetch.wait.max.ms": 100,
        # How long added partitions stay unread.
        "topic.metadata.refresh.interval.ms": 30_000,
    }
    if settings.kafka.get("group.protocol", "classic") == "classic":
        defaults |= {"partition.assignment.strategy": "cooperative-sticky", "session.timeout.ms": 20_000}
    fixed = {
        "group.id": settings.group or "maskwire-reader",
        "enable.auto.commit": False,
        "enable.auto.offset.store": False,
        "isolation.level": "read_committed",
        "auto.offset.reset": "earliest" if settings.skip_lost_offsets else "error",
        "enable.partition.eof": True,
        "error_cb": _Warnings(),
    }
    return _make(Consumer, settings, defaults, fixed)


def reader_client(settings: Settings, group: str | None = None) -> Consumer:
    """Reads little ahead, and goes on from the oldest record if an offset is gone."""
    prefetch = {"queued.max.messages.kbytes": "2048", "queued.min.messages": "2000", "fetch.max.bytes": "2097152"}
    own = {"group": group or settings.group, "skip_lost_offsets": True, "kafka": prefetch | settings.kafka}
    return consumer_client(settings.model_copy(update=own))


def producer_client(
    settings: Settings, smallest_limit: int = 1_000_000, largest_limit: int = 1_000_000, transactional: bool = True
) -> Producer:
    """The limits are those of the topics that it writes to."""
    defaults: dict[str, Any] = {"compression.type": "lz4", "queue.buffering.max.kbytes": 65_536}
    fixed: dict[str, Any] = {
        "partitioner": "murmur2_random",
        "message.max.bytes": min(max(largest_limit, 1_000_000), 1_000_000_000),
        # A topic's limit is on whole batches, and compression can add a little to one.
        "batch.size": max(1, min(smallest_limit // 2, 1_000_000)),
        "allow.auto.create.topics": False,
    }
    if transactional:
        defaults["transaction.timeout.ms"] = _TRANSACTION_TIMEOUT_MS
        fixed["transactional.id"] = f"{settings.group}-{settings.instance or uuid.uuid4().hex}"
    else:
        # A cluster without transactions may lack idempotence too. One request at a time keeps the order.
        defaults["message.timeout.ms"] = 20_000
        fixed |= {"acks": "all", "max.in.flight.requests.per.connection": 1}
    return _make(Producer, settings, defaults, fixed)


def transaction_seconds(settings: Settings) -> float:
    return float(settings.kafka.get("transaction.timeout.ms", _TRANSACTION_TIMEOUT_MS)) / 1000


def to_record(message: Message) -> Record:
    try:
        headers: Any = message.headers() or ()
    except (UnicodeDecodeError, SystemError):
        headers = ()  # A header's name is not UTF-8, and the client then gives none of them.
    place: Any = message.topic(), message.partition(), message.offset()
    return Record(place[0], place[1], place[2], message.timestamp()[1], message.key(), message.value(), headers)


def _make(
    client: Callable[[dict[str, Any]], Client], settings: Settings, defaults: dict[str, Any], fixed: dict[str, Any]
) -> Client:
    for reason, names in _RESERVED.items():
        for name in settings.kafka:
            if name.removeprefix("topic.") in names.split():
                raise SetupError(f"kafka.{name} cannot be set: {reason}")
    quiet = {} if "debug" in settings.kafka else {"log_level": 0}
    properties = {"client.id": "maskwire", "bootstrap.servers": settings.bootstrap_servers, **quiet}
    try:
        return client(properties | defaults | settings.kafka | fixed)
    except KafkaException as error:
        problem = error.args[0].str()
    except (TypeError, ValueError) as error:
        problem = str(error)
    # The client quotes values, and a password may have been pasted under any name.
    for value in sorted(filter(None, settings.kafka.values()), key=len, reverse=True):
        problem = re.sub(rf"(?<![\w.]){re.escape(value)}(?!\w|\.\w)", "[hidden]", problem)
    # It also cuts a long value short, and quotes a name into which `=` and a value were pasted.
    problem = re.sub(r'Invalid value ".*?(" for|$)', r'Invalid value "[hidden]\1', problem, flags=re.DOTALL)
    problem = re.sub(r'(No such configuration property: "[\w.]*)[^\w."].*', r'\1[hidden]"', problem, flags=re.DOTALL)
    raise SetupError(f"a [kafka] setting is wrong: {problem}")


class _Warnings:
    """The client reconnects by itself, and reports every try."""

    def __init__(self) -> None:
        self._quiet_until = 0.0

    def __call__(self, error: KafkaError) -> None:
        if time.monotonic() >= self._quiet_until:
            self._quiet_until = time.monotonic() + _SECONDS_BETWEEN_WARNINGS
            log.warning("Kafka: %s", error.str())
