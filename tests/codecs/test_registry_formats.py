"""Each format is written and read back by Confluent's own serializers."""

import json
import uuid
from contextlib import nullcontext
from datetime import date

import pytest
from confluent_kafka.schema_registry import SchemaRegistryClient, header_schema_id_serializer
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

from helpers import headers_of, make_pipeline, outcome_of, record
from maskwire.core.errors import SetupError, UnavailableError
from maskwire.core.records import Topic
from schemas import AVRO, AVRO_EVENT, JSON_EVENT, MASKED_TEXT, PROTO_EVENT, TEXT, Serde, avro_record

EVENTS = {"avro": AVRO_EVENT, "json": JSON_EVENT, "protobuf": PROTO_EVENT}


def sent(registry, value, key=None, input_headers=(), **settings):
    outcome = outcome_of(value, key, input_headers, registry={"url": registry.url}, **settings)
    assert outcome.route == "published", headers_of(outcome.sends[0])
    return outcome.sends[0]


def round_trip(registry, kind, **settings):
    serde = Serde(registry.url, kind)
    return serde.read(sent(registry, serde.write(EVENTS[kind]), **settings).value)


def test_avro_keeps_enums_logical_types_and_union_branches(registry):
    event = round_trip(registry, "avro")
    assert event.pop("user_id") != 7
    assert event.pop("trace") != uuid.UUID(int=5)
    assert event == {
        **{name: AVRO_EVENT[name] for name in ("city", "sent_at", "price")},
        "text": MASKED_TEXT,
        "pin": 0,
        "dob": date(1970, 1, 1),
        "photo": b"",
        "digest": b"\0\0\0",
        "seen": {"<PHONE>": 1, "<PHONE>_2": 2},
        "party": ("demo.Buyer", {"email": "<EMAIL>"}),
        "notes": [None, MASKED_TEXT],
    }


@pytest.mark.parametrize("action", ["drop", "pseudonymize"])
@pytest.mark.parametrize("kind", EVENTS)
def test_any_field_can_be_dropped_or_pseudonymized_and_the_output_stays_valid(registry, kind, action):
    assert "ola@" not in str(round_trip(registry, kind, fields={action: ["*"]}))


def test_bytes_pass_when_kept_by_name(registry):
    assert round_trip(registry, "avro", fields={"keep": ["photo"]})["photo"] == b"Ola"


def test_protobuf_keeps_enums_and_well_known_types(registry):
    event = round_trip(registry, "protobuf")
    assert (event.text, event.note.value, event.parties[0].email) == (MASKED_TEXT, MASKED_TEXT, "<EMAIL>")
    assert (event.pin, event.photo, event.dob.seconds, event.HasField("dob")) == (0, b"", 0, True)
    assert (event.city, event.sent_at) == (PROTO_EVENT.city, PROTO_EVENT.sent_at)
    assert dict(event.extra) == {"first_name": "<PERSON>", "retries": 2}
    assert list(event.seen.values()) == [1]
    assert 447700900123 not in event.seen
    assert event.user_id not in (0, 7)


def test_unknown_protobuf_fields_pass_only_when_kept_by_name(registry):
    value = Serde(registry.url, "protobuf").write(PROTO_EVENT) + b"\xfa\x01\x05Ingri"
    assert b"Ingri" not in sent(registry, value).value
    assert b"Ingri" in sent(registry, value, fields={"keep": ["_unknown"]}).value


def test_json_is_masked_within_its_schemas_limits(registry):
    event = round_trip(registry, "json", fields={"drop": ["device.ip"]})
    assert event.pop("sid") != JSON_EVENT["sid"]
    assert event == {
        "text": MASKED_TEXT,
        "Ola": True,
        "city": "York",
        "phone": "+111111111111",
        "email": "masked@example.com",
        "pin": 1000,
        "zip": "<LOCA",
        "device": {"ip": "*******"},
    }


def test_unique_items_and_a_backtracking_pattern_do_not_stop_an_event(registry):
    properties = {"cc": {"type": "array", "uniqueItems": True}, "text": {"type": "string", "pattern": r"^(\w+\s?)*$"}}
    serde = Serde(registry.url, "json", {"title": "Mail", "properties": properties})
    value = serde.write({"cc": ["a@example.org", "b@example.org"], "text": "abcdefghij" * 6 + " Ola"})
    event = json.loads(sent(registry, value).value[5:])
    assert (len(event["cc"]), "Ola" in event["text"]) == (1, False)


def test_a_pseudonym_under_a_pattern_still_joins(registry):
    serde = Serde(registry.url, "json")
    phones = [
        serde.read(
            sent(registry, serde.write(JSON_EVENT | {"phone": phone}), fields={"pseudonymize": ["phone"]}).value
        )["phone"]
        for phone in ("+447700900123", "+447700900124", "+447700900123")
    ]
    assert phones[0] == phones[2] != phones[1]


@pytest.mark.parametrize("kind", EVENTS)
def test_a_schema_id_in_a_header_travels_with_the_record(registry, kind):
    serde = Serde(registry.url, kind, **{"schema.id.serializer": header_schema_id_serializer})
    send = sent(registry, serde.write(EVENTS[kind]), None, serde.context.headers)
    assert MASKED_TEXT in str(serde.read(send.value, send.headers))


def test_a_framed_key_gets_the_pseudonym_of_its_value_and_a_binary_key_is_no_frame(registry):
    serde = Serde(registry.url, "avro", "string", "key")
    assert serde.read(sent(registry, None, serde.write("ola")).key).encode() == sent(registry, None, b"ola").key
    assert sent(registry, None, (2**40).to_bytes(8)).key != (2**40).to_bytes(8)


def test_avro_references_are_followed(registry):
    registry.register("party", {"schema": json.dumps(avro_record("demo.Party", email="string"))})
    references = [{"name": "demo.Party", "subject": "party", "version": 1}]
    registry.register("sms", {"schema": json.dumps(["null", "demo.Party"]), "references": references})
    assert sent(registry, b"\0\0\0\0\2" + b"\2\2x").value == b"\0\0\0\0\2" + b"\2\x0e<EMAIL>"


def test_bad_frames_are_dead_letters(registry):
    good = Serde(registry.url, "avro").write(AVRO_EVENT)
    chain = Serde(registry.url, "avro", avro_record("Link", next=["null", "Link"])).write({"next": None})
    values = [good[:-9], good + b"Ola", b"\0\0\0\0\x63rest", b"\0\0", chain[:5] + b"\2" * 200_000 + b"\0", good]
    outcomes = make_pipeline(registry={"url": registry.url}).process([record(value) for value in values])
    notes = ["schema-mismatch", "schema-mismatch", "unknown-schema", "bad-frame", "schema-mismatch", ""]
    assert [outcome.note for outcome in outcomes] == notes


@pytest.mark.parametrize(("status", "error"), [(500, UnavailableError), (404, UnavailableError), (401, SetupError)])
def test_a_failing_registry_blames_no_record(registry, status, error):
    value = Serde(registry.url, "avro").write(AVRO_EVENT)
    registry.outage = status
    with pytest.raises(error):
        sent(registry, value)


def test_every_format_makes_the_round_trip_through_kafka_and_an_outage(stage, registry):
    stage.create(stage.input)
    newer = AVRO | {"fields": [*AVRO["fields"], {"name": "added", "type": "string", "default": ""}]}
    serdes = [*(Serde(registry.url, kind) for kind in EVENTS), Serde(registry.url, "avro", newer)]
    keys = Serde(registry.url, "avro", avro_record("Key", user="string"), "key")
    events = [*EVENTS.values(), AVRO_EVENT | {"added": TEXT}]
    values = [serde.write(event) for serde, event in zip(serdes, events, strict=True)]
    stage.produce(*values, *[TEXT.encode()] * 30, key=keys.write({"user": "ola"}))
    registry.outage = 503
    flags = ("--registry-url", registry.url, "--format", "text", "--threshold", 1)
    stopped = stage.start(*flags)
    stopped.wait_for_log("trying again")
    stopped.stop()
    # The outage outlasts the time that a member may go without polling.
    limits = {
        "kafka__session_timeout_ms": 6000,
        "kafka__max_poll_interval_ms": 7000,
        "kafka__heartbeat_interval_ms": 500,
    }
    worker = stage.start(*flags, batch__max_records=3, **limits)
    worker.wait_for_log("trying again in 8.0 s")
    registry.outage = None
    stage.wait_until_drained()

    assert "gave up" not in worker.log
    assert stage.read(stage.dead) == []
    output = stage.read(stage.output)
    avro, as_json, protobuf, changed = (serde.read(m.value()) for serde, m in zip(serdes, output, strict=False))
    assert {avro["text"], as_json["text"], protobuf.text, changed["added"]} == {MASKED_TEXT}
    assert [message.value().decode() for message in output[4:]] == [MASKED_TEXT] * 30
    assert keys.read(output[0].key())["user"].startswith("k")


@pytest.mark.parametrize(("kind", "is_refused"), [("int", True), ("long", False), ("string", False)])
def test_a_key_that_is_too_narrow_for_a_pseudonym_is_refused_on_a_compacted_topic(registry, kind, is_refused):
    schema = {"type": "record", "name": "Key", "fields": [{"name": "id", "type": kind}]}
    serializer = AvroSerializer(SchemaRegistryClient({"url": registry.url}), json.dumps(schema))
    key = serializer({"id": "7" if kind == "string" else 7}, SerializationContext("in", MessageField.KEY))
    options = {"registry": {"url": registry.url}}
    assert outcome_of(None, key, **options).route == "published"
    with pytest.raises(SetupError, match="too narrow") if is_refused else nullcontext():
        assert outcome_of(None, key, topics=[Topic("out", compacted=True)], **options).route == "published"
