"""Counts of output records by minute and source topic, made from their headers. Knows nothing of Faust."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from typing import NamedTuple, NotRequired, TypedDict

import orjson

from maskwire.core.records import Headers
from maskwire.pipeline.formats.headers import DOUBTS, ENTITIES, PREFIX, RISK, SOURCE

KEPT_MINUTES = 24 * 60
RISK_EDGES = (0.001, 0.01, 0.05, 0.2)
_SOURCE = re.compile(rb"([A-Za-z0-9._-]{1,249}):\d+:\d+")
_LABEL = re.compile(r"[A-Z][A-Z0-9_]{0,39}")
_LATE = (PREFIX + "released", PREFIX + "replayed")


class Counts(TypedDict):
    """Plain JSON, as the changelog holds it."""

    events: int
    entities: dict[str, int]
    # Absent from the rows of a changelog that the first release wrote.
    doubts: NotRequired[int]
    # These leave out released and replayed events, which come in bursts that say nothing of today's traffic.
    direct: int
    with_label: dict[str, int]
    risk_bands: list[int]


class Minute(TypedDict):
    sources: dict[str, Counts]
    foreign: int
    # The last offset counted from each partition, so that a record which is read again counts once.
    offsets: dict[str, int]


class _Facts(NamedTuple):
    source: str
    entities: dict[str, int]
    doubts: int
    risk: float
    late: bool


def empty_minute() -> Minute:
    return {"sources": {}, "foreign": 0, "offsets": {}}


def count_record(minute: Minute, topic: str, partition: int, offset: int, headers: Headers) -> None:
    """A partition's records must come in order."""
    place = f"{topic}:{partition}"
    if offset <= minute["offsets"].get(place, -1):
        return
    minute["offsets"][place] = offset
    if (facts := _read(headers)) is None:
        minute["foreign"] += 1
        return
    counts = minute["sources"].setdefault(facts.source, _nothing())
    counts["events"] += 1
    _add(counts["entities"], facts.entities)
    counts["doubts"] = counts.get("doubts", 0) + facts.doubts
    if not facts.late:
        counts["direct"] += 1
        _add(counts["with_label"], dict.fromkeys(facts.entities, 1))
        counts["risk_bands"][bisect_right(RISK_EDGES, facts.risk)] += 1


def total(parts: Iterable[Counts]) -> Counts:
    counts = _nothing()
    for part in parts:
        counts["events"] += part["events"]
        counts["direct"] += part["direct"]
        counts["doubts"] = counts.get("doubts", 0) + part.get("doubts", 0)
        _add(counts["entities"], part["entities"])
        _add(counts["with_label"], part["with_label"])
        for band, events in enumerate(part["risk_bands"]):
            counts["risk_bands"][band] += events
    return counts


def _nothing() -> Counts:
    return {"events": 0, "entities": {}, "direct": 0, "with_label": {}, "risk_bands": [0] * (len(RISK_EDGES) + 1)}


def _add(counts: dict[str, int], more: dict[str, int]) -> None:
    for label, count in more.items():
        counts[label] = counts.get(label, 0) + count


def _read(headers: Headers) -> _Facts | None:
    """None for a record that no worker wrote. Nothing of it is kept, since it could hold anything."""
    found = {name: value or b"" for name, value in headers}
    late = any(name in found for name in _LATE)
    try:
        source = _SOURCE.fullmatch(found[SOURCE])
        entities = orjson.loads(found[ENTITIES])
        doubts = int(found.get(DOUBTS, b"0"))
        risk = 0.0 if late else float(found[RISK])
    except (KeyError, ValueError):
        return None
    if not source or not isinstance(entities, dict) or not 0 <= risk <= 1 or not 0 <= doubts < 2**31:
        return None
    if not all(_LABEL.fullmatch(label) and type(n) is int and 0 < n < 2**31 for label, n in entities.items()):
        return None
    return _Facts(source[1].decode(), entities, doubts, risk, late)
