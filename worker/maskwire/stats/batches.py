"""Reads a Faust stream in batches, and acknowledges only those that were handled."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any


async def handle_in_batches(
    stream: Any, handle: Callable[[Sequence[Any]], Awaitable[None]], max_records: int, within: float
) -> None:
    """Gives `handle` lists of Faust events. If it raises, the whole app stops, with that batch uncommitted.

    `stream.take` acknowledges a batch even if its reader raised.
    """
    # When it is closed, noack_take restores this flag and goes on draining the stream.
    stream.enable_acks = False
    try:
        async for events in stream.noack_take(max_records, within):
            await handle(events)
            for event in events:
                await stream.ack(event)
    except Exception as error:
        # Faust would restart the agent at the next batch, and could commit past this one.
        await stream.app.crash(error)
