"""JSON under a JSON Schema. A masked value that the schema forbids is exchanged for one that it allows."""

import json
import math
import random
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from jsonschema import ValidationError

from maskwire.codecs.json_validator import STAND_IN_BY_FORMAT, distinct, validator_for
from maskwire.codecs.json_values import decode_text, dump_json, parse_json
from maskwire.codecs.protocol import Decoded
from maskwire.core.errors import BadInputError
from maskwire.core.values import Event, Struct

_EMPTY: tuple[Any, ...] = (None, "", 0, False, [], {})
_MOST_PASSES = 8
_MISSING = object()


class JsonSchemaReader:
    def __init__(self, schema: str, references: dict[str, str]) -> None:
        root, named = json.loads(schema), {name: json.loads(text) for name, text in references.items()}
        self._validator = validator_for(root, named)
        self._declared = set(_declared_names([root, *named.values()]))

    def decode(self, payload: bytes) -> Decoded:
        event = self._mark(parse_json(decode_text(payload)))
        return Decoded(event, partial(self._encode, event))

    def _mark(self, event: Event) -> Event:
        if isinstance(event, dict):
            kind = Struct if self._declared.issuperset(event) else dict
            return kind((key, self._mark(value)) for key, value in event.items())
        return [self._mark(item) for item in event] if isinstance(event, list) else event

    def _errors(self, event: Event) -> list[ValidationError]:
        return list(self._validator.iter_errors(json.loads(dump_json(event))))

    def _encode(self, original: Event, masked: Event) -> bytes:
        errors = self._errors(masked)
        if errors and self._errors(original):
            return dump_json(masked)  # Its producer does not validate, so neither do its readers.
        box = [masked]
        for _ in range(_MOST_PASSES):
            if not errors:
                return dump_json(box[0])
            for error in errors:
                self._mend(box, [original], error)
            errors = self._errors(box[0])
        raise BadInputError("invalid-once-masked", f"no masked value meets the schema's {errors[0].validator}")

    def _mend(self, box: list[Event], original: list[Event], error: ValidationError) -> None:
        path = [0, *error.absolute_path]
        value, before = _at(box, path), _at(original, path)
        if error.context:
            # Of several alternatives, the original's is the one whose type and constants still hold.
            misfits = {e.relative_schema_path[0] for e in error.context if _is_other_branch(e, original)}
            branch = next(
                (e.relative_schema_path[0] for e in error.context if e.relative_schema_path[0] not in misfits), None
            )
            for inner in error.context:
                if inner.relative_schema_path[0] == branch:
                    self._mend(box, original, inner)
        elif error.validator == "uniqueItems" and isinstance(value, list):
            value[:] = distinct(value)
        elif value is _MISSING:
            return
        elif error.validator == "required" and isinstance(before, dict):
            required: Any = error.validator_value
            for name in (name for name in required if name not in value and name in before):
                value[name] = _emptied(before[name])
        elif error.validator in ("enum", "const") and before is not _MISSING:
            # The schema lists the value, so it is no secret. One that was dropped stays unknown.
            allowed: Any = error.validator_value if error.validator == "enum" else [error.validator_value]
            _at(box, path[:-1])[path[-1]] = before if before in allowed and value not in _EMPTY else allowed[0]
        elif not isinstance(value, dict | list) and isinstance(error.schema, dict):
            allows = self._validator.evolve(schema=error.schema).is_valid
            for candidate in _stand_ins(error.instance, before, error.schema):
                if str(candidate) != str(before) and allows(candidate):
                    _at(box, path[:-1])[path[-1]] = candidate
                    break


def _is_other_branch(error: ValidationError, original: list[Event]) -> bool:
    before = _at(original, [0, *error.absolute_path])
    if error.validator == "required":
        required: Any = error.validator_value
        return not isinstance(before, dict) or not before.keys() >= set(required)
    return error.validator == "type" or (error.validator in ("enum", "const") and before == error.instance)


def _stand_ins(masked: Any, before: Any, schema: dict[str, Any]) -> Iterator[Any]:
    """None holds more of the original than its length and punctuation. Those for a pseudonym still join."""
    if isinstance(masked, str):
        yield from [STAND_IN_BY_FORMAT[schema["format"]]] if schema.get("format") in STAND_IN_BY_FORMAT else []
        yield masked[: schema.get("maxLength")].ljust(schema.get("minLength", 0), "*")
        literal = re.match(r"\^(\w*)(?![?*{])", schema.get("pattern", ""))
        prefix = literal[1] if literal and "|" not in schema["pattern"] else ""
        is_pseudonym = masked[:1].isalnum()
        dice = random.Random(masked)
        for digits in ["0123456789"] * 20 if is_pseudonym else "015":
            shape = before[len(prefix) :] if isinstance(before, str) else ""
            yield prefix + "".join(_like(character, digits, dice, is_pseudonym) for character in shape)
    elif isinstance(masked, int | float):
        low = math.ceil(schema.get("minimum", schema.get("exclusiveMinimum", -1) + 1))
        high = math.floor(schema.get("maximum", schema.get("exclusiveMaximum", 2**53) - 1))
        yield from [low + int(masked) % max(high - low + 1, 1), low, high, schema.get("multipleOf", 0)]
    yield from _EMPTY


def _like(character: str, digits: str, dice: random.Random, varied: bool) -> str:
    if not character.isalnum():
        return character
    letter = dice.choice("abcdef") if varied else "a"
    return dice.choice(digits) if character.isdigit() else letter.upper() if character.isupper() else letter


def _emptied(value: Event) -> Event:
    """For a dropped field that the schema requires. Later passes fill in what it lacks."""
    return value if value is None else type(value)() if isinstance(value, str | bool | list | dict) else 0


def _at(root: Event, path: list[Any]) -> Any:
    try:
        for step in path:
            root = root[step]
    except (KeyError, IndexError, TypeError):
        return _MISSING
    return root


def _declared_names(schema: Any) -> Iterator[str]:
    if isinstance(schema, dict):
        yield from schema["properties"] if isinstance(schema.get("properties"), dict) else ()
    for inner in schema.values() if isinstance(schema, dict) else schema if isinstance(schema, list) else ():
        yield from _declared_names(inner)
