"""What the settings and the names say about each place in an event. Worked out once, then remembered."""

import logging
import re

from maskwire.core.errors import BadInputError
from maskwire.policy.cues import SCHEMA_WORDS, Cue, Role, cue_of, inherit, name_words
from maskwire.settings.policy import Fields, Operator

log = logging.getLogger(__name__)
ITEM = "[]"
_ANY_ITEMS = r"(?:\.\[\])*"
_MOST_REMEMBERED = 20_000
_LONGEST_REMEMBERED = 200
# Every value holds its path, so a long one would multiply the memory that an event takes.
_LONGEST_NAME, _LONGEST_PATH = 128, 1024
PSEUDONYM = Operator(kind="pseudonym")


def _compile(path: str) -> re.Pattern[str]:
    """Arrays are passed through, so `items.name`, `items[].name` and `items.*.name` all reach into one."""
    steps = {"*": rf"{_ANY_ITEMS}\.[^.]*", "**": r"(?:\..*)?"}
    names = re.sub(r"\[\*?\]", "", path).split(".")
    pattern = "".join(steps.get(name) or rf"{_ANY_ITEMS}\.{re.escape(name)}" for name in names if name)
    return re.compile(pattern + _ANY_ITEMS, re.DOTALL)


class Field:
    """A place in an event. A label, an operator or an id's role passes on to all that lies inside it."""

    __slots__ = ("children", "cue", "drop", "keep", "name", "operator", "path", "trusted_name", "whole_tree")

    def __init__(self, name: str, path: str, cue: Cue, operator: Operator | None) -> None:
        self.name = name
        self.path = path
        self.cue = cue
        self.operator = operator
        self.keep = self.drop = self.whole_tree = self.trusted_name = False
        self.children: dict[str, Field] = {}


class FieldTree:
    def __init__(self, settings: Fields) -> None:
        self._settings = settings
        self._patterns = {path: _compile(path) for path in settings.paths()}
        self._named = {name for path in self._patterns for name in (path, *path.split("."))}
        self.unmatched = set(self._patterns)
        self._remembered = 0
        self.root = self._make(None, "")

    def child(self, parent: Field, name: str) -> Field:
        if (field := parent.children.get(name)) is None:
            field = self._make(parent, name)
            self._remembered += 1
            if self._remembered > _MOST_REMEMBERED:
                # Events that use ids as keys have no end of places.
                self._remembered = 0
                self.root.children.clear()
            if len(parent.path) + len(name) <= _LONGEST_REMEMBERED:
                parent.children[name] = field
        return field

    def saw_value(self, field: Field) -> None:
        """`keep` counts as matched only by a value: on an object it does nothing without `.**`."""
        self.unmatched -= {path for path in self.unmatched if self._patterns[path].fullmatch(field.path)}

    def warn_of_unmatched(self, source: str) -> None:
        for path in sorted(self.unmatched):
            hint = ' (to keep an object whole, end the path in ".**")' * (path in self._settings.keep)
            log.warning("the path %s under [fields] has matched nothing in %s%s", path, source, hint)

    def _make(self, parent: Field | None, name: str) -> Field:
        settings = self._settings
        if parent is None:
            field = Field("", "", Cue(Role.TEXT), None)
        elif name == ITEM:
            field = Field(parent.name, f"{parent.path}.{ITEM}", parent.cue, parent.operator)
        else:
            step = name if len(name) <= _LONGEST_NAME else name[:_LONGEST_NAME] + "…"
            field = Field(
                step, f"{parent.path}.{step}", inherit(parent.cue, cue_of(name, parent.name)), parent.operator
            )
            if len(field.path) > _LONGEST_PATH:
                raise BadInputError("too-deep", f"the path to a value is longer than {_LONGEST_PATH} characters")
            words = name_words(name)
            common = (
                bool(words)
                and len(name) <= 80
                and name.isascii()
                and SCHEMA_WORDS.issuperset(words)
                and not re.search(r"\d{3}|@", name)
            )
            field.trusted_name = parent.whole_tree or name in self._named or common
        for path, pattern in self._patterns.items():
            if not pattern.fullmatch(field.path):
                continue
            if path in settings.keep:
                field.keep = True
                field.whole_tree |= path.endswith("**")
                continue
            self.unmatched.discard(path)
            field.drop |= path in settings.drop
            field.operator = (
                PSEUDONYM if path in settings.pseudonymize else settings.operators.get(path, field.operator)
            )
            if path in settings.labels or path in settings.text:
                field.cue = Cue(Role.PERSONAL, settings.labels[path]) if path in settings.labels else Cue(Role.TEXT)
        return field
