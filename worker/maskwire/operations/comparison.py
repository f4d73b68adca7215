"""`maskwire compare`: what two sets of settings make of the same events, field by field."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import NamedTuple

from maskwire.codecs.protocol import Codec, JsonCodec
from maskwire.core.errors import BadInputError
from maskwire.core.values import Event
from maskwire.detect.words import MARKS
from maskwire.pipeline.in_order import InOrder
from maskwire.pipeline.masker import Input, Masked, Masker, blaming_the_input
from maskwire.policy.fields import ITEM, Field
from maskwire.policy.keys import output_key

_WORD = re.compile(rf"(?:[^\W_]|[{MARKS}])++")
_EXAMPLES, _SHORTEST_PART, _LONGEST_PART = 3, 2, 12
# What takes the place of a dropped value.
_NOTHING = object()


class Change(StrEnum):
    """In the order of the report."""

    READABLE = "becomes readable"
    MASKED = "becomes masked"
    DIFFERENT = "is replaced differently"


@dataclass(repr=False)
class Finding:
    """In how many events a field changes, with the first few of them and their two values."""

    events: int = 0
    examples: list[tuple[str, str, str]] = field(default_factory=list)


class Side(NamedTuple):
    """One set of settings. Without a `codec`, each input has its own."""

    masker: Masker
    codec: Codec | None = None


class _Value(NamedTuple):
    """A value as one side publishes it, and its place under that side's policy."""

    value: Event
    place: Field


class Comparison:
    """`routes` counts the events by their pair of outcomes."""

    def __init__(self, old: Side, new: Side) -> None:
        self.findings: defaultdict[tuple[Change, str], Finding] = defaultdict(Finding)
        self.routes: Counter[tuple[str, str]] = Counter()
        self._sides = old, new
        self._in_order = InOrder(old.masker), InOrder(new.masker)

    @property
    def differs(self) -> bool:
        return bool(self.findings) or any(old != new for old, new in self.routes)

    def add(self, names: Sequence[str], inputs: Sequence[Input]) -> None:
        """Takes the next events, each with a name for the report. Blocks and raises as `Masker.mask` does."""
        results = [
            in_order.mask([replace(item, codec=item.codec and (side.codec or item.codec)) for item in inputs])
            for side, in_order in zip(self._sides, self._in_order, strict=True)
        ]
        for name, item, old, new in zip(names, inputs, *results, strict=True):
            self.routes[_route(old, self._sides[0]), _route(new, self._sides[1])] += 1
            if isinstance(old, Masked) and isinstance(new, Masked):
                changed = {
                    (c, path): (a, b) for path, raw, a, b in self._values(item, old, new) for c in _changes(raw, a, b)
                }
                for key, (before, after) in changed.items():
                    finding = self.findings[key]
                    finding.events += 1
                    finding.examples += [(name, before, after)][: _EXAMPLES - len(finding.examples)]

    def _values(self, item: Input, old: Masked, new: Masked) -> Iterator[tuple[str, str, str, str]]:
        """Each value's path, and its text: raw, and as each side publishes it."""
        roots = [
            _Value(result.event, side.masker.fields.root) for result, side in zip((old, new), self._sides, strict=True)
        ]
        yield from self._walk(old.decoded.event, "", roots)
        if item.key is not None:
            before, after = (_text(blaming_the_input(_key, item, side)) for side in self._sides)
            yield "(key)", _text(item.key), before, after
        for name, value in item.headers:
            before, after = (_text(dict(result.headers).get(name, _NOTHING)) for result in (old, new))
            yield f"(header) {name}", _text(value), before, after

    def _walk(self, raw: Event, path: str, sides: list[_Value]) -> Iterator[tuple[str, str, str, str]]:
        old, new = (side.value for side in sides)
        if old == new:
            return
        if not isinstance(raw, dict | list):
            yield path.removeprefix(".") or "(value)", _text(raw), _text(old), _text(new)
            return
        members = [_members(raw, side, own.masker) for side, own in zip(sides, self._sides, strict=True)]
        pairs = raw.items() if isinstance(raw, dict) else ((ITEM, value) for value in raw)
        for (key, value), *both in zip(pairs, *members, strict=True):
            names = [name for name, _ in both if name is not _NOTHING]
            # A key that either side masks may be data.
            step = "" if key is ITEM else f".{key}" if all(name == key for name in names) else ".*"
            if step == ".*":
                yield f"{path}.*".removeprefix(".") + " (the key)", _text(key), _text(both[0][0]), _text(both[1][0])
            yield from self._walk(value, path + step, [child for _, child in both])


def _members(raw: Event, side: _Value, masker: Masker) -> Iterator[tuple[Event, _Value]]:
    """For each member of the raw object or list, its key and its value on this side."""
    masked = side.value if isinstance(side.value, dict | list) else []
    published = iter(masked.items() if isinstance(masked, dict) else ((ITEM, value) for value in masked))
    for key in raw if isinstance(raw, dict) else [ITEM] * len(raw):
        place = masker.fields.child(side.place, str(key))
        name, value = (_NOTHING, _NOTHING) if place.drop else next(published, (_NOTHING, _NOTHING))
        yield name, _Value(value, place)


def _changes(raw: str, old: str, new: str) -> list[Change]:
    if old == new:
        return []
    before, after = _readable(raw, old), _readable(raw, new)
    # A word that was readable whole does not become so by showing its end.
    gained, lost = (after - before).keys() - _ends(before - after), (before - after).keys() - _ends(after - before)
    return [Change.READABLE] * bool(gained) + [Change.MASKED] * bool(lost) or [Change.DIFFERENT]


def _readable(raw: str, published: str) -> Counter[str]:
    """The words of the raw text that show. The end of one counts too, as `partial` leaves it."""
    own, shown = Counter(_WORD.findall(raw)), Counter(_WORD.findall(published))
    return (own & shown) + Counter(_ends(own - shown) & (shown - own).keys())


def _ends(words: Iterable[str]) -> set[str]:
    return {word[-size:] for word in words for size in range(_SHORTEST_PART, min(len(word), _LONGEST_PART))}


def _route(result: Masked | BadInputError, side: Side) -> str:
    if isinstance(result, BadInputError):
        return "dead letter"
    return "held" if result.unsure and side.masker.policy.unsure.action == "hold" else "published"


def _key(item: Input, side: Side) -> Event:
    masker = side.masker
    key, _ = output_key(
        item.key, item.headers, side.codec or JsonCodec(), masker.policy.keys.action, masker.pseudonyms, False
    )
    return _NOTHING if key is None else key


def _text(value: Event) -> str:
    if value is _NOTHING or isinstance(value, BadInputError):
        return ""
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)
