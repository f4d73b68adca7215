"""Decides what becomes of each single value and key of an event, and lists those that need work."""

import uuid
from collections.abc import Callable
from datetime import date, time
from typing import Any, NamedTuple

from maskwire.core.errors import BadInputError
from maskwire.core.labels import BLOB, SENSITIVE
from maskwire.core.records import Question
from maskwire.core.values import Prose, Symbol
from maskwire.detect.normalize import Normalized
from maskwire.detect.replies import is_short
from maskwire.detect.rules import find_by_rules
from maskwire.policy import pieces, shapes
from maskwire.policy.cues import Cue, Role
from maskwire.policy.documents.document import Cued
from maskwire.policy.fields import ITEM, PSEUDONYM, Field, FieldTree
from maskwire.policy.forms import NUMBERS, Action, form_of, treatment
from maskwire.policy.guesses import Form
from maskwire.policy.names import is_name_of_a_thing, is_nobodys
from maskwire.policy.nodes import Kind, Piece, Text, Whole
from maskwire.policy.operators import PLACEHOLDER
from maskwire.policy.turns import Turns
from maskwire.settings.model import Limits
from maskwire.settings.policy import Operator

_LEAVES = (str, *NUMBERS, bytes, date, time, uuid.UUID)
_REMEMBERED_TYPES = (str, int)
_GROWTH_ALWAYS_ALLOWED = 1000
_NO_ANSWERS = ("yes", "no", "none", "other", "unknown", "true", "false", "n/a")
# Whether a reviewer has marked this string, at this path, as one text.
WasReviewed = Callable[[str, str], bool]
# Gives the plan of the document in a string, if it holds one.
OpenDocument = Callable[[str, Role, Field, int], Any]


class Planning(NamedTuple):
    """What all plans under one policy share. `can_read` says whether a string is in the tagger's scripts."""

    fields: FieldTree
    kept_labels: frozenset[str]
    limits: Limits
    can_read: Callable[[str], bool]


class Leaves:
    def __init__(self, planning: Planning, question: Question | None, was_reviewed: WasReviewed | None) -> None:
        self._fields, self._kept, self._limits, self._can_read = planning
        self._was_reviewed = was_reviewed
        self._plain = self._fields.plain_values
        self._pieces: dict[str, list[Piece]] = {}
        self.turns = Turns(question)
        self.texts: list[Text] = []
        self.wholes: list[Whole] = []

    def key(self, key: Any, parent: Field) -> Any:
        path, written = parent.path + ".*", str(key)
        if shapes.is_timestamp(written) or (written.isascii() and written.isdigit() and len(written) < 4):
            return key
        if shapes.is_word_like(written) and self._can_read(written):
            return self.text(written, Kind.KEY, path)
        if not isinstance(key, str) or shapes.is_opaque_id(written) or shapes.NUMBER.fullmatch(written):
            return self._whole(key, None, PSEUDONYM, path)
        return self.text(written, Kind.PROSE, path)

    def value(self, value: Any, field: Field, depth: int, open_document: OpenDocument) -> Any:
        if type(value) in _REMEMBERED_TYPES and (field, value) in self._plain and not self._is_reviewed(value, field):
            kind = self._plain[field, value]
            return self.text(value, kind, field.path) if kind else value
        if isinstance(value, Cued):
            if value.cue.role is Role.STANDARD and not field.operator:
                return self.text(value.value, Kind.STANDARD, field.path)
            value, field = value.value, field if field.cue.label else field.with_cue(value.cue)
        if isinstance(value, Prose):
            return self.message(str(value), field)
        if field.keep and self._fields.unmatched:
            self._fields.saw_value(field)
        if value is None or value in ("", b""):
            return value
        if isinstance(value, bool | Symbol):
            # It becomes null, since false, or an enum's first symbol, would pass for an answer.
            is_sensitive = field.cue_for(Form.FLAG).label == SENSITIVE and not (field.keep or field.operator)
            return self._whole(None, SENSITIVE, None, field.path, spreads=False) if is_sensitive else value
        if not isinstance(value, _LEAVES):
            raise BadInputError("unknown-type", f"a value of type {type(value).__name__} cannot be examined")
        if field.operator and field.operator.kind != "keep":
            cue = field.cue_for(form_of(value))
            label = cue.label or (None if field.operator is PSEUDONYM else _guess_label(value, cue.role))
            return self._whole(value, label, field.operator, field.path)
        return value if field.keep or field.operator else self._by_default(value, field, depth, open_document)

    def message(self, text: str, field: Field) -> Text:
        return self.text(text, Kind.PROSE, field.path, self.turns.take(text.strip(), field.path, is_message=True))

    def piece(self, value: str, field: Field) -> Piece | Whole:
        if field.path not in self._pieces and any(pieces.lies_within(field.path, path) for path in self._pieces):
            # A token's runners-up make no text, and can be a name's other spellings.
            return self._whole(value, BLOB, PLACEHOLDER, field.path, spreads=False)
        listed = self._pieces.setdefault(field.path, [])
        listed.append(Piece(value, listed[0].text if listed else self.text("", Kind.PROSE, field.path)))
        return listed[-1]

    def entity(self, value: Any, cue: Cue, field: Field) -> Any:
        if cue.label not in self._kept:
            # A `name` of `refund`, or a `religion` of `other`, must not take that word out of the texts.
            if cue.label == SENSITIVE:
                is_ordinary = str(value).lower() in _NO_ANSWERS
            else:
                is_ordinary = (cue.role is Role.NAME or cue.guessed) and is_nobodys(str(value))
            return self._whole(value, cue.label, None, field.path, spreads=not is_ordinary)
        if cue.role is Role.BIRTH:
            return self._whole(value, cue.label, PLACEHOLDER, field.path)
        return self.text(value, Kind.PROSE, field.path) if isinstance(value, str) else value

    def text(self, text: str, kind: Kind, path: str, question: Question | None = None) -> Text:
        self.texts.append(Text(text, kind, path, question))
        return self.texts[-1]

    def finish(self) -> None:
        """Is called after the last value. Raises BadInputError if the texts are too many or too long."""
        for listed in self._pieces.values():
            pieces.join(listed)
        if self.wholes:
            self._join_ids()
        prose = [text for text in self.texts if text.kind is Kind.PROSE]
        # Field names and enum values are examined once, however often they come.
        most = self._limits.max_texts
        if len(self.texts) > most and len(prose) + len({t.text for t in self.texts if t.kind is not Kind.PROSE}) > most:
            raise BadInputError("too-many-texts", f"it has more than limits.max_texts ({most}) to examine")
        room = 2 * sum(len(text.text) for text in prose) + _GROWTH_ALWAYS_ALLOWED
        for text in prose:
            text.normalized = Normalized(text.text, room)
            room -= len(text.normalized.text)

    def _by_default(self, value: Any, field: Field, depth: int, open_document: OpenDocument) -> Any:
        written, form = str(value), form_of(value)
        cue, question = field.cue_for(form), field.question
        is_turn = cue.role is Role.TEXT or (cue.role is Role.UNKNOWN and ITEM in field.path)
        if is_turn and "</" not in written:
            question = self.turns.take(written, field.path, cue.role is Role.TEXT) or question
        if question and not cue.label and is_short(written):
            if isinstance(value, str):
                return self.text(value, Kind.PROSE, field.path, question)
            return self._whole(value, question.label, PLACEHOLDER, field.path)
        if written in field.categories or (form is Form.NUMBER and abs(float(written)) < field.largest_measure):
            return value
        if cue.role is Role.NAME and is_name_of_a_thing(written):
            cue = Cue(Role.ENUM)
        elif cue.label == "LOCATION" and shapes.is_cloud_region(written):
            return value
        elif cue.role is Role.TEXT and isinstance(value, NUMBERS) and field.name.endswith("s"):
            # `messages` holds texts, or counts them.
            cue = Cue(Role.MEASURE)
        elif cue.guessed and not shapes.could_be(cue.label, written):
            cue = Cue(Role.UNKNOWN)
        if cue.label:
            return self.entity(value, cue, field)
        if cue.hint and isinstance(value, (str, *NUMBERS)) and shapes.fits_hint(written, cue):
            return self.entity(value, Cue(Role.PERSONAL, cue.hint), field)
        if isinstance(value, str) and form is Form.TEXT:
            if self._is_reviewed(value, field):
                return self.text(value, Kind.PROSE, field.path)
            if not value.isalnum() and (document := open_document(value, cue.role, field, depth)):
                return document
        planned = self._treat(value, treatment(value, form, cue.role), field)
        kind = planned.kind if isinstance(planned, Text) else None
        is_plain = planned is value or kind not in (None, Kind.PROSE)
        if is_plain and not is_turn and type(value) in _REMEMBERED_TYPES:
            self._fields.remember_plain(field, value, kind)
        return planned

    def _is_reviewed(self, value: Any, field: Field) -> bool:
        """What a reviewer saw as one text stays one, or their marks would find no place."""
        return bool(self._was_reviewed and isinstance(value, str) and self._was_reviewed(field.path, value))

    def _treat(self, value: Any, action: Action | Kind, field: Field) -> Any:
        if isinstance(action, Kind):
            return self.text(value, action if self._can_read(value) else Kind.PROSE, field.path)
        if action is Action.KEEP:
            return value
        if action is Action.PSEUDONYMIZE:
            return self._whole(value, None, PSEUDONYM, field.path)
        if action is Action.MASK_BLOB:
            return self._whole(value, BLOB, PLACEHOLDER, field.path, spreads=False)
        return self.entity(value, Cue(Role.PERSONAL, action.value), field)

    def _join_ids(self) -> None:
        """A value that the event also has as an id gets that id's pseudonym. Left as it is, it would give that away."""
        ids = {str(whole.value) for whole in self.wholes if whole.operator is PSEUDONYM}
        for whole in self.wholes:
            if whole.label == "IDENTIFIER" and not whole.operator and str(whole.value) in ids:
                whole.label, whole.operator = None, PSEUDONYM
        for text in self.texts:
            if text.text in ids and _is_like_an_id(text):
                text.as_id = self._whole(text.text, None, PSEUDONYM, text.path)

    def _whole(
        self, value: Any, label: str | None, operator: Operator | None, path: str, spreads: bool = True
    ) -> Whole:
        self.wholes.append(Whole(value, label, operator, path, spreads))
        return self.wholes[-1]


def _is_like_an_id(text: Text) -> bool:
    is_code = len(text.text) > 3 and not text.text.isalpha() and " " not in text.text
    return is_code and text.kind is not Kind.KEY and not text.is_copy


def _guess_label(value: Any, role: Role) -> str:
    """For a field that has an operator but no label."""
    if isinstance(value, date) or role is Role.TIME or shapes.is_timestamp(str(value)):
        return "DATE"
    spans = find_by_rules(Normalized(value[:1000]).text) if isinstance(value, str) else []
    return max(spans, key=lambda span: span.end - span.start).label if spans else "IDENTIFIER"
