"""`maskwire run` on a real broker."""

import base64
import json
import os
import re
import signal
import socket
import time
from datetime import UTC, datetime

import psutil
import pytest
from confluent_kafka import Producer, TopicPartition
from confluent_kafka.admin import ConfigResource

from brokers import free_port
from helpers import maskwire
from real_kafka import header, wait_for

GATEWAY_EVENT = {
    "message_id": "8f14e45f-ceea-467f-a0e6-0123456789ab",
    "account_sid": "AC9f2b7c01d4e6488aa35b10c7e9f04d21",
    "user_id": 7340021,
    "from": "+447700900123",
    "to": 14155550142,
    "body": "Hi Maria, your parcel arrives at 14 Alder Road today",
    "status": "delivered",
    "direction": "outbound-api",
    "encoding": "GSM-7",
    "country": "GB",
    "date_created": "Tue, 03 Mar 2026 09:15:02 +0000",
    "sent_at": "2026-03-03T09:15:04.120Z",
    "ts": 1772529304120,
    "num_segments": "1",
    "price": -0.0075,
    "price_unit": "USD",
    "error_code": 30003,
    "dlr": {"requested": True, "stat": "DELIVRD", "retry_after": None},
}


def config_of(stage, topic):
    resource = ConfigResource("topic", topic)
    return {name: entry.value for name, entry in stage.admin.describe_configs([resource])[resource].result().items()}


def test_planted_data_reaches_neither_the_output_nor_the_log(stage):
    stage.create(stage.input)
    event = {
        "text": "Hello, this is Rosalind Okonkwo, card 4111 1111 1111 1111, mail rosa.o@example.org",
        "meta": {"thread": [{"note": "ring Thaddeus on +44 7700 900456"}], "callback": 447700900789},
        "first_name": "will",
        "pin": 4821,
        "lat": 51.50735,
        "path": [[-0.12776, 51.50853]],
        "seen_by": {"+14155550199": True, "dana@example.org": True, "Priya Raghavan": True},
    }
    headers = [("x-user", b"Bartholomew"), ("maskwire.source", b"forged")]
    stage.produce(event, key=b"+447700900321", headers=headers)
    stage.produce(b'{"text": "Ignatius Vane, broken', b"\xff Ignatius", {"text": "Γεια, είμαι η Όλγα"}, key=b"Ignatius")
    worker = stage.drain("--threshold", 0.95)

    [published] = stage.read(stage.output)
    assert header(published, "source") == f"{stage.input}:0:0"
    everything = f"{published.key()} {published.value().decode()} {published.headers()} {worker.log}".replace(
        stage.group, ""
    )
    planted = "Rosalind Okonkwo 4111 rosa.o Thaddeus 900456 900789 will 4821 51.50 0.1277 5550199 dana Priya Raghavan"
    for value in [*planted.split(), "900321", "Bartholomew", "forged", "Ignatius", "Όλγα"]:
        assert f"{value}" not in everything.replace(header(published, "timestamp"), "")
    assert len(json.loads(published.value())["seen_by"]) == 3
    assert [(header(m, "reason"), m.value()[:1]) for m in stage.read(stage.dead)] == [
        ("not-json", b"{"),
        ("not-utf8", b"\xff"),
    ]
    [held] = [json.loads(message.value()) for message in stage.read(stage.review)]
    assert (held["kind"], held["fields"][0]["text"]) == ("held", "Γεια, είμαι η Όλγα")
    assert base64.b64decode(held["original"]["key"]) == b"Ignatius"


def test_a_gateway_event_stays_useful_under_flags_alone(stage):
    stage.create(stage.input)
    stage.produce(GATEWAY_EVENT, GATEWAY_EVENT | {"status": "failed"}, key=b"7340021")
    stage.produce(None, key=b"7340021")
    stage.drain()

    *messages, tombstone = stage.read(stage.output)
    first, second = (json.loads(message.value()) for message in messages)
    ids = ("message_id", "account_sid", "user_id")
    assert {name for name in GATEWAY_EVENT if first[name] != GATEWAY_EVENT[name]} == {*ids, "from", "to", "body"}
    assert [type(value) for value in first.values()] == [type(value) for value in GATEWAY_EVENT.values()]
    assert first["body"] == "Hi <PERSON>, your parcel arrives at <LOCATION> today"
    assert second == first | {"status": "failed"}
    assert messages[0].key() == tombstone.key() == str(first["user_id"]).encode()
    assert tombstone.value() is None


def test_real_messages_get_the_routes_that_tag_prints(stage, shared):
    files = sorted((shared / "data" / "eval").glob("*.jsonl"))
    lines = [line for file in files for line in file.read_bytes().splitlines() if "text" in json.loads(line)]
    stage.create(stage.input)
    lines = [json.dumps({"text": json.loads(line)["text"]}).encode() for line in lines]
    stage.produce(*lines)
    stage.drain()
    routes = [json.loads(line)["route"] for line in maskwire("tag", stdin=b"\n".join(lines)).stdout.splitlines()]
    for topic, route in ((stage.output, "publish"), (stage.review, "review")):
        offsets = [int(header(message, "source").rpartition(":")[2]) for message in stage.read(topic)]
        assert offsets == [offset for offset in range(len(lines)) if routes[offset] == route]


def test_created_topics_are_like_the_input(stage):
    stage.create(stage.input, partitions=3, cleanup_policy="compact")
    stage.produce({"text": "Γεια, είμαι η Όλγα"}, key=b"k")
    stage.drain()
    assert {len(stage.partitions(topic)) for topic in (stage.output, stage.review, stage.dead)} == {3}
    assert config_of(stage, stage.output)["cleanup.policy"] == "compact"
    for topic in (stage.review, stage.dead):
        config = config_of(stage, topic)
        assert (config["cleanup.policy"], config["retention.ms"]) == ("delete", str(7 * 86_400_000))
    assert [message.value() for message in stage.read(stage.output)] == [b'{"text":"<UNREADABLE>"}']
    assert stage.read(stage.review) == []


def test_records_that_a_topic_cannot_take_do_not_stop_their_batch(stage):
    stage.create(stage.input)
    stage.create(stage.output, stage.dead, max_message_bytes=4000)
    small = [{"text": f"fine {number}"} for number in range(100)]
    stage.produce(*small, {"pin": ["1"] * 500}, os.urandom(9000), *small)
    stage.drain("--threshold", 1)
    assert len(stage.read(stage.output)) == 200
    grown, huge = stage.read(stage.dead)
    assert (header(grown, "reason"), json.loads(grown.value())) == ("too-large-once-masked", {"pin": ["1"] * 500})
    assert (header(huge, "source"), header(huge, "omitted")) == (f"{stage.input}:0:101", "key,value,headers")


def test_a_header_name_that_is_not_utf8_does_not_stop_the_partition(stage):
    stage.create(stage.input)
    stage.produce({"text": "one"}, headers=[(b"\xff\xfe", b"x")])
    stage.produce({"text": "two"})
    stage.drain()
    assert len(stage.read(stage.output)) == 2


def test_aborted_input_is_not_read_and_markers_are_passed(stage):
    stage.create(stage.input)
    producer = Producer(stage.client | {"transactional.id": f"{stage.group}-upstream"})
    producer.init_transactions()
    for text, finish in (("kept", producer.commit_transaction), ("aborted", producer.abort_transaction)):
        producer.begin_transaction()
        producer.produce(stage.input, json.dumps({"text": text}))
        producer.flush()
        finish()
    stage.drain()
    assert [message.value() for message in stage.read(stage.output)] == [b'{"text":"kept"}']


@pytest.mark.parametrize("processes", [1, 3])
def test_sigterm_under_load_exits_0_and_the_next_worker_goes_on(stage, processes):
    stage.create(stage.input, stage.output)
    stage.produce(*({"seq": number, "text": "see you soon"} for number in range(20_000)))
    worker = stage.start("--processes", processes)
    wait_for(lambda: stage.committed()[0] > 0, "a first commit")
    worker.process.send_signal(signal.SIGTERM)
    assert worker.process.wait(60) == 0
    assert len(stage.read(stage.output)) == stage.committed()[0]
    stage.drain("--processes", processes)
    assert [json.loads(message.value())["seq"] for message in stage.read(stage.output)] == list(range(20_000))


def test_a_tagging_process_that_dies_ends_the_worker_without_a_commit(stage):
    stage.create(stage.input)
    worker = stage.start("--processes", 2)
    worker.wait_for_log("assigned")
    for child in psutil.Process(worker.process.pid).children():
        child.kill()
    stage.produce({"text": "see you soon"})
    assert (worker.process.wait(60), "a tagging process has died" in worker.log) == (1, True)
    assert (stage.committed()[0] <= 0, stage.read(stage.dead)) == (True, [])


def test_latest_is_remembered_even_if_nothing_arrives(stage):
    stage.create(stage.input)
    stage.produce({"seq": 1})
    stage.drain("--start", "latest")
    stage.produce({"seq": 2})
    stage.drain("--start", "latest")
    assert [message.value() for message in stage.read(stage.output)] == [b'{"seq":2}']


def test_latest_does_not_skip_a_partition_that_was_added_later(stage):
    stage.create(stage.input)
    stage.produce({"seq": 1})
    stage.drain("--start", "latest")
    stage.grow(stage.input, 2)
    stage.produce({"seq": 2}, partition=1)
    stage.drain("--start", "latest")
    assert [message.value() for message in stage.read(stage.output)] == [b'{"seq":2}']


def test_start_at_a_time_and_a_warning_for_a_second_group(stage):
    stage.create(stage.input)
    now = int(time.time())
    for number, age in enumerate((300, 200, 100)):
        stage.produce({"seq": number}, timestamp=(now - age) * 1000)
    worker = stage.drain("--start", datetime.fromtimestamp(now - 250, UTC).isoformat())
    assert [json.loads(message.value())["seq"] for message in stage.read(stage.output)] == [1, 2]
    assert "is not empty" not in worker.log
    stage.group += "-other"
    assert "is not empty" in stage.drain().log


def test_offsets_lost_to_retention_stop_the_worker_until_accepted(stage):
    stage.create(stage.input)
    stage.produce({"seq": 0})
    stage.drain()
    stage.produce({"seq": 1}, {"seq": 2})
    for done in stage.admin.delete_records([TopicPartition(stage.input, 0, 2)]).values():
        done.result()
    result = maskwire(*stage.flags())
    assert (result.returncode, "records are lost" in result.stderr) == (1, True)
    stage.drain("--skip-lost-offsets")
    assert [json.loads(message.value())["seq"] for message in stage.read(stage.output)] == [0, 2]


def test_the_brake_stops_a_wrong_set_up_unless_lifted(stage):
    stage.create(stage.input)
    stage.produce(*[b"<xml/>"] * 12_000)
    result = maskwire(*stage.flags("--create-topics"))
    assert (result.returncode, "dead_letter_brake" in result.stderr) == (1, True)
    assert 10_000 <= stage.committed()[0] < 12_000
    stage.produce(*[b"<xml/>"] * 10_000)
    stage.drain(limits__dead_letter_brake="false")
    assert len(stage.read(stage.dead)) == 22_000


def test_a_dry_run_counts_and_writes_nothing(stage):
    stage.create(stage.input, partitions=2)
    stage.produce({"text": "see you soon"}, {"text": "Γεια, είμαι η Όλγα"}, b"broken")
    result = maskwire(*stage.flags("--dry-run", "--create-topics"))
    assert (result.returncode, result.stdout) == (0, "dry run: 1 published, 1 held, 1 dead-letter (1 not-json)\n")
    assert max(stage.committed()) < 0
    assert stage.output not in stage.admin.list_topics(timeout=10).topics


def test_a_wrong_set_up_gives_one_message(stage):
    def complaint(*more):
        result = maskwire(*stage.flags(*more))
        assert result.returncode == 2
        [line] = [line for line in result.stderr.splitlines() if " INFO " not in line]
        return line

    assert f"the input topic {stage.input} does not exist" in complaint("--create-topics")
    stage.create(stage.input, stage.review)
    assert f"{stage.output}, {stage.dead}. Create them, or pass --create-topics" in complaint()
    assert "cannot reach Kafka at 127.0.0.1" in complaint("--bootstrap-servers", f"127.0.0.1:{free_port()}")


def test_sigterm_while_no_broker_answers_exits_0(stage):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        worker = stage.start("--bootstrap-servers", f"127.0.0.1:{silent.getsockname()[1]}")
        silent.settimeout(60)
        with silent.accept()[0]:
            worker.stop()


def test_inspect_reports_fields_and_drafts_settings_without_committing(stage, tmp_path):
    stage.create(stage.input)
    start = int(time.time() - 1000) * 1000
    for number in range(20):
        text = "Γεια, είμαι η Olga" if number % 10 == 0 else GATEWAY_EVENT["body"]
        event = GATEWAY_EVENT | {"body": text, "read": {f"+4477009001{number:02}": 1}}
        stage.produce(event, timestamp=start + number * 10_000)
    result = maskwire("inspect", "--bootstrap-servers", stage.address, "--input", stage.input)
    assert result.returncode == 0, result.stderr
    # A name in each text: the model also finds the one in a text that it cannot read.
    assert re.search(r"body .*\b20 PERSON", result.stdout)
    assert "forecast: 864 held a day" in result.stdout
    assert not any(value in result.stdout for value in ("Maria", "4477009", "Olga", "Γεια"))
    config = tmp_path / "draft.toml"
    config.write_text(result.stdout[result.stdout.index("# A draft") :])
    event = json.loads(maskwire("mask", "--config", config, stdin=json.dumps(GATEWAY_EVENT).encode()).stdout)
    assert event["from"].isdigit()
    assert (event["sent_at"], "Maria" in event["body"]) == (GATEWAY_EVENT["sent_at"], False)
    assert stage.group not in {group.group_id for group in stage.admin.list_consumer_groups().result().valid}
