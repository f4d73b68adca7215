"""Avro. What masking leaves is made to fit the schema again: a dropped field becomes null or zero."""

import io
import json
import uuid
from collections.abc import Callable
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any, cast

import fastavro
from fastavro import _read_py

from maskwire.codecs.protocol import Decoded
from maskwire.core.errors import BadInputError
from maskwire.core.values import Event, Struct, Symbol

_NAMED = ("record", "error", "enum", "fixed")
_ZEROS = {"boolean": False, "string": "", "bytes": b"", "fixed": b"", "array": [], "map": {}, "null": None}
_PLAIN_TYPES: dict[str, Any] = {
    "null": type(None),
    "boolean": bool,
    "int": int,
    "long": int,
    "float": float,
    "double": float,
    "string": str,
    "bytes": bytes,
    "fixed": bytes,
    "array": list,
    "map": dict,
}


def _leniently(convert: Callable[..., Any]) -> Callable[..., Any]:
    """Producers write `Long.MAX_VALUE` for "never" and "" for no UUID, and Python's types can hold neither."""

    def read(raw: Any, schema: dict[str, Any], *more: Any) -> Any:
        try:
            return convert(raw, schema, *more)
        except (ValueError, ArithmeticError, OSError):
            # A number that is no time is kept as an enum's value is. A string or bytes are examined.
            return Symbol((schema["type"], raw)) if isinstance(raw, int) else raw

    return read


fastavro.read.LOGICAL_READERS.update({name: _leniently(read) for name, read in fastavro.read.LOGICAL_READERS.items()})


class AvroReader:
    def __init__(self, schema: str, references: dict[str, str]) -> None:
        self._named: dict[str, Any] = {}
        for text in references.values():
            fastavro.parse_schema(_without_defaults(json.loads(text)), self._named)
        parsed = _without_defaults(json.loads(schema)) if schema.lstrip()[:1] in '{["' else schema
        # References are looked up only inside a record, so every schema is read as the one field of one.
        wrapper = {"type": "record", "name": "MaskwireWrapper", "fields": [{"name": "value", "type": parsed}]}
        self._wrapper = cast(Any, fastavro.parse_schema(wrapper, self._named))
        self._schema = self._wrapper["fields"][0]["type"]
        # The compiled reader has no limit on depth, and a long enough chain of records crashes the process.
        self._read = _read_py.schemaless_reader if self._is_recursive(self._schema, ()) else fastavro.schemaless_reader
        # A class for each record type, so that a masked record still knows its branch of a union.
        self._classes = {name: type(name, (Struct,), {}) for name in self._named}

    def decode(self, payload: bytes) -> Decoded:
        if self._schema == "bytes":
            # Confluent's serializers write this one type without its length.
            return Decoded(payload, bytes)
        stream = io.BytesIO(payload)
        datum: Any = self._read(stream, self._wrapper, return_named_type=True)
        if stream.read(1):
            raise BadInputError("schema-mismatch", "bytes are left over after the Avro value")
        return Decoded(self._to_event(self._schema, datum["value"]), self._encode)

    def _encode(self, event: Event) -> bytes:
        stream = io.BytesIO()
        fastavro.schemaless_writer(stream, self._wrapper, {"value": self._conform(self._schema, event)})
        return stream.getvalue()

    def _resolve(self, schema: Any) -> dict[str, Any]:
        if isinstance(schema, list):
            return {"type": "union", "branches": [self._resolve(branch) for branch in schema]}
        resolved: dict[str, Any] = self._named.get(schema, {"type": schema}) if isinstance(schema, str) else schema
        return resolved

    def _is_recursive(self, schema: Any, within: tuple[str, ...]) -> bool:
        schema = self._resolve(schema)
        if "fields" in schema:
            inside = (*within, schema["name"])
            return schema["name"] in within or any(self._is_recursive(f["type"], inside) for f in schema["fields"])
        inner = schema.get("branches") or [schema[key] for key in ("items", "values") if key in schema]
        return any(self._is_recursive(part, within) for part in inner)

    def _to_event(self, schema: Any, datum: Any) -> Event:
        schema = self._resolve(schema)
        match schema["type"]:
            case "union" if isinstance(datum, tuple):
                return self._to_event(*datum)
            case "union":
                return self._to_event(self._branch(schema, datum), datum)
            case "record" | "error":
                members = ((f["name"], self._to_event(f["type"], datum[f["name"]])) for f in schema["fields"])
                return self._classes[schema["name"]](members)
            case "enum":
                return Symbol((schema["name"], datum))
            case "array":
                return [self._to_event(schema["items"], item) for item in datum]
            case "map":
                return {key: self._to_event(schema["values"], value) for key, value in datum.items()}
        return datum

    def _branch(self, union: dict[str, Any], value: Any) -> dict[str, Any]:
        branches: list[dict[str, Any]] = union["branches"]
        if isinstance(value, Struct | Symbol):
            name = value.value[0] if isinstance(value, Symbol) else type(value).__name__
            return next(branch for branch in branches if branch.get("name", branch["type"]) == name)
        fitting = [branch for branch in branches if _python_type(branch) is type(value)]
        fitting = fitting or [branch for branch in branches if _PLAIN_TYPES.get(branch["type"]) is type(value)]
        # The wider of int and long, and of float and double.
        return max(fitting or branches[:1], key=lambda branch: branch["type"] in ("long", "double", "bytes"))

    def _conform(self, schema: Any, value: Any) -> Any:
        schema = self._resolve(schema)
        kind = schema["type"]
        if kind == "union":
            branch = self._branch(schema, value)
            fitted = self._conform(branch, value)
            return (branch["name"], fitted) if branch["type"] in _NAMED else fitted
        if kind in ("record", "error"):
            return {f["name"]: self._conform(f["type"], (value or {}).get(f["name"])) for f in schema["fields"]}
        if kind == "enum":
            return value.value[1] if value else schema.get("default", schema["symbols"][0])
        if isinstance(value, Symbol):
            return value.value[1]
        if value is None:
            value = uuid.UUID(int=0) if _python_type(schema) is uuid.UUID else _ZEROS.get(kind, 0)
        if kind == "array":
            return [self._conform(schema["items"], item) for item in value]
        if kind == "map":
            return {key: self._conform(schema["values"], item) for key, item in value.items()}
        return _fit(schema, value)


def _without_defaults(schema: Any) -> Any:
    """A writer's defaults are never used, and many do not fit their field's type, which fastavro would refuse."""
    if isinstance(schema, dict):
        is_enum = schema.get("type") == "enum"
        return {key: _without_defaults(part) for key, part in schema.items() if key != "default" or is_enum}
    return [_without_defaults(part) for part in schema] if isinstance(schema, list) else schema


def _python_type(schema: dict[str, Any]) -> Any:
    logical = schema.get("logicalType", "")
    if f"{schema['type']}-{logical}" not in fastavro.read.LOGICAL_READERS:
        return _PLAIN_TYPES.get(schema["type"])
    return (
        datetime if "timestamp" in logical else {"date": date, "decimal": Decimal, "uuid": uuid.UUID}.get(logical, time)
    )


def _fit(schema: dict[str, Any], value: Any) -> Any:
    """A pseudonym can be wider than its field."""
    if schema.get("logicalType") == "decimal":
        limit = 10 ** (schema["precision"] - schema.get("scale", 0))
        return Decimal(0) if not value else value if -limit < value < limit else Decimal(int(value) % limit)
    if schema["type"] == "int" and isinstance(value, int) and value >= 2**31:
        return value % 2**31
    if schema["type"] == "fixed" and isinstance(value, bytes):
        return value[-schema["size"] :].rjust(schema["size"], b"\0")
    return value
