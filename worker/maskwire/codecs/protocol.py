"""What a codec is, and the two that need no schema."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from maskwire.codecs.json_values import decode_text, dump_json, parse_json
from maskwire.core.errors import BadInputError
from maskwire.core.records import Headers
from maskwire.core.values import Event, Struct


class Decoded(NamedTuple):
    """`encode` writes the masked event in the form that this one came in. `headers` belong to that form."""

    event: Event
    encode: Callable[[Event], bytes]
    headers: Headers = ()


class Codec(Protocol):
    def decode(self, value: bytes, headers: Headers) -> Decoded:
        """Turns a record's value into an event, and may block while it fetches a schema.

        Raises BadInputError for a bad record, and UnavailableError if it is worth trying again.
        """

    def decode_key(self, key: bytes, headers: Headers) -> Decoded | None:
        """Does the same for a key. Gives None for a key that is plain bytes."""


class JsonCodec:
    def decode(self, value: bytes, headers: Headers) -> Decoded:
        if value[:1] in (b"\0", b"\1") and len(value) > 5:
            raise BadInputError("not-json", "the value looks framed for a Schema Registry; set --registry-url")
        return Decoded(parse_json(decode_text(value)), dump_json)

    def decode_key(self, key: bytes, headers: Headers) -> Decoded | None:
        """A JSON key stays JSON, since its consumers parse it."""
        if key[:1] not in (b'"', b"{"):
            return None
        try:
            return self.decode(key, headers)
        except BadInputError:
            return None


class TextCodec:
    """The whole value is one field named `text`."""

    def decode(self, value: bytes, headers: Headers) -> Decoded:
        return Decoded(Struct(text=decode_text(value)), lambda event: event.get("text", "").encode(errors="replace"))

    def decode_key(self, key: bytes, headers: Headers) -> Decoded | None:
        return None
