"""One worker on cores of its own, with fresh topics and a reader of what it commits."""

import os
import random
import subprocess
import sys
import threading
import time
import uuid
from pathlib import Path

import orjson
import psutil
from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic
from workloads import bare_event

PEERS = str(Path(__file__).with_name("peers.py"))
PARTITIONS = 4
CORES = sorted(os.sched_getaffinity(0))
ENVIRONMENT = os.environ | {"MASKWIRE_SECRET": "a secret for benchmarks only", "OMP_NUM_THREADS": "1"}


def command_of(name, verb):
    if name in ("default", "fast", "accurate"):
        return [sys.executable, "-m", "maskwire", verb, "--profile", name, "--device", "cpu"]
    return [os.environ["PRIVACY_FILTER_PYTHON"] if name == "privacy-filter" else sys.executable, PEERS, name, verb]


class Rig:
    def __init__(self, address, name, event=bare_event, processes=1, cached=False, partitions=PARTITIONS):
        self._event, self._dice, self._processes = event, random.Random(0), processes
        self._client = {"bootstrap.servers": address, "log_level": 0}
        self._name = name
        self._environment = ENVIRONMENT if cached else ENVIRONMENT | {"MASKWIRE_TAGGER__CACHED_TEXTS": "0"}
        self._group = f"bench-{uuid.uuid4().hex[:8]}"
        self._topics = {role: f"{self._group}-{role}" for role in ("input", "output", "review", "dead-letter")}
        self._admin = AdminClient(self._client)
        for done in self._admin.create_topics(
            [NewTopic(topic, partitions) for topic in self._topics.values()]
        ).values():
            done.result()
        self._producer = Producer(self._client | {"enable.idempotence": True, "queue.buffering.max.messages": 0})
        self._reader = Consumer(
            self._client | {"group.id": "unused", "fetch.wait.max.ms": 50, "fetch.queue.backoff.ms": 10}
        )
        written = (self._topics["output"], self._topics["review"])
        self._reader.assign(
            [TopicPartition(topic, partition, 0) for topic in written for partition in range(partitions)]
        )
        self._sent = 0
        self.received = 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._worker.kill()
        self._worker.wait()
        self._reader.close()
        for done in self._admin.delete_topics(list(self._topics.values())).values():
            done.result()

    def start(self):
        """Returns the seconds until the worker is ready to join its group."""
        flags = [part for role, topic in self._topics.items() for part in (f"--{role}", topic)]
        command = [
            *command_of(self._name, "run"),
            "--bootstrap-servers",
            self._client["bootstrap.servers"],
            "--group",
            self._group,
            *flags,
            *(["--processes", str(self._processes)] if self._processes > 1 else []),
        ]
        began = time.monotonic()
        self._worker = subprocess.Popen(
            command,
            env=self._environment,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: os.sched_setaffinity(0, CORES[-self._processes :]),
        )
        self._process = psutil.Process(self._worker.pid)
        lines = []
        for line in self._worker.stderr:
            if "ready: " in line:
                threading.Thread(target=self._worker.stderr.read, daemon=True).start()
                return time.monotonic() - began
            lines.append(line)
        raise RuntimeError(f"{self._name} did not start:\n{''.join(lines)}")

    def send(self, texts, flush=True):
        for text in texts:
            self._producer.produce(
                self._topics["input"], orjson.dumps(self._event(text, self._dice)), b"user-%d" % self._sent
            )
            self._sent += 1
        if flush:
            self._producer.flush()

    def receive(self, timeout):
        """The delays, in seconds, of the records that have become readable."""
        if self._worker.poll() is not None:
            raise RuntimeError(f"{self._name} exited with {self._worker.returncode}")
        messages = [message for message in self._reader.consume(10_000, timeout) if not message.error()]
        self.received += len(messages)
        now = time.time()
        return [now - int(dict(message.headers())["maskwire.timestamp"]) / 1000 for message in messages]

    def drain(self):
        delays = []
        while self.received < self._sent:
            delays += self.receive(0.005)
        return delays

    def cpu_seconds(self):
        """Of all its processes and threads, those of Kafka's client included."""
        return sum(sum(process.cpu_times()[:2]) for process in (self._process, *self._process.children(recursive=True)))

    def megabytes(self):
        return self._process.memory_info().rss / 1e6

    def peak_megabytes(self):
        status = Path(f"/proc/{self._worker.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
