"""The group's consumer, with clients that do what real ones rarely do."""

import threading
from concurrent.futures import wait
from types import SimpleNamespace

import pytest
from confluent_kafka import KafkaError, Message, TopicPartition

from fake_clients import FaultyClient
from maskwire.core.errors import WorkerError
from maskwire.stream.consumer import GroupConsumer

LOST = KafkaError(KafkaError._AUTO_OFFSET_RESET)


class Clients:
    """They read the topic `in`, in a group whose offsets are 10. `starts` has each offset that was fetched from."""

    def __init__(self, position=lambda _: 10, delay=None):
        self.member, self.fetcher, self.starts = FaultyClient(), FaultyClient(), []
        self.member.subscribe = lambda _, **callbacks: setattr(self, "callbacks", callbacks)
        self.fetcher.incremental_assign = lambda partitions: self.starts.append(partitions[0].offset)
        offsets = SimpleNamespace(position=position, report_loss=self.lose)
        self.consumer = GroupConsumer((self.member, self.fetcher), offsets, delay)
        self.consumer.subscribe(["in"])

    def lose(self, partition, offset):
        raise WorkerError(f"records are lost at {offset}")

    def rebalance(self, events, partition=0):
        for name in events.split():
            self.callbacks[name](self.member, [TopicPartition("in", partition)])

    def read(self, *offsets, partition=0, from_member=()):
        """One read, in which the fetcher delivers these offsets or errors."""

        def delivering(items):
            fields = [{"error": at} if isinstance(at, KafkaError) else {"offset": at} for at in items]
            return lambda *_: [Message(topic="in", partition=partition, **given) for given in fields]

        wait([assignment.start for assignment in self.consumer._assignments.values()], timeout=0.5)
        self.member.consume, self.fetcher.consume = delivering(from_member), delivering(offsets)
        self.fetched = self.consumer.read(9, 0)
        return [item.record.offset for item in self.fetched if item.record]


@pytest.fixture
def clients():
    made = Clients()
    made.rebalance("on_assign")
    return made


def test_records_come_only_from_the_client_that_no_rebalance_pauses(clients):
    assert clients.read(10, 11, from_member=(10, 11)) == [10, 11]
    assert (clients.member.calls, clients.starts) == (["incremental", "pause"], [10])


def test_a_rewind_voids_what_was_read_and_fetches_from_the_groups_offset(clients):
    assert clients.read(10, 11) == [10, 11]
    old = clients.fetched[-1].assignment
    clients.consumer.rewind()
    assert (clients.read(10, 11), clients.starts, old.live) == ([10, 11], [10, 10], False)


def test_work_on_a_partition_that_went_and_came_back_is_void(clients):
    assert clients.read(10) == [10]
    old = clients.fetched[-1].assignment
    clients.rebalance("on_revoke on_assign")
    assert (clients.read(10), old.live) == ([10], False)
    new = clients.fetched[-1].assignment
    assert new.live
    clients.rebalance("on_lost")
    assert (clients.read(11), new.live) == ([], False)


def test_an_offset_that_is_gone_is_reported(clients):
    with pytest.raises(WorkerError, match="records are lost at 10"):
        clients.read(LOST)


def test_a_partition_whose_offset_is_not_known_yet_holds_up_no_other():
    known = threading.Event()
    clients = Clients(lambda partition: 10 if partition.number == 0 or known.wait(30) else None)
    clients.rebalance("on_assign", partition=1)
    clients.rebalance("on_assign", partition=0)
    assert (clients.read(10, partition=0), clients.read(0, LOST, partition=1)) == ([10], [])
    known.set()
    assert clients.read(10, partition=1) == [10]


def test_a_record_that_must_wait_holds_back_the_rest_of_its_partition():
    clients = Clients(delay=lambda record: 60 * (record.offset == 12))
    clients.rebalance("on_assign")
    assert (clients.read(10, 12, 13), clients.fetched[-1].next_offset, clients.read(14)) == ([10], 12, [])


def test_a_member_without_an_id_cannot_commit():
    member = SimpleNamespace(consumer_group_metadata=lambda: b"blank", memberid=lambda: None)
    assert GroupConsumer((member, None), None).membership() is None


@pytest.mark.parametrize("waiting", [["on_assign", "on_revoke"], ["on_assign", "", "", "on_revoke"]])
def test_the_member_closes_only_after_the_rebalances_that_were_under_way(waiting):
    clients, left = Clients(), list(waiting)
    clients.member.consume = lambda *_: clients.rebalance(left.pop(0) if left else "")
    clients.consumer.close()
    assert (clients.member.calls[0], left, clients.member.calls[-1]) == ("unsubscribe", [], "close")
