"""Wording records, and the feed that teaches them to a worker."""

import json
import logging
import re
import threading
from collections.abc import Callable, Sequence
from typing import Any

from confluent_kafka import Consumer, KafkaError, TopicPartition

from maskwire.codecs.json_values import dump_json
from maskwire.errors import SetupError
from maskwire.policy.wordings import Lesson, Wording
from maskwire.records import FORMAT, Record, Send, Topic, own_headers
from maskwire.stream.clients import is_refusal, to_record
from maskwire.stream.offsets import places
from maskwire.stream.reader import edges, read_ranges

log = logging.getLogger(__name__)
_LABEL = re.compile(r"[A-Z][A-Z0-9_]{0,39}")
_FEWEST_FIXED_WORDS = 3
Parts = list[dict[str, str]]


def from_parts(topic: Any, path: Any, parts: Any, by: str, at: int) -> Wording:
    """Raises ValueError with a sentence for the reviewer."""
    if not (isinstance(topic, str) and isinstance(path, str) and isinstance(parts, list)):
        raise ValueError("a wording needs a topic, a path and a list of parts")
    fixed: list[str] = [""]
    slots: list[str] = []
    for part in parts:
        match part:
            case {"text": str(text)} if len(part) == 1:
                fixed[-1] += text
            case {"slot": str(label)} if len(part) == 1 and _LABEL.fullmatch(label):
                if fixed[-1] or not slots:
                    slots.append(label)
                    fixed.append("")
            case _:
                raise ValueError('each part is {"text": "fixed text"} or {"slot": "LABEL"}')
    wording = Wording(topic, path, tuple(fixed), tuple(slots), by, at)
    if not is_specific(wording):
        raise ValueError(f"a wording with slots needs {_FEWEST_FIXED_WORDS} fixed words, or it would match too much")
    return wording


def is_specific(wording: Wording) -> bool:
    return len(wording.words) >= _FEWEST_FIXED_WORDS if wording.slots else bool(wording.fixed[0])


def to_parts(wording: Wording) -> Parts:
    parts = [{"text": wording.fixed[0]}]
    for label, text in zip(wording.slots, wording.fixed[1:], strict=True):
        parts += [{"slot": label}, {"text": text}]
    return [part for part in parts if part.get("text") != ""]


def describe(wording: Wording) -> dict[str, Any]:
    where = {"id": wording.id, "topic": wording.topic, "path": wording.path}
    return where | {"parts": to_parts(wording), "by": wording.by, "at": wording.at}


def approval(wording: Wording, topic: Topic) -> Send:
    value = dump_json({"format": FORMAT} | describe(wording))
    return Send(topic, wording.id.encode(), value, own_headers(format=FORMAT, by=wording.by))


def withdrawal(wording_id: str, by: str, topic: Topic) -> Send:
    return Send(topic, wording_id.encode(), None, own_headers(format=FORMAT, by=by))


def read_lesson(record: Record) -> Lesson:
    """A record that cannot be read approves nothing."""
    wording_id = (record.key or b"").decode(errors="replace")
    if record.value is None:
        return wording_id, None
    try:
        stored = json.loads(record.value)
        wording = from_parts(stored["topic"], stored["path"], stored["parts"], str(stored["by"]), int(stored["at"]))
        if stored["format"] == FORMAT and wording.id == wording_id:
            return wording_id, wording
    except (ValueError, TypeError, KeyError, RecursionError):
        pass
    log.warning("%s is no wording of a format that this release knows", record.source)
    return wording_id, None


class WordingFeed:
    def __init__(self, consumer: Consumer, topic: Topic, learn: Callable[[Sequence[Lesson]], None]) -> None:
        self.in_force: set[str] = set()
        self._consumer = consumer
        self._learn = learn
        self._next = dict.fromkeys(places([topic]), 0)

    def catch_up(self, stop: threading.Event) -> None:
        """Raises UnavailableError unless every approval so far has been taught."""
        ranges = {place: range(*edges(self._consumer, place)) for place in self._next}
        for records in read_ranges(self._consumer, ranges, 1000, stop):
            self._teach(records)
        self._next = {place: offsets.stop for place, offsets in ranges.items()}

    def follow(self, stop: threading.Event) -> None:
        self._consumer.assign([TopicPartition(*place, offset) for place, offset in self._next.items()])
        while not stop.is_set():
            records = []
            for message in self._consumer.consume(1000, 0.25):
                if (error := message.error()) is None:
                    records.append(to_record(message))
                elif is_refusal(error):
                    raise SetupError(f"cannot read {message.topic()}: {error.str()}")
                elif error.code() != KafkaError._PARTITION_EOF:
                    log.warning("Kafka: %s", error.str())
            self._teach(records)

    def _teach(self, records: list[Record]) -> None:
        lessons = [read_lesson(record) for record in records]
        self._learn(lessons)
        for wording_id, wording in lessons:
            (self.in_force.add if wording else self.in_force.discard)(wording_id)
        if lessons:
            log.info("approved wordings in force: %d", len(self.in_force))
