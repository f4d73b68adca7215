"""The group's consumer, with a client that does what a real one rarely does."""

import threading
from concurrent.futures import wait
from types import SimpleNamespace

import pytest
from confluent_kafka import KafkaError, Message, TopicPartition

from fake_clients import FaultyClient
from maskwire.core.errors import WorkerError
from maskwire.stream.consumer import GroupConsumer

LOST = KafkaError(KafkaError._AUTO_OFFSET_RESET)


class Member(FaultyClient):
    """A consumer of the topic `in`, in a group whose offsets are 10."""

    def __init__(self, position=lambda _: 10, delay=None):
        super().__init__()
        self.sought = []
        self.consumer = GroupConsumer(self, SimpleNamespace(position=position, report_loss=self.lose), delay)
        self.consumer.subscribe(["in"])

    def subscribe(self, _, **callbacks):
        self.callbacks = callbacks

    def seek(self, partition):
        self.sought.append(partition.offset)

    def lose(self, _):
        raise WorkerError("records are lost")

    def read(self, *offsets, events="", partition=0):
        """One read, in which the client runs the callbacks and then delivers these offsets or errors."""

        def consume(*_):
            for name in events.split():
                self.callbacks[name](self, [TopicPartition("in", partition)])
            fields = ({"error": at} if isinstance(at, KafkaError) else {"offset": at} for at in offsets)
            return [Message(topic="in", partition=partition, **given) for given in fields]

        wait([assignment.start for assignment in self.consumer._assignments.values()], timeout=0.5)
        self.consume = consume
        self.fetched = self.consumer.read(9, 0)
        return [item.record.offset for item in self.fetched if item.record]


def test_a_record_that_the_client_delivers_again_is_read_once_unless_it_was_rewound():
    member = Member()
    member.read(events="on_assign")
    assert member.read(10, 11) + member.read(10, 11, 12) == [10, 11, 12]
    member.consumer.rewind()
    assert (member.read(10, 11), member.sought) == ([10, 11], [10, 10])


def test_nothing_is_accepted_before_the_client_has_moved_to_the_groups_offset():
    member = Member()
    assert member.read(0, 13, LOST, events="on_assign") == []
    member.faults["refuse"] = [KafkaError(KafkaError._STATE)]
    member.seek = member.refuse
    assert member.read(14) == []
    del member.seek
    assert (member.read(10), member.sought) == ([10], [10])


def test_work_on_a_partition_that_went_and_came_back_is_void():
    member = Member()
    member.read(events="on_assign")
    assert member.read(10) == [10]
    old = member.fetched[-1].assignment
    assert (member.read(11, 10, events="on_revoke on_assign"), old.live) == ([], False)
    assert member.read(10) == [10]
    new = member.fetched[-1].assignment
    assert new.live
    assert (member.read(11, events="on_lost"), new.live) == ([], False)


def test_an_offset_that_is_gone_is_reported():
    member = Member()
    member.read(events="on_assign")
    with pytest.raises(WorkerError, match="records are lost"):
        member.read(LOST)


def test_a_partition_whose_offset_is_not_known_yet_holds_up_no_other():
    known = threading.Event()
    member = Member(lambda partition: 10 if partition.number == 0 or known.wait(30) else None)
    member.read(events="on_assign", partition=1)
    member.read(events="on_assign", partition=0)
    assert (member.read(10, partition=0), member.read(10, partition=1)) == ([10], [])
    known.set()
    assert member.read(10, partition=1) == [10]


def test_a_record_that_must_wait_holds_back_the_rest_of_its_partition():
    member = Member(delay=lambda record: 60 * (record.offset == 12))
    member.read(events="on_assign")
    assert (member.read(10, 12, 13), member.fetched[-1].next_offset, member.read(14)) == ([10], 12, [])


def test_a_member_without_an_id_cannot_commit():
    consumer = SimpleNamespace(consumer_group_metadata=lambda: b"blank", memberid=lambda: None)
    assert GroupConsumer(consumer, None).membership() is None
