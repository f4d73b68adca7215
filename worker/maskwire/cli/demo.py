"""`maskwire demo`."""

import secrets
import threading
import time
from contextlib import closing
from typing import Annotated

from confluent_kafka import Consumer, Producer, TopicPartition
from rich.console import Console
from rich.text import Text
from typer import Option

from maskwire.cli import options
from maskwire.demo_traffic import endless_records, sample_records
from maskwire.detect.taggers.loading import load_tagger
from maskwire.errors import WorkerError
from maskwire.pipeline import Pipeline, Topics
from maskwire.records import Record, Topic, own_header
from maskwire.review.login import Logins
from maskwire.service import Service
from maskwire.settings.model import Settings
from maskwire.stream.clients import TIMEOUT, to_record
from maskwire.stream.probes import Probes
from maskwire.stream.tally import Tally
from maskwire.stream.threads import alongside, stop_on_signal
from maskwire.tomlfiles import validate

_TOPICS = {"input": "raw", "output": "anonymized", "review": "review", "dead_letter": "dead-letters"}
_SECONDS_TO_FINISH = 120
_SECONDS_BETWEEN_EVENTS = 0.5
_FIRST_BURST = 120


def demo(
    model: options.Model = None,
    device: options.Device = None,
    serve: Annotated[bool, Option("--serve", help="Keep running, with traffic and the review page.")] = False,
    port: Annotated[int, Option(min=0, max=65_535, help="The review page's port.")] = 8080,
) -> None:
    """Run the real worker on an embedded cluster, with sample traffic."""
    stop = stop_on_signal()
    # The embedded cluster lives as long as this producer, and makes a topic when it is first asked for.
    producer = Producer({"test.mock.num.brokers": 1, "log_level": 0})
    broker = next(iter(producer.list_topics(timeout=TIMEOUT).brokers.values()))
    token, secret = secrets.token_hex(12), secrets.token_bytes(32)
    reviewing = {"review_token": token, "queue": {"audit_share": 0.05 * serve}}
    chosen = {"model": model or "default", "device": device or "auto", **reviewing}
    address = f"{broker.host}:{broker.port}"
    settings = validate(Settings, {"bootstrap_servers": address, "group": "demo", **_TOPICS, **chosen})
    names = [*_TOPICS.values(), settings.verdicts, settings.wordings]
    topics = Topics(
        {name: Topic(name, len(producer.list_topics(name, TIMEOUT).topics[name].partitions)) for name in names}
    )
    service = Service(settings, [Pipeline(settings, load_tagger(settings), secret, topics)], topics, stop)
    tallies: list[Tally] = []
    console = Console(highlight=False, soft_wrap=True)
    with (
        closing(Consumer({"bootstrap.servers": address, "group.id": "demo-reader", "log_level": 0})) as consumer,
        alongside(stop, lambda: tallies.append(service.work(Probes(settings)))),
    ):
        written = [topics[name] for name in _TOPICS.values() if name != _TOPICS["input"]]
        consumer.assign([TopicPartition(t.name, partition, 0) for t in written for partition in range(t.partitions)])
        _show_samples(producer, consumer, console, stop)
        if serve and not stop.is_set():
            # Here, so that the plain demo does not wait for Flask.
            from maskwire.review.server import listen, serving

            listener, page = listen("127.0.0.1", port)
            previews = Pipeline(settings, load_tagger(settings), secret, topics)
            with serving(settings, Logins(settings), previews, listener, stop):
                console.print(f"\nThe review page is at {page}#token={token}", style="bold")
                console.print("Events that you release appear below. Ctrl-C stops.")
                _keep_sending(producer, consumer, console, stop)
    for tally in tallies:
        console.print(f"\n{tally.summary()}")


def _show_samples(producer: Producer, consumer: Consumer, console: Console, stop: threading.Event) -> None:
    samples = sample_records()
    for key, value in samples:
        producer.produce(_TOPICS["input"], value, key, partition=0)
    producer.flush(TIMEOUT)
    results: dict[str | None, Record] = {}
    deadline = time.monotonic() + _SECONDS_TO_FINISH
    while len(results) < len(samples):
        if stop.is_set():
            return
        if time.monotonic() > deadline:
            raise WorkerError(f"the demo's worker did not finish in {_SECONDS_TO_FINISH} s")
        results |= {own_header(r, "source"): r for r in _read(consumer, 0.1) if own_header(r, "kind") != "audit"}
    for offset, (_, value) in enumerate(samples):
        console.print(Text(f"\nbefore  {value.decode()}", "dim"))
        console.print(_shown("after   ", results[f"{_TOPICS['input']}:0:{offset}"]))


def _keep_sending(producer: Producer, consumer: Consumer, console: Console, stop: threading.Event) -> None:
    for number, (key, value) in enumerate(endless_records()):
        if stop.is_set():
            return
        producer.produce(_TOPICS["input"], value, key)
        for record in _read(consumer, _SECONDS_BETWEEN_EVENTS if number > _FIRST_BURST else 0):
            if how := own_header(record, "released"):
                console.print(_shown(f"{how:8}", record))


def _read(consumer: Consumer, seconds: float) -> list[Record]:
    return [to_record(message) for message in consumer.consume(1000, seconds) if message.error() is None]


def _shown(lead: str, record: Record) -> Text:
    if record.topic != _TOPICS["output"]:
        outcome = "held for review" if record.topic == _TOPICS["review"] else "dead letter"
        return Text(f"{lead}{outcome}: {own_header(record, 'reason')}", "yellow")
    text = Text(lead + (record.value or b"").decode())
    text.highlight_regex(r"<[A-Z]+>", "bold green")
    return text
