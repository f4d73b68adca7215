"""`maskwire stats` on a real broker. These tests guard the corrections to Faust's private code."""

import asyncio
import json
import shutil
import subprocess
import sys
import time

import pytest
from confluent_kafka import Producer, TopicPartition
from playwright.sync_api import expect, sync_playwright

from brokers import free_port
from helpers import environment, maskwire, unavailable
from maskwire.stats.corrections import HeadersApp
from real_kafka import Running, Stage, wait_for

CANARY = b"\xffno JSON, and for nobody's eyes"


class Service:
    def __init__(self, stage):
        self.url = f"http://127.0.0.1:{(port := free_port())}"
        flags = ["--bootstrap-servers", stage.address, "--group", stage.group, "--output", stage.output]
        command = [sys.executable, "-m", "maskwire", "stats", *flags, "--port", str(port)]
        # Faust would prefer this variable to its arguments.
        self.running = Running(command, stage.folder / f"{port}.log", environment(BROKER_URL="no-such-driver://"))
        stage.keep(self.running)

    def get(self, path):
        return self.running.get(self.url + path)

    def sources(self, minutes=60):
        status, body = self.get(f"/api/stats?minutes={minutes}")
        return json.loads(body)["sources"] if status == 200 else {}

    def wait_for_events(self, source, events):
        wait_for(lambda: self.sources().get(source, {}).get("events", 0) >= events, f"{events} events of {source}")


class Writer:
    """Writes to the output as a worker does: in transactions, compressed."""

    def __init__(self, stage):
        self._topic = stage.output
        self._producer = Producer(
            stage.client | {"transactional.id": stage.group, "compression.type": "lz4", "retry.backoff.ms": 5}
        )
        self._producer.list_topics(stage.output, 30)
        self._producer.init_transactions(60)

    def write(self, source, events, partition=0, commit=True):
        """Each event is its age in minutes, and its entities."""
        self._producer.begin_transaction()
        now = time.time()
        for age, entities in events:
            headers = {"source": f"{source}:0:1", "entities": json.dumps(entities), "risk": "0.002"}
            headers = {f"maskwire.{name}": value for name, value in headers.items()}
            timestamp = int((now - age * 60) * 1000)
            self._producer.produce(self._topic, CANARY * 9, CANARY, partition, timestamp=timestamp, headers=headers)
        assert self._producer.flush(60) == 0
        (self._producer.commit_transaction if commit else self._producer.abort_transaction)()


def test_counts_hold_through_aborts_a_second_instance_and_a_replay(stage):
    stage.create(stage.output, partitions=2)
    writer, group = Writer(stage), {"group.id": f"{stage.group}.stats"}
    writer.write("sms", [(0, {"PERSON": 2})])
    writer.write("aborted", [(0, {"CARD": 1})] * 3000, commit=False)
    for number in range(120):
        writer.write("sms", [(0, {"PERSON": 2})], partition=number % 2, commit=number % 10 != 5)
    writer.write("old", [(25 * 60, {})])
    for partition in (0, 1):
        writer.write("last", [(0, {})], partition)

    first = Service(stage)
    first.wait_for_events("last", 2)
    counts = {name: (source["events"], source["entities"]) for name, source in first.sources(1440).items()}
    assert counts == {"last": (2, {}), "sms": (109, {"PERSON": 218})}

    # Uncorrected, Faust commits one transaction a second at best.
    last = {message.partition(): message.offset() + 1 for message in stage.read(stage.output)}
    with stage.consumer(**group) as consumer:
        partitions = stage.partitions(stage.output)
        wait_for(lambda: {p.partition: p.offset for p in consumer.committed(partitions, 30)} == last, "commits", 30)

    second = Service(stage).running
    assert second.process.wait(120) == 2
    assert "Run only one" in second.log
    for partition in (0, 1):
        writer.write("last", [(0, {})], partition)
    first.wait_for_events("last", 4)
    first.running.stop()

    # As after a crash between writing the counts and committing, and with the table as the only source of some.
    for deleted in stage.admin.delete_records([TopicPartition(stage.output, 0, 2)]).values():
        deleted.result(60)
    with stage.consumer(**group) as consumer:
        consumer.commit(offsets=[TopicPartition(stage.output, p, 2) for p in (0, 1)], asynchronous=False)
    for partition in (0, 1):
        writer.write("newest", [(0, {})], partition)
    third = Service(stage)
    third.wait_for_events("newest", 2)
    assert {name: source["events"] for name, source in third.sources().items()} == {"last": 4, "newest": 2, "sms": 109}
    assert not any(b"nobody" in row.value() for row in stage.read(f"{stage.group}.stats.counts"))
    assert "nobody" not in first.running.log + third.running.log


def test_resuming_twice_as_a_recovery_does_drops_no_record():
    async def records_left():
        app = HeadersApp("test")
        queue = app.topic("output").queue
        app.flow_control.resume()
        await queue.put("record")
        app.flow_control.resume()
        return queue.qsize()

    assert asyncio.run(records_left()) == 1


@pytest.fixture(scope="module")
def drifting(kafka, tmp_path_factory):
    """Every event of `sms` gained a card number five minutes ago, and `chat` is as it was."""
    with Stage(kafka, tmp_path_factory.mktemp("stats")) as stage:
        stage.create(stage.output)
        service, writer = Service(stage), Writer(stage)
        ages = [age for age in range(49, -1, -1) for _ in range(40)]
        writer.write("sms", [(age, {"PERSON": 1} | ({"CARD": 1} if age < 5 else {})) for age in ages])
        stage.produce(b"no headers", None, topic=stage.output)
        writer.write("chat", [(age, {"URL": 3}) for age in ages])
        service.wait_for_events("chat", 2000)
        yield service


def test_drift_is_signalled_for_the_topic_that_shifted(drifting):
    sources = drifting.sources()
    assert (sources["chat"]["drift"]["state"], sources["sms"]["drift"]["state"]) == ("steady", "drifting")
    assert [(s["name"], s["baseline"], s["recent"]) for s in sources["sms"]["drift"]["shifts"]] == [("CARD", 0, 1)]
    firing = [line for line in drifting.get("/metrics")[1].splitlines() if line.endswith("} 1.0")]
    assert firing == ['maskwire_drift{kind="label",topic="sms"} 1.0']


def test_only_our_routes_are_served(drifting):
    expected = dict.fromkeys(["/", "/healthz", "/readyz"], 200) | dict.fromkeys(["/table/", "/router/"], 404)
    expected |= {f"/api/stats?minutes={bad}": 400 for bad in ("0", "1441", "soon", "")}
    assert {path: drifting.get(path)[0] for path in expected} == expected


def test_the_page_draws_the_counts_from_its_own_origin(drifting):
    chromium = shutil.which("chromium") or shutil.which("google-chrome") or unavailable("the page needs Chromium")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        page, requests, errors = browser.new_page(), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: errors.append(message.text))
        page.goto(drifting.url)
        expect(page.locator(".drifting")).to_contain_text("CARD: from 0% to 100% of events", timeout=60_000)
        expect(page.locator("#notice")).to_contain_text("not counted: 2")
        expect(page.locator("#events rect")).to_have_count(100)
        page.select_option("#source", "chat")
        expect(page.locator("#entities li")).to_have_text(["URL(6,000)"], timeout=60_000)
    assert errors == []
    assert all(url.startswith(drifting.url) for url in requests)


def test_a_missing_output_is_named(kafka):
    done = maskwire("stats", "--bootstrap-servers", kafka, "--output", "no-such-topic")
    assert (done.returncode, "no-such-topic does not exist" in done.stderr) == (2, True)


def test_without_the_extra_it_says_what_to_install():
    program = "import sys; sys.modules['faust'] = None; from maskwire.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", program, "stats"], capture_output=True, text=True, env=environment())
    assert (done.returncode, "Install Maskwire's faust extra" in done.stderr) == (2, True)
