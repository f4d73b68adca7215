"""The checker finds each kind of damage that is put in on purpose, and nothing else."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from confluent_kafka import Producer

from chaos.checker import POISON, SEQ, Evidence, Findings, Record, check, not_stored, read_topic

NAME = "Zorvakisk"
CLEAN = Findings([], [], [], [], [])
RELEASED = ("maskwire.released", b"expire")


def outcome(topic, offset, seq, *headers, partition=0):
    value = json.dumps({"seq": seq, "text": "<PERSON>"}).encode()
    source = ("maskwire.source", f"in:0:{seq}".encode())
    return Record(topic, partition, offset, 1000 + seq, b"pseudonym", value, [source, *headers])


@pytest.fixture
def evidence():
    """Four events of one key are published, one is held and then released, and one is poison."""
    inputs = [Record("in", 0, n, n, b"key", json.dumps({"seq": n, "text": NAME}).encode(), []) for n in range(5)]
    inputs.append(Record("in", 0, 5, 5, b"key", b"{", [(POISON, b"yes")]))
    output = [*(outcome("out", offset, seq) for offset, seq in enumerate((0, 2, 3, 4))), outcome("out", 4, 1, RELEASED)]
    review = [
        outcome("review", 0, 1, ("maskwire.kind", b"held")),
        outcome("review", 1, 2, ("maskwire.kind", b"copy")),
    ]
    dead = [outcome("dead", 0, 5)._replace(value=b"{")]
    return Evidence(inputs, output, review, dead, [NAME, "7700 900123"], {"log": b"ready\n"}, held_are_released=True)


def test_an_acknowledged_event_is_looked_for_by_its_number_even_if_its_receipt_has_no_offset():
    inputs = [Record("in", 0, n, 0, None, None, [(SEQ, b"%d" % n)]) for n in range(3)]
    assert not_stored({0: "in:0:0", 1: None, 2: "in:0:1", 3: None, 4: "in:0:4"}, inputs) == [2, 3, 4]


def test_sound_work_has_no_findings(evidence):
    assert check(evidence) == CLEAN


@pytest.mark.parametrize(
    ("topic", "index", "place"),
    [("output", 1, "in:0:2"), ("output", 4, "in:0:1"), ("review", 0, "in:0:1"), ("dead", 0, "in:0:5")],
)
def test_lost(evidence, topic, index, place):
    del getattr(evidence, topic)[index]
    assert check(evidence) == CLEAN._replace(lost=[place])


@pytest.mark.parametrize(
    ("topic", "extra", "place"),
    [
        ("output", outcome("out", 5, 0), "in:0:0"),
        ("output", outcome("out", 5, 1, RELEASED), "in:0:1"),
        ("output", outcome("out", 5, 3, RELEASED), "in:0:3"),
        ("review", outcome("review", 2, 3, ("maskwire.kind", b"held")), "in:0:3"),
        ("dead", outcome("dead", 1, 5)._replace(value=b"{"), "in:0:5"),
    ],
)
def test_duplicated(evidence, topic, extra, place):
    getattr(evidence, topic).append(extra)
    assert check(evidence) == CLEAN._replace(duplicated=[place])


@pytest.mark.parametrize("resizes", [[], [(0, 5000)]])
def test_out_of_order_within_a_partition(evidence, resizes):
    evidence.output[1:3] = outcome("out", 1, 3), outcome("out", 2, 2)
    evidence.resizes = resizes
    assert check(evidence) == CLEAN._replace(out_of_order=["in:0:3"])


@pytest.mark.parametrize(
    ("resizes", "found"), [([], ["in:0:4"]), ([(0, 1001)], ["in:0:4"]), ([(2000, 3000)], ["in:0:4"]), ([(0, 1003)], [])]
)
def test_a_key_may_change_partition_only_while_partitions_are_added(evidence, resizes, found):
    evidence.output[3] = outcome("out", 0, 4, partition=1)
    evidence.resizes = resizes
    assert check(evidence) == CLEAN._replace(out_of_order=found)


@pytest.mark.parametrize(
    "change",
    [
        {"key": b"\xff" + NAME.upper().encode()},
        {"value": b'{"seq": 0, "text": "call +44 7700 900123"}'},
        {"headers": [("maskwire.source", b"in:0:0"), ("session", NAME.encode())]},
        {"headers": [("maskwire.source", b"in:0:0"), (NAME, None)]},
    ],
)
def test_planted_in_the_output(evidence, change):
    evidence.output[0] = evidence.output[0]._replace(**change)
    assert check(evidence) == CLEAN._replace(planted=["out:0:0"])


def test_planted_in_a_log(evidence):
    evidence.logs["log"] += json.dumps({"message": f"cannot tag\n{NAME}"}).encode()
    assert check(evidence) == CLEAN._replace(planted=["log:2"])


def test_wrong_outcomes(evidence):
    evidence.output[0] = evidence.output[0]._replace(value=evidence.output[1].value)
    evidence.output.append(outcome("out", 5, 99))
    evidence.dead.append(outcome("dead", 1, 4)._replace(value=evidence.inputs[4].value))
    del evidence.output[3]
    assert check(evidence) == CLEAN._replace(wrong=["out:0:0", "out:0:5", "dead:0:1"])


def test_damage_done_to_a_real_workers_topics_is_found(stage):
    def findings():
        topics = (read_topic(stage.address, name) for name in (stage.input, stage.output, stage.review, stage.dead))
        return check(Evidence(*topics, [NAME], {"worker": worker.log.encode()}))

    def forge(seq, text="<PERSON>"):
        value = json.dumps({"seq": seq, "text": text})
        forger.produce(stage.output, value, headers={"maskwire.source": f"{stage.input}:0:{seq}"})

    events = [{"seq": seq, "first_name": NAME, "text": f"Hi {NAME}"} for seq in range(14)]
    stage.create(stage.input)
    stage.produce(*events[:10], key=NAME)
    worker = stage.drain("--profile", "fast", "--threshold", 1)
    forger = Producer(stage.client | {"transactional.id": f"{stage.group}-forger"})
    forger.init_transactions(60)
    forger.begin_transaction()
    forge(0, NAME)
    forger.flush(60)
    forger.abort_transaction(60)
    assert findings() == CLEAN

    stage.produce(*events[10:], key=NAME)
    forger.begin_transaction()
    for seq in (3, 12, 11):
        forge(seq)
    forge(13, NAME)
    forger.commit_transaction(60)
    found = findings()
    assert found[:3] == tuple([f"{stage.input}:0:{seq}"] for seq in (10, 3, 12))
    assert (len(found.planted), found.wrong) == (1, [])


def test_the_checker_loads_nothing_of_the_worker():
    code = "import sys, checker; print([name for name in sys.modules if name.startswith('maskwire')])"
    done = subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parent, capture_output=True, text=True)
    assert done.stdout == "[]\n", done.stderr
