"""Dead letters: input records that could not be anonymized, with the reason."""

from dataclasses import replace

from maskwire.core.edits import ReviewEdits
from maskwire.core.errors import BadInputError
from maskwire.core.records import Headers, Outcome, Question, Record, Route, Send, Topic
from maskwire.pipeline.formats.headers import PREFIX, origin_headers, own_header, own_headers, parse_source

_LOST_EDITS = "lost"
_ALL_PARTS = "key,value,headers"


def dead_letter(record: Record, error: BadInputError, topic: Topic) -> Outcome:
    """Sends the record as it came. If the topic cannot take that, its place in the input topic is all that is sent."""
    # A header of the input must not pass for one of ours.
    theirs = [(f"input.{name}" if name.startswith(PREFIX) else name, value) for name, value in record.headers]
    headers = _headers(record, error) + theirs
    send = Send(topic, record.key, record.value, headers, topic.partition_for(record.key, record))
    return Outcome(Route.DEAD_LETTER, [send], error.reason) if send.fits() else omitted_letter(record, error, topic)


def omitted_letter(record: Record, error: BadInputError, topic: Topic) -> Outcome:
    """Sends a letter that says where the record lies, without its key, value and headers."""
    headers = _headers(record, error) + own_headers(omitted=_ALL_PARTS)
    send = Send(topic, None, b"", headers, topic.partition_for(None, record))
    if record.edits and not send.fits():
        return omitted_letter(replace(record, edits=None, needs_review=True), error, topic)
    return Outcome(Route.DEAD_LETTER, [send], error.reason)


def pointer_to(letter: Record, headers: Headers, topic: Topic) -> Send:
    """Gives a letter for the same event with the `maskwire.*` ones of these headers, and no second raw copy.

    It names the letter that holds the raw record, if one does.
    """
    holder = own_header(letter, "letter") if own_header(letter, "omitted") else f"{letter.partition}:{letter.offset}"
    marks = own_headers(omitted=_ALL_PARTS) + (own_headers(letter=holder) if holder else [])
    own = {name: value for name, value in headers if name.startswith(PREFIX)} | dict(marks)
    return Send(topic, None, b"", list(own.items()), letter.partition)


def holder_of(letter: Record) -> tuple[str, int, int] | None:
    """Gives where the letter lies that this one points to."""
    try:
        return parse_source(f"{letter.topic}:{own_header(letter, 'letter')}")
    except ValueError:
        return None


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
