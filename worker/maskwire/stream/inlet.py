"""The consumer side: which partitions this worker owns, and what it has read from them."""

import logging
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, KafkaException, Message, TopicPartition

from maskwire.errors import MaskwireError, SetupError, WorkerError
from maskwire.records import Record
from maskwire.stream.clients import is_refusal, to_record
from maskwire.stream.offsets import Place, committed_offsets

log = logging.getLogger(__name__)


@dataclass(eq=False)
class Claim:
    """One spell of owning a partition. If the partition goes and comes back, that is a new claim.

    The broker checks the member and generation of a commit, but not who owns the partition. So work done
    under a claim that has ended must never be committed.
    """

    place: Place
    resume_at: int
    read_to: int | None
    live: bool = True
    must_rewind: bool = False
    delivered: range = range(0)
    # From a rewind until its first message: the offset at which that is expected.
    expected: int | None = None
    progressed: float = field(default_factory=time.time)


class Fetched(NamedTuple):
    """Without a record, this only moves the offset: past transaction markers, or to where a new group starts."""

    claim: Claim
    record: Record | None
    next_offset: int


class Inlet:
    """Used from one thread. Callbacks run inside `read` and `close`, when no transaction is open."""

    def __init__(
        self,
        consumer: Consumer,
        starts: dict[Place, int],
        stop: threading.Event,
        ends: Mapping[Place, int] | None = None,
        on_rebalance: Callable[[], None] = lambda: None,
    ) -> None:
        self._ends = ends
        self._on_rebalance = on_rebalance
        self._consumer = consumer
        self._starts = starts
        self._stop = stop
        self._claims: dict[Place, Claim] = {}
        self._ended_during_read: set[Place] = set()
        self._failure: MaskwireError | None = None
        self._paused = False

    def subscribe(self, topics: list[str]) -> None:
        self._consumer.subscribe(topics, on_assign=self._on_assign, on_revoke=self._on_end, on_lost=self._on_end)

    def close(self) -> None:
        self._consumer.close()

    def read(self, count: int, timeout: float) -> list[Fetched]:
        self._seek_back()
        self._ended_during_read.clear()
        try:
            messages = self._consumer.consume(count, timeout)
        except KafkaException as error:
            raise self._failure or WorkerError(f"cannot read from Kafka: {error.args[0].str()}") from None
        if self._failure:
            raise self._failure
        for place in self._ended_during_read & self._claims.keys():
            # These messages may have been fetched under either claim.
            self._claims[place].must_rewind = True
        return [fetched for message in messages if (fetched := self._accept(message))]

    def membership(self) -> Any | None:
        """What a transaction needs to prove that this worker is in the group. None if it no longer is."""
        metadata = self._consumer.consumer_group_metadata()
        # A client that has stalled blanks its member id, and the broker lets a blank one commit anything.
        return metadata if self._consumer.memberid() else None

    def rewind(self) -> None:
        """Read everything uncommitted again. An abort does not do this by itself."""
        for claim in self._claims.values():
            claim.must_rewind = True

    def pause(self, paused: bool) -> None:
        if paused != self._paused:
            self._paused = paused
            partitions = [TopicPartition(*place) for place in self._claims]
            (self._consumer.pause if paused else self._consumer.resume)(partitions)

    def progress(self) -> dict[Place, tuple[int, float]]:
        """Each partition's lag, by what the last fetch told, and the time of its last commit."""
        found = {}
        for place, claim in self._claims.items():
            low, high = self._consumer.get_watermark_offsets(TopicPartition(*place), cached=True) or (0, 0)
            found[place] = max(0, high - max(low, claim.resume_at, 0)), claim.progressed
        return found

    def _seek_back(self) -> None:
        for claim in self._claims.values():
            if claim.must_rewind:
                try:
                    self._consumer.seek(TopicPartition(*claim.place, claim.resume_at))
                except KafkaException:
                    continue  # It is not fetching yet, or is being taken away. Nothing is accepted meanwhile.
                claim.must_rewind, claim.read_to = False, None
                claim.delivered = range(claim.delivered.start, min(claim.delivered.stop, claim.resume_at))
                if claim.expected is None and claim.resume_at >= 0:
                    claim.expected = claim.resume_at

    def _accept(self, message: Message) -> Fetched | None:
        error = message.error()
        at_end = error is not None and error.code() == KafkaError._PARTITION_EOF
        if error is not None and not at_end:
            self._report(message, error)
            return None
        place: Any = message.topic(), message.partition()
        claim, offset = self._claims.get(place), message.offset()
        if claim is None or claim.must_rewind or offset is None or offset < 0:
            return None
        if claim.expected is not None and offset not in (claim.expected, claim.resume_at):
            # Either a gap in the log, or a message fetched before the rewind. Only a gap shows twice.
            claim.expected, claim.must_rewind = offset, True
            return None
        claim.expected = None
        if self._ends is not None and offset >= self._ends.get(place, 0):
            at_end, offset = True, max(self._ends.get(place, 0), claim.resume_at)
        if at_end and claim.read_to is not None and offset <= claim.read_to:
            return None
        if not at_end:
            if offset in claim.delivered:
                # A transaction would commit it a second time.
                log.warning("skipped %s:%d:%d, which the client delivered again", *place, offset)
                return None
            if not claim.delivered:
                claim.delivered = range(offset, offset + 1)
            elif offset >= claim.delivered.stop:
                claim.delivered = range(claim.delivered.start, offset + 1)
        claim.read_to = offset + (not at_end)
        return Fetched(claim, None if at_end else to_record(message), claim.read_to)

    def _report(self, message: Message, error: KafkaError) -> None:
        if error.code() in (KafkaError._AUTO_OFFSET_RESET, KafkaError.OFFSET_OUT_OF_RANGE):
            if (message.topic(), message.partition()) not in self._claims:
                return  # A stop cut its assignment short, so the client was never told where to start.
            raise WorkerError(
                f"records are lost: the group's offset in {message.topic()} partition {message.partition()} is no "
                "longer in the topic, most likely because retention deleted records before they were read. "
                "To go on from the oldest one left, start once with --skip-lost-offsets"
            )
        if is_refusal(error):
            raise SetupError(f"Kafka refuses this worker: {error.str()}")
        if error.fatal() or error.code() == KafkaError._FATAL:
            raise WorkerError(f"the consumer cannot go on: {error.str()}")
        log.warning("Kafka: %s", error.str())

    def _on_assign(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        places = [(partition.topic, partition.partition) for partition in partitions]
        if not places or (committed := self._wait_for_offsets(places)) is None:
            return
        for place in places:
            start = committed.get(place, self._starts.get(place, OFFSET_BEGINNING))
            self._claims[place] = Claim(place, start, committed.get(place))
        consumer.incremental_assign([TopicPartition(*place, self._claims[place].resume_at) for place in places])
        (consumer.pause if self._paused else consumer.resume)(partitions)
        self._on_rebalance()
        log.info("assigned %s", _listed(places))

    def _wait_for_offsets(self, places: list[Place]) -> dict[Place, int] | None:
        """The last owner may have died in a transaction, which must time out first."""
        while not self._stop.is_set():
            try:
                return committed_offsets(self._consumer, places, timeout=2)
            except KafkaException as error:
                if is_refusal(error.args[0]):
                    self._failure = SetupError(f"Kafka refuses this worker: {error.args[0].str()}")
                    break
                log.info("waiting for the group's offsets: %s", error.args[0].str())
                self._stop.wait(0.2)
        return None

    def _on_end(self, _: Consumer, partitions: list[TopicPartition]) -> None:
        """Revoked or lost alike: unfinished work is dropped, and the next owner reads it again."""
        places = [(partition.topic, partition.partition) for partition in partitions]
        for place in places:
            self._ended_during_read.add(place)
            if claim := self._claims.pop(place, None):
                claim.live = False
        if places:
            self._on_rebalance()
            log.info("gave up %s", _listed(places))


def _listed(places: list[Place]) -> str:
    return ", ".join(f"{topic}:{partition}" for topic, partition in sorted(places))
