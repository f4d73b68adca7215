"""One event in each registry format, with Confluent's own serializers for it."""

import json
import uuid
from datetime import UTC, date, datetime
from decimal import Decimal

from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONDeserializer, JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer, ProtobufSerializer
from confluent_kafka.serialization import SerializationContext
from google.protobuf import (
    descriptor_pb2,
    descriptor_pool,
    message_factory,
    struct_pb2,
    text_format,
    timestamp_pb2,
    wrappers_pb2,
)

TEXT = "write to ola@example.org"
MASKED_TEXT = "write to <EMAIL>"


def avro_record(record_name, **fields):
    return {"type": "record", "name": record_name, "fields": [{"name": n, "type": t} for n, t in fields.items()]}


AVRO = avro_record(
    "demo.Sms",
    text="string",
    pin="int",
    user_id="int",
    trace={"type": "string", "logicalType": "uuid"},
    city={"type": "enum", "name": "City", "symbols": ["Leeds", "Ola"]},
    sent_at={"type": "long", "logicalType": "timestamp-millis"},
    dob=["null", {"type": "int", "logicalType": "date"}],
    price={"type": "bytes", "logicalType": "decimal", "precision": 6, "scale": 2},
    photo=["null", "bytes"],
    digest={"type": "fixed", "name": "Digest", "size": 3},
    seen={"type": "map", "values": "long"},
    party=["null", avro_record("Shop", email="string"), avro_record("Buyer", email="string")],
    notes={"type": "array", "items": ["null", "string"]},
)
AVRO_EVENT = {
    "text": TEXT,
    "pin": 4821,
    "user_id": 7,
    "trace": uuid.UUID(int=5),
    "city": "Ola",
    "sent_at": datetime(2026, 3, 4, 9, 15, tzinfo=UTC),
    "dob": date(1990, 4, 12),
    "price": Decimal("12.50"),
    "photo": b"Ola",
    "digest": b"Ola",
    "seen": {"+447700900123": 1, "+447700900124": 2},
    "party": ("demo.Buyer", {"email": "x"}),
    "notes": [None, TEXT],
}

JSON_SCHEMA = {
    "title": "Sms",
    "type": "object",
    "additionalProperties": False,
    "required": ["text", "device"],
    "properties": {
        "text": {"type": "string"},
        "Ola": {"type": "boolean"},
        "city": {"enum": ["Leeds", "York"]},
        "phone": {"type": "string", "pattern": r"^\+[1-9][0-9]{7,14}$"},
        "sid": {"type": "string", "pattern": "^SM[0-9a-f]{8}$"},
        "email": {"oneOf": [{"type": "null"}, {"type": "string", "format": "email"}]},
        "pin": {"type": "integer", "minimum": 1000, "maximum": 9999},
        "zip": {"type": "string", "maxLength": 5},
        "device": {"type": "object", "required": ["ip"], "properties": {"ip": {"type": "string", "minLength": 7}}},
    },
}
JSON_EVENT = {
    "text": TEXT,
    "Ola": True,
    "city": "York",
    "phone": "+447700900123",
    "sid": "SM12ab34cd",
    "email": "ola@example.org",
    "pin": 4821,
    "zip": "90210",
    "device": {"ip": "203.0.113.7"},
}

PARTY_PROTO = """name: "party.proto" package: "demo" syntax: "proto3"
message_type { name: "Party" field { name: "email" number: 1 type: TYPE_STRING } }"""
SMS_PROTO = """name: "sms.proto" package: "demo" syntax: "proto3"
dependency: ["party.proto", "google/protobuf/timestamp.proto",
  "google/protobuf/wrappers.proto", "google/protobuf/struct.proto"]
enum_type { name: "City" value { name: "LEEDS" number: 0 } value { name: "YORK" number: 1 } }
message_type { name: "Other" }
message_type {
  name: "Sms"
  field { name: "text" number: 1 type: TYPE_STRING }
  field { name: "pin" number: 2 type: TYPE_INT32 }
  field { name: "user_id" number: 3 type: TYPE_INT32 }
  field { name: "city" number: 4 type_name: "City" }
  field { name: "sent_at" number: 5 type_name: ".google.protobuf.Timestamp" }
  field { name: "dob" number: 6 type_name: ".google.protobuf.Timestamp" }
  field { name: "photo" number: 7 type: TYPE_BYTES }
  field { name: "parties" number: 8 label: LABEL_REPEATED type_name: "Party" }
  field { name: "seen" number: 9 label: LABEL_REPEATED type_name: "SeenEntry" }
  field { name: "note" number: 10 type_name: ".google.protobuf.StringValue" }
  field { name: "extra" number: 11 type_name: ".google.protobuf.Struct" }
  nested_type {
    name: "SeenEntry" options { map_entry: true }
    field { name: "key" number: 1 type: TYPE_INT64 } field { name: "value" number: 2 type: TYPE_INT32 }
  }
}"""


def _sms_class():
    pool = descriptor_pool.DescriptorPool()
    for module in (timestamp_pb2, wrappers_pb2, struct_pb2):
        pool.AddSerializedFile(module.DESCRIPTOR.serialized_pb)
    for source in (PARTY_PROTO, SMS_PROTO):
        pool.Add(text_format.Parse(source, descriptor_pb2.FileDescriptorProto()))
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("demo.Sms"))


Sms = _sms_class()
PROTO_EVENT = Sms(
    text=TEXT,
    pin=4821,
    user_id=7,
    city="YORK",
    sent_at={"seconds": 1772529304, "nanos": 123456789},
    dob={"seconds": 639878400},
    photo=b"Ola",
    parties=[{"email": "x"}],
    seen={447700900123: 1},
    note={"value": TEXT},
)
PROTO_EVENT.extra.update({"first_name": "will", "retries": 2})


class Serde:
    def __init__(self, url, kind, schema=None, part="value", **config):
        self.context = SerializationContext("topic", part, [])
        config["subject.name.strategy.type"] = "TOPIC"
        named = {"subject.name.strategy.type": "TOPIC"}
        writing, reading = SchemaRegistryClient({"url": url}), SchemaRegistryClient({"url": url})
        if kind == "avro":
            self._write = AvroSerializer(writing, json.dumps(schema or AVRO), conf=config)
            self._read = AvroDeserializer(reading, conf=named, return_record_name=True)
        elif kind == "json":
            self._write = JSONSerializer(json.dumps(schema or JSON_SCHEMA), writing, conf=config)
            self._read = JSONDeserializer(None, schema_registry_client=reading, conf=named)
        else:
            self._write = ProtobufSerializer(Sms, writing, config)
            self._read = ProtobufDeserializer(Sms, named, reading)

    def write(self, event):
        return self._write(event, self.context)

    def read(self, data, headers=()):
        return self._read(data, SerializationContext("topic", self.context.field, list(headers)))
