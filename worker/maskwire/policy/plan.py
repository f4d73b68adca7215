"""Walks an event and decides, for each value, whether it stays, goes, is replaced whole or is examined."""

import dataclasses
import uuid
from dataclasses import dataclass
from datetime import date, time
from decimal import Decimal
from enum import Enum, auto
from typing import Any

from maskwire.codecs.json_values import parse_json
from maskwire.core.errors import BadInputError
from maskwire.core.values import Event, ExactNumber, Prose, Struct, Symbol
from maskwire.detect.detector import Detection
from maskwire.detect.normalize import Normalized
from maskwire.detect.rules import find_by_rules
from maskwire.policy import shapes
from maskwire.policy.cues import SCHEMA_WORDS, Cue, Role, cue_of, name_words
from maskwire.policy.fields import ITEM, PSEUDONYM, Field, FieldTree
from maskwire.policy.operators import PLACEHOLDER
from maskwire.settings.model import Limits
from maskwire.settings.policy import Operator

BLOB = "BLOB"
_GROWTH_ALWAYS_ALLOWED = 1000
_NUMBERS = (int, float, Decimal, ExactNumber)
_LEAVES = (str, *_NUMBERS, bytes, date, time, uuid.UUID)
_PAIR_NAMES = ("name", "key", "field", "label", "type", "title", "id")
_PAIR_VALUES = frozenset(("value", "Value", "values", "Values"))
_BYTE_NAMES = ("data", "bytes", "buffer", "raw", "payload", "content", "body")


class Kind(Enum):
    """Field names and enum values are no sentences. The tagger's doubts about them would hold every event.

    A TOKEN looks like an enum value, under a name that says nothing.
    """

    PROSE = auto()
    TOKEN = auto()
    ENUM = auto()
    KEY = auto()


@dataclass(slots=True, repr=False)
class Text:
    """A string to examine."""

    text: str
    kind: Kind
    path: str
    normalized: Normalized | None = None
    detection: Detection = dataclasses.field(default_factory=lambda: Detection([], 0.0, []))
    names_field: bool = False


@dataclass(slots=True, repr=False)
class Whole:
    """A value to replace whole. Without an operator, its label's applies."""

    value: Any
    label: str | None
    operator: Operator | None
    path: str


@dataclass(slots=True, repr=False)
class Members:
    """An object, whose keys may need masking too."""

    pairs: list[tuple[Any, Any]]
    make: type[dict[str, Any]]


@dataclass(slots=True, repr=False)
class Embedded:
    """JSON inside a string."""

    plan: Any


class Plan:
    """`root` has the event's shape, with the classes above wherever there is work to do."""

    def __init__(self, event: Event, fields: FieldTree, kept_labels: frozenset[str], limits: Limits) -> None:
        """Raises BadInputError for an event that is past the limits, so that the work on any other is bounded."""
        self._fields = fields
        self._kept = kept_labels
        self._max_depth = limits.max_depth
        self.texts: list[Text] = []
        self.wholes: list[Whole] = []
        self.root = self._walk(event, fields.root, 0)
        prose = [text for text in self.texts if text.kind is Kind.PROSE]
        # Field names and enum values are examined once, however often they come.
        if len(prose) + len({text.text for text in self.texts if text.kind is not Kind.PROSE}) > limits.max_texts:
            raise BadInputError("too-many-texts", f"it has more than limits.max_texts ({limits.max_texts}) to examine")
        room = 2 * sum(len(text.text) for text in prose) + _GROWTH_ALWAYS_ALLOWED
        for text in prose:
            text.normalized = Normalized(text.text, room)
            room -= len(text.normalized.text)

    def _walk(self, value: Any, field: Field, depth: int) -> Any:
        if not isinstance(value, dict | list):
            return self._leaf(value, field, depth)
        if depth >= self._max_depth:
            raise BadInputError("too-deep", f"the value is nested more than {self._max_depth} levels deep")
        if isinstance(value, dict):
            return self._members(value, field, depth + 1)
        item = self._fields.child(field, ITEM)
        if item.drop:
            return []
        if not (item.keep or item.operator or item.cue.label) and item.cue.role is not Role.MEASURE:
            if len(value) in (2, 3) and _is_position(value):
                return [self._entity(degrees, "LOCATION", item) for degrees in value]
            if field.name.lower() in _BYTE_NAMES and shapes.is_text_in_bytes(value):
                return [0] * len(value)
        return [self._walk(element, item, depth + 1) for element in value]

    def _members(self, members: dict[Any, Any], field: Field, depth: int) -> Members:
        named_by_schema = isinstance(members, Struct)
        paired = {} if _PAIR_VALUES.isdisjoint(members) else self._paired(members, field)
        pairs = []
        for key, value in members.items():
            child = self._fields.child(field, str(key))
            if child.drop:
                continue
            planned_key = key if named_by_schema or child.trusted_name else self._key(key, field)
            if key in paired and not (child.keep or child.operator):
                child = Field(child.name, child.path, paired[key], None)
            pairs.append((planned_key, self._walk(value, child, depth)))
        return Members(pairs, type(members) if named_by_schema else dict)

    def _paired(self, members: dict[Any, Any], field: Field) -> dict[Any, Cue]:
        """In `{"name": "pin", "value": 4821}`, the name is the cue for the value."""
        for key, name in members.items():
            if str(key).lower() in _PAIR_NAMES and isinstance(name, str) and len(name) < 40:
                cue = cue_of(name, field.name)
                if cue.label or cue.hint or cue.role is Role.ID:
                    plain = SCHEMA_WORDS.issuperset(name_words(name))
                    return dict.fromkeys(_PAIR_VALUES, cue) | ({key: Cue(Role.ENUM)} if plain else {})
        return {}

    def _key(self, key: Any, parent: Field) -> Any:
        path = parent.path + ".*"
        written = str(key)
        if shapes.is_timestamp(written) or (written.isascii() and written.isdigit() and len(written) < 4):
            return key
        if shapes.is_word_like(written):
            return self._text(written, Kind.KEY, path)
        if not isinstance(key, str) or shapes.is_opaque_id(written) or shapes.NUMBER.fullmatch(written):
            return self._whole(key, None, PSEUDONYM, path)
        text = self._text(written, Kind.PROSE, path)
        text.names_field = True
        return text

    def _leaf(self, value: Any, field: Field, depth: int) -> Any:
        if isinstance(value, Prose):
            return self._text(str(value), Kind.PROSE, field.path)
        if field.keep and self._fields.unmatched:
            self._fields.saw_value(field)
        if value is None or isinstance(value, bool | Symbol) or value in ("", b""):
            return value
        if not isinstance(value, _LEAVES):
            raise BadInputError("unknown-type", f"a value of type {type(value).__name__} cannot be examined")
        if field.operator and field.operator.kind != "keep":
            label = field.cue.label or (None if field.operator is PSEUDONYM else _guess_label(value, field.cue.role))
            return self._whole(value, label, field.operator, field.path)
        if field.keep or field.operator:
            return value
        if field.cue.label:
            return self._entity(value, field.cue.label, field)
        if field.cue.hint and isinstance(value, (str, *_NUMBERS)) and shapes.fits_hint(str(value), field.cue):
            return self._entity(value, field.cue.hint, field)
        return self._by_form(value, field, depth)

    def _entity(self, value: Any, label: str, field: Field) -> Any:
        if label not in self._kept:
            return self._whole(value, label, None, field.path)
        if field.cue.role is Role.BIRTH:
            return self._whole(value, label, PLACEHOLDER, field.path)
        return self._text(value, Kind.PROSE, field.path) if isinstance(value, str) else value

    def _by_form(self, value: Any, field: Field, depth: int) -> Any:
        role = field.cue.role
        if isinstance(value, str):
            return self._string(value, field, depth)
        if isinstance(value, date | time):
            return value
        if isinstance(value, uuid.UUID) or (role in (Role.ID, Role.ACTOR) and isinstance(value, (*_NUMBERS, bytes))):
            return self._whole(value, None, PSEUDONYM, field.path)
        if isinstance(value, bytes):
            return self._whole(value, BLOB, PLACEHOLDER, field.path)
        could_be_code = role is Role.TEXT and isinstance(value, int) and value > 999
        if shapes.is_harmless_number(str(value), role) and not could_be_code:
            return value
        return self._entity(value, "PHONE" if role is Role.PARTY else "IDENTIFIER", field)

    def _string(self, text: str, field: Field, depth: int) -> Any:
        role = field.cue.role
        if text.lstrip()[:1] in ("{", "[") and (embedded := self._embedded(text, field, depth)):
            return embedded
        if (role is Role.ID or (role is Role.ACTOR and text.isdigit())) and len(text) <= 200:
            return self._whole(text, None, PSEUDONYM, field.path)
        if role is not Role.TEXT and shapes.is_timestamp(text):
            return text
        if role not in (Role.TEXT, Role.PARTY):
            # A short string of digits under an unknown name is as likely a code as a count.
            vouched = role is not Role.UNKNOWN or not (text.isdigit() and 3 < len(text) < 7)
            if vouched and shapes.NUMBER.fullmatch(text) and shapes.is_harmless_number(text, role):
                return text
        if role is Role.PARTY and shapes.PHONE.fullmatch(text):
            return self._entity(text, "PHONE", field)
        if role is Role.MEASURE and shapes.is_amount(text):
            return text
        if role in (Role.ENUM, Role.MEASURE) and shapes.is_setting(text):
            return text
        if role in (Role.ENUM, Role.MEASURE) and shapes.is_word_like(text):
            return self._text(text, Kind.ENUM, field.path)
        if shapes.UUID.fullmatch(text) or (role is not Role.TEXT and shapes.is_opaque_id(text)):
            return self._whole(text, None, PSEUDONYM, field.path)
        if shapes.is_blob(text):
            return self._whole(text, BLOB, PLACEHOLDER, field.path)
        is_token = role is Role.UNKNOWN and shapes.is_enum_like(text)
        return self._text(text, Kind.TOKEN if is_token else Kind.PROSE, field.path)

    def _embedded(self, text: str, field: Field, depth: int) -> Embedded | None:
        try:
            event = parse_json(text)
        except BadInputError:
            return None
        return Embedded(self._walk(event, field, depth))

    def _text(self, text: str, kind: Kind, path: str) -> Text:
        self.texts.append(Text(text, kind, path))
        return self.texts[-1]

    def _whole(self, value: Any, label: str | None, operator: Operator | None, path: str) -> Whole:
        self.wholes.append(Whole(value, label, operator, path))
        return self.wholes[-1]


def _is_position(values: list[Any]) -> bool:
    scalars = all(isinstance(value, (str, *_NUMBERS)) for value in values)
    return scalars and shapes.is_position(str(values[0]), str(values[1]))


def _guess_label(value: Any, role: Role) -> str:
    """For a field that has an operator but no label."""
    if isinstance(value, date) or role is Role.TIME or shapes.is_timestamp(str(value)):
        return "DATE"
    spans = find_by_rules(Normalized(value[:1000]).text) if isinstance(value, str) else []
    return max(spans, key=lambda span: span.end - span.start).label if spans else "IDENTIFIER"
