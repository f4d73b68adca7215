import threading
from concurrent.futures import wait
from types import SimpleNamespace

from helpers import record
from maskwire.core.records import Outcome, Partition, Route
from maskwire.settings.model import Batching
from maskwire.stream import loop
from maskwire.stream.consumer import Assignment, Fetched
from maskwire.stream.loop import Loop, LoopConfig
from maskwire.support.threads import Stop


def test_the_next_batch_is_handled_while_the_last_is_committed(monkeypatch):
    assignment, offsets, stop = Assignment(Partition("in", 0)), [0, 1], Stop()
    second_read, second_handled, overlapped = threading.Event(), threading.Event(), []

    def read(*_):
        if offsets == [1]:
            second_read.set()
            wait([running._in_flight[0].outcomes])
        return [Fetched(assignment, record({}, offset=offsets[0]), offsets.pop(0) + 1)] if offsets else []

    def handle(records):
        second_read.wait(10)
        if records[0].offset == 1:
            second_handled.set()
        return [Outcome(Route.PUBLISHED, [])]

    def commit(_):
        overlapped.append(second_handled.wait(5))
        stop.set()
        return True

    consumer = SimpleNamespace(subscribe=len, read=read, progress=dict, membership=object, close=list)
    monkeypatch.setattr(loop, "GroupConsumer", lambda *_: consumer)
    config, saved = LoopConfig(["in"], handle, Batching(max_wait_ms=0)), SimpleNamespace(to_commit=lambda _: ([], []))
    running = Loop(config, (None, None), saved, SimpleNamespace(commit=commit), stop)
    running.run()
    assert overlapped == [True, True]
