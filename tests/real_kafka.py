"""Topics, traffic and worker processes on a real broker."""

import json
import subprocess
import sys
import time
import uuid
from contextlib import closing
from urllib.error import HTTPError, URLError
from urllib.request import ProxyHandler, build_opener

from confluent_kafka import (
    Consumer,
    ConsumerGroupTopicPartitions,
    KafkaError,
    Producer,
    TopicCollection,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, NewPartitions, NewTopic

from brokers import free_port
from helpers import SECRET, environment


def wait_for(condition, what, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.1)
    return result


def header(message, name):
    return dict(message.headers())[f"maskwire.{name}"].decode()


class Running:
    def __init__(self, command, log_path, env, stdin=None):
        self._log_path = log_path
        with log_path.open("wb") as log:
            self.process = subprocess.Popen(command, stdin=stdin, stdout=log, stderr=log, env=env)

    @property
    def log(self):
        return self._log_path.read_text()

    def wait_for_log(self, text):
        wait_for(lambda: text in self.log or self.process.poll() is not None, text)
        assert text in self.log

    def get(self, url):
        """The status and body of its answer. The status is None while it does not listen."""
        assert self.process.poll() is None, self.log
        try:
            with build_opener(ProxyHandler({})).open(url, timeout=30) as response:
                return response.status, response.read().decode()
        except HTTPError as error:
            return error.code, ""
        except URLError:
            return None, ""

    def stop(self):
        self.process.terminate()
        assert self.process.wait(60) == 0, self.log


class Stage:
    def __init__(self, address, folder):
        self.address = address
        self.folder = folder
        self.group = f"test-{uuid.uuid4().hex[:10]}"
        self.input, self.output, self.review, self.dead = (
            f"{self.group}-{role}" for role in ("in", "out", "review", "dead")
        )
        self.client = {"bootstrap.servers": address, "log_level": 0}
        self.admin = AdminClient(self.client)
        self.workers = []
        self._running = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for running in self._running:
            running.process.kill()
            running.process.wait()
            print(running.log)

    def create(self, *names, partitions=1, **config):
        config = {name.replace("_", "."): str(value) for name, value in config.items()}
        for done in self.admin.create_topics([NewTopic(name, partitions, config=config) for name in names]).values():
            done.result()
        wait_for(lambda: self.admin.list_topics(timeout=10).topics.keys() >= set(names), "the topics")

    def delete(self, topic):
        self.admin.delete_topics([topic])[topic].result()
        wait_for(lambda: topic not in self.admin.list_topics(timeout=10).topics, "the topic to go")

    def empty(self, topic):
        """As retention does."""
        for done in self.admin.delete_records([TopicPartition(topic, 0, -1)]).values():
            done.result()

    def grow(self, topic, count):
        self.admin.create_partitions([NewPartitions(topic, count)])[topic].result()
        wait_for(lambda: len(self.partitions(topic)) == count, "the new partitions")

    def topic_id(self, topic):
        return str(self.admin.describe_topics(TopicCollection([topic]))[topic].result().topic_id)

    def members(self):
        return self.admin.describe_consumer_groups([self.group])[self.group].result().members

    def delete_groups(self, *groups):
        for done in self.admin.delete_consumer_groups(list(groups)).values():
            done.result()

    def reset(self, group, topic, offset):
        """As `kafka-consumer-groups --reset-offsets` does."""
        wanted = ConsumerGroupTopicPartitions(group, [TopicPartition(topic, 0, offset)])
        [partition] = self.admin.alter_consumer_group_offsets([wanted])[group].result().topic_partitions
        assert partition.error is None

    def open_transaction(self, offset):
        """A producer whose open transaction holds this offset of the group."""
        producer = Producer(self.client | {"transactional.id": uuid.uuid4().hex, "transaction.timeout.ms": 300_000})
        producer.init_transactions()
        producer.begin_transaction()
        with self.consumer() as consumer:
            producer.send_offsets_to_transaction([offset], consumer.consumer_group_metadata())
        return producer

    def produce(self, *values, topic=None, **options):
        producer = Producer(self.client | {"enable.idempotence": True})
        for value in values:
            encoded = value if value is None or isinstance(value, bytes) else json.dumps(value).encode()
            producer.produce(topic or self.input, encoded, **options)
        assert producer.flush(30) == 0

    def flags(self, *more):
        names = ["--group", self.group, "--input", self.input, "--output", self.output, "--review", self.review]
        return ["run", "--bootstrap-servers", self.address, *names, "--dead-letter", self.dead, *map(str, more)]

    def start(self, *more, program=("-m", "maskwire"), **variables):
        command = [sys.executable, *program, *self.flags("--create-topics", *more)]
        self.workers.append(self._spawn(command, **variables))
        return self.workers[-1]

    def serve_review(self, *more, **variables):
        port, token = free_port(), uuid.uuid4().hex
        command = [
            sys.executable,
            "-m",
            "maskwire",
            "review",
            *self.flags("--create-topics", "--port", port, *more)[1:],
        ]
        service = self._spawn(command, review_token=token, **variables)
        service.url, service.token = f"http://127.0.0.1:{port}", token
        service.wait_for_log("ready")
        return service

    def _spawn(self, command, **variables):
        env = environment(**{f"MASKWIRE_{k.upper()}": str(v) for k, v in ({"secret": SECRET} | variables).items()})
        return self.keep(Running(command, self.folder / f"process-{len(self._running)}.log", env))

    def keep(self, running):
        """The process is ended with the stage."""
        self._running.append(running)
        return running

    def partitions(self, topic):
        return [TopicPartition(topic, p, -2) for p in self.admin.list_topics(timeout=10).topics[topic].partitions]

    def consumer(self, **config):
        return closing(Consumer(self.client | {"group.id": self.group, "enable.auto.commit": False} | config))

    def committed(self, topic=None, group=None):
        with self.consumer(**{"isolation.level": "read_uncommitted", "group.id": group or self.group}) as consumer:
            return [partition.offset for partition in consumer.committed(self.partitions(topic or self.input), 30)]

    def is_running(self):
        assert any(worker.process.poll() is None for worker in self.workers), "every worker has exited"
        return True

    def wait_until_drained(self, topic=None, group=None):
        with self.consumer() as consumer:
            ends = [
                consumer.get_watermark_offsets(partition, 30)[1] for partition in self.partitions(topic or self.input)
            ]

        def drained():
            self.is_running()
            return all(offset >= end for offset, end in zip(self.committed(topic, group), ends, strict=True))

        wait_for(drained, "the group to catch up")

    def drain(self, *more, **variables):
        worker = self.start(*more, **variables)
        self.wait_until_drained()
        worker.stop()
        return worker

    def keys(self, topic):
        return [message.key() for message in self.read(topic)]

    def read(self, topic):
        """Every committed record, once no transaction is open."""
        partitions = self.partitions(topic)
        with self.consumer(**{"isolation.level": "read_uncommitted"}) as consumer:
            ends = {p.partition: consumer.get_watermark_offsets(p, 30)[1] for p in partitions}
        messages = []
        deadline = time.monotonic() + 60
        with self.consumer(**{"enable.partition.eof": True, "fetch.wait.max.ms": 20}) as consumer:
            consumer.assign(partitions)
            while ends:
                assert time.monotonic() < deadline, f"{topic} has an open transaction"
                for message in consumer.consume(1000, 0.05):
                    if message.error() is None:
                        messages.append(message)
                    elif message.error().code() == KafkaError._PARTITION_EOF and message.offset() >= ends.get(
                        message.partition(), 0
                    ):
                        ends.pop(message.partition(), None)
        return messages
