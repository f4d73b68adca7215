"""Keeps the events of people who were forgotten from being published."""

from collections.abc import Callable, Container, Sequence

from maskwire.core.errors import BadInputError
from maskwire.core.records import Outcome, Record, Route, Topic
from maskwire.kafka.state import forgotten_key
from maskwire.pipeline.formats.dead_letters import omitted_letter
from maskwire.stream.handler import Handler

FORGOTTEN = "forgotten"


def without_the_forgotten(
    handler: Handler, keys: Callable[[], Container[bytes | None]], dead_letters: Topic
) -> Handler:
    """Wraps a handler of input records. `keys` gives those of the forgotten events, and may block."""

    def withheld(record: Record) -> Outcome:
        if record.edits or record.replayed:
            return Outcome(Route.DROPPED, [], FORGOTTEN)
        # Every input record has an outcome, and this one makes no raw copy.
        return omitted_letter(record, BadInputError(FORGOTTEN, "its person has been forgotten"), dead_letters)

    def handle(records: Sequence[Record]) -> list[Outcome]:
        if not records or not (forgotten := keys()):
            return handler(records)
        gone = [forgotten_key(record.source, record.timestamp) in forgotten for record in records]
        outcomes = iter(handler([record for record, is_gone in zip(records, gone, strict=True) if not is_gone]))
        return [withheld(record) if is_gone else next(outcomes) for record, is_gone in zip(records, gone, strict=True)]

    return handle
