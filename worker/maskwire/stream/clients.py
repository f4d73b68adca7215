"""Kafka clients, set up so that no setting can break a promise."""

import logging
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


def admin_client(settings: Settings, on_error: Callable[[KafkaError], None]) -> AdminClient:
    return _make(AdminClient, settings, {}, {"error_cb": on_error})


def consumer_client(settings: Settings) -> Consumer:
    defaults: dict[str, Any] = {
        "group.protocol": "classic",
        "queued.max.messages.kbytes": 8192,
        "fetch.queue.backoff.ms": 20,
        "fetch.wait.max.ms": 100,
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


def producer_client(settings: Settings, smallest_limit: int, largest_limit: int) -> Producer:
    """The limits are those of the topics that it writes to."""
    defaults = {"transaction.timeout.ms": 20_000, "compression.type": "lz4", "queue.buffering.max.kbytes": 65_536}
    fixed = {
        "transactional.id": f"{settings.group}-{settings.instance or uuid.uuid4().hex}",
        "partitioner": "murmur2_random",
        "message.max.bytes": min(max(largest_limit, 1_000_000), 1_000_000_000),
        # A topic's limit is on whole batches, and compression can add a little to one.
        "batch.size": max(1, min(smallest_limit // 2, 1_000_000)),
        "allow.auto.create.topics": False,
    }
    return _make(Producer, settings, defaults, fixed)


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
        raise SetupError(f"a [kafka] setting is wrong: {error.args[0].str()}") from None
    except (TypeError, ValueError) as error:
        raise SetupError(f"a [kafka] setting is wrong: {error}") from None


class _Warnings:
    """The client reconnects by itself, and reports every try."""

    def __init__(self) -> None:
        self._quiet_until = 0.0

    def __call__(self, error: KafkaError) -> None:
        if time.monotonic() >= self._quiet_until:
            self._quiet_until = time.monotonic() + _SECONDS_BETWEEN_WARNINGS
            log.warning("Kafka: %s", error.str())
