"""Sends dead letters through again. The worker's loop commits the outcomes with the letters' offsets."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace

from confluent_kafka import Consumer

from maskwire.pipeline import Topics, not_an_input
from maskwire.policy.rulings import Ruling
from maskwire.records import LOST_RULING, PREFIX, Outcome, Record, Route, omitted_letter, own_header, parse_source
from maskwire.settings.model import Settings
from maskwire.stream.batcher import by_weight
from maskwire.stream.processor import Processor
from maskwire.stream.reader import Spot, look_twice


class Replayer:
    def __init__(
        self, settings: Settings, topics: Topics, consumer: Consumer, taggers: Processor, stop: threading.Event
    ) -> None:
        self._inputs, self._batch, self._dead_letters = settings.input, settings.batch, topics[settings.dead_letter]
        self._compacted = {
            name for name in settings.input if topics[name].compacted or topics[settings.output_for(name)].compacted
        }
        self._consumer = consumer
        self._taggers = taggers
        self._stop = stop

    def process(self, letters: Sequence[Record]) -> list[Outcome]:
        read = [(_original(letter), own_header(letter, "omitted")) for letter in letters]
        wanted = [_spot(record) for record, omitted in read if record and omitted and record.topic in self._inputs]
        found = look_twice(self._consumer, wanted, self._stop)
        steps = [self._step(record, bool(omitted), found) for record, omitted in read]
        batches = by_weight((step for step in steps if isinstance(step, Record)), self._batch)
        outcomes = iter([outcome for batch in batches for outcome in self._taggers.submit(batch).result()])
        return [
            replace(next(outcomes), source_partition=step.partition) if isinstance(step, Record) else step
            for step in steps
        ]

    def _step(self, record: Record | None, omitted: bool, found: Mapping[Spot, Record]) -> Record | Outcome:
        """The record to send through, or the outcome of a letter that cannot be replayed."""
        if record is None:
            return Outcome(Route.SKIPPED, [], "no-dead-letter")
        if record.topic in self._compacted:
            return Outcome(Route.SKIPPED, [], "compacted")
        if not omitted:
            return record
        if record.topic not in self._inputs:
            return omitted_letter(record, not_an_input(record), self._dead_letters)
        if (whole := found.get(_spot(record))) is None:
            return Outcome(Route.SKIPPED, [], "original-gone")
        return replace(whole, ruling=record.ruling, replayed=True, needs_review=record.needs_review)


def _original(letter: Record) -> Record | None:
    stored = own_header(letter, "ruling")
    try:
        spot = parse_source(own_header(letter, "source") or "")
        timestamp = int(own_header(letter, "timestamp") or "")
        ruling = Ruling.model_validate_json(stored) if stored and stored != LOST_RULING else None
    except ValueError:
        return None
    headers = [
        (name.removeprefix("input.") if name.startswith(f"input.{PREFIX}") else name, value)
        for name, value in letter.headers
        if not name.startswith(PREFIX)
    ]
    return Record(
        *spot, timestamp, letter.key, letter.value, headers, ruling, replayed=True, needs_review=stored == LOST_RULING
    )


def _spot(record: Record) -> Spot:
    return record.topic, record.partition, record.offset
