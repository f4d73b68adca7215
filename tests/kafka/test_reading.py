from concurrent.futures import Future
from itertools import cycle
from types import SimpleNamespace
from unittest.mock import Mock

from confluent_kafka import KafkaError, KafkaException, Message

from fake_clients import FaultyClient
from maskwire.core.records import Partition
from maskwire.kafka.cluster import Cluster
from maskwire.kafka.reader import Reader


def test_topics_are_described_though_some_brokers_have_not_heard_of_them():
    known = SimpleNamespace(name="new", topic_id="id", partitions=[SimpleNamespace(replicas=[1, 2, 3])])
    unknown = KafkaException(KafkaError(KafkaError.UNKNOWN_TOPIC_OR_PART))

    def answering(*answers):
        turns = cycle(answers)

        def answer():
            future, given = Future(), next(turns)
            (future.set_exception if given is unknown else future.set_result)(given)
            return future

        return answer

    described, configured = answering(unknown, known), answering(unknown, {})
    cluster = object.__new__(Cluster)
    cluster.admin = SimpleNamespace(
        create_topics=lambda *_, **__: {"new": Mock()},
        describe_topics=lambda *_, **__: {"new": described()},
        describe_configs=lambda resources, **_: {resources[0]: configured()},
    )
    cluster.create("new", 1, 3, {})
    assert cluster.topic("new").partitions == 1
    assert cluster.replicas("new") == 3


def test_a_partition_without_a_leader_is_asked_again():
    def answer(*_, **__):
        if errors:
            raise KafkaException(errors.pop())
        return 0, 7

    errors = [KafkaError(KafkaError.NOT_LEADER_FOR_PARTITION)]
    assert Reader(SimpleNamespace(get_watermark_offsets=answer)).bounds(Partition("in", 0)) == range(7)


def test_a_range_is_read_past_an_end_that_comes_too_early():
    def at(offset, error=None):
        return [Message(topic="in", partition=0, offset=offset, error=error)]

    reads = [at(0), at(1, KafkaError(KafkaError._PARTITION_EOF)), at(1), at(2)]
    consumer = FaultyClient()
    consumer.consume = lambda *_: reads.pop(0)
    batches = Reader(consumer).read({Partition("in", 0): range(3)})
    assert [record.offset for batch in batches for record in batch] == [0, 1, 2]
