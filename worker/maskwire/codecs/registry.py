"""Schema Registry framing. A record goes out under the schema that it came in with."""

import struct
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache

import httpx
from confluent_kafka.schema_registry import Schema, SchemaRegistryClient
from confluent_kafka.schema_registry.error import SchemaRegistryError

from maskwire.codecs.avro import AvroReader
from maskwire.codecs.json_schema import JsonSchemaReader
from maskwire.codecs.protobuf import ProtobufReader, split_indexes
from maskwire.codecs.protocol import Codec, Decoded
from maskwire.core.errors import BadInputError, MaskwireError, SetupError, UnavailableError
from maskwire.core.records import Headers

Reader = AvroReader | JsonSchemaReader | ProtobufReader
_ID_LENGTHS = {b"\0": 5, b"\1": 17}
_SECONDS_TO_TRUST_A_MISS = 10


class RegistryCodec:
    """Records without framing go to `plain`."""

    def __init__(self, settings: Mapping[str, str], plain: Codec) -> None:
        self._plain = plain
        self._keys_are_framed = False
        # The caller does the waiting, and can be stopped meanwhile.
        config = {"max.retries": 0, "timeout": 5} | {k: int(v) if v.isdigit() else v for k, v in settings.items()}
        try:
            # A client remembers a schema in the first form that it asked for, and Protobuf needs another.
            self._client, self._binary_client = SchemaRegistryClient(config), SchemaRegistryClient(config)
        except (ValueError, TypeError, OSError) as error:
            raise SetupError(f"a [registry] setting is wrong: {error}") from None
        self._reader = lru_cache(maxsize=1000)(self._fetch_reader)

    def decode(self, value: bytes, headers: Headers) -> Decoded:
        return self._unframe(value, headers, "__value_schema_id") or self._plain.decode(value, headers)

    def decode_key(self, key: bytes, headers: Headers) -> Decoded | None:
        try:
            decoded = self._unframe(key, headers, "__key_schema_id")
        except BadInputError:
            if self._keys_are_framed or any(name == "__key_schema_id" for name, _ in headers):
                raise
            return None  # A binary key, such as a number, can start as a frame does.
        self._keys_are_framed |= decoded is not None
        return decoded or self._plain.decode_key(key, headers)

    def _unframe(self, data: bytes, headers: Headers, header_name: str) -> Decoded | None:
        header = next((value for name, value in reversed(headers) if name == header_name), None)
        framed = header or data
        if (length := _ID_LENGTHS.get(framed[:1])) is None:
            return None
        if len(framed) < length:
            raise BadInputError("bad-frame", "the schema id is cut short")
        reader = self._find(framed[:length])
        try:
            if isinstance(reader, ProtobufReader):
                indexes, size = split_indexes(framed[length:])
                length += size
                decoded = reader.decode(data if header else data[length:], indexes)
            else:
                decoded = reader.decode(data if header else data[length:])
        except MaskwireError:
            raise
        except Exception as error:  # Each library has its own, and some quote the data.
            raise BadInputError(
                "schema-mismatch", f"the bytes do not fit their schema ({type(error).__name__})"
            ) from None
        if header:
            return decoded._replace(headers=[(header_name, header[:length])])
        return decoded._replace(encode=lambda event: data[:length] + decoded.encode(event))

    def _find(self, frame: bytes) -> Reader:
        found = self._reader(frame, 0)
        if isinstance(found, BadInputError):
            # The schema may be registered later, so a miss is remembered only for a while.
            found = self._reader(frame, int(time.monotonic() / _SECONDS_TO_TRUST_A_MISS) + 1)
        if isinstance(found, BadInputError):
            raise BadInputError(found.reason, found.detail)
        return found

    def _fetch_reader(self, frame: bytes, _period: int) -> Reader | BadInputError:
        try:
            schema = _get(self._client, frame, None)
            if schema.schema_type == "PROTOBUF":
                binary = _get(self._binary_client, frame, "serialized")
                return _parsed(ProtobufReader, binary, _references(self._binary_client, binary, "serialized", {}))
            kind = JsonSchemaReader if schema.schema_type == "JSON" else AvroReader
            return _parsed(kind, schema, _references(self._client, schema, None, {}))
        except BadInputError as error:
            return BadInputError(error.reason, error.detail)


def _get(client: SchemaRegistryClient, frame: bytes, form: str | None) -> Schema:
    with _asking(client):
        if frame[0] == 1:
            return client.get_schema_by_guid(str(uuid.UUID(bytes=frame[1:])), fmt=form)
        if (schema_id := struct.unpack(">i", frame[1:])[0]) <= 0:
            raise BadInputError("unknown-schema", "the schema id is not positive")
        return client.get_schema(schema_id, fmt=form)


def _references(
    client: SchemaRegistryClient, schema: Schema, form: str | None, found: dict[str, str]
) -> dict[str, str]:
    """Every schema that this one refers to, by name, each after those that it needs."""
    for reference in schema.references or ():
        if reference.name and reference.subject and reference.version and reference.name not in found:
            with _asking(client):
                needed = client.get_version(reference.subject, reference.version, True, form).schema
            _references(client, needed, form, found)
            found[reference.name] = needed.schema_str or ""
    return found


def _parsed(kind: Callable[[str, dict[str, str]], Reader], schema: Schema, references: dict[str, str]) -> Reader:
    try:
        return kind(schema.schema_str or "", references)
    except Exception as error:
        raise BadInputError("bad-schema", f"the record's schema cannot be read ({type(error).__name__})") from None


def _answers(client: SchemaRegistryClient) -> bool:
    try:
        return isinstance(client.get_schema_types(), list)
    except (SchemaRegistryError, httpx.HTTPError, OSError, ValueError):
        return False


@contextmanager
def _asking(client: SchemaRegistryClient) -> Iterator[None]:
    """Only a refusal by a working registry blames the record. A proxy's 404 does not."""
    try:
        yield
    except SchemaRegistryError as error:
        if error.http_status_code == 404 and error.error_code // 100 == 404:
            raise BadInputError("unknown-schema", "the registry does not have the record's schema") from None
        if error.http_status_code in (401, 403):
            raise SetupError(f"the Schema Registry refuses our credentials (HTTP {error.http_status_code})") from None
        if error.http_status_code in (400, 404, 405, 422) and _answers(client):
            raise BadInputError("unknown-schema", "the registry does not know the record's kind of id") from None
        raise UnavailableError(f"the Schema Registry answers HTTP {error.http_status_code}") from None
    except (httpx.HTTPError, OSError, ValueError) as error:
        raise UnavailableError(f"the Schema Registry does not answer ({type(error).__name__})") from None
