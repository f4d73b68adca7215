"""`maskwire demo`."""

import secrets
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing

from confluent_kafka import Consumer, Producer, TopicPartition
from rich.console import Console
from rich.text import Text

from maskwire.cli import options
from maskwire.demo_traffic import sample_records
from maskwire.detect.taggers.loading import load_tagger
from maskwire.errors import WorkerError
from maskwire.pipeline import Pipeline, Topics
from maskwire.records import Record, Topic
from maskwire.settings.model import Settings
from maskwire.stream.clients import TIMEOUT, to_record
from maskwire.stream.worker import Worker
from maskwire.tomlfiles import validate

_TOPICS = {"input": "raw", "output": "anonymized", "review": "review", "dead_letter": "dead-letters"}
_SECONDS_TO_FINISH = 120


def demo(model: options.Model = None, device: options.Device = None) -> None:
    """Run the real worker on an embedded cluster, with sample traffic."""
    # The embedded cluster lives as long as this producer, and makes a topic when it is first asked for.
    producer = Producer({"test.mock.num.brokers": 1, "log_level": 0})
    broker = next(iter(producer.list_topics(timeout=TIMEOUT).brokers.values()))
    address = f"{broker.host}:{broker.port}"
    sizes = {name: len(producer.list_topics(name, TIMEOUT).topics[name].partitions) for name in _TOPICS.values()}
    topics = Topics({name: Topic(name, size) for name, size in sizes.items()})
    chosen = {"model": model or "default", "device": device or "auto"}
    settings = validate(Settings, {"bootstrap_servers": address, "group": "demo", **_TOPICS, **chosen})
    tagger = load_tagger(settings)
    samples = sample_records()
    for key, value in samples:
        producer.produce(_TOPICS["input"], value, key, partition=0)
    producer.flush(TIMEOUT)

    stop = threading.Event()
    worker = Worker(settings, [Pipeline(settings, tagger, secrets.token_bytes(32), topics)], topics, stop)
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(worker.run)
        try:
            results = _collect(address, sizes, len(samples), running)
        finally:
            stop.set()
    running.result()
    console = Console(highlight=False, soft_wrap=True)
    for offset, (_, value) in enumerate(samples):
        console.print(Text(f"\nbefore  {value.decode()}", "dim"))
        console.print(_after(results[f"{_TOPICS['input']}:0:{offset}"]))
    console.print(f"\n{worker.tally.summary()}")


def _collect(address: str, sizes: dict[str, int], count: int, running: Future[None]) -> dict[str, Record]:
    results: dict[str, Record] = {}
    deadline = time.monotonic() + _SECONDS_TO_FINISH
    with closing(Consumer({"bootstrap.servers": address, "group.id": "demo-reader", "log_level": 0})) as consumer:
        written = [name for name in sizes if name != _TOPICS["input"]]
        consumer.assign([TopicPartition(name, partition, 0) for name in written for partition in range(sizes[name])])
        while len(results) < count and not running.done():
            if time.monotonic() > deadline:
                raise WorkerError(f"the demo's worker did not finish in {_SECONDS_TO_FINISH} s")
            for record in (to_record(message) for message in consumer.consume(count, 0.1) if not message.error()):
                results[_header(record, "source")] = record
    return results


def _after(record: Record) -> Text:
    if record.topic != _TOPICS["output"]:
        outcome = "held for review" if record.topic == _TOPICS["review"] else "dead letter"
        return Text(f"after   {outcome}: {_header(record, 'reason')}", "yellow")
    text = Text(f"after   {(record.value or b'').decode()}")
    text.highlight_regex(r"<[A-Z]+>", "bold green")
    return text


def _header(record: Record, name: str) -> str:
    return (dict(record.headers)[f"maskwire.{name}"] or b"").decode()
