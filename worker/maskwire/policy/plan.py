"""Walks an event's objects, arrays and embedded documents, and finds what names each value."""

import dataclasses
from typing import Any

from maskwire.core.errors import BadInputError
from maskwire.core.labels import SENSITIVE
from maskwire.core.records import Question
from maskwire.core.values import Event, Struct
from maskwire.detect.replies import question_in
from maskwire.policy import pieces, shapes, siblings
from maskwire.policy.cues import Cue, Role
from maskwire.policy.documents import read_document
from maskwire.policy.documents.document import Document
from maskwire.policy.documents.html import Page
from maskwire.policy.fields import ITEM, Field
from maskwire.policy.forms import form_of
from maskwire.policy.leaves import Leaves, Planning, WasReviewed
from maskwire.policy.nodes import Embedded, Markup, Members
from maskwire.policy.turns import Turns

_CONTACT_LABELS = ("EMAIL", "PHONE", "USERNAME", "PERSON", "DATE", SENSITIVE)
_MOST_WORDS_OF_A_NAME = 4
_CONTAINERS = (dict, list)


class Plan:
    """`root` has the event's shape, with the classes of `nodes.py` wherever there is work to do. So has `headers`.

    Making one raises BadInputError for an event that is past the limits, so that the work on any other is bounded.
    """

    def __init__(
        self,
        event: Event,
        planning: Planning,
        headers: Event = None,
        question: Question | None = None,
        was_reviewed: WasReviewed | None = None,
    ) -> None:
        self._fields, self._max_depth = planning.fields, planning.limits.max_depth
        self._leaves = leaves = Leaves(planning, question, was_reviewed)
        self.root = self._walk(event, self._fields.root, 0)
        # A header's text is no turn of the conversation.
        self.turns, leaves.turns = leaves.turns, Turns(None)
        self.headers = self._walk(headers, self._fields.child(self._fields.root, "(headers)"), 0) if headers else []
        leaves.finish()
        self.texts, self.wholes = leaves.texts, leaves.wholes

    def _walk(self, value: Any, field: Field, depth: int) -> Any:
        if not isinstance(value, _CONTAINERS):
            return self._leaves.value(value, field, depth, self._document)
        if depth >= self._max_depth:
            raise BadInputError("too-deep", f"the value is nested more than {self._max_depth} levels deep")
        return (self._members if isinstance(value, dict) else self._elements)(value, field, depth + 1)

    def _elements(self, values: Any, field: Field, depth: int, columns: list[str] | None = None) -> list[Any]:
        """With `columns`, the values are a row under those names, or a list of such rows."""
        item = self._fields.child(field, ITEM)
        if item.drop or not values:
            return []
        if columns and isinstance(values[0], list) and len(values[0]) == len(columns):
            return [self._row(row, item, depth, columns) for row in values]
        if columns and len(values) == len(columns):
            named = (self._fields.named(item, *siblings.split_name(name)) for name in columns)
            return [self._walk(value, column, depth) for value, column in zip(values, named, strict=True)]
        if heading := siblings.heading_row(values):
            return [
                self._walk(heading, _as_names(item), depth),
                *(self._row(r, item, depth, heading) for r in values[1:]),
            ]
        if not (item.keep or item.operator):
            if pieces.is_word_list(field.name, values):
                return [self._leaves.piece(value, item) for value in values]
            if shapes.is_encoded_text(field.name, values):
                return [0] * len(values)
            if item.cue.role is not Role.MEASURE and not item.cue.label and shapes.is_position(values):
                return [self._leaves.entity(degrees, Cue(Role.PERSONAL, "LOCATION"), item) for degrees in values]
        return [self._walk(value, item, depth) for value in values]

    def _row(self, row: Any, field: Field, depth: int, columns: list[str]) -> Any:
        """A spreadsheet leaves out a row's empty cells at its end."""
        if isinstance(row, list) and 0 < len(row) <= len(columns):
            return self._elements(row, field, depth + 1, columns[: len(row)])
        return self._walk(row, field, depth)

    def _members(self, members: Any, field: Field, depth: int) -> Members:
        named_by_schema = isinstance(members, Struct)
        naming = siblings.naming_of(members)
        renamed = self._named_by_siblings(members, field, naming) if naming.names else {}
        heading, columns = (naming.columns and siblings.headings(members, naming)) or ("", [])
        words = pieces.word_keys(members) if field.path.endswith(ITEM) else []
        pairs = []
        for key, value in members.items():
            child = field.children.get(key) or self._fields.child(field, str(key))
            if child.drop:
                continue
            planned_key = key if named_by_schema or child.trusted_name else self._leaves.key(key, field)
            child = renamed.get(key, child)
            if child.cue.role is Role.NAME and self._has_contact_details(members, field):
                child = child.with_cue(Cue(Role.PERSONAL, "PERSON"))
            planned: Any
            if key in words and not (child.keep or child.operator):
                planned = self._leaves.piece(value, child)
            elif columns and key == heading:
                planned = self._walk(value, _as_names(child), depth)
            elif columns and siblings.holds_rows(key, value, len(columns)):
                planned = self._elements(value, child, depth + 1, columns)
            elif isinstance(value, _CONTAINERS):
                planned = self._walk(value, child, depth)
            else:
                planned = self._leaves.value(value, child, depth, self._document)
            pairs.append((planned_key, planned))
        return Members(pairs, type(members) if named_by_schema else dict)

    def _named_by_siblings(self, members: dict[Any, Any], field: Field, naming: siblings.Naming) -> dict[Any, Field]:
        """Where several siblings could name a value, one that makes it personal wins."""
        renamed: dict[Any, Field] = {}
        for key, named in reversed(naming.names):
            if not (name := siblings.as_name(members[key])):
                continue
            is_sentence = len(name.split()) > _MOST_WORDS_OF_A_NAME or name.endswith("?")
            question = question_in(name) if is_sentence else None
            last, owner = siblings.split_name(name)
            for value_key in named:
                child = self._fields.child(field, value_key)
                alias = child if is_sentence else self._fields.named(child, last, owner or field.name)
                form = form_of(members[value_key])
                if question:
                    renamed[value_key] = dataclasses.replace(renamed.get(value_key, child), question=question)
                elif _caution(alias.cue_for(form)) >= _caution(renamed.get(value_key, child).cue_for(form)):
                    renamed[value_key] = alias
            if isinstance(members[key], str) and siblings.is_plainly_a_field(name):
                holder = self._fields.child(field, key)
                if holder.cue.role not in (Role.PERSONAL, Role.BIRTH):
                    renamed[key] = dataclasses.replace(holder, keep=True)
        return renamed

    def _has_contact_details(self, members: dict[Any, Any], field: Field) -> bool:
        cues = (self._fields.child(field, str(key)).cue for key in members)
        return any(cue.label in _CONTACT_LABELS and cue.role is not Role.NAME for cue in cues)

    def _document(self, text: str, role: Role, field: Field, depth: int) -> Embedded | Markup | None:
        document = read_document(text, role)
        if not isinstance(document, Page):
            return document and self._embedded(text, document, field, depth)
        of_tags = self._fields.child(field, "(tags)")
        visible = self._leaves.message(document.text, field)
        tags = [
            (start, end, tag if isinstance(tag, str) else self._embedded("", tag, of_tags, depth))
            for start, end, tag in document.tags
        ]
        return Markup(visible, tags)

    def _embedded(self, text: str, document: Document, field: Field, depth: int) -> Embedded:
        return Embedded(text, self._walk(document.event, field, depth), document.write)


def _as_names(field: Field) -> Field:
    """The same place, for values that are the names of fields."""
    return field.with_cue(Cue(Role.ENUM)) if field.cue.role is not Role.PERSONAL else field


def _caution(cue: Cue) -> int:
    """Of two readings of a value, the more cautious is taken. One that says nothing gives way to any other."""
    if cue.label:
        return 3
    return (
        2 if cue.hint or cue.role in (Role.ID, Role.PARTY, Role.ACTOR, Role.TEXT) else int(cue.role is not Role.UNKNOWN)
    )
