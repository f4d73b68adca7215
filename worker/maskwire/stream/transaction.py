"""The only module that calls Kafka's transactional API."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import wait
from typing import Any

from confluent_kafka import KafkaError, KafkaException, Producer

from maskwire.core.errors import SetupError, WorkerError
from maskwire.core.records import Send
from maskwire.kafka.delivery import produce
from maskwire.kafka.errors import Cause, cause_of
from maskwire.stream.commit import Commit
from maskwire.support.threads import in_background

log = logging.getLogger(__name__)
_MOST_ABORTS_IN_A_ROW = 5
_SECONDS_TO_START = 60
_HALF_TIMEOUTS_UNTIL_STUCK = 4


class Transactions:
    def __init__(self, make_producer: Callable[[], Producer], stop: threading.Event, timeout_seconds: float) -> None:
        self._timeout_seconds = timeout_seconds
        self._producer = make_producer()
        self._stop = stop
        self._aborts = 0
        self._start()

    def _start(self) -> None:
        deadline = time.monotonic() + _SECONDS_TO_START
        while not self._stop.is_set():
            try:
                return self._producer.init_transactions(5)
            except KafkaException as error:
                if not error.args[0].retriable() or time.monotonic() > deadline:
                    hint = (
                        "" if cause_of(error.args[0]) is Cause.REFUSED else ". If the cluster has none, see --delivery"
                    )
                    raise SetupError(f"cannot start transactions: {error.args[0].str()}{hint}") from None
        return None

    def commit(self, commit: Commit) -> bool:
        """Write each record, given with its source partition, and the offsets: all or nothing.

        False means nothing was written, and the caller must rewind. Raises WorkerError if it cannot go on.
        """
        # After a broker's death, the client can wait in send_offsets_to_transaction for ever, past its own time limit.
        result = in_background(lambda: self._commit(commit))
        overdue = 0
        while not wait([result], self._timeout_seconds / 2).done:
            overdue = overdue + 1 if self._brokers_answer(commit.offsets[0].topic) else 0
            if overdue >= _HALF_TIMEOUTS_UNTIL_STUCK and not result.done():
                raise WorkerError("a transaction is stuck although the brokers answer; a restart will settle it")
        return result.result()

    def _brokers_answer(self, topic: str) -> bool:
        try:
            self._producer.list_topics(topic, timeout=2)
        except KafkaException:
            return False
        return True

    def _commit(self, commit: Commit) -> bool:
        try:
            self._producer.begin_transaction()
            produced = all(map(self._produce, commit.sends))
            self._retrying(self._producer.send_offsets_to_transaction, commit.offsets, commit.membership)
            if not produced:
                raise WorkerError("the producer refused a record without giving a cause")
            self._retrying(self._producer.commit_transaction)
        except KafkaException as error:
            self._abort(error.args[0])
            return False
        self._aborts = 0
        return True

    def _produce(self, send: Send) -> bool:
        try:
            produce(self._producer, send)
        except KafkaException as error:
            # After a failed delivery, only the next transactional call tells the cause.
            if error.args[0].code() == KafkaError._STATE:
                return False
            raise
        return True

    def _retrying(self, call: Callable[..., None], *arguments: Any) -> None:
        """A call that timed out may still succeed, so it is repeated or the worker exits. It never rewinds."""
        while True:
            try:
                return call(*arguments)
            except KafkaException as error:
                if not error.args[0].retriable():
                    raise
                if self._stop.is_set():
                    raise WorkerError(f"stopped while a transaction was in doubt: {error.args[0].str()}") from None
                log.warning("trying a transaction's step again: %s", error.args[0].str())

    def _abort(self, cause: KafkaError) -> None:
        if cause_of(cause) is Cause.REFUSED:
            raise SetupError(f"Kafka refuses this worker: {cause.str()}") from None
        if not cause.txn_requires_abort():
            raise WorkerError(f"the transaction failed: {cause.str()}") from None
        try:
            self._retrying(self._producer.abort_transaction)
        except KafkaException as error:
            raise WorkerError(f"cannot abort the transaction: {error.args[0].str()}") from None
        log.info("aborted a transaction, and will read its records again: %s", cause.str())
        self._aborts += cause_of(cause) is not Cause.REBALANCE
        if self._aborts >= _MOST_ABORTS_IN_A_ROW:
            raise WorkerError(f"{self._aborts} transactions in a row were aborted: {cause.str()}") from None
