"""What a reviewer can do with items."""

import threading
from typing import Any

from maskwire.core.errors import BadInputError
from maskwire.core.labels import LABELS
from maskwire.core.records import Topic
from maskwire.pipeline.formats.items import Item
from maskwire.pipeline.formats.verdicts import now_ms
from maskwire.pipeline.pipeline import Pipeline
from maskwire.pipeline.previews import as_text
from maskwire.review.page.backlog import Backlog
from maskwire.review.page.corrections import RefusedError, verdict_from
from maskwire.review.page.follower import AUDIT_WINDOW_MS
from maskwire.review.page.index import First, Listing
from maskwire.review.page.presence import Presence, Reviewer
from maskwire.review.page.store import Store
from maskwire.review.queue.expiry import expiry_age_ms
from maskwire.settings.model import Settings
from maskwire.support.access import log_access
from maskwire.support.intervals import Share

Json = dict[str, Any]
_SHOWN = ("id", "source", "topic", "kind", "reason", "risk", "language", "queued_at", "published")


class ItemService:
    """Safe for several threads. Methods raise RefusedError or UnavailableError."""

    def __init__(
        self, settings: Settings, review: Topic, backlog: Backlog, store: Store, presence: Presence, pipeline: Pipeline
    ) -> None:
        self._settings = settings
        self._age_ms = expiry_age_ms(settings.queue.expire_after_hours, review)
        self._backlog, self._index = backlog, backlog.index
        self._store = store
        self._presence = presence
        self._pipeline = pipeline
        self._previewing = threading.Lock()
        self._previewed_under: set[str] = set()
        detects = [settings.policy_for(topic).detect for topic in settings.input]
        custom = {label for d in detects for label in (*d.deny, *d.deny_files, *(p.label for p in d.patterns))}
        self._labels = [*LABELS, *sorted(custom - set(LABELS))]

    def summary(self, reviewer: Reviewer) -> Json:
        leaks, reviewed = self._index.audits(now_ms() - AUDIT_WINDOW_MS)
        figures = (leaks / reviewed, *Share(leaks, reviewed).interval) if reviewed else (None, None, None)
        audit = {"reviewed": reviewed, "leaks": leaks, "days": AUDIT_WINDOW_MS // 86_400_000}
        return {
            "user": reviewer.name,
            "reviewers": self._presence.share(reviewer).among,
            "waiting": self._index.counts(),
            "languages": self._index.choices("language"),
            "topics": self._index.choices("topic"),
            "loading": self._store.loading,
            "labels": self._labels,
            "expire_after_hours": self._age_ms / 3_600_000,
            "on_expiry": self._settings.queue.on_expiry,
            "audit": audit | dict(zip(("rate", "low", "high"), figures, strict=True)),
            "wordings": len(self._backlog.wordings()),
        }

    def items(self, listing: Listing, reviewer: Reviewer) -> Json:
        cursors = self._index.page(listing._replace(limit=listing.limit + 1), self._presence.share(reviewer))
        items = list(self._store.items((cursor[-2], cursor[-1]) for cursor in cursors[: listing.limit]).values())
        following = ".".join(map(str, cursors[listing.limit - 1])) if len(cursors) > listing.limit else None
        log_shown("list", reviewer.name, items)
        return {"items": [self._shown(item) for item in items], "next": following}

    def state(self, item_id: str) -> Json:
        """Gives what has become of an item, and none of its content."""
        item = self._store.item(item_id)
        first = self._index.first(item)
        waiting = not (first or self._store.is_past_its_age(item))
        return {"id": item.id, "waiting": waiting, "verdict": _facts(first) if first else None}

    def preview(self, item_id: str, body: Any, reviewer: Reviewer) -> Json:
        item = self._store.item(item_id)
        record = item.input_record(verdict_from(body, item, "", self._labels).edits(item))
        if self._index.first(item) or self._store.is_past_its_age(item):
            raise RefusedError(409, "this item has been settled")
        self._presence.is_working(reviewer)
        # With its spans taken away, a preview is the raw text.
        log_shown("preview", reviewer.name, [item])
        wordings = self._backlog.wordings()
        with self._previewing:
            self._pipeline.update_wordings(
                [(key, wordings.get(key)) for key in self._previewed_under ^ wordings.keys()]
            )
            self._previewed_under = set(wordings)
            try:
                return {"event": as_text(self._pipeline.preview(record))}
            except BadInputError as error:
                raise RefusedError(400, f"released, this would be a dead letter ({error})") from None

    def decide(self, item_id: str, body: Any, reviewer: Reviewer) -> Json:
        """Answers only once the item's first verdict has been read back."""
        item = self._store.item(item_id)
        verdict = verdict_from(body, item, reviewer.name, self._labels)
        self._presence.is_working(reviewer)
        if not self._index.first(item) and not self._store.is_past_its_age(item):
            self._store.write([verdict.to_send(Topic(self._settings.verdicts))])
        if (first := self._index.first(item)) is None:
            raise RefusedError(409, "this item is past its age, and has been settled")
        if first.id != verdict.id:
            raise RefusedError(409, "this item already has a verdict", verdict=_facts(first))
        return {"id": item.id} | _facts(first)

    def _shown(self, item: Item) -> Json:
        expires_at = item.queued_at + round(self._age_ms) if item.kind == "held" else None
        fields = [{"index": index} | dict(field) for index, field in enumerate(item.fields)]
        return {name: getattr(item, name) for name in _SHOWN} | {"expires_at": expires_at, "fields": fields}


def log_shown(event: str, user: str, items: list[Item]) -> None:
    if items:
        log_access(event, user, items=[item.id for item in items], sources=[item.source for item in items])


def _facts(first: First) -> Json:
    return {"action": first.action, "by": first.by, "at": first.at, "verdict_id": first.id}
