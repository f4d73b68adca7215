"""The handler that turns verdicts into releases."""

from collections.abc import Sequence
from dataclasses import replace

from maskwire.core.errors import BadInputError
from maskwire.core.records import Outcome, Record, Route, Topic
from maskwire.kafka.reader import Reader
from maskwire.pipeline.formats.dead_letters import omitted_letter
from maskwire.pipeline.formats.headers import parse_source
from maskwire.pipeline.formats.items import Item, read_item
from maskwire.pipeline.formats.verdicts import Verdict, read_verdict
from maskwire.review.queue.first_verdicts import FirstVerdictIndex
from maskwire.stream.handler import Handler


class Releaser:
    """Sends the event of each first verdict through `anonymize`. It serves one thread at a time."""

    def __init__(self, anonymize: Handler, reader: Reader, review: str, verdicts: str, dead_letters: Topic) -> None:
        self._anonymize = anonymize
        self._reader = reader
        self._review = review
        self._dead_letters = dead_letters
        self._firsts = FirstVerdictIndex(reader, verdicts)

    def handle(self, records: Sequence[Record]) -> list[Outcome]:
        """Is a `Handler` of the verdict topic's records."""
        verdicts = {index: verdict for index, record in enumerate(records) if (verdict := read_verdict(record))}
        winners = self._first_on_held_items(records, verdicts)
        outcomes = {index: Outcome(Route.DROPPED, []) for index, won in winners.items() if won.action == "drop"}
        releases = {index: won for index, won in winners.items() if index not in outcomes}
        items = self._items(releases)
        outcomes |= {index: self._gone(verdict) for index, verdict in releases.items() if index not in items}
        held = {i: item.input_record(releases[i].edits(item)) for i, item in items.items() if item.kind == "held"}
        outcomes.update(zip(held, self._anonymize(list(held.values())), strict=True))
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
            self._firsts.cover(partition, oldest, max(records[index].offset for index in own))
            for index, verdict in own.items():
                # The index stops short of the batch's last verdict, so one verdict alone costs no read.
                first = self._firsts.first(verdict.subject)
                if first is None or first >= records[index].offset:
                    winners[index] = verdict
        return winners

    def _items(self, verdicts: dict[int, Verdict]) -> dict[int, Item]:
        wanted = {index: (self._review, *verdict.position) for index, verdict in verdicts.items()}
        found = self._reader.look_twice(wanted.values())
        items = {index: read_item(found[where]) for index, where in wanted.items() if where in found}
        return {index: item for index, item in items.items() if item and item.source == verdicts[index].source}

    def _gone(self, verdict: Verdict) -> Outcome:
        error = BadInputError("review-record-gone", f"{self._review} no longer has a readable item {verdict.item}")
        record = Record(*parse_source(verdict.source), 0, None, None, needs_review=True)
        return omitted_letter(record, error, self._dead_letters)
