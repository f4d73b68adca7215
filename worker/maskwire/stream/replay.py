"""Sends dead letters through again. The worker's loop commits the outcomes with the letters' offsets."""

import threading
from collections.abc import Sequence
from dataclasses import replace

from confluent_kafka import Consumer

from maskwire.pipeline import Topics
from maskwire.policy.rulings import Ruling
from maskwire.records import PREFIX, Outcome, Record, Route, own_header, parse_source
from maskwire.settings.model import Settings
from maskwire.stream.batcher import by_weight
from maskwire.stream.processor import Processor
from maskwire.stream.reader import look_up


class Replayer:
    def __init__(
        self, settings: Settings, topics: Topics, consumer: Consumer, taggers: Processor, stop: threading.Event
    ) -> None:
        self._settings = settings
        self._compacted = {
            name for name in settings.input if topics[name].compacted or topics[settings.output_for(name)].compacted
        }
        self._consumer = consumer
        self._taggers = taggers
        self._stop = stop

    def process(self, letters: Sequence[Record]) -> list[Outcome]:
        originals = [self._original(letter) for letter in letters]
        records = [original for original in originals if isinstance(original, Record)]
        batches = by_weight(records, self._settings.batch)
        outcomes = iter([outcome for batch in batches for outcome in self._taggers.submit(batch).result()])
        return [
            replace(next(outcomes), source_partition=original.partition) if isinstance(original, Record) else original
            for original in originals
        ]

    def _original(self, letter: Record) -> Record | Outcome:
        """The input record, or the outcome of a letter that cannot be replayed."""
        try:
            spot = parse_source(own_header(letter, "source") or "")
            timestamp = int(own_header(letter, "timestamp") or "")
            ruling = Ruling.model_validate_json(stored) if (stored := own_header(letter, "ruling")) else None
        except ValueError:
            return Outcome(Route.SKIPPED, [], "no-dead-letter")
        if spot[0] in self._compacted:
            return Outcome(Route.SKIPPED, [], "compacted")
        if own_header(letter, "omitted"):
            readable = [spot] if spot[0] in self._settings.input else []
            found = look_up(self._consumer, readable, self._stop).get(spot)
            return replace(found, replayed=True) if found else Outcome(Route.SKIPPED, [], "original-gone")
        headers = [
            (name.removeprefix("input.") if name.startswith(f"input.{PREFIX}") else name, value)
            for name, value in letter.headers
            if not name.startswith(PREFIX)
        ]
        return Record(*spot, timestamp, letter.key, letter.value, headers, ruling, replayed=True)
