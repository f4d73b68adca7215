"""What a commit is, and the way to make one on a cluster without transactions."""

import logging
import threading
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from confluent_kafka import Consumer, Producer, TopicPartition

from maskwire.core.errors import UnavailableError
from maskwire.core.records import Send
from maskwire.kafka.delivery import deliver
from maskwire.kafka.errors import failing_as

log = logging.getLogger(__name__)


class Commit(NamedTuple):
    """A batch's records, and where its group stands after it. `membership` proves that this worker is in the group."""

    sends: Sequence[Send]
    checkpoints: Sequence[Send]
    offsets: list[TopicPartition]
    membership: Any


class Committer(Protocol):
    def commit(self, commit: Commit) -> bool:
        """Blocks until it is done. After False, the caller must read on from the group's offsets.

        Raises WorkerError or SetupError if it cannot go on.
        """


class AtLeastOnce:
    """Writes the checkpoints and commits the offsets after the records, so a failure in between repeats records."""

    def __init__(self, producer: Producer, consumer: Consumer) -> None:
        self._producer = producer
        self._consumer = consumer

    def commit(self, commit: Commit) -> bool:
        try:
            # A stop lets this batch finish; the delivery timeout bounds the wait.
            deliver(self._producer, commit.sends, threading.Event())
            deliver(self._producer, commit.checkpoints, threading.Event())
            with failing_as("cannot commit offsets"):
                self._consumer.commit(offsets=commit.offsets, asynchronous=False)
        except UnavailableError as error:
            log.info("%s; the batch will be read again", error)
            return False
        return True
