"""Turns verdicts into outcomes. The worker's loop commits those with the verdicts' offsets."""

import threading
from collections.abc import Sequence
from dataclasses import replace

from confluent_kafka import Consumer

from maskwire.errors import BadInputError
from maskwire.pipeline import Topics
from maskwire.records import Outcome, Record, Route, omitted_letter, parse_source
from maskwire.review.items import Item, read_item
from maskwire.review.ledger import Ledger
from maskwire.review.verdicts import Verdict, read_verdict
from maskwire.settings.model import Settings
from maskwire.stream.batcher import by_weight
from maskwire.stream.processor import Processor
from maskwire.stream.reader import look_twice


class Releaser:
    def __init__(
        self, settings: Settings, topics: Topics, consumer: Consumer, taggers: Processor, stop: threading.Event
    ) -> None:
        self._review, self._dead_letters = topics[settings.review].name, topics[settings.dead_letter]
        self._batch = settings.batch
        self._consumer = consumer
        self._taggers = taggers
        self._stop = stop
        self._ledger = Ledger(consumer, settings.verdicts, stop)

    def process(self, records: Sequence[Record]) -> list[Outcome]:
        verdicts = {index: verdict for index, record in enumerate(records) if (verdict := read_verdict(record))}
        winners = self._first_on_held_items(records, verdicts)
        outcomes = {index: Outcome(Route.DROPPED, []) for index, won in winners.items() if won.action == "drop"}
        releases = {index: won for index, won in winners.items() if index not in outcomes}
        items = self._items(releases)
        outcomes |= {index: self._gone(verdict) for index, verdict in releases.items() if index not in items}
        held = {i: item.input_record(releases[i].ruling(item)) for i, item in items.items() if item.kind == "held"}
        for (index, record), outcome in zip(held.items(), self._mask(list(held.values())), strict=True):
            outcomes[index] = replace(outcome, source_partition=record.partition)
        skipped = Outcome(Route.SKIPPED, [])
        return [
            replace(outcomes.get(index, skipped), action=verdicts[index].action if index in verdicts else "unknown")
            for index in range(len(records))
        ]

    def _first_on_held_items(self, records: Sequence[Record], verdicts: dict[int, Verdict]) -> dict[int, Verdict]:
        on_held = {index: verdict for index, verdict in verdicts.items() if verdict.kind == "held"}
        winners = {}
        for partition in {records[index].partition for index in on_held}:
            own = {index: verdict for index, verdict in on_held.items() if records[index].partition == partition}
            oldest = min(verdict.queued_at for verdict in own.values())
            self._ledger.cover(partition, oldest, max(records[index].offset for index in own))
            for index, verdict in own.items():
                # The ledger stops short of the batch's last verdict, so one verdict alone costs no read.
                first = self._ledger.first(verdict.subject)
                if first is None or first >= records[index].offset:
                    winners[index] = verdict
        return winners

    def _items(self, verdicts: dict[int, Verdict]) -> dict[int, Item]:
        spots = {index: (self._review, *verdict.position) for index, verdict in verdicts.items()}
        found = look_twice(self._consumer, spots.values(), self._stop)
        items = {index: read_item(found[spot]) for index, spot in spots.items() if spot in found}
        return {index: item for index, item in items.items() if item and item.source == verdicts[index].source}

    def _mask(self, records: list[Record]) -> list[Outcome]:
        """In batches of the usual weight, which verdicts do not show."""
        outcomes: list[Outcome] = []
        for batch in by_weight(records, self._batch):
            outcomes += self._taggers.submit(batch).result()
        return outcomes

    def _gone(self, verdict: Verdict) -> Outcome:
        error = BadInputError("review-record-gone", f"{self._review} no longer has a readable item {verdict.item}")
        record = Record(*parse_source(verdict.source), 0, None, None, needs_review=True)
        return omitted_letter(record, error, self._dead_letters)
