"""Kafka forgets idle groups and transactional ids, and deletes old records. Nothing may repeat or vanish unsaid."""

import json
import shutil
import signal
import subprocess
import sys

import pytest
from confluent_kafka import TopicPartition

from brokers import LOCAL_KAFKA, free_port, wait_until_ready
from helpers import FIXTURES, SABOTAGED, maskwire, unavailable
from real_kafka import Stage, header, wait_for

HELD = "Ευχαριστούμε, Όλγα, για την παραγγελία"
AT_ONCE = {"queue__expire_after_hours": 0.0001, "profile": "fast"}


def numbers(stage):
    return [json.loads(message.value())["seq"] for message in stage.read(stage.output)]


def wait_for_output(stage, count):
    wait_for(lambda: stage.is_running() and len(stage.read(stage.output)) >= count, f"{count} events")


@pytest.mark.parametrize(("protocol", "start"), [("classic", "earliest"), ("consumer", "latest")])
def test_groups_that_have_lost_their_offsets_go_on_where_they_were(stage, protocol, start):
    stage.create(stage.input, stage.output)
    options = {"start": start, "kafka__group_protocol": protocol, **AT_ONCE}
    worker = stage.start(**options)
    worker.wait_for_log(f"assigned {stage.input}")
    stage.produce({"seq": 0}, {"seq": 1, "text": HELD})
    wait_for_output(stage, 2)
    worker.stop()

    stage.delete_groups(stage.group, f"{stage.review}.releases", f"{stage.review}.expiry")
    stage.produce({"seq": 2}, {"seq": 3, "text": HELD})
    worker = stage.start(**options)
    wait_for_output(stage, 4)
    stage.wait_until_drained(f"{stage.review}.verdicts", f"{stage.review}.releases")
    assert numbers(stage) == [0, 1, 2, 3]
    assert len(stage.read(f"{stage.review}.verdicts")) == 2


def test_the_start_holds_for_every_partition_even_if_the_first_worker_never_commits(stage):
    stage.create(stage.input, partitions=2)
    stage.produce({"seq": 0}, partition=1)
    blocker = stage.open_transaction(TopicPartition(stage.input, 1, 0))
    worker = stage.start("--start", "latest", profile="fast")
    wait_for(lambda: stage.committed()[0] == 0, "the other partition's start")
    worker.stop()
    blocker.abort_transaction()
    stage.produce({"seq": 1}, partition=1)
    stage.drain("--start", "latest", profile="fast")
    assert numbers(stage) == [1]


def test_a_replay_whose_group_is_gone_repeats_nothing(stage):
    stage.create(stage.input)
    stage.produce({"seq": 0, "text": "ok " * 40})
    stage.drain(limits__max_bytes=100)
    assert "1 published" in maskwire("replay", *stage.flags()[1:]).stdout
    stage.delete_groups(f"{stage.dead}.replay")
    assert "0 published" in maskwire("replay", *stage.flags()[1:]).stdout
    assert numbers(stage) == [0]


def test_an_operators_reset_of_the_input_is_obeyed_and_one_of_the_releases_repeats_nothing(stage):
    stage.create(stage.input, stage.output)
    stage.produce({"seq": 0, "text": HELD}, {"seq": 1}, {"seq": 2})
    worker = stage.start(**AT_ONCE)
    wait_for_output(stage, 3)
    worker.stop()
    stage.reset(stage.group, stage.input, 2)
    stage.reset(f"{stage.review}.releases", f"{stage.review}.verdicts", 0)
    stage.start(**AT_ONCE)
    stage.wait_until_drained()
    stage.wait_until_drained(f"{stage.review}.verdicts", f"{stage.review}.releases")
    assert sorted(numbers(stage)) == [0, 1, 2, 2]


def test_a_group_of_the_first_release_carries_on_and_is_remembered_from_then_on(stage):
    """That release left bare offsets and no state topic. Its expiry stopped before markers, which retention takes."""
    stage.create(stage.input, stage.review)
    stage.produce(b"", b"", b"", topic=stage.review)
    stage.reset(f"{stage.review}.expiry", stage.review, 1)
    stage.empty(stage.review)
    stage.produce({"seq": 0}, {"seq": 1})
    stage.reset(stage.group, stage.input, 2)
    worker, key = stage.start(), f"{stage.group} {stage.input}:0".encode()
    wait_for(lambda: "ready" in worker.log and key in stage.keys(f"{stage.review}.state"), "a checkpoint")
    stage.wait_until_drained(stage.review, f"{stage.review}.expiry")
    worker.stop()
    stage.delete_groups(stage.group)
    stage.produce({"seq": 2})
    stage.drain()
    assert numbers(stage) == [2]


def test_state_records_of_format_1_are_understood(stage):
    state = f"{stage.review}.state"
    stage.create(stage.input)
    stage.create(state, partitions=2, cleanup_policy="compact")
    names = {"$GROUP": stage.group, "$IN": stage.input, "$OUT": stage.output, "$ID": stage.topic_id(stage.input)}
    stored = (FIXTURES / "state-1.jsonl").read_text()
    for name, value in names.items():
        stored = stored.replace(name, value)
    for record in map(json.loads, stored.splitlines()):
        stage.produce(record["value"], topic=state, key=record["key"], partition=record["partition"])
    stage.produce({"seq": 0}, {"seq": 1}, {"seq": 2})
    assert "another secret" in maskwire(*stage.flags("--create-topics"), secret="not the secret of the fixture").stderr
    stage.drain()
    assert numbers(stage) == [2]


def test_held_events_that_retention_took_stop_the_worker_and_fail_the_check(stage):
    stage.create(stage.input)
    stage.produce(*[{"text": HELD}] * 10)
    stage.drain()
    stage.empty(stage.review)
    check = maskwire("check", *stage.flags()[1:])
    assert (check.returncode, f"FAIL  offsets      records are lost: {stage.review}" in check.stdout) == (2, True)
    worker = stage.start()
    assert worker.process.wait(60) == 1
    assert all(part in worker.log for part in ("Held events", "are lost", "--skip-lost-offsets"))
    worker = stage.start("--skip-lost-offsets")
    stage.wait_until_drained(stage.review, f"{stage.review}.expiry")
    worker.stop()
    assert maskwire("check", *stage.flags()[1:]).returncode == 0


@pytest.fixture
def forgetful(tmp_path):
    """A stage on a broker that forgets a transactional id after two idle seconds."""
    port, log_path = free_port(), tmp_path / "broker.log"
    short = ("transactional.id.expiration.ms=2000", "transaction.remove.expired.transaction.cleanup.interval.ms=200")
    if not (shutil.which("java") and shutil.which("mvn")):
        unavailable("a broker with settings of its own needs Java 17 and Maven")
    command = [sys.executable, LOCAL_KAFKA, f"--port={port}", *(f"--set={setting}" for setting in short)]
    with log_path.open("wb") as log, subprocess.Popen(command, stdout=log, stderr=log) as broker:
        try:
            wait_until_ready(f"127.0.0.1:{port}", broker, log_path)
            with Stage(f"127.0.0.1:{port}", tmp_path) as stage:
                yield stage
        finally:
            broker.terminate()


def test_a_worker_outlives_its_transactional_id(forgetful):
    stage = forgetful
    stage.create(stage.input)
    stage.produce({"text": HELD})
    worker = stage.start(queue__expire_after_hours=10 / 3600, queue__on_expiry="drop", profile="fast")
    wait_for(lambda: "ready" in worker.log and stage.read(f"{stage.review}.verdicts"), "the item to be dropped")
    stage.wait_until_drained(f"{stage.review}.verdicts", f"{stage.review}.releases")
    stage.produce({"seq": 1})
    stage.wait_until_drained()
    worker.stop()
    assert numbers(stage) == [1]
    assert "settling a transaction" in worker.log


def test_a_transaction_that_gets_no_answer_is_settled_inside_the_process(stage):
    stage.create(stage.input)
    worker = stage.start(program=SABOTAGED, kafka__transaction_timeout_ms=6000, profile="fast")
    worker.wait_for_log(f"assigned {stage.input}")
    worker.process.send_signal(signal.SIGWINCH)
    stage.produce(*({"seq": n} for n in range(50)))
    stage.wait_until_drained()
    assert (numbers(stage), "it got no answer" in worker.log) == (list(range(50)), True)

    worker.process.send_signal(signal.SIGWINCH)
    stage.produce({"seq": 50})
    wait_for(lambda: worker.log.count("no answer will come") == 2, "a second transaction to hang")
    worker.stop()
    stage.drain(profile="fast")
    assert [header(m, "source") for m in stage.read(stage.output)] == [f"{stage.input}:0:{n}" for n in range(51)]


def test_an_offset_that_an_open_transaction_holds_stalls_no_other_partition(stage):
    stage.create(stage.input, stage.output, partitions=2)
    stranger = stage.open_transaction(TopicPartition(stage.input, 0, 0))
    for partition in (0, 1):
        stage.produce({"seq": partition}, partition=partition)
    stage.start(profile="fast")
    wait_for_output(stage, 1)
    assert numbers(stage) == [1]
    stranger.abort_transaction()
    wait_for_output(stage, 2)
