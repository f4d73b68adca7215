"""`maskwire`, with a tagger and a producer that go wrong on order.

An order is an empty file in the folder CHAOS_ORDERS. The first worker to reach the place that it names takes it, by
adding its process id to the file's name. So every blow meets work in flight.
"""

import os
import signal
import threading
from pathlib import Path

from tracing import Trace, TracedConsumer, TracedProducer

from maskwire.cli import main
from maskwire.detect.taggers.native import NativeTagger
from maskwire.kafka import clients

ORDERS = Path(os.environ["CHAOS_ORDERS"])
FATAL_WORD = os.environ["CHAOS_FATAL_WORD"]
memory_is_gone = threading.Event()
sound_tag = NativeTagger.tag


def take(order):
    try:
        (ORDERS / order).rename(ORDERS / f"{order}.{os.getpid()}")
    except FileNotFoundError:
        return False
    return True


def faulty_tag(self, texts):
    if take("hang"):
        threading.Event().wait()
    if take("exhaust-memory"):
        memory_is_gone.set()
    if memory_is_gone.is_set() or take("fail-one-allocation"):
        bytearray(2**60)
    for text in texts:
        if FATAL_WORD in text:
            # It quotes the text, as a library's error may.
            raise ValueError(f"cannot tag {text}")
    return sound_tag(self, texts)


class FaultyProducer(TracedProducer):
    """Strikes when a transaction's records have reached the brokers, and it is not yet committed."""

    def __init__(self, config):
        super().__init__(config)
        self._work = "release" if ".releases-" in config.get("transactional.id", "") else "batch"
        self._produced = False

    def produce(self, topic, *arguments, **options):
        self._produced |= not topic.endswith(".state")
        super().produce(topic, *arguments, **options)

    def send_offsets_to_transaction(self, *arguments):
        self._strike("before-offsets")
        super().send_offsets_to_transaction(*arguments)
        self._strike("after-offsets")
        self._produced = False

    def _strike(self, moment):
        for blow in (signal.SIGKILL, signal.SIGSTOP):
            order = f"{blow.name}-{self._work}-{moment}"
            if self._produced and (ORDERS / order).exists() and self.flush(5) == 0 and take(order):
                os.kill(os.getpid(), blow)


NativeTagger.tag = faulty_tag
TracedConsumer.trace = TracedProducer.trace = Trace(Path(os.environ["CHAOS_TRACE"]))
clients.Consumer, clients.Producer = TracedConsumer, FaultyProducer
main()
