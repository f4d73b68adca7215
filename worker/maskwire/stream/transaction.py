"""The only module that calls Kafka's transactional API."""

import logging
import math
import time
from collections.abc import Callable
from concurrent.futures import wait
from typing import Any

from confluent_kafka import KafkaError, KafkaException, Producer

from maskwire.core.errors import SetupError, WorkerError
from maskwire.kafka.delivery import produce
from maskwire.kafka.errors import Cause, cause_of
from maskwire.stream.commit import SECONDS_TO_COMMIT, Commit
from maskwire.support.threads import Stop, in_background

log = logging.getLogger(__name__)
_MOST_FAILURES_IN_A_ROW = 5
_SECONDS_TO_START, _SECONDS_A_PRODUCER = 60, 15
# From the request to stop. A transaction that is open after this is ended by its timeout.
_SECONDS_TO_SETTLE = 6.5


class Transactions:
    """Commits a batch's records, checkpoints and offsets together or not at all.

    One remedy serves for a transaction that fails or gets no answer: a new producer under the same transactional id.
    That fences the old one, and has the brokers finish or abort its transaction. The group's offsets then tell which.
    """

    def __init__(self, make_producer: Callable[[], Producer], stop: Stop, timeout_seconds: float) -> None:
        """Blocks until transactions can begin, or `stop` is set. Raises SetupError."""
        self._make_producer = make_producer
        self._stop = stop
        self._timeout = timeout_seconds
        self._failures = 0
        self._producer = make_producer()
        self._initialize(time.monotonic() + _SECONDS_TO_START)

    def commit(self, commit: Commit) -> bool:
        began, producer = time.monotonic(), self._producer
        # After a coordinator's death, the client can wait past its own time limit (librdkafka #5511).
        attempt = in_background(lambda: self._transact(producer, commit))
        deadline = began + (self._timeout if self._failures else self._timeout / 2)
        while not wait([attempt], 0.1).done:
            if time.monotonic() > deadline or not self._stop.seconds_left(SECONDS_TO_COMMIT):
                return self._settle(f"it got no answer in {time.monotonic() - began:.0f} s")
        if (error := attempt.result()) is None:
            self._failures = 0
            return True
        if cause_of(error) is Cause.REBALANCE:
            log.info("aborted a transaction, and will read its records again: %s", error.str())
            return False
        if cause_of(error) is Cause.REFUSED:
            raise SetupError(f"Kafka refuses this worker: {error.str()}")
        # The brokers also fence a producer whose transaction has outlived its timeout.
        if error.code() == KafkaError._FENCED and time.monotonic() - began < self._timeout:
            raise WorkerError(
                f"the transaction failed, most likely as another worker has this --instance: {error.str()}"
            )
        return self._settle(error.str())

    def _transact(self, producer: Producer, commit: Commit) -> KafkaError | None:
        """Gives the error, if there is one. After that of a rebalance, the transaction has been aborted."""
        try:
            producer.begin_transaction()
            try:
                self._write(producer, commit)
                self._retrying(producer, producer.commit_transaction)
            except KafkaException as error:
                if cause_of(error.args[0]) is Cause.REBALANCE:
                    self._retrying(producer, producer.abort_transaction)
                raise
        except KafkaException as error:
            cause: KafkaError = error.args[0]
            return cause
        return None

    def _write(self, producer: Producer, commit: Commit) -> None:
        try:
            for send in (*commit.sends, *commit.checkpoints):
                produce(producer, send)
        except KafkaException as error:
            if error.args[0].code() == KafkaError._STATE:
                # After a failed delivery, only the next transactional call tells the cause.
                producer.send_offsets_to_transaction(commit.offsets, commit.membership)
            raise
        self._retrying(producer, producer.send_offsets_to_transaction, commit.offsets, commit.membership)

    def _retrying(self, producer: Producer, call: Callable[..., None], *arguments: Any) -> None:
        """A call that timed out may still succeed, so it is repeated until its producer is replaced."""
        while True:
            try:
                return call(*arguments)
            except KafkaException as error:
                if not error.args[0].retriable() or producer is not self._producer:
                    raise
                log.warning("trying a transaction's step again: %s", error.args[0].str())

    def _settle(self, problem: str) -> bool:
        log.warning("settling a transaction with a new producer: %s", problem)
        self._replace_producer()
        self._initialize(math.inf)
        self._failures += 1
        if self._failures >= _MOST_FAILURES_IN_A_ROW and not self._stop.is_set():
            raise WorkerError(f"{self._failures} transactions in a row were aborted: {problem}")
        return False

    def _replace_producer(self) -> None:
        # The old one is emptied and freed on another thread, since that waits for its brokers.
        retired = [self._producer]
        self._producer = self._make_producer()
        in_background(lambda: retired.pop().purge(blocking=False))

    def _initialize(self, deadline: float) -> None:
        made = time.monotonic()
        while self._stop.seconds_left(_SECONDS_TO_SETTLE):
            try:
                return self._producer.init_transactions(0.5)
            except KafkaException as error:
                if not error.args[0].retriable() or time.monotonic() > deadline:
                    refused = cause_of(error.args[0]) is Cause.REFUSED
                    hint = "" if refused else ". If the cluster has none, see --delivery"
                    raise SetupError(f"cannot start transactions: {error.args[0].str()}{hint}") from None
            if time.monotonic() - made > _SECONDS_A_PRODUCER:
                log.warning("waiting for the brokers to begin transactions")
                self._replace_producer()
                made = time.monotonic()
        return None
