"""The review loop on a real broker, with real workers and services."""

import json
import re
import signal
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPException

import psutil

from helpers import SABOTAGED, maskwire
from maskwire.evaluation.corpus import read_corpus
from real_kafka import header, wait_for
from reviewing import Api, messages

# The model does not know this script, so every such message is held.
FOREIGN = "Ευχαριστούμε, Όλγα, για την παραγγελία σας, είναι έτοιμη και θα σας τη δώσουμε {}"
QUICK = {"kafka__session_timeout_ms": 6000, "kafka__heartbeat_interval_ms": 500, "profile": "fast"}


def hold(stage, count, partitions=3):
    stage.create(stage.input, partitions=partitions)
    for key in range(5):
        stage.produce(*({"text": FOREIGN.format(n)} for n in range(key, count, 5)), key=f"user-{key}")


def output_after_verdicts(stage):
    stage.wait_until_drained(f"{stage.review}.verdicts", group=f"{stage.review}.releases")
    return stage.read(stage.output)


def test_the_first_verdict_wins_across_clicks_instances_and_restarts(stage, tmp_path):
    hold(stage, 20)
    worker = stage.start(**QUICK)
    one, other = Api(stage.serve_review(profile="fast")), Api(stage.serve_review(**QUICK))
    items = one.wait_for_items(20)
    first_page = one.get("/api/items?limit=15")
    assert first_page["items"] + one.get(f"/api/items?after={first_page['next']}")["items"] == items
    assert [one.decide({"id": name})[0] for name in ("0-999", "77-0", "x", "0-00")] == [404] * 4

    corrected, *raced = items
    fields = [{"index": 0, "spans": [[14, 18, "PERSON"]]}]
    _, preview = one.call("POST", f"/api/items/{corrected['id']}/preview", {"action": "correct", "fields": fields})
    assert one.decide(corrected, "correct", fields=fields)[0] == 200
    status, answer = other.decide(corrected, "drop")
    assert (status, answer["verdict"]["action"], answer["verdict"]["by"]) == (409, "correct", "reviewer")

    approved = set()
    with ThreadPoolExecutor(3) as pool:
        for item in raced:
            clicks = [pool.submit(api.decide, item, act) for api, act in ((one, "approve"),) * 2 + ((other, "drop"),)]
            assert sorted(click.result()[0] for click in clicks) == [200, 409, 409]
            approved |= {item["source"]} if clicks[2].result()[0] == 409 else set()
    output = output_after_verdicts(stage)
    assert Counter(header(message, "source") for message in output) == Counter([corrected["source"], *approved])
    assert [m.value().decode() for m in output if header(m, "released") == "correct"] == [preview["event"]]
    assert "Ευχαριστούμε, <PERSON>" in preview["event"]

    # A worker that has seen none of the first verdicts still finds them.
    worker.stop()
    verdicts = stage.read(f"{stage.review}.verdicts")
    for message in verdicts:
        again = json.loads(message.value()) | {"action": "approve"}
        stage.produce(again, b"junk", topic=message.topic(), partition=message.partition())
    stage.start(**QUICK)
    assert len(output_after_verdicts(stage)) == len(output)
    assert "Όλγα" not in "".join(message.value().decode() for message in verdicts) + worker.log

    for layout in ("jsonl", "doccano"):
        done = maskwire("review", "export", tmp_path / f"{layout}.jsonl", "--as", layout, *stage.flags()[1:])
        assert done.returncode == 0, done.stderr
        examples = {example.id: example for example in read_corpus(tmp_path / f"{layout}.jsonl")}
        # The others were approved with all of their unreadable text masked, which teaches nothing.
        assert len(examples) == 1
        assert examples[f"{corrected['source']}:0"].spans == ((14, 18, "PERSON"),)


def test_killing_the_service_and_a_worker_mid_release_loses_and_doubles_nothing(stage):
    hold(stage, 120)
    worker = stage.start("--instance", "one", program=SABOTAGED, **QUICK)
    service = stage.serve_review(profile="fast")
    items = Api(service).wait_for_items(120)
    # The worker dies when released records have reached the broker, and their verdicts' offsets have not.
    worker.process.send_signal(signal.SIGUSR1)
    answered = []

    def approve(item):
        with suppress(OSError, HTTPException):
            answered.append(Api(service).decide(item)[0])
        if len(answered) >= 30:
            service.process.kill()

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(approve, items))
    wait_for(lambda: psutil.Process(worker.process.pid).status() == psutil.STATUS_ZOMBIE, "the blow")
    assert 30 <= len(answered) < 120

    stage.start("--instance", "one", **QUICK)
    api = Api(stage.serve_review(profile="fast"))
    with ThreadPoolExecutor(6) as pool:
        statuses = Counter(status for status, _ in pool.map(api.decide, items))
    assert (statuses.keys(), statuses[409] >= len(answered), api.waiting()) == ({200, 409}, True, 0)
    released = Counter(header(message, "source") for message in output_after_verdicts(stage))
    assert released == Counter(item["source"] for item in items)


def test_a_few_decisions_empty_a_queue_of_ten_thousand(stage):
    stage.create(stage.input, partitions=3)
    stage.produce(*({"text": text} for text in messages(10_000)))
    holding = {"unsure__threshold": 0, **QUICK}
    worker = stage.start(**holding)
    api = Api(stage.serve_review(profile="fast"))
    stage.wait_until_drained()
    api.wait_for_items(10_000)
    approved = []
    while groups := api.get("/api/groups")["groups"]:
        assert groups == sorted(groups, key=lambda group: -group["count"])
        status, answer = api.call("POST", "/api/wordings", groups[0])
        assert (status, answer["released"] > 0) == (201, True)
        approved.append(answer["id"])
    print(len(approved), "decisions")
    assert (20 <= len(approved) <= 40, api.waiting()) == (True, 0)
    output = output_after_verdicts(stage)
    assert len({header(message, "source") for message in output}) == len(output) == 10_000
    assert not [m for m in output if re.search(rb"\b(Amara|bee|Boateng|Grocer|kiosk)\b", m.value())]

    # A starting worker knows the approvals before its first event, and a running one hears of a withdrawal.
    worker.stop()
    stage.produce(*({"text": text} for text in messages(100)))
    worker = stage.start(**holding)
    stage.wait_until_drained()
    assert len(stage.read(stage.review)) == 10_000
    for wording_id in approved:
        assert api.call("DELETE", f"/api/wordings/{wording_id}")[0] == 200
    worker.wait_for_log("wordings in force: 0")
    stage.produce(*({"text": text} for text in messages(100)))
    api.wait_for_items(100)


def test_undecided_items_expire_without_the_page(stage):
    hold(stage, 10)
    stage.create(stage.review, partitions=3, retention_ms=3_600_000)
    worker = stage.start(**QUICK)
    service = stage.serve_review(profile="fast")
    dropped, *undecided = Api(service).wait_for_items(10)
    assert Api(service).decide(dropped, "drop")[0] == 200
    service.stop()
    worker.stop()
    assert "so held events expire after" in worker.log
    assert stage.read(stage.output) == []

    worker = stage.start(queue__expire_after_hours=0.0005, **QUICK)
    wait_for(lambda: len(stage.read(stage.output)) == 9, "expiry")
    stage.produce({"text": FOREIGN.format(10)})
    wait_for(lambda: len(stage.read(stage.output)) == 10, "the expiry of an item that had to wait")
    worker.stop()
    output = stage.read(stage.output)
    assert {(header(m, "released"), m.value()) for m in output} == {("expire", b'{"text":"<UNREADABLE>"}')}
    assert {item["source"] for item in undecided} < {header(message, "source") for message in output}

    stage.produce({"text": FOREIGN.format(11)})
    stage.start(queue__expire_after_hours=0.0001, queue__on_expiry="drop", **QUICK)
    wait_for(lambda: len(stage.read(f"{stage.review}.verdicts")) == 12, "the last verdict")
    assert len(output_after_verdicts(stage)) == 10


def test_a_verdict_on_an_audit_or_a_copy_publishes_nothing_and_audits_give_a_leak_rate(stage):
    stage.create(stage.input)
    stage.produce({"text": FOREIGN.format(0)}, *[{"text": "see you there"}] * 4)
    stage.start(queue__audit_share=1, unsure__action="mask-and-review", unsure__threshold=0.9, **QUICK)
    api = Api(stage.serve_review(profile="fast"))
    copy, leaky, *clean = api.wait_for_items(5)
    assert (copy["kind"], api.get("/api/items?kind=audit")["items"]) == ("copy", [leaky, *clean])
    assert api.decide(leaky, "correct", fields=[{"index": 0, "spans": [[4, 7, "PERSON"]]}])[0] == 200
    assert [api.decide(item)[0] for item in (copy, *clean)] == [200] * 4
    audit = api.get("/api/summary")["audit"]
    assert [round(audit[name], 2) for name in ("reviewed", "leaks", "rate", "low", "high")] == [4, 1, 0.25, 0.05, 0.7]
    assert len(output_after_verdicts(stage)) == 5
