"""The real worker on an embedded cluster, with sample traffic."""

import secrets
import time
from contextlib import closing

from confluent_kafka import Producer
from rich.console import Console
from rich.text import Text

from maskwire.core.errors import WorkerError
from maskwire.core.records import Record, Topic, Topics
from maskwire.detect.taggers.loading import load_tagger
from maskwire.kafka.clients import TIMEOUT, Clients
from maskwire.kafka.cluster import Cluster
from maskwire.kafka.reader import Reader
from maskwire.pipeline.formats.headers import own_header
from maskwire.pipeline.pipeline import Pipeline
from maskwire.review.page.login import Logins
from maskwire.service.demo_traffic import endless_records, sample_records
from maskwire.service.probes import Probes
from maskwire.service.tally import Tally
from maskwire.service.wiring import Wiring
from maskwire.service.worker import work
from maskwire.settings.model import Settings
from maskwire.settings.toml import validate
from maskwire.support.threads import Stop, alongside

_TOPICS = {"input": "raw", "output": "anonymized", "review": "review", "dead_letter": "dead-letters"}
_SECONDS_TO_FINISH = 120
_SECONDS_BETWEEN_EVENTS = 0.5
_FIRST_BURST = 120


def run_demo(chosen: dict[str, str], page_port: int | None, stop: Stop) -> None:
    """Prints what becomes of the sample events. With a port, it then serves the review page until `stop` is set."""
    # The embedded cluster lives as long as this producer, and makes a topic when it is first asked for.
    producer = Producer({"test.mock.num.brokers": 1, "log_level": 0})
    broker = next(iter(producer.list_topics(timeout=TIMEOUT).brokers.values()))
    token, secret = secrets.token_hex(12), secrets.token_bytes(32)
    reviewing = {"review_token": token, "queue": {"audit_share": 0 if page_port is None else 0.05}}
    where = {"bootstrap_servers": f"{broker.host}:{broker.port}", "group": "demo", **_TOPICS}
    settings = validate(Settings, {**where, **reviewing, **chosen})
    names = [*_TOPICS.values(), settings.verdicts, settings.wordings, settings.state]
    # The embedded cluster has no controller, so it answers no question that the admin client asks of one.
    cluster = Cluster(Clients.of(settings), wait=False)
    topics = Topics({n: Topic(n, len(producer.list_topics(n, TIMEOUT).topics[n].partitions)) for n in names})
    wiring = Wiring(settings, cluster, topics, [Pipeline(settings, load_tagger(settings), secret, topics)], stop)
    tallies: list[Tally] = []
    console = Console(highlight=False, soft_wrap=True)
    with (
        closing(Reader(cluster.clients.reader())) as reader,
        alongside(stop, lambda: tallies.append(work(wiring, Probes(settings)))),
    ):
        reader.follow(dict.fromkeys(topics.partitions(settings.written), 0))
        _show_samples(producer, reader, console, stop)
        if page_port is not None and not stop.is_set():
            # Here, so that the plain demo does not wait for Flask.
            from maskwire.review.page.server import listen, serving

            listener, page = listen("127.0.0.1", page_port)
            previews = Pipeline(settings, load_tagger(settings), secret, topics)
            with serving(settings, cluster, topics, Logins(settings), previews, listener, stop):
                console.print(f"\nThe review page is at {page}#token={token}", style="bold")
                console.print("Events that you release appear below. Ctrl-C stops.")
                _keep_sending(producer, reader, console, stop)
    for tally in tallies:
        console.print(f"\n{tally.summary()}")


def _show_samples(producer: Producer, reader: Reader, console: Console, stop: Stop) -> None:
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
        results |= {own_header(r, "source"): r for r in _read(reader, 0.1) if own_header(r, "kind") != "audit"}
    for offset, (_, value) in enumerate(samples):
        console.print(Text(f"\nbefore  {value.decode()}", "dim"))
        console.print(_shown("after   ", results[f"{_TOPICS['input']}:0:{offset}"]))


def _keep_sending(producer: Producer, reader: Reader, console: Console, stop: Stop) -> None:
    for number, (key, value) in enumerate(endless_records()):
        if stop.is_set():
            return
        producer.produce(_TOPICS["input"], value, key)
        for record in _read(reader, _SECONDS_BETWEEN_EVENTS if number > _FIRST_BURST else 0):
            if how := own_header(record, "released"):
                console.print(_shown(f"{how:8}", record))


def _read(reader: Reader, seconds: float) -> list[Record]:
    return [item.record for item in reader.poll(1000, seconds) if item.record]


def _shown(lead: str, record: Record) -> Text:
    if record.topic != _TOPICS["output"]:
        outcome = "held for review" if record.topic == _TOPICS["review"] else "dead letter"
        return Text(f"{lead}{outcome}: {own_header(record, 'reason')}", "yellow")
    text = Text(lead + (record.value or b"").decode())
    text.highlight_regex(r"<[A-Z]+>", "bold green")
    return text
