"""Protobuf, with message classes built from the registry's descriptors."""

import base64
import io
import re
from functools import cache, partial
from types import SimpleNamespace
from typing import Any

from confluent_kafka.schema_registry.common.protobuf import _init_pool, _is_builtin
from confluent_kafka.schema_registry.serde import SchemaId
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory, unknown_fields
from google.protobuf.descriptor import FieldDescriptor

from maskwire.codecs.proto_source import compile_sources
from maskwire.codecs.protocol import Decoded
from maskwire.core.errors import BadInputError
from maskwire.core.values import Event, Struct, Symbol

# Fields that the schema does not list appear as bytes under this name, so `keep` can name them.
UNKNOWN = "_unknown"
_JSON_LIKE = ("google.protobuf.Struct", "google.protobuf.Value", "google.protobuf.ListValue")
_ROOT = "maskwire-root.proto"
_BASE64 = re.compile(r"[A-Za-z0-9+/=\s]*")
_TIMESTAMP = "google.protobuf.Timestamp"
_WRAPPERS = "google/protobuf/wrappers.proto"
_TYPE_URL = re.compile(r"type\.googleapis\.com/[A-Za-z_][\w.]{0,200}")
_MONTH = re.compile(r"<\w+:(\d{4}-\d\d)>")
_NARROW = (FieldDescriptor.CPPTYPE_INT32, FieldDescriptor.CPPTYPE_UINT32)


def split_indexes(after_id: bytes) -> tuple[list[int], int]:
    """The path to the message type within its file, and how many bytes that took."""
    stream = io.BytesIO(b"\0" * 5 + after_id)
    frame = SchemaId("PROTOBUF")
    frame.from_bytes(stream)
    return frame.message_indexes or [0], stream.tell() - 5


class ProtobufReader:
    def __init__(self, schema: str, references: dict[str, str]) -> None:
        """Each text is a descriptor in base64, or else source text."""
        texts = {name: text for name, text in references.items() if not _is_builtin(name)} | {_ROOT: schema}
        files = {name: _from_base64(name, text) for name, text in texts.items() if _BASE64.fullmatch(text)}
        if sources := {name: text for name, text in texts.items() if name not in files}:
            files |= {file.name: file for file in compile_sources(sources, [*_builtins(), *files.values()])}
        self._pool = descriptor_pool.DescriptorPool()
        self._file = files[_ROOT]
        for file in (*_builtins(), *(files[name] for name in texts)):
            self._pool.Add(file)

    def decode(self, payload: bytes, indexes: list[int]) -> Decoded:
        if min(indexes) < 0:
            raise BadInputError("bad-frame", "a message index is negative")
        described = self._file.message_type[indexes[0]]
        names = [self._file.package, described.name]
        for index in indexes[1:]:
            described = described.nested_type[index]
            names.append(described.name)
        kind = message_factory.GetMessageClass(self._pool.FindMessageTypeByName(".".join(filter(None, names))))
        unknown: set[bytes] = set()
        return Decoded(_to_event(kind.FromString(payload), unknown), partial(_encode, kind, unknown))


def _from_base64(name: str, text: str) -> Any:
    file = descriptor_pb2.FileDescriptorProto.FromString(base64.b64decode(text))
    file.name = name
    return file


@cache
def _builtins() -> list[Any]:
    """The files that a schema may import without a reference, as Confluent's own deserializer knows them."""
    files: list[bytes] = []
    recorder: Any = SimpleNamespace(AddSerializedFile=files.append)
    _init_pool(recorder)
    return [descriptor_pb2.FileDescriptorProto.FromString(file) for file in files]


def _to_event(message: Any, unknown: set[bytes]) -> Event:
    described = message.DESCRIPTOR
    if described.full_name in (*_JSON_LIKE, _TIMESTAMP):
        return json_format.MessageToDict(message)
    if described.file.name == _WRAPPERS:
        return message.value
    event = Struct()
    for field, value in message.ListFields():
        if field.is_extension:
            continue
        if _is_map(field):
            values = field.message_type.fields_by_name["value"]
            event[field.name] = {key: _read(values, value[key], unknown) for key in sorted(value)}
        elif field.is_repeated:
            event[field.name] = [_read(field, item, unknown) for item in value]
        else:
            event[field.name] = _read(field, value, unknown)
    if len(unknown_fields.UnknownFieldSet(message)):
        for field in described.fields:
            message.ClearField(field.name)
        event[UNKNOWN] = message.SerializePartialToString()
        unknown.add(event[UNKNOWN])
    return event


def _read(field: Any, value: Any, unknown: set[bytes]) -> Event:
    if field.message_type:
        return _to_event(value, unknown)
    is_type_url = field.full_name == "google.protobuf.Any.type_url" and _TYPE_URL.fullmatch(value)
    return Symbol(value) if field.enum_type or is_type_url else value


def _encode(kind: Any, unknown: set[bytes], event: Event) -> bytes:
    message = kind()
    _fill(message, event, unknown)
    serialized: bytes = message.SerializeToString(deterministic=True)
    return serialized


def _fill(message: Any, event: Event, unknown: set[bytes]) -> None:
    described = message.DESCRIPTOR
    message.SetInParent()
    if described.full_name in _JSON_LIKE:
        json_format.ParseDict(event, message)
    elif described.full_name == _TIMESTAMP:
        _fill_timestamp(message, event or "")
    else:
        members = {"value": event} if described.file.name == _WRAPPERS else event or {}
        for field in described.fields:
            value = members.get(field.name)
            if value is not None or field.is_required:
                _set(message, field, value, unknown)
        if members.get(UNKNOWN) in unknown:
            message.MergeFromString(members[UNKNOWN])


def _fill_timestamp(message: Any, text: str) -> None:
    month = _MONTH.fullmatch(text)
    try:
        message.FromJsonString(f"{month[1]}-01T00:00:00Z" if month else text)
    except ValueError:
        message.Clear()  # It was masked.


def _set(message: Any, field: Any, value: Any, unknown: set[bytes]) -> None:
    target = getattr(message, field.name)
    if _is_map(field):
        keys, values = (field.message_type.fields_by_name[name] for name in ("key", "value"))
        for key, item in value.items():
            if values.message_type:
                _fill(target[_fit(keys, key)], item, unknown)
            else:
                target[_fit(keys, key)] = _fit(values, item)
    elif field.is_repeated and field.message_type:
        for item in value:
            _fill(target.add(), item, unknown)
    elif field.is_repeated:
        target.extend(_fit(field, item) for item in value)
    elif field.message_type:
        _fill(target, value, unknown)
    else:
        setattr(message, field.name, field.default_value if value is None else _fit(field, value))


def _fit(field: Any, value: Any) -> Any:
    if isinstance(value, Symbol):
        return value.value
    # A pseudonym can be wider than its field.
    return value % 2**31 if field.cpp_type in _NARROW and value >= 2 ** (31 + (field.cpp_type == _NARROW[1])) else value


def _is_map(field: Any) -> bool:
    return bool(field.message_type and field.message_type.GetOptions().map_entry)
