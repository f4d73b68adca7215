"""What the settings and the names say about each place in an event. Worked out once, then remembered."""

import dataclasses
import logging
import re
from dataclasses import dataclass

from maskwire.core.errors import BadInputError
from maskwire.core.records import Question
from maskwire.policy.cues import Cue, Role, cue_of, inherit, is_wrapper
from maskwire.policy.guesses import Form, container_cue, refined
from maskwire.policy.names import is_schema_key
from maskwire.policy.nodes import Kind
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


@dataclass(slots=True, repr=False, eq=False)
class Field:
    """A place in an event. A label, an operator or an id's role passes on to all that lies inside it.

    `name` and `owner` are the names that it is judged by, and `cue` is what they surely say.
    """

    name: str
    owner: str
    path: str
    cue: Cue
    operator: Operator | None = None
    keep: bool = False
    drop: bool = False
    whole_tree: bool = False
    trusted_name: bool = False
    categories: frozenset[str] = frozenset()
    largest_measure: float = 0
    question: Question | None = None
    children: dict[str, "Field"] = dataclasses.field(default_factory=dict)
    cues: dict[Form, Cue] = dataclasses.field(default_factory=dict)

    def cue_for(self, form: Form) -> Cue:
        """Gives what the names say of a value of this form, the classifier's guess included."""
        if (cue := self.cues.get(form)) is None:
            cue = self.cues[form] = refined(self.cue, self.name, self.owner, form)
        return cue

    def with_cue(self, cue: Cue) -> "Field":
        """Gives the same place, for one value of which more is known."""
        return dataclasses.replace(self, cue=cue, children={}, cues=dict.fromkeys(Form, cue))


class FieldTree:
    def __init__(self, settings: Fields) -> None:
        self._settings = settings
        self._patterns = {path: _compile(path) for path in settings.paths()}
        self._named = {name for path in self._patterns for name in (path, *path.split("."))}
        self.unmatched = set(self._patterns)
        self._remembered = 0
        # Recent values that stay, as None, or that are single words of this kind.
        self.plain_values: dict[tuple[Field, str | int], Kind | None] = {}
        self.root = self._configured(Field("", "", "", Cue(Role.TEXT)))

    def child(self, parent: Field, name: str) -> Field:
        return parent.children.get(name) or self._remember(parent, name, self._make(parent, name))

    def named(self, field: Field, name: str, owner: str) -> Field:
        """Gives the same place for a value that something beside it names, such as a column's heading.

        The name never lifts a label that the place has.
        """
        key = f"\0{owner}\0{name}"
        if known := field.children.get(key):
            return known
        if field.cue.label and field.cue.role is not Role.NAME:
            return field
        cue = cue_of(name, owner)
        alias = dataclasses.replace(field, name=name, owner=owner, cue=cue, children={}, cues={})
        if any(alias.cue_for(form).label for form in (Form.TEXT, Form.NUMBER)):
            alias.categories, alias.largest_measure = frozenset(), 0
        return self._remember(field, key, alias)

    def remember_plain(self, field: Field, value: str | int, kind: Kind | None) -> None:
        if len(self.plain_values) > _MOST_REMEMBERED:
            self.plain_values.clear()
        if len(field.path) + len(str(value)) <= _LONGEST_REMEMBERED:
            self.plain_values[field, value] = kind

    def saw_value(self, field: Field) -> None:
        """`keep` counts as matched only by a value: on an object it does nothing without `.**`."""
        self.unmatched -= {path for path in self.unmatched if self._patterns[path].fullmatch(field.path)}

    def warn_of_unmatched(self, source: str) -> None:
        for path in sorted(self.unmatched):
            hint = ' (to keep an object whole, end the path in ".**")' * (path in self._settings.keep)
            log.warning("the path %s under [fields] has matched nothing in %s%s", path, source, hint)

    def _remember(self, parent: Field, key: str, field: Field) -> Field:
        self._remembered += 1
        if self._remembered > _MOST_REMEMBERED:
            # Events that use ids as keys have no end of places.
            self._remembered = 0
            self.root.children.clear()
        if len(parent.path) + len(key) <= _LONGEST_REMEMBERED:
            parent.children[key] = field
        return field

    def _make(self, parent: Field, name: str) -> Field:
        step = name if len(name) <= _LONGEST_NAME else name[:_LONGEST_NAME] + "…"
        path = f"{parent.path}.{step}"
        if len(path) > _LONGEST_PATH:
            raise BadInputError("too-deep", f"the path to a value is longer than {_LONGEST_PATH} characters")
        if name == ITEM or (is_wrapper(name) and parent.name):
            field = Field(parent.name, parent.owner, path, parent.cue, parent.operator)
        else:
            cue = inherit(_as_container(parent), cue_of(name, parent.name))
            field = Field(step, parent.name, path, cue, parent.operator)
        field.trusted_name = parent.whole_tree or name in self._named or is_schema_key(name)
        return self._configured(field)

    def _configured(self, field: Field) -> Field:
        settings = self._settings
        for path, pattern in self._patterns.items():
            if not pattern.fullmatch(field.path):
                continue
            if path in settings.keep:
                field.keep = True
                field.whole_tree |= path.endswith("**")
                continue
            self.unmatched.discard(path)
            field.drop |= path in settings.drop
            field.categories |= frozenset(settings.categories.get(path, ()))
            field.largest_measure = settings.measures.get(path, field.largest_measure)
            field.operator = (
                PSEUDONYM if path in settings.pseudonymize else settings.operators.get(path, field.operator)
            )
            if path in settings.labels or path in settings.text:
                field.cue = Cue(Role.PERSONAL, settings.labels[path]) if path in settings.labels else Cue(Role.TEXT)
        return field


def _as_container(field: Field) -> Cue:
    if field.cue.role is Role.UNKNOWN:
        return container_cue(field.name, field.owner) or field.cue
    return field.cue
