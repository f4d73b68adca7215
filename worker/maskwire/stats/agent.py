"""Anonymizing inside an agent of someone else's Faust app."""

import asyncio
import inspect
import json
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from maskwire.anonymizer import Anonymized, Anonymizer
from maskwire.codecs.json_values import decode_text
from maskwire.errors import BadInputError, MaskwireError, SetupError
from maskwire.records import Record, Send, Topic, dead_letter, origin_headers, own_headers
from maskwire.stats.batches import handle_in_batches


async def anonymize_stream(
    stream: Any,
    anonymizer: Anonymizer,
    publish: Callable[[Anonymized, Any], Awaitable[Any]],
    *,
    unsure: str,
    dead_letter: str,
    max_records: int = 256,
    within: float = 0.1,
) -> None:
    """Anonymize the JSON values of a raw Faust stream, in batches and off the event loop, until the app stops.

    `publish` gets each sure result with its Faust event, in order. If it returns a send's future, that is awaited.
    Other records go as they came to the topics `unsure` and `dead_letter`. A batch is acknowledged once all of it
    is delivered; any failure stops the app, and the next start reads the batch again.
    """
    if not (unsure and dead_letter and isinstance(unsure, str) and isinstance(dead_letter, str)):
        await stream.app.crash(SetupError("unsure and dead_letter must each be the name of a topic"))
        return
    limit = stream.app.conf.producer_max_request_size
    aside = Topic(unsure, max_bytes=limit), Topic(dead_letter, max_bytes=limit)

    async def handle(events: Sequence[Any]) -> None:
        records = [_record(event) for event in events]
        results = await asyncio.to_thread(_examine, anonymizer, [record.value for record in records])
        deliveries = []
        for event, record, result in zip(events, records, results, strict=True):
            if isinstance(result, Anonymized) and not result.unsure:
                deliveries.append(await publish(result, event))
            else:
                deliveries.append(await _send(stream.app, _set_aside(record, result, *aside)))
        await asyncio.gather(*filter(inspect.isawaitable, deliveries))

    await handle_in_batches(stream, handle, max_records, within)


def _record(event: Any) -> Record:
    if not isinstance(event.value, bytes | None) or not isinstance(event.key, bytes | None):
        raise SetupError(
            "declare the topic with key_serializer='raw' and value_serializer='raw': "
            "Faust skips a record that it cannot decode, which would then be lost"
        )
    message = event.message
    timestamp, headers = round(message.timestamp * 1000), list(message.headers or ())
    return Record(message.topic, message.partition, message.offset, timestamp, message.key, message.value, headers)


def _examine(anonymizer: Anonymizer, values: Sequence[bytes | None]) -> list[Anonymized | BadInputError]:
    """A batch that fails is halved, until the record to blame is alone."""
    try:
        return list(anonymizer.anonymize_many([_parse(value) for value in values]))
    except BadInputError as error:
        failure = error
    except (MaskwireError, MemoryError):
        raise
    except Exception as error:
        # Its message may quote the event, and Faust would log it.
        failure = BadInputError("internal-error", f"Maskwire raised {type(error).__name__} on this record")
    if len(values) == 1:
        return [failure]
    middle = len(values) // 2
    return _examine(anonymizer, values[:middle]) + _examine(anonymizer, values[middle:])


def _parse(value: bytes | None) -> Any:
    """Into plain Python values, which the app's own serializers know."""
    try:
        # `int` refuses NaN and Infinity, which are not JSON.
        return None if value is None else json.loads(decode_text(value), parse_constant=int)
    except RecursionError:
        raise BadInputError("too-deep", "the value is nested too deeply") from None
    except ValueError:
        raise BadInputError("not-json", "the value is not valid JSON") from None


def _set_aside(record: Record, result: Anonymized | BadInputError, unsure: Topic, dead_letters: Topic) -> Send:
    if isinstance(result, Anonymized):
        headers = [*record.headers, *origin_headers(record), *own_headers(risk=f"{result.risk:.4f}")]
        if (send := Send(unsure, record.key, record.value, headers)).fits():
            return send
        result = BadInputError("too-large-for-review", "the record is over the app's producer_max_request_size")
    return dead_letter(record, result, dead_letters).sends[0]


async def _send(app: Any, send: Send) -> Any:
    """Through the producer itself: no serializer of the app's applies, and no raw value reaches its debug log."""
    return await app.producer.send(send.topic.name, send.key, send.value, None, None, list(send.headers))
