"""Record keys."""

from maskwire.codecs.protocol import Codec
from maskwire.core.errors import BadInputError
from maskwire.core.records import Headers
from maskwire.core.values import Event, Struct, Symbol
from maskwire.policy.cues import SCHEMA_WORDS, Role, cue_of, name_words
from maskwire.policy.operators import Rewriter
from maskwire.policy.pseudonyms import Pseudonyms
from maskwire.policy.shapes import is_word_like

_MAX_DEPTH = 16


def output_key(
    key: bytes | None, headers: Headers, codec: Codec, action: str, pseudonyms: Pseudonyms, compacted: bool
) -> tuple[bytes | None, Headers]:
    """Gives the key to publish, and the headers that its framing needs. Raises as `Codec.decode` does.

    On a compacted topic, two keys with one pseudonym would delete each other's records.
    """
    if key is None or action == "drop":
        return None, ()
    if (decoded := codec.decode_key(key, headers)) is None:
        return (key if action == "keep" else pseudonyms.of_bytes(key, distinct=compacted)), ()
    if action == "keep":
        return key, decoded.headers
    return decoded.encode(_pseudonymize(decoded.event, Rewriter({}, pseudonyms, (), b""), 0)), decoded.headers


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
    return is_word_like(name) and (SCHEMA_WORDS.issuperset(name_words(name)) or cue_of(name, "").role is Role.ID)
