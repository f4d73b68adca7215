"""Record keys."""

from datetime import date

from maskwire.codecs.protocol import Codec
from maskwire.core.errors import BadInputError, SetupError
from maskwire.core.records import Headers
from maskwire.core.values import Event, Struct, Symbol
from maskwire.policy.cues import Role, cue_of
from maskwire.policy.names import is_schema_key
from maskwire.policy.operators import Rewriter
from maskwire.policy.pseudonyms import Pseudonyms
from maskwire.policy.shapes import is_word_like

_MAX_DEPTH = 16


def output_key(
    key: bytes | None, headers: Headers, codec: Codec, action: str, pseudonyms: Pseudonyms, compacted: bool
) -> tuple[bytes | None, Headers]:
    """Gives the key to publish, and the headers that its framing needs. Raises as `Codec.decode` does.

    On a compacted topic, two keys with one pseudonym would delete each other's records, so it raises SetupError for a
    key that has no room for its pseudonym.
    """
    if key is None or action == "drop":
        return None, ()
    if (decoded := codec.decode_key(key, headers)) is None:
        return (key if action == "keep" else pseudonyms.of_bytes(key, distinct=compacted)), ()
    if action == "keep":
        return key, decoded.headers
    wanted = _pseudonymize(decoded.event, Rewriter({}, pseudonyms, (), b""), 0)
    encoded = decoded.encode(wanted)
    if compacted and not _is_whole(wanted, (codec.decode_key(encoded, decoded.headers) or decoded).event):
        raise SetupError(
            "a part of the record's key is too narrow for a pseudonym (a 32-bit number, a short decimal or a date), so "
            "distinct keys would collide, and on a compacted topic delete each other's records. Make that part a long "
            'or a string, or set keys.action = "keep" if the keys are not personal'
        )
    return encoded, decoded.headers


def _is_whole(wanted: Event, written: Event) -> bool:
    """Whether the key's schema had room for every pseudonym. It has for too few dates."""
    if isinstance(wanted, dict) and isinstance(written, dict):
        return all(_is_whole(part, written.get(name)) for name, part in wanted.items())
    if isinstance(wanted, list) and isinstance(written, list):
        return all(map(_is_whole, wanted, written))
    return type(wanted) is not date and (wanted == written or str(wanted) == str(written))


def _pseudonymize(part: Event, rewriter: Rewriter, depth: int) -> Event:
    if depth > _MAX_DEPTH:
        raise BadInputError("too-deep", f"the key is nested more than {_MAX_DEPTH} levels deep")
    if isinstance(part, dict):
        members = type(part)()
        for name, value in part.items():
            plain = isinstance(part, Struct) or _is_field_name(str(name))
            members[name if plain else rewriter.identity(name)] = _pseudonymize(value, rewriter, depth + 1)
        return members
    if isinstance(part, list):
        return [_pseudonymize(element, rewriter, depth + 1) for element in part]
    return part if part is None or isinstance(part, bool | Symbol) else rewriter.identity(part)


def _is_field_name(name: str) -> bool:
    return is_word_like(name) and (is_schema_key(name) or cue_of(name, "").role is Role.ID)
