"""Metrics, probes, logs, replay and the at-least-once mode."""

import json
import signal
import threading
import urllib.request
from collections import Counter
from types import SimpleNamespace

import psutil
from prometheus_client.parser import text_string_to_metric_families

from brokers import free_port
from helpers import SABOTAGED, maskwire, record
from maskwire.service.pool import PipelinePool
from maskwire.service.probes import Probes
from maskwire.settings.model import Batching, Settings, TaggerSettings
from maskwire.support.threads import in_background
from real_kafka import header, wait_for


def fetch(port, path):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://127.0.0.1:{port}{path}") as answer:
        return answer.read().decode()


def scrape(port):
    families = text_string_to_metric_families(fetch(port, "/metrics"))
    return {(s.name.removeprefix("maskwire_"), *s.labels.values()): s.value for f in families for s in f.samples}


def test_metrics_and_json_logs_tell_what_happened_and_quote_nothing(stage):
    stage.create(stage.input)
    stage.produce(
        {"text": "write to zanna@example.com"}, {"text": "Ευχαριστούμε για την παραγγελία, είναι στον δρόμο"}, b"zanna"
    )
    port = free_port()
    worker = stage.start("--http-port", port, "--threshold", 0.9, http_host="127.0.0.1")
    worker.wait_for_log("ready")
    assert (fetch(port, "/readyz"), fetch(port, "/healthz")) == ("ready\n", "healthy\n")
    stage.wait_until_drained()
    wait_for(lambda: scrape(port).get(("partition_lag", "0", stage.input)) == 0, "the lag to be reported")
    metrics = scrape(port)
    assert [metrics["events_total", outcome, stage.input] for outcome in ("published", "held", "dead-letter")] == [
        1
    ] * 3
    counts = [("entities_total", "EMAIL"), ("dead_letters_total", "not-json"), ("risk_count",), ("batch_records_sum",)]
    assert [metrics[name] for name in counts] == [1, 1, 2, 3]
    assert [metrics["languages_total", language] for language in ("en", "other")] == [1, 1]
    assert metrics["stage_seconds_count", "commit"] >= 1
    [published] = stage.read(stage.output)
    [info] = [name for name in metrics if name[0] == "info"]
    assert {header(published, "model"), header(published, "policy")} < set(info)
    worker.stop()
    assert {json.loads(line)["level"] for line in worker.log.splitlines()} == {"info", "warning"}
    assert "zanna" not in str(metrics) + worker.log


def test_health_fails_while_the_tagger_hangs():
    released = threading.Event()
    hanging = SimpleNamespace(process=lambda _: released.wait() and [], update_wordings=len, model="hanging")
    probes = Probes(Settings(tagger=TaggerSettings(timeout_seconds=0.02)))
    probes.pool = PipelinePool([hanging], Batching(), 0.02)
    assert [probes.answer(path)[0] for path in ("/healthz", "/readyz", "/other")] == [200, 503, 404]
    in_background(lambda: probes.pool.process([record({})]))
    wait_for(lambda: probes.answer("/healthz")[0] == 503, "health to fail", 10)
    released.set()
    wait_for(lambda: probes.answer("/healthz")[0] == 200, "health to return", 10)


def test_replay_sends_each_dead_letter_through_once(stage):
    stage.create(stage.input, partitions=2)
    stage.create(stage.dead, max_message_bytes=2000)
    headers = [("trace", b"t1"), ("maskwire.source", b"forged:0:0")]
    stage.produce({"text": "ok " * 40}, {"text": "ok " * 900}, b"not json", headers=headers, partition=1)
    stage.drain(limits__max_bytes=100)
    assert ["maskwire.omitted" in dict(letter.headers()) for letter in stage.read(stage.dead)] == [False, True, False]
    (config := stage.folder / "fixed.toml").write_text("unsure.threshold = 1\nheaders.keep = ['trace']")
    runs = [maskwire("replay", *stage.flags("--config", config)[1:]) for _ in range(2)]
    assert [run.stdout for run in runs] == [
        "replayed: 2 published, 0 held, 1 dead-letter (1 not-json)\n",
        "replayed: 0 published, 0 held, 1 dead-letter (1 not-json)\n",
    ], runs
    output = stage.read(stage.output)
    assert [
        (header(m, "source"), header(m, "replayed"), m.partition(), dict(m.headers())["trace"]) for m in output
    ] == [(f"{stage.input}:1:{offset}", "true", 1, b"t1") for offset in (0, 1)]
    letters = stage.read(stage.dead)
    assert (letters[-1].value(), header(letters[-1], "letter")) == (b"", f"0:{letters[2].offset()}")
    assert header(letters[-1], "source") == header(letters[2], "source")


def test_at_least_once_uses_no_transaction_and_loses_nothing_to_a_kill(stage):
    stage.create(stage.input, partitions=2)
    stage.produce(*({"seq": n} for n in range(500)))
    options = {"delivery": "at-least-once", "kafka__session_timeout_ms": 6000, "kafka__heartbeat_interval_ms": 500}
    worker = stage.start(program=SABOTAGED, **options)
    stage.wait_until_drained()
    worker.process.send_signal(signal.SIGUSR1)
    stage.produce(*({"seq": n} for n in range(500, 600)))
    wait_for(lambda: psutil.Process(worker.process.pid).status() == psutil.STATUS_ZOMBIE, "the blow")
    stage.drain(**options)
    output = stage.read(stage.output)
    seen = Counter(json.loads(message.value())["seq"] for message in output)
    assert (seen.keys(), max(seen.values())) == (set(range(600)), 2)
    # A transaction's marker would take an offset.
    assert len(output) == sum({message.partition(): message.offset() + 1 for message in output}.values())
