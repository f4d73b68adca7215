"""Values that something beside them names: `{"field": "pin", "new": 4821}`, or a row under its columns."""

import re
from functools import lru_cache
from typing import Any, NamedTuple

from maskwire.policy.cues import Role, cue_of
from maskwire.policy.names import is_nobodys, is_schema_key, name_words


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# These name any sibling that holds a value. The others say what an object is, and name only its `value`.
_FIELD_WORDS = _words("field fieldname column col attribute attr property prop path entity slot question prompt campo")
_KIND_WORDS = _words(
    "name key label title type id ref metric param parameter variable header nombre nome nom clave chave"
)
_VALUE_WORDS = _words("value values val oldvalue newvalue valor valeur valore wert waarde varde deger nilai значение")
_CHANGE_WORDS = _words("old new from to before after previous current answer answers response reply text data content")
_COLUMN_WORDS = _words("columns cols columnnames keynames fields headers header names keys labels rowtype fieldnames")
_NO_ROWS = ("type", "types", "typeoids", "optionals", "widths")
_SNAKE_CASE = re.compile(r"[a-z]+_[a-z]+")
_LONGEST_NAME, _MOST_KEYS = 200, 40


class Naming(NamedTuple):
    """In one kind of object: the keys that may hold a name, the most telling first, and those that they name."""

    names: list[tuple[str, list[str]]]
    columns: list[str]


def naming_of(members: dict[Any, Any]) -> Naming:
    return _naming(tuple(members)) if 1 < len(members) <= _MOST_KEYS else Naming([], [])


@lru_cache(maxsize=4096)
def _naming(keys: tuple[Any, ...]) -> Naming:
    words = {key: name_words(key) for key in keys if isinstance(key, str)}
    values = [key for key, own in words.items() if not _VALUE_WORDS.isdisjoint(own)]
    changes = [key for key, own in words.items() if own and own[0] in _CHANGE_WORDS and key not in values]
    of_fields = [key for key, own in words.items() if not _FIELD_WORDS.isdisjoint(own) and own[-1] not in _NO_ROWS]
    of_kinds = [key for key, own in words.items() if own and own[-1] in _KIND_WORDS and key not in of_fields]
    pairs = [(key, values + changes) for key in of_fields if key not in values + changes]
    pairs += [(key, values + [c for c in changes if words[c][0] in ("old", "new", "answer")]) for key in of_kinds]
    columns = [key for key, own in words.items() if not _COLUMN_WORDS.isdisjoint(["".join(own), *own[-1:]])]
    return Naming([pair for pair in pairs if pair[1] and pair[0] not in pair[1]], columns)


def split_name(name: str) -> tuple[str, str]:
    """Gives the last step of `/customer/phones/0` or `customer.phone`, and the one before it."""
    steps = [step for step in name.replace("/", ".").split(".") if name_words(step)] if " " not in name else []
    return (steps[-1], "".join(steps[-2:-1])) if steps else (name, "")


def is_plainly_a_field(name: str) -> bool:
    """Whether a name beside a value can stay. In a chart's data, it may be a person's."""
    words = name_words(name)
    is_cued = bool(_SNAKE_CASE.fullmatch(name)) and cue_of(name, "").role is Role.MEASURE
    return is_cued or (is_schema_key(name) if len(words) > 1 else is_nobodys(name))


def as_name(value: Any) -> str | None:
    """A field can be described by an object, as in `{"name": "dob", "type": "date"}`."""
    if isinstance(value, dict):
        value = next((value[key] for key in ("name", "Name", "field", "title", "label", "key") if key in value), None)
    return value if isinstance(value, str) and 0 < len(value) <= _LONGEST_NAME else None


def headings(members: dict[Any, Any], naming: Naming) -> tuple[str, list[str]] | None:
    """Gives the key that lists an object's columns, and their names."""
    for key in naming.columns:
        if isinstance(members[key], list) and members[key]:
            names = [name for column in members[key] if (name := as_name(column))]
            if len(names) == len(members[key]):
                return key, names
    return None


def holds_rows(key: Any, value: Any, width: int) -> bool:
    """Whether it is one row of this width, or a list of them."""
    if not (isinstance(value, list) and value) or str(key).lower().endswith(_NO_ROWS):
        return False
    return len(value) == width or isinstance(value[0], list)


def heading_row(rows: list[Any]) -> list[str] | None:
    """Gives the names in the first row of a table, as a spreadsheet's API sends it."""
    first = rows[0] if len(rows) > 1 and isinstance(rows[0], list) and isinstance(rows[1], list) else []
    if first and all(isinstance(cell, str) for cell in first) and 2 * sum(map(is_schema_key, first)) > len(first):
        return first
    return None
