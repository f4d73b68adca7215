"""Anonymizing inside an agent of someone else's Faust app."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from maskwire.core.errors import BadInputError, SetupError
from maskwire.core.records import Record, Send, Topic
from maskwire.pipeline.anonymizer import Anonymized, Anonymizer
from maskwire.pipeline.formats.dead_letters import dead_letter
from maskwire.pipeline.formats.headers import origin_headers, own_headers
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
        results = await asyncio.to_thread(anonymizer.anonymize_records, records)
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
