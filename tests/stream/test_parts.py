"""The worker's parts, with faults that a real broker cannot be made to show on cue."""

import math
import threading
from itertools import cycle
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from confluent_kafka import KafkaError, KafkaException, Message, TopicPartition
from confluent_kafka.admin import NewTopic

from helpers import record
from maskwire.errors import WorkerError
from maskwire.records import Send, Topic
from maskwire.settings.model import Batching
from maskwire.stream.batcher import Batcher
from maskwire.stream.inlet import Claim, Fetched, Inlet
from maskwire.stream.offsets import bounds
from maskwire.stream.processor import Processor
from maskwire.stream.reader import read_ranges
from maskwire.stream.threads import alongside
from maskwire.stream.topics import Cluster
from maskwire.stream.transaction import Transactions
from real_kafka import wait_for


def fetched(count, size=4):
    claim = Claim(("in", 0), 0, None)
    return [Fetched(claim, record(b"x" * size), offset) for offset in range(count)]


def test_a_batch_closes_by_count_by_tokens_or_by_waiting():
    batcher = Batcher(Batching(max_records=5, max_tokens=100, max_wait_ms=50))
    batcher.add(fetched(7), now=0)
    assert (batcher.room(), len(batcher.take(0, tagger_idle=False))) == (0, 5)
    assert batcher.take(0.04, tagger_idle=True) == batcher.take(9, tagger_idle=False) == []
    assert len(batcher.take(0.05, tagger_idle=True)) == 2
    batcher.add(fetched(3, size=240), now=1)
    assert (batcher.room(), len(batcher.take(1, tagger_idle=False))) == (0, 2)


class FaultyProducer:
    def __init__(self, **faults):
        self.faults = faults
        self.calls = []

    def __getattr__(self, name):
        def call(*_, **__):
            self.calls.append(name.partition("_")[0])
            if fault := next(iter(self.faults.get(name, ())), None):
                self.faults[name] = self.faults[name][1:]
                raise fault if isinstance(fault, Exception) else KafkaException(fault)

        return call


def commit(producer, transactions=None):
    sends = [(Send(Topic("out"), None, b"", []), 0)]
    return (transactions or Transactions(producer, threading.Event(), 20)).commit(sends, {("in", 0): 1}, b"member")


RETRIABLE = KafkaError(KafkaError._TIMED_OUT, retriable=True)
REFUSED = KafkaError(KafkaError.INVALID_RECORD, txn_requires_abort=True)
MOVED_ON = KafkaError(KafkaError.ILLEGAL_GENERATION, txn_requires_abort=True)


@pytest.mark.parametrize(
    ("faults", "committed", "calls"),
    [
        ({"commit_transaction": [RETRIABLE]}, True, "begin produce send commit commit"),
        ({"produce": [BufferError()]}, True, "begin produce poll produce send commit"),
        ({"send_offsets_to_transaction": [MOVED_ON]}, False, "begin produce send abort"),
        (
            {"produce": [KafkaError(KafkaError._STATE)], "send_offsets_to_transaction": [REFUSED]},
            False,
            "begin produce send abort",
        ),
    ],
)
def test_each_kind_of_error_gets_its_response(faults, committed, calls):
    producer = FaultyProducer(**faults)
    assert (commit(producer), producer.calls) == (committed, calls.split())


@pytest.mark.parametrize("code", [KafkaError.MSG_SIZE_TOO_LARGE, KafkaError._STATE, KafkaError._FENCED])
def test_a_record_that_was_not_produced_is_never_committed_past(code):
    producer = FaultyProducer(produce=[KafkaError(code)])
    with pytest.raises(WorkerError):
        commit(producer)
    assert "commit" not in producer.calls


def test_aborts_without_progress_end_the_worker_but_rebalances_do_not():
    producer = FaultyProducer(commit_transaction=[MOVED_ON] * 20 + [REFUSED] * 5)
    transactions = Transactions(producer, threading.Event(), 20)
    assert not any(commit(producer, transactions) for _ in range(24))
    with pytest.raises(WorkerError, match="5 transactions in a row"):
        commit(producer, transactions)


@pytest.mark.parametrize("call", ["send_offsets_to_transaction", "commit_transaction"])
def test_a_call_that_is_never_answered_ends_the_worker_but_only_once_the_brokers_are_back(call):
    producer, released = FaultyProducer(list_topics=[RETRIABLE] * 10), threading.Event()
    setattr(producer, call, lambda *_: released.wait(30))
    with pytest.raises(WorkerError, match="stuck"):
        commit(producer, Transactions(producer, threading.Event(), 0.01))
    assert producer.calls.count("list") == 14
    released.set()


def test_topics_are_described_though_some_brokers_have_not_heard_of_them():
    known = SimpleNamespace(partitions=[SimpleNamespace(replicas=[1, 2, 3])])
    unknown = KafkaException(KafkaError(KafkaError.UNKNOWN_TOPIC_OR_PART))

    def answering(*answers):
        turns = cycle(answers)
        return Mock(side_effect=lambda *_, **__: Mock(result=Mock(side_effect=[next(turns)])))

    described, configured = answering(unknown, known), answering(unknown, {})
    cluster = object.__new__(Cluster)
    cluster._admin = SimpleNamespace(
        create_topics=lambda *_, **__: {"new": Mock()},
        describe_topics=lambda *_, **__: {"new": described()},
        describe_configs=lambda resources, **_: {resources[0]: configured()},
    )
    assert cluster._create([NewTopic("new", 1)])["new"].partitions == 1
    assert cluster._replicas("new") == 3


class ScriptedConsumer(FaultyProducer):
    """Each `consume` runs the given callbacks, then returns messages at the given offsets."""

    def __init__(self, *reads):
        super().__init__()
        self.reads = list(reads)
        self.sought = []

    def subscribe(self, _, **callbacks):
        self.callbacks = callbacks

    def committed(self, *_):
        return [TopicPartition("in", 0, 10)]

    def seek(self, partition):
        self.sought.append(partition.offset)

    def consume(self, *_):
        callbacks, offsets = self.reads.pop(0)
        for name in callbacks.split():
            self.callbacks[name](self, [TopicPartition("in", 0)])
        return [Message(topic="in", partition=0, offset=offset) for offset in offsets]


def test_a_record_that_the_client_delivers_again_is_read_once_unless_it_was_rewound():
    consumer = ScriptedConsumer(("on_assign", [10, 11]), ("", [10, 11, 12]), ("", [10, 11]))
    inlet = Inlet(consumer, {}, threading.Event())
    inlet.subscribe(["in"])
    assert [item.record.offset for _ in range(2) for item in inlet.read(9, 0)] == [10, 11, 12]
    inlet.rewind()
    assert [item.record.offset for item in inlet.read(9, 0)] == [10, 11]


@pytest.mark.parametrize(
    ("first", "second"), [([13, 14, 10, 11], [10, 11]), ([11, 12], [11, 12])], ids=["stale", "a-gap"]
)
def test_a_rewind_that_lands_elsewhere_is_repeated_before_anything_is_read(first, second):
    consumer = ScriptedConsumer(("on_assign", [10, 11, 12]), ("", first), ("", second), ("", second))
    inlet = Inlet(consumer, {}, threading.Event())
    inlet.subscribe(["in"])
    inlet.read(9, 0)
    inlet.rewind()
    assert [item.record.offset for _ in range(3) for item in inlet.read(9, 0)] == second


def test_work_on_a_partition_that_went_and_came_back_is_void():
    consumer = ScriptedConsumer(("on_assign", [10]), ("on_revoke on_assign", [11, 10]), ("", [10]), ("on_lost", [11]))
    inlet = Inlet(consumer, {}, threading.Event())
    inlet.subscribe(["in"])
    [old] = inlet.read(9, 0)
    assert (inlet.read(9, 0), old.claim.live) == ([], False)
    [new] = inlet.read(9, 0)
    assert (consumer.sought, new.claim.live) == ([10], True)
    assert (inlet.read(9, 0), new.claim.live) == ([], False)


@pytest.mark.parametrize("stopping", [False, True])
def test_offsets_are_reported_lost_unless_a_stop_cut_the_assignment_short(stopping):
    def consume(*_):
        consumer.callbacks["on_assign"](consumer, [TopicPartition("in", 0)])
        return [Message(topic="in", partition=0, error=KafkaError(KafkaError._AUTO_OFFSET_RESET))]

    consumer, stop = ScriptedConsumer(), threading.Event()
    consumer.consume = consume
    inlet = Inlet(consumer, {}, stop)
    inlet.subscribe(["in"])
    if stopping:
        stop.set()
        assert inlet.read(9, 0) == []
    else:
        with pytest.raises(WorkerError, match="records are lost"):
            inlet.read(9, 0)


def test_a_partition_without_a_leader_is_asked_again():
    def answer(*_, **__):
        if errors:
            raise KafkaException(errors.pop())
        return 0, 7

    errors = [KafkaError(KafkaError.NOT_LEADER_FOR_PARTITION)]
    assert bounds(SimpleNamespace(get_watermark_offsets=answer), ("in", 0)) == (0, 7)


def test_a_range_is_read_past_an_end_that_comes_too_early():
    def at(offset, error=None):
        return [Message(topic="in", partition=0, offset=offset, error=error)]

    reads = [at(0), at(1, KafkaError(KafkaError._PARTITION_EOF)), at(1), at(2)]
    consumer = FaultyProducer()
    consumer.consume = lambda *_: reads.pop(0)
    batches = read_ranges(consumer, {("in", 0): range(3)}, 9, threading.Event())
    assert [record.offset for batch in batches for record in batch] == [0, 1, 2]


def test_a_failure_beside_the_main_loop_is_raised_even_from_a_nested_job():
    stop = threading.Event()

    def failing():
        with alongside(stop):
            raise WorkerError("inner")

    with pytest.raises(WorkerError, match="inner"), alongside(stop, failing):
        stop.wait(60)


def test_a_member_without_an_id_cannot_commit():
    consumer = SimpleNamespace(consumer_group_metadata=lambda: b"blank", memberid=lambda: None)
    assert Inlet(consumer, {}, threading.Event()).membership() is None


def test_a_hung_tagger_meets_its_deadline():
    released = threading.Event()
    processor = Processor([SimpleNamespace(process=lambda _: released.wait())], 0.01, threading.Event())
    processor.check()
    processor.submit([])
    with pytest.raises(WorkerError, match="timeout_seconds"):
        wait_for(Processor([None], math.inf, threading.Event(), waits_on=processor).check, "the deadline", 10)
    released.set()
    processor.close()
