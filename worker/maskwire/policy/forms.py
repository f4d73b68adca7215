"""Decides by a value's form, and by the role that its name gives it, what becomes of a value that no label claims."""

import uuid
from datetime import date, time
from decimal import Decimal
from enum import Enum
from typing import Any

from maskwire.core.labels import BLOB
from maskwire.core.values import ExactNumber
from maskwire.policy import shapes
from maskwire.policy.cues import Role
from maskwire.policy.guesses import Form
from maskwire.policy.nodes import Kind

NUMBERS = (int, float, Decimal, ExactNumber)
_LONGEST_ID = 200


class Action(Enum):
    KEEP = "keep"
    PSEUDONYMIZE = "pseudonymize"
    MASK_BLOB = BLOB
    MASK_PHONE = "PHONE"
    MASK_NUMBER = "IDENTIFIER"


def form_of(value: Any) -> Form:
    if isinstance(value, str):
        if shapes.NUMBER.fullmatch(value):
            return Form.NUMBER
        return Form.TIME if shapes.is_timestamp(value) else Form.TEXT
    return Form.NUMBER if isinstance(value, NUMBERS) else Form.TIME if isinstance(value, date | time) else Form.TEXT


def treatment(value: Any, form: Form, role: Role) -> Action | Kind:
    """Gives what to do with the value, or the kind of text to examine it as."""
    if isinstance(value, str):
        return _of_string(value, form, role)
    if form is Form.TIME:
        return Action.KEEP
    if isinstance(value, uuid.UUID) or role in (Role.ID, Role.ACTOR):
        return Action.PSEUDONYMIZE
    if isinstance(value, bytes):
        return Action.MASK_BLOB
    if shapes.is_harmless_number(str(value), role):
        return Action.KEEP
    return Action.MASK_PHONE if role is Role.PARTY else Action.MASK_NUMBER


def _of_string(text: str, form: Form, role: Role) -> Action | Kind:
    if (role is Role.ID or (role is Role.ACTOR and text.isdigit())) and len(text) <= _LONGEST_ID:
        return Action.PSEUDONYMIZE
    if role is Role.TEXT:
        if shapes.UUID.fullmatch(text):
            return Action.PSEUDONYMIZE
        return Action.MASK_BLOB if shapes.is_blob(text) else Kind.PROSE
    if form is Form.TIME or (form is Form.NUMBER and role is not Role.PARTY and shapes.is_harmless_number(text, role)):
        return Action.KEEP
    if role in (Role.PARTY, Role.ACTOR) and shapes.PHONE.fullmatch(text):
        return Action.MASK_PHONE
    if role in (Role.ENUM, Role.MEASURE, Role.STANDARD, Role.TIME) and form is Form.TEXT:
        if shapes.is_amount(text) if role is Role.MEASURE else shapes.is_setting(text):
            return Action.KEEP
        if role is Role.STANDARD and shapes.is_standard(text):
            return Kind.STANDARD
        if (role is not Role.TIME and shapes.is_word_like(text)) or (role is Role.ENUM and shapes.is_phrase(text)):
            return Kind.ENUM
    if shapes.is_opaque_id(text):
        return Action.PSEUDONYMIZE
    if shapes.is_blob(text):
        return Action.MASK_BLOB
    if form is Form.NUMBER and role is not Role.PARTY and text.isdigit() and len(text) < 7:
        return Action.MASK_NUMBER
    return Kind.TOKEN if role is Role.UNKNOWN and shapes.is_enum_like(text) else Kind.PROSE
