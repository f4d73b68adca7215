"""The promise itself, on a real broker with the shipped model."""

import json
import signal
from collections import Counter, defaultdict

import psutil
import pytest
from confluent_kafka import Producer

from helpers import SABOTAGED
from real_kafka import header, wait_for

EVENTS = 10_000
TEXTS = (
    "Hi Maria, your code is {n:06}",
    "running late, call me on 07700 9{n:05}",
    "ok see you there",
    "Ευχαριστούμε {n}",
)


class Campaign:
    def __init__(self, stage, protocol):
        self.stage = stage
        self.sources = []
        self._producer = Producer(stage.client | {"enable.idempotence": True})
        self._settings = {
            "kafka__group_protocol": protocol,
            "kafka__transaction_timeout_ms": 14_000,
            "batch__max_records": 64,
            "tagger__threads": 1,
        }
        if protocol == "classic":
            self._settings |= {"kafka__session_timeout_ms": 6000, "kafka__heartbeat_interval_ms": 500}

    def feed(self, count):
        def delivered(error, message):
            assert error is None
            self.sources.append(f"{message.topic()}:{message.partition()}:{message.offset()}")

        for n in range(len(self.sources), len(self.sources) + min(count, EVENTS - len(self.sources))):
            text = TEXTS[3 if n % 50 == 0 else n % 3].format(n=n)
            value = b"not json" if n % 97 == 0 else json.dumps({"seq": n, "text": text}).encode()
            self._producer.produce(self.stage.input, value, f"user-{n % 101}", on_delivery=delivered)
        assert self._producer.flush(30) == 0

    def join(self):
        self.feed(800)
        worker = self.stage.start(program=SABOTAGED, **self._settings)
        worker.wait_for_log("assigned")
        return worker

    def strike(self, worker, trigger, status):
        """Traffic goes on until the worker meets a batch, and with it the blow."""
        worker.process.send_signal(trigger)
        wait_for(lambda: self.feed(12) or psutil.Process(worker.process.pid).status() == status, "the blow")

    def freeze(self, worker, trigger):
        self.strike(worker, trigger, psutil.STATUS_STOPPED)
        self.feed(800)
        # Only once the group has put it out can the others finish its partitions.
        self.stage.wait_until_drained()
        worker.process.send_signal(signal.SIGCONT)

    def run(self):
        first, second, third = self.join(), self.join(), self.join()
        self.strike(first, signal.SIGUSR1, psutil.STATUS_ZOMBIE)
        self.freeze(second, signal.SIGUSR2)
        fourth = self.join()
        self.feed(800)
        third.stop()
        self.join()
        self.freeze(fourth, signal.SIGURG)
        self.feed(EVENTS)
        self.stage.wait_until_drained()

    def check(self):
        stage = self.stage
        output, review, dead = stage.read(stage.output), stage.read(stage.review), stage.read(stage.dead)
        seen = Counter(header(message, "source") for message in (*output, *review, *dead))
        assert not set(self.sources) - seen.keys(), "lost"
        assert [source for source, count in seen.items() if count > 1] == [], "duplicated"
        assert len(seen) == len(self.sources)
        by_key = defaultdict(list)
        for message in output:
            by_key[message.key()].append((message.partition(), json.loads(message.value())["seq"]))
        for key, arrivals in by_key.items():
            assert arrivals == sorted(arrivals), f"out of order: {key}"
            assert len({partition for partition, _ in arrivals}) == 1
        assert len(by_key) == 101
        assert review
        assert dead


@pytest.mark.parametrize("protocol", ["classic", "consumer"])
def test_every_event_has_one_outcome_in_order_while_workers_come_and_go(stage, protocol):
    stage.create(stage.input, partitions=6)
    campaign = Campaign(stage, protocol)
    campaign.run()
    assert len(campaign.sources) == EVENTS
    campaign.check()


def test_the_same_campaign_fails_without_the_transaction(stage, monkeypatch):
    monkeypatch.setenv("NO_TRANSACTION", "1")
    stage.create(stage.input, partitions=6)
    campaign = Campaign(stage, "classic")
    campaign.run()
    with pytest.raises(AssertionError, match="duplicated"):
        campaign.check()
