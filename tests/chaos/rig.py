"""Brokers, workers, traffic and a reader, kept going by one thread while a fault waits for something."""

import random
import time
from contextlib import ExitStack, closing
from typing import NamedTuple

from confluent_kafka import KafkaError, KafkaException, TopicCollection
from confluent_kafka.admin import AdminClient, NewPartitions, NewTopic

from chaos.cluster import NODES, Cluster
from chaos.fleet import DEAD, OUTPUT, REVIEW, Fleet
from chaos.reader import LATE_SECONDS, Reader
from chaos.traffic import INPUT, Traffic

WORKERS = 2
TRANSACTIONS, OFFSETS = "__transaction_state", "__consumer_offsets"
_FIRST_PARTITIONS = 6
_TICK = 0.03


class Stop(NamedTuple):
    """`backlog` counts the events that had no outcome when SIGTERM was sent."""

    status: int
    seconds: float
    backlog: int


class Rig(ExitStack):
    """Every wait raises TimeoutError once it has lasted `options.patience` seconds."""

    def __init__(self, options, folder):
        super().__init__()
        self.options = options
        self.folder = folder
        self.dice = random.Random(options.seed)
        self.partitions = _FIRST_PARTITIONS
        self.stops, self.resizes = [], []
        self.struck_at = 0.0
        self.cluster = self.enter_context(closing(Cluster(folder)))
        self.fleet = Fleet(folder, self.cluster.address, options.protocol, options.tagger_timeout, options.late_wakeups)
        self.callback(self.fleet.close)
        # These clients find their way back quickly, so that what is timed is the workers' recovery.
        client = {"bootstrap.servers": self.cluster.address, "log_level": 0, "reconnect.backoff.max.ms": 500}
        client |= {"topic.metadata.refresh.interval.ms": 1000}
        self.traffic = Traffic(client, options.seed)
        self.reader = self.enter_context(closing(Reader(client)))
        self._admin = AdminClient(client)
        self._first_undecided = 0

    def start(self):
        self.cluster.start(*NODES)
        self.wait(self._has_every_node, "the brokers to start")
        for name in (INPUT, OUTPUT, REVIEW, DEAD):
            topic = NewTopic(name, self.partitions, len(NODES))
            self._ask(self._admin.create_topics, topic, name, KafkaError.TOPIC_ALREADY_EXISTS)
        self.wait_for_replicas(INPUT, OUTPUT, REVIEW, DEAD)
        for name in (OUTPUT, REVIEW, DEAD):
            self.reader.follow(name, range(self.partitions))
        self.scale(WORKERS)

    def wait(self, condition, what):
        deadline = time.monotonic() + self.options.patience
        while not (result := condition()):
            if time.monotonic() > deadline:
                raise TimeoutError(f"waited {self.options.patience:g} s for {what}")
            self._tick()
        return result

    def pause(self, seconds):
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            self._tick()

    def strike(self):
        """Recovery is timed from now."""
        self.struck_at = time.time()

    def order(self, name):
        """Have a worker go wrong as faulty_worker.py describes, and return that worker."""
        (self.fleet.orders / name).touch()
        worker = self.wait(lambda: self.fleet.taker_of(name), f"a worker to take the order {name}")
        self.strike()
        return worker

    def catch_up(self):
        """Until every event sent so far has an outcome."""
        count = self.traffic.sent

        def is_done():
            places, decided = self.traffic.places, self.reader.decided
            while (place := places.get(self._first_undecided, "unsent")) is None or place in decided:
                self._first_undecided += 1
            return self._first_undecided >= count

        self.wait(is_done, "every event's outcome")

    def settle(self):
        """Until all workers are at work, and the backlog that built up meanwhile is gone too."""
        self.pause(0.5)
        self.wait(self.fleet.is_at_work, "the workers to get partitions")
        # On a machine that is too busy, events are always late.
        for _ in range(4):
            began = time.monotonic()
            self.catch_up()
            if time.monotonic() - began < LATE_SECONDS:
                break

    def any_worker(self):
        self.wait(self.fleet.is_at_work, "the workers to get partitions")
        return self.fleet.supervised[self.dice.choice(sorted(self.fleet.supervised))]

    def stop(self, *workers):
        began, backlog = time.monotonic(), self.traffic.sent - len(self.reader.decided)
        for worker in workers:
            self.fleet.supervised.pop(worker.instance).process.terminate()
        running = list(workers)
        while running:
            for worker in self.wait(lambda: [w for w in running if w.has_exited], "an exit on SIGTERM"):
                running.remove(worker)
                self.stops.append(Stop(worker.process.returncode, round(time.monotonic() - began, 2), backlog))

    def scale(self, count):
        wanted = [f"w{number + 1}" for number in range(count)]
        self.wait(self.fleet.is_at_work, "the workers to get partitions")
        self.stop(*(worker for instance, worker in self.fleet.supervised.items() if instance not in wanted))
        for instance in wanted:
            if instance not in self.fleet.supervised:
                self.fleet.start(instance)
        self.wait(self.fleet.is_at_work, "the workers to get partitions")

    def leader_of(self, topic):
        return self.dice.choice(self.wait_for_replicas(topic)).leader.id

    def wait_for_replicas(self, *topics):
        """The topics' partitions, once each has a leader and all its replicas in sync."""

        def in_sync():
            self.pause(0.2)
            asked = self._admin.describe_topics(TopicCollection(list(topics)), request_timeout=3)
            try:
                partitions = [partition for future in asked.values() for partition in self._result(future).partitions]
            except KafkaException:
                return None
            return all(p.leader and len(p.isr) == len(NODES) for p in partitions) and partitions

        return self.wait(in_sync, "the replicas to be in sync")

    def grow(self, topic, count):
        self._ask(self._admin.create_partitions, NewPartitions(topic, count), topic, KafkaError.INVALID_PARTITIONS)

    def delete_group(self, name):
        """Once its last member has left or timed out."""
        self._ask(self._admin.delete_consumer_groups, name, name, KafkaError.GROUP_ID_NOT_FOUND)

    def _ask(self, call, request, name, done_already):
        """Asks until it is done. A request whose answer was lost may have been carried out."""

        def is_done():
            self.pause(0.2)
            try:
                return self._result(call([request], request_timeout=5)[name]) is None
            except KafkaException as error:
                return error.args[0].code() == done_already

        self.wait(is_done, f"{call.__name__} of {name}")

    def _has_every_node(self):
        self.pause(0.2)
        try:
            return len(self._result(self._admin.describe_cluster(request_timeout=3)).nodes) == len(NODES)
        except KafkaException:
            return False

    def _result(self, future):
        self.wait(future.done, "the brokers to answer")
        return future.result()

    def _tick(self):
        self.cluster.check()
        self.fleet.supervise()
        self.traffic.pump()
        self.reader.poll(_TICK)
