"""Schema Registry framing. A record goes out under the schema that it came in with."""

import time
from collections.abc import Callable, Mapping
from functools import lru_cache

from maskwire.codecs.avro import AvroReader
from maskwire.codecs.json_schema import JsonSchemaReader
from maskwire.codecs.protobuf import ProtobufReader, split_indexes
from maskwire.codecs.protocol import Codec, Decoded
from maskwire.codecs.schemas import SchemaSource
from maskwire.core.errors import BadInputError, MaskwireError
from maskwire.core.records import Headers

Reader = AvroReader | JsonSchemaReader | ProtobufReader
_READERS: dict[str, Callable[[str, dict[str, str]], Reader]] = {
    "AVRO": AvroReader,
    "JSON": JsonSchemaReader,
    "PROTOBUF": ProtobufReader,
}
_ID_LENGTHS = {b"\0": 5, b"\1": 17}
_SECONDS_TO_TRUST_A_MISS = 10


class RegistryCodec:
    """Reads the records of one topic. Those without framing go to `plain`."""

    def __init__(self, settings: Mapping[str, str], topic: str, plain: Codec) -> None:
        self._source = SchemaSource(settings)
        self._topic = topic
        self._plain = plain
        self._keys_are_framed = False
        self._reader = lru_cache(maxsize=1000)(self._fetch_reader)

    def decode(self, value: bytes, headers: Headers) -> Decoded:
        return self._unframe(value, headers, "value") or self._plain.decode(value, headers)

    def decode_key(self, key: bytes, headers: Headers) -> Decoded | None:
        try:
            decoded = self._unframe(key, headers, "key")
        except BadInputError:
            if self._keys_are_framed or any(name == "__key_schema_id" for name, _ in headers):
                raise
            return None  # A binary key, such as a number, can start as a frame does.
        self._keys_are_framed |= decoded is not None
        return decoded or self._plain.decode_key(key, headers)

    def _unframe(self, data: bytes, headers: Headers, part: str) -> Decoded | None:
        header_name = f"__{part}_schema_id"
        header = next((value for name, value in reversed(headers) if name == header_name), None)
        framed = header or data
        if (length := _ID_LENGTHS.get(framed[:1])) is None:
            return None
        if len(framed) < length:
            raise BadInputError("bad-frame", "the schema id is cut short")
        reader = self._find(framed[:length], f"{self._topic}-{part}")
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

    def _find(self, frame: bytes, subject: str) -> Reader:
        found = self._reader(frame, subject, 0)
        if isinstance(found, BadInputError):
            # The schema may be registered later, so a miss is remembered only for a while.
            found = self._reader(frame, subject, int(time.monotonic() / _SECONDS_TO_TRUST_A_MISS) + 1)
        if isinstance(found, BadInputError):
            raise BadInputError(found.reason, found.detail)
        return found

    def _fetch_reader(self, frame: bytes, subject: str, _period: int) -> Reader | BadInputError:
        try:
            schema = self._source.fetch(frame, subject)
        except BadInputError as error:
            return BadInputError(error.reason, error.detail)
        try:
            return _READERS[schema.kind](schema.text, schema.references)
        except Exception as error:
            return BadInputError("bad-schema", f"the record's schema cannot be read ({type(error).__name__})")
