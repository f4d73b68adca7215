"""Registries that fail or differ from Confluent's, and schemas that real producers write. No good record is blamed."""

import io
import json

import fastavro
import pytest

from brokers import free_port
from helpers import outcome_of
from maskwire.core.errors import UnavailableError
from schemas import MASKED_TEXT, PROTO_EVENT, TEXT, Serde, avro_record


def frame(entry):
    return b"\0" + entry["id"].to_bytes(4)


def published(registry, value):
    outcome = outcome_of(value, registry={"url": registry.url})
    assert (outcome.route, outcome.note) == ("published", "")
    return outcome.sends[0].value


def avro_bytes(schema, event):
    fastavro.schemaless_writer(written := io.BytesIO(), schema, event)
    return written.getvalue()


def test_a_registry_that_refuses_connections_is_waited_for():
    with pytest.raises(UnavailableError):
        outcome_of(b"\0\0\0\0\1\0", registry={"url": f"http://127.0.0.1:{free_port()}"})


@pytest.mark.parametrize("provider", ["down", "failing"])
def test_a_failing_oauth_provider_is_waited_for(registry, provider):
    registry.outage = 500
    endpoint = registry.url if provider == "failing" else f"http://127.0.0.1:{free_port()}"
    oauth = {"credentials.source": "OAUTHBEARER", "issuer.endpoint.url": f"{endpoint}/token", "scope": "registry"}
    oauth |= dict.fromkeys(("client.id", "client.secret", "logical.cluster", "identity.pool.id"), "test")
    with pytest.raises(UnavailableError):
        outcome_of(b"\0\0\0\0\1\0", registry={"url": registry.url} | {f"bearer.auth.{k}": v for k, v in oauth.items()})


@pytest.mark.parametrize("body", [{"message": "no Route matched"}, {"error_code": 404, "message": "HTTP 404"}, [], "x"])
def test_a_gateways_json_404_is_waited_for(registry, body):
    registry.outage, registry.outage_body = 404, body
    with pytest.raises(UnavailableError):
        outcome_of(b"\0\0\0\0\1\0", registry={"url": registry.url})


def test_protobuf_that_is_served_only_as_source_text(registry):
    value = Serde(registry.url, "protobuf").write(PROTO_EVENT)
    source = """syntax = "proto3"; package demo; import "party.proto"; import "google/protobuf/timestamp.proto";
        message Other {} message Sms { string text = 1; google.protobuf.Timestamp sent_at = 5;
        repeated Party parties = 8; }"""
    party = 'syntax = "proto3"; package demo; message Party { string email = 1; }'
    registry.entries, registry.has_compiler = [], False
    registry.register("party", {"schema": party, "schemaType": "PROTOBUF"})
    references = [{"name": "party.proto", "subject": "party", "version": 1}]
    entry = registry.register("sms", {"schema": source, "schemaType": "PROTOBUF", "references": references})
    event = type(PROTO_EVENT).FromString(published(registry, frame(entry) + value[5:])[7:])
    assert (event.text, event.parties[0].email, event.sent_at) == (MASKED_TEXT, "<EMAIL>", PROTO_EVENT.sent_at)


@pytest.mark.parametrize(
    ("field", "plain_type", "value"),
    [
        ({"type": {"type": "long", "logicalType": "timestamp-millis"}}, "long", 2**63 - 1),
        ({"type": ["null", {"type": "long", "logicalType": "timestamp-micros"}]}, ["null", "long"], -(2**63)),
        ({"type": {"type": "int", "logicalType": "date"}}, "int", 2**31 - 1),
        ({"type": {"type": "string", "logicalType": "uuid"}}, "string", ""),
        ({"type": "string", "default": None}, "string", "queued"),
    ],
)
def test_an_odd_avro_value_passes_unchanged(registry, field, plain_type, value):
    schema, plain = avro_record("Sms", text="string"), avro_record("Sms", text="string", odd=plain_type)
    schema["fields"].append({"name": "odd", **field})
    start = frame(registry.register("sms", {"schema": json.dumps(schema)}))
    sent = published(registry, start + avro_bytes(plain, {"text": TEXT, "odd": value}))
    assert sent == start + avro_bytes(plain, {"text": MASKED_TEXT, "odd": value})


@pytest.mark.parametrize("name", ["text.json", "./text.json", "../common/text.json"])
def test_a_json_schema_with_a_relative_reference(registry, name):
    registry.register("text", {"schemaType": "JSON", "schema": json.dumps({"type": "string", "maxLength": 99})})
    schema = {"$id": "https://example.org/events/sms.json", "properties": {"text": {"$ref": name}}}
    references = [{"name": name, "subject": "text", "version": 1}]
    start = frame(
        registry.register("sms", {"schemaType": "JSON", "schema": json.dumps(schema), "references": references})
    )
    assert json.loads(published(registry, start + json.dumps({"text": TEXT}).encode())[5:]) == {"text": MASKED_TEXT}


def test_a_json_schema_with_a_pattern_of_javas(registry):
    schema = {"properties": {"status": {"type": "string", "pattern": r"^(?!\s)\p{L}+$"}}}
    start = frame(registry.register("sms", {"schemaType": "JSON", "schema": json.dumps(schema)}))
    assert published(registry, start + b'{"status":"queued"}') == start + b'{"status":"queued"}'


def test_an_id_and_its_references_are_looked_up_in_the_topics_context(registry):
    registry.register("other", {"schema": '"long"'})
    registry.register("party", {"schema": json.dumps(avro_record("demo.Party", count="long"))})
    registry.register(":.team:party", {"schema": json.dumps(avro_record("demo.Party", email="string"))})
    references = [{"name": "demo.Party", "subject": "party", "version": 1}]
    start = frame(registry.register(":.team:in-value", {"schema": '["null", "demo.Party"]', "references": references}))
    assert (start, published(registry, start + b"\2\2x")) == (b"\0\0\0\0\2", start + b"\2\x0e<EMAIL>")
