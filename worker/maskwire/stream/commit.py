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
from maskwire.support.threads import Stop, until_stopped

log = logging.getLogger(__name__)
# From the request to stop.
SECONDS_TO_COMMIT = 5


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

    def __init__(self, producer: Producer, consumer: Consumer, stop: Stop) -> None:
        self._producer = producer
        self._consumer = consumer
        self._stop = stop

    def commit(self, commit: Commit) -> bool:
        try:
            until_stopped(lambda: self._write(commit), self._stop, SECONDS_TO_COMMIT)
        except UnavailableError as error:
            log.info("%s; the batch will be read again", error)
            return False
        return True

    def _write(self, commit: Commit) -> None:
        never = threading.Event()
        deliver(self._producer, commit.sends, never)
        deliver(self._producer, commit.checkpoints, never)
        with failing_as("cannot commit offsets"):
            self._consumer.commit(offsets=commit.offsets, asynchronous=False)
