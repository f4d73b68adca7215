"""Judges a campaign from its topics and logs alone. It shares no code with the worker, and knows only the manual."""

import json
import time
from collections import Counter, defaultdict
from contextlib import closing, suppress
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import re2
from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, KafkaException, TopicPartition

POISON, SEQ = "poison", "seq"


class Record(NamedTuple):
    topic: str
    partition: int
    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None
    headers: list

    @property
    def place(self):
        return f"{self.topic}:{self.partition}:{self.offset}"

    def header(self, name):
        return next(((value or b"").decode(errors="replace") for own, value in self.headers if own == name), None)

    def everything(self):
        parts = [self.key, self.value, *(part for name, value in self.headers for part in (name.encode(), value))]
        return b"\n".join(part or b"" for part in parts)


@dataclass
class Evidence:
    """An input is poison if it has the header POISON. Any other is a tombstone, or JSON with a `seq` that is kept."""

    inputs: list[Record]
    output: list[Record]
    review: list[Record]
    dead: list[Record]
    planted: list[str]
    logs: dict[str, bytes] = field(default_factory=dict)
    # From and to, in epoch milliseconds: when the output gained partitions, and keys were free to move.
    resizes: list[tuple[int, int]] = field(default_factory=list)
    held_are_released: bool = False


class Findings(NamedTuple):
    """Each is a list of places: of input records, or of where a planted value was found."""

    lost: list[str]
    duplicated: list[str]
    out_of_order: list[str]
    planted: list[str]
    wrong: list[str]


def check(evidence):
    inputs = {record.place: record for record in evidence.inputs}
    held = [record for record in evidence.review if record.header("maskwire.kind") == "held"]
    published = [record for record in evidence.output if not _is_released(record)]
    refused = [record for record in evidence.dead if not _is_released(record)]
    first = Counter(map(_source, [*published, *held, *refused]))
    outputs = Counter(map(_source, evidence.output))
    unreleased = {_source(record) for record in held if evidence.held_are_released} - outputs.keys()
    return Findings(
        lost=[place for place in inputs if not first[place] or place in unreleased],
        duplicated=[place for place in inputs if first[place] > 1 or outputs[place] > 1],
        out_of_order=_out_of_order(published, inputs, evidence.resizes),
        planted=_planted(evidence),
        wrong=_wrong(evidence, inputs),
    )


def not_stored(receipts, inputs):
    """The numbers of acknowledged events that the input lacks, or has elsewhere than their receipts say."""
    stored = {(int(record.header(SEQ)), place) for record in inputs for place in (record.place, None)}
    return [seq for seq, place in receipts.items() if (seq, place) not in stored]


def searcher(planted):
    """A function that lists the planted values in some bytes, in any letter case."""
    options = re2.Options()
    options.encoding, options.max_mem = re2.Options.Encoding.LATIN1, 256 * 2**20
    pattern = re2.compile(b"|".join(re2.escape(value.encode().lower()) for value in planted), options)
    return lambda content: pattern.findall(content.lower())


def read_topic(address, topic, seconds=120):
    """Every committed record, once the transactions that are open now have ended."""
    client = {"bootstrap.servers": address, "group.id": "checker", "enable.auto.commit": False, "log_level": 0}
    records, deadline = [], time.monotonic() + seconds
    ends = _ends(client, topic, deadline)
    reading = {"isolation.level": "read_committed", "enable.partition.eof": True, "fetch.wait.max.ms": 20}
    with closing(Consumer(client | reading | {"fetch.queue.backoff.ms": 20})) as consumer:
        consumer.assign([TopicPartition(topic, number, OFFSET_BEGINNING) for number in ends])
        while ends:
            if time.monotonic() > deadline:
                raise TimeoutError(f"{topic} was not read to its end in {seconds} s")
            for message in consumer.consume(10_000, 0.05):
                if message.error() is None:
                    records.append(to_record(message))
                elif message.error().code() == KafkaError._PARTITION_EOF and message.offset() >= ends.get(
                    message.partition(), 0
                ):
                    ends.pop(message.partition(), None)
    return records


def to_record(message):
    place = message.topic(), message.partition(), message.offset()
    return Record(*place, message.timestamp()[1], message.key(), message.value(), message.headers() or [])


def _ends(client, topic, deadline):
    """Where each partition ends, open transactions included. A failed campaign may have left a broker dead."""
    with closing(Consumer(client | {"isolation.level": "read_uncommitted"})) as consumer:
        while True:
            with suppress(KafkaException):
                numbers = consumer.list_topics(topic, 30).topics[topic].partitions
                marks = {n: consumer.get_watermark_offsets(TopicPartition(topic, n), 30) for n in numbers}
                if marks and all(marks.values()):
                    return {number: high for number, (_, high) in marks.items()}
            if time.monotonic() > deadline:
                raise TimeoutError(f"the brokers do not say where {topic} ends")
            time.sleep(0.5)


def _source(record):
    return record.header("maskwire.source")


def _is_released(record):
    return record.header("maskwire.released") is not None


def _out_of_order(published, inputs, resizes):
    """Of the records that shared a key and a source partition, those that a reader can get before an earlier one."""
    lines = defaultdict(dict)
    for record in published:
        if source := inputs.get(_source(record)):
            # A second copy is counted as a duplicate.
            lines[source.key, source.partition].setdefault(source.offset, record)
    found = set()
    for (key, _), line in lines.items():
        records = [line[offset] for offset in sorted(line)]
        by_partition = sorted(records, key=lambda record: record.partition)
        found |= {_source(b) for a, b in pairwise(by_partition) if a.partition == b.partition and a.offset > b.offset}
        for a, b in pairwise(records):
            may_move = any(key is None or (a.timestamp <= end and start <= b.timestamp) for start, end in resizes)
            if a.partition != b.partition and not may_move:
                found.add(_source(b))
    return sorted(found)


def _planted(evidence):
    search = searcher(evidence.planted)
    found = [record.place for record in evidence.output for _ in search(record.everything())]
    for name, log in evidence.logs.items():
        found += [f"{name}:{number}" for number, line in enumerate(log.splitlines(), 1) for _ in search(line)]
    return found


def _wrong(evidence, inputs):
    """Outcomes that balance the books and are still not right."""
    found = []
    for records, is_right in (
        (evidence.output, lambda source, record: not source.header(POISON) and _seq(source) == _seq(record)),
        (evidence.review, lambda source, _: not source.header(POISON)),
        (evidence.dead, lambda source, record: source.header(POISON) and source.value == record.value),
    ):
        for record in records:
            source = inputs.get(_source(record))
            if source is None or not is_right(source, record):
                found.append(record.place)
    return found


def _seq(record):
    try:
        return None if record.value is None else json.loads(record.value)["seq"]
    except (ValueError, KeyError, TypeError):
        return "unreadable"
