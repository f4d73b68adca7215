import threading

import pytest
from confluent_kafka import KafkaError, TopicPartition

from fake_clients import FaultyClient
from maskwire.core.errors import WorkerError
from maskwire.core.records import Send, Topic
from maskwire.stream.commit import AtLeastOnce, Commit
from maskwire.stream.transaction import Transactions
from maskwire.support.threads import Stop


def transactions_of(producer, timeout=20):
    made = Transactions(lambda: producer, Stop(), timeout)
    producer.calls.clear()
    return made


def commit(producer, transactions=None):
    batch = Commit([Send(Topic("out"), None, b"")], [], [TopicPartition("in", 0, 1)], b"member")
    return (transactions or transactions_of(producer)).commit(batch)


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
            "begin produce send init",
        ),
    ],
)
def test_each_kind_of_error_gets_its_response(faults, committed, calls):
    producer = FaultyClient(**faults)
    assert commit(producer) == committed
    assert [call for call in producer.calls if call != "purge"] == calls.split()


@pytest.mark.parametrize("code", [KafkaError.MSG_SIZE_TOO_LARGE, KafkaError._STATE, KafkaError._FENCED])
def test_a_record_that_was_not_produced_is_never_committed_past(code):
    producer = FaultyClient(produce=[KafkaError(code)] * 5)
    transactions = transactions_of(producer)
    with pytest.raises(WorkerError):
        assert not any(commit(producer, transactions) for _ in range(5))
    assert "commit" not in producer.calls


def test_aborts_without_progress_end_the_worker_but_rebalances_do_not():
    producer = FaultyClient(commit_transaction=[MOVED_ON] * 20 + [REFUSED] * 5)
    transactions = transactions_of(producer, 20)
    assert not any(commit(producer, transactions) for _ in range(24))
    with pytest.raises(WorkerError, match="5 transactions in a row"):
        commit(producer, transactions)


@pytest.mark.parametrize("call", ["send_offsets_to_transaction", "commit_transaction"])
def test_a_call_that_is_never_answered_is_settled_by_a_new_producer_once_the_brokers_are_back(call):
    stuck, fresh, released = FaultyClient(), FaultyClient(init_transactions=[RETRIABLE] * 10), threading.Event()
    setattr(stuck, call, lambda *_: released.wait(30))
    transactions = Transactions(iter([stuck, fresh]).__next__, Stop(), 0.5)
    assert [commit(None, transactions), commit(None, transactions)] == [False, True]
    assert fresh.calls == ["init"] * 11 + ["begin", "produce", "send", "commit"]
    released.set()


def test_a_stop_does_not_wait_for_an_at_least_once_commit_that_gets_no_answer(monkeypatch):
    monkeypatch.setattr("maskwire.stream.commit.SECONDS_TO_COMMIT", 0.01)
    consumer, stop, released = FaultyClient(), Stop(), threading.Event()
    consumer.commit = lambda **_: stop.set() or released.wait(30)
    assert not commit(None, AtLeastOnce(FaultyClient(), consumer, stop))
    released.set()
