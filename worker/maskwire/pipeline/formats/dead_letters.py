"""Dead letters: input records that could not be anonymized, with the reason."""

from dataclasses import replace

from maskwire.core.edits import ReviewEdits
from maskwire.core.errors import BadInputError
from maskwire.core.records import Outcome, Question, Record, Route, Send, Topic
from maskwire.pipeline.formats.headers import PREFIX, origin_headers, own_header, own_headers, parse_source

_LOST_EDITS = "lost"


def dead_letter(record: Record, error: BadInputError, topic: Topic) -> Outcome:
    """Sends the record as it came. If the topic cannot take that, its place in the input topic is all that is sent."""
    # A header of the input must not pass for one of ours.
    theirs = [(f"input.{name}" if name.startswith(PREFIX) else name, value) for name, value in record.headers]
    headers = _headers(record, error) + theirs
    send = Send(topic, record.key, record.value, headers, topic.partition_for(record.key, record))
    return Outcome(Route.DEAD_LETTER, [send], error.reason) if send.fits() else omitted_letter(record, error, topic)


def omitted_letter(record: Record, error: BadInputError, topic: Topic) -> Outcome:
    """Sends a letter that says where the record lies, without its key, value and headers."""
    headers = _headers(record, error) + own_headers(omitted="key,value,headers")
    send = Send(topic, None, b"", headers, topic.partition_for(None, record))
    if record.edits and not send.fits():
        return omitted_letter(replace(record, edits=None, needs_review=True), error, topic)
    return Outcome(Route.DEAD_LETTER, [send], error.reason)


def read_letter(letter: Record) -> Record | None:
    """Gives the input record that a letter holds, marked as replayed, or None if it is no dead letter."""
    stored = own_header(letter, "ruling")
    lost = stored == _LOST_EDITS
    try:
        source = parse_source(own_header(letter, "source") or "")
        timestamp = int(own_header(letter, "timestamp") or "")
        edits = ReviewEdits.model_validate_json(stored) if stored and not lost else None
    except ValueError:
        return None
    headers = [
        (name.removeprefix("input.") if name.startswith(f"input.{PREFIX}") else name, value)
        for name, value in letter.headers
        if not name.startswith(PREFIX)
    ]
    question = Question("", label) if (label := own_header(letter, "asked")) else None
    return Record(
        *source,
        timestamp,
        letter.key,
        letter.value,
        headers,
        edits,
        replayed=True,
        needs_review=lost,
        question=question,
    )


def _headers(record: Record, error: BadInputError) -> list[tuple[str, bytes | None]]:
    headers = origin_headers(record) + own_headers(reason=error.reason, detail=error.detail)
    if record.edits or record.needs_review:
        headers += own_headers(ruling=record.edits.model_dump_json() if record.edits else _LOST_EDITS)
    return headers + (own_headers(asked=record.question.label) if record.question else [])
