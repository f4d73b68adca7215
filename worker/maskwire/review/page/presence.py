"""Who is reviewing just now, on any instance of the service. The queue is shared out among them."""

import hashlib
import threading
from collections.abc import Callable, Iterable
from typing import NamedTuple

from maskwire.core.records import Record
from maskwire.pipeline.formats.verdicts import now_ms

PRESENT_MS = 90_000
_ANNOUNCE_EVERY_MS = 20_000


class Reviewer(NamedTuple):
    """`session` tells apart the browser tabs of people who share a token. A program may leave it empty."""

    name: str
    session: str = ""

    @property
    def key(self) -> bytes:
        return hashlib.sha256(ascii(tuple(self)).encode()).hexdigest()[:24].encode()


class Share(NamedTuple):
    """The items whose lot leaves the remainder `own` when divided by `among`."""

    own: int = 0
    among: int = 1


class Presence:
    """Safe for several threads. `announce` tells the other instances of a reviewer's key, and must not block."""

    def __init__(self, announce: Callable[[bytes], None]) -> None:
        self._announce = announce
        self._lock = threading.Lock()
        self._seen: dict[bytes, int] = {}

    def is_working(self, reviewer: Reviewer) -> None:
        with self._lock:
            if now_ms() - self._seen.get(reviewer.key, 0) < _ANNOUNCE_EVERY_MS:
                return
            self._seen[reviewer.key] = now_ms()
        self._announce(reviewer.key)

    def take_in(self, announcements: Iterable[Record]) -> None:
        with self._lock:
            for record in announcements:
                self._seen[record.key or b""] = max(record.timestamp, self._seen.get(record.key or b"", 0))

    def share(self, reviewer: Reviewer) -> Share:
        """A program that only lists items gets the whole queue."""
        with self._lock:
            self._seen = {key: at for key, at in self._seen.items() if now_ms() - at < PRESENT_MS}
            keys = sorted({*self._seen, *[reviewer.key] * bool(reviewer.session)})
        return Share(keys.index(reviewer.key), len(keys)) if reviewer.key in keys else Share()
