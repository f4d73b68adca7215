"""`maskwire`, with a producer that can be made to die or freeze at the worst moment.

That moment is when a batch's records have reached the broker, and its offsets are not yet committed. SIGUSR1 arms a
`kill -9` there; SIGUSR2 a freeze before the offsets are sent; SIGURG a freeze after they are sent. After
SIGWINCH, the call that sends them never returns, as happens when a coordinator dies.
With NO_TRANSACTION set, records and offsets are written separately, as a worker without transactions would.
"""

import os
import signal
import threading

from confluent_kafka import Consumer, Producer

from maskwire.cli import main
from maskwire.kafka import clients

armed = set()
consumers = {}


def strike(trigger, blow):
    if trigger in armed:
        armed.remove(trigger)
        os.kill(os.getpid(), blow)


class SabotagedProducer(Producer):
    produced = False

    def produce(self, topic, *arguments, **options):
        self.produced |= not topic.endswith(".state")
        super().produce(topic, *arguments, **options)

    def send_offsets_to_transaction(self, offsets, membership):
        produced, self.produced = self.produced, False
        if produced:
            self.flush()
            strike(signal.SIGUSR1, signal.SIGKILL)
            strike(signal.SIGUSR2, signal.SIGSTOP)
            if signal.SIGWINCH in armed:
                armed.remove(signal.SIGWINCH)
                print("no answer will come", flush=True)
                threading.Event().wait()
        self.send_offsets(offsets, membership)
        if produced:
            strike(signal.SIGURG, signal.SIGSTOP)

    def send_offsets(self, offsets, membership):
        super().send_offsets_to_transaction(offsets, membership)


class PlainProducer(SabotagedProducer):
    def __init__(self, config):
        own = {name: value for name, value in config.items() if not name.startswith("transaction")}
        super().__init__(own | {"enable.idempotence": True})
        self.group = config.get("transactional.id", "").rpartition("-")[0]

    def send_offsets(self, offsets, membership):
        consumers[self.group].commit(offsets=offsets, asynchronous=False)

    def init_transactions(self, *_):
        pass

    begin_transaction = commit_transaction = abort_transaction = init_transactions


class RememberedConsumer(Consumer):
    def __init__(self, config):
        super().__init__(config)
        self.group = config["group.id"]

    def subscribe(self, *arguments, **callbacks):
        consumers[self.group] = self
        super().subscribe(*arguments, **callbacks)

    def commit(self, **options):
        """The same moment in the at-least-once mode. The groups that release and expire have a dot."""
        if not os.environ.get("NO_TRANSACTION") and "." not in self.group:
            strike(signal.SIGUSR1, signal.SIGKILL)
        return super().commit(**options)


clients.Producer = PlainProducer if os.environ.get("NO_TRANSACTION") else SabotagedProducer
clients.Consumer = RememberedConsumer
for number in (signal.SIGUSR1, signal.SIGUSR2, signal.SIGURG, signal.SIGWINCH):
    signal.signal(number, lambda received, _: armed.add(received))
main()
