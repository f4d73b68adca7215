"""The manual's Faust agent, run as the manual says."""

import asyncio
import json
import re
import sys
import threading
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import AsyncMock

from helpers import SECRET, environment
from maskwire import Anonymized, SetupError
from maskwire.stats import anonymize_stream
from real_kafka import Running, header

MANUAL = Path(__file__).parents[2] / "docs" / "statistics.md"
UNSURE = {"text": "Ευχαριστούμε, Όλγα, για την παραγγελία σας, είναι έτοιμη και θα σας τη δώσουμε"}
CUT_EMOJI = "thank you \ud83d"
DEEP = json.loads("[" * 50 + "]" * 50)


def start_example(stage, change=lambda code: code):
    [code] = re.findall(r"```python\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)
    names = {"sms": stage.input, "sms.anonymized": stage.output, "sms.unsure": stage.review, "sms.dead": stage.dead}
    for theirs, ours in (names | {"sms-anonymizer": stage.group}).items():
        code = code.replace(f'"{theirs}"', f'"{ours}"')
    name = f"sms{len(stage.workers)}"
    (stage.folder / f"{name}.py").write_text(change(code.replace("localhost:9092", stage.address)))
    command = [sys.executable, "-m", "faust", "--datadir", stage.folder / "data", "-A", name, "worker", "--without-web"]
    env = environment(MASKWIRE_SECRET=SECRET, PYTHONPATH=str(stage.folder))
    stage.workers.append(Running(command, stage.folder / f"{name}.log", env))
    stage._running.append(stage.workers[-1])
    return stage.workers[-1]


def test_the_example_loses_nothing_even_when_publishing_fails(stage):
    stage.create(stage.input, stage.output, stage.review, stage.dead)
    sure = [{"n": n, "email": "someone@example.org", "text": CUT_EMOJI} for n in range(9)]
    stage.produce(*sure[:3], UNSURE, b"{Olga", DEEP, None, *sure[3:], key=b"\xff")

    def fail_at_offset_8(code):
        code = code.replace("    return await", "    assert event.message.offset != 8\n    return await")
        return code.replace("publish, unsure", "publish, max_records=1, unsure")

    assert start_example(stage, fail_at_offset_8).process.wait(120) != 0
    assert stage.committed()[0] <= 8
    worker = start_example(stage)
    stage.wait_until_drained()
    worker.stop()

    published = {message.value() for message in stage.read(stage.output)}
    assert b"null" in published
    events = sorted(map(json.loads, published - {b"null"}), key=lambda event: event["n"])
    assert events == [{"n": n, "email": "<EMAIL>", "text": CUT_EMOJI} for n in range(9)]
    held = stage.read(stage.review)[0]
    assert (held.key(), json.loads(held.value()), header(held, "source")) == (b"\xff", UNSURE, f"{stage.input}:0:3")
    letters = {header(message, "reason"): message.value() for message in stage.read(stage.dead)}
    assert letters == {"not-json": b"{Olga", "too-deep": json.dumps(DEEP).encode()}
    assert not any("Olga" in worker.log or "someone" in worker.log for worker in stage.workers)


class Stream:
    """One batch, with what `anonymize_stream` uses of a Faust stream."""

    def __init__(self, *values):
        place = {"topic": "sms", "partition": 0, "timestamp": 1, "key": None, "headers": ()}
        self.events = [
            SimpleNamespace(key=None, value=value, message=SimpleNamespace(**place, offset=offset, value=value))
            for offset, value in enumerate(values)
        ]
        self.ack = AsyncMock()
        conf = SimpleNamespace(producer_max_request_size=1000)
        self.app = SimpleNamespace(conf=conf, crash=AsyncMock(), producer=AsyncMock())

    async def noack_take(self, *_):
        yield self.events

    def run(self, anonymize_many, publish):
        anonymizer = SimpleNamespace(anonymize_records=lambda records: anonymize_many([int(r.value) for r in records]))
        asyncio.run(anonymize_stream(self, anonymizer, publish, unsure="unsure", dead_letter="dead"))


def all_sure(events):
    return [Anonymized(event, 0, False, {}) for event in events]


def test_a_batch_is_anonymized_in_one_call_off_the_loop():
    calls, stream = [], Stream(b"1", b"2")

    def anonymize_many(events):
        calls.append((events, threading.current_thread() is threading.main_thread()))
        return all_sure(events)

    stream.run(anonymize_many, AsyncMock())
    assert (calls, stream.ack.await_count) == ([([1, 2], False)], 2)


def test_a_failed_delivery_stops_the_app_and_acknowledges_nothing():
    async def publish(*_):
        delivery = asyncio.Future()
        delivery.set_exception(TimeoutError())
        return delivery

    stream = Stream(b"1")
    stream.run(all_sure, publish)
    assert (type(stream.app.crash.await_args.args[0]), stream.ack.await_count) == (TimeoutError, 0)


def test_an_unsure_record_that_is_too_large_to_send_is_a_dead_letter():
    stream, publish = Stream(b"1" * 2000), AsyncMock()
    stream.run(lambda events: [Anonymized(events[0], 0.9, True, {})], publish)
    topic, *_, headers = stream.app.producer.send.await_args.args
    assert (topic, dict(headers)["maskwire.reason"], publish.await_count) == ("dead", b"too-large-for-review", 0)


def test_a_stream_that_faust_decodes_is_refused():
    stream = Stream({"text": "decoded"})
    stream.run(all_sure, AsyncMock())
    assert (type(stream.app.crash.await_args.args[0]), stream.ack.await_count) == (SetupError, 0)
