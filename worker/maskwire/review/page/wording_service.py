"""What a reviewer can do with wordings."""

import logging
import threading
from collections import Counter
from typing import Any

from maskwire.core.errors import UnavailableError
from maskwire.core.records import Topic
from maskwire.pipeline.formats import wordings as stored
from maskwire.pipeline.formats.verdicts import now_ms
from maskwire.review.page.backlog import Backlog
from maskwire.review.page.corrections import RefusedError
from maskwire.review.page.item_service import Json, log_shown
from maskwire.review.page.presence import Presence, Reviewer
from maskwire.review.page.store import Store
from maskwire.settings.model import Settings

log = logging.getLogger(__name__)
_MOST_GROUPS = 50
_RECHECKED_AT_ONCE = 1000


class WordingService:
    """Safe for several threads. Methods raise RefusedError or UnavailableError."""

    def __init__(self, settings: Settings, backlog: Backlog, store: Store, presence: Presence) -> None:
        self._presence = presence
        self._settings = settings
        self._backlog = backlog
        self._store = store
        self._settling = threading.RLock()

    def groups(self, reviewer: Reviewer) -> Json:
        """Each reviewer's list begins at another of the largest groups."""
        groups, own = self._backlog.index.groups(_MOST_GROUPS), self._presence.share(reviewer).own
        groups = groups[own : own + 1] + groups[:own] + groups[own + 1 :]
        if reviewer.session:
            self._presence.is_working(reviewer)
        items = self._store.items(position for group in groups for position in group.examples)
        shown: list[Json] = []
        for group in groups:
            examples = [items[position] for position in group.examples if position in items]
            if (proposal := self._backlog.propose(examples, group.pattern)) and proposal.wording.is_specific:
                wording, texts, doubtful, masked = proposal
                where = {"id": group.id, "count": group.size, "topic": wording.topic, "path": wording.path}
                words = {"parts": stored.to_parts(wording), "doubtful": doubtful, "masked": masked}
                shown.append(where | words | {"examples": texts, "items": [item.id for item in examples]})
        ids = {item_id for group in shown for item_id in group["items"]}
        log_shown("groups", reviewer.name, [item for item in items.values() if item.id in ids])
        return {"groups": shown}

    def approved(self) -> Json:
        newest_first = sorted(self._backlog.wordings().values(), key=lambda wording: -wording.at)
        return {"wordings": [stored.describe(wording) for wording in newest_first]}

    def approve(self, body: Any, by: str) -> Json:
        sent = body if isinstance(body, dict) else {}
        try:
            wording = stored.from_parts(sent.get("topic"), sent.get("path"), sent.get("parts"), by, now_ms())
        except ValueError as error:
            raise RefusedError(400, str(error)) from None
        if wording.topic not in self._settings.input:
            raise RefusedError(400, f"the topic must be one of {', '.join(self._settings.input)}")
        record = stored.approval(wording, Topic(self._settings.wordings, max_bytes=100_000))
        if not record.fits():
            raise RefusedError(400, "the wording is too long")
        with self._settling:
            self._store.write([record])
            log.info("%s approved the wording %s", by, wording.id)
            counts = self._settle()
        return {"id": wording.id, "released": counts["held"], "copies": counts["copy"], "still_waiting": counts["left"]}

    def withdraw(self, wording_id: str, by: str) -> Json:
        if wording_id not in self._backlog.wordings():
            raise RefusedError(404, "no such wording is approved")
        self._store.write([stored.withdrawal(wording_id, by, Topic(self._settings.wordings))])
        log.info("%s withdrew the wording %s", by, wording_id)
        return {}

    def keep_settling(self, stop: threading.Event) -> None:
        """For items that were held before a worker learned their wording, or that a crash left."""
        while not stop.wait(0.5):
            try:
                self._settle()
            except UnavailableError as error:
                log.warning("%s", error)

    def _settle(self) -> Counter[str]:
        """Counts the settled items by kind, and those that match but are `left`, as another field is unsure.

        Not while loading: a withdrawal may be still to come.
        """
        counts: Counter[str] = Counter()
        with self._settling:
            while not self._store.loading and (positions := self._backlog.index.flagged(_RECHECKED_AT_ONCE)):
                items = list(self._store.items(positions).values())
                verdicts = self._backlog.recheck(items)
                self._store.write([verdict.to_send(Topic(self._settings.verdicts)) for verdict in verdicts])
                counts.update(verdict.kind for verdict in verdicts)
                counts["left"] += sum(map(self._backlog.matches, items)) - len(verdicts)
        return counts
