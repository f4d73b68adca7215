"""The handler that writes the verdict on items that nobody has decided in time."""

from collections.abc import Sequence

from maskwire.core.records import Outcome, Record, Route, Topic
from maskwire.kafka.reader import Reader
from maskwire.pipeline.formats.headers import own_header
from maskwire.pipeline.formats.items import item_id
from maskwire.pipeline.formats.verdicts import Action, Verdict, now_ms
from maskwire.review.queue.first_verdicts import FirstVerdictIndex

BY_EXPIRY = "(expiry)"
_LONGEST_ROUNDING_SECONDS = 30
_MILLISECONDS_AN_HOUR = 3_600_000


def expiry_age_ms(hours: float, review: Topic) -> float:
    """Gives the age at which a held item expires: `hours`, or less if retention would delete the item first."""
    before_retention = max(review.retention_ms - _MILLISECONDS_AN_HOUR, review.retention_ms / 2)
    return min(hours * _MILLISECONDS_AN_HOUR, before_retention)


class Expiry:
    """Reads the review topic as slowly as it ages. So every item before its group's offsets is settled.

    It needs no transaction: a verdict that is written twice loses the second time.
    """

    def __init__(self, reader: Reader, verdicts: Topic, age_ms: float, action: Action) -> None:
        self._firsts = FirstVerdictIndex(reader, verdicts.name)
        self._verdicts = verdicts
        self._age_ms = age_ms
        self._action = action

    def delay(self, record: Record) -> float:
        """Gives the seconds until a review record is due, and a few more, so that one waking settles many."""
        seconds = (record.timestamp + self._age_ms - now_ms()) / 1000
        return seconds + min(self._age_ms / 50_000, _LONGEST_ROUNDING_SECONDS) if seconds > 0 else 0

    def handle(self, records: Sequence[Record]) -> list[Outcome]:
        """Is a `Handler` of the review records that are due. It serves one thread at a time."""
        for partition in {record.partition for record in records}:
            self._firsts.cover(partition, min(record.timestamp for record in records if record.partition == partition))
        return [self._outcome(record) for record in records]

    def _outcome(self, record: Record) -> Outcome:
        try:
            verdict = Verdict(
                item=item_id((record.partition, record.offset)),
                source=own_header(record, "source") or "",
                kind="held",
                queued_at=record.timestamp,
                action=self._action,
                by=BY_EXPIRY,
            )
        except ValueError:
            return Outcome(Route.SKIPPED, [])
        if own_header(record, "kind") != "held" or self._firsts.first(verdict.subject) is not None:
            return Outcome(Route.SKIPPED, [])
        return Outcome(Route.EXPIRED, [verdict.to_send(self._verdicts)])
