"""What a reviewer can do. Every decision is written to Kafka, and answered only once it has been read back."""

import logging
import threading
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from confluent_kafka import Producer

from maskwire.core.errors import BadInputError, UnavailableError
from maskwire.core.labels import LABELS
from maskwire.core.records import Partition, Send, Topic
from maskwire.kafka.delivery import deliver
from maskwire.kafka.reader import Reader
from maskwire.pipeline.formats import wordings as stored
from maskwire.pipeline.formats.items import Item, Position, parse_item_id, read_item
from maskwire.pipeline.formats.verdicts import now_ms
from maskwire.pipeline.pipeline import Pipeline
from maskwire.pipeline.previews import as_text
from maskwire.review.page.backlog import Backlog
from maskwire.review.page.corrections import RefusedError, verdict_from
from maskwire.review.page.follower import AUDIT_WINDOW_MS, Follower
from maskwire.review.page.index import Cursor
from maskwire.review.queue.expiry import expiry_age_ms
from maskwire.settings.model import Settings
from maskwire.support.intervals import Share

log = logging.getLogger(__name__)
Json = dict[str, Any]
_MOST_GROUPS = 50
_SECONDS_FOR_A_TURN = 4
_ITEMS_IN_MEMORY = 500
_RECHECKED_AT_ONCE = 1000


class ReviewService:
    """Safe for several threads. Methods raise RefusedError or UnavailableError."""

    def __init__(
        self,
        settings: Settings,
        review: Topic,
        backlog: Backlog,
        follower: Follower,
        pipeline: Pipeline,
        clients: tuple[Reader, Producer],
        stop: threading.Event,
    ) -> None:
        self._settings = settings
        self._age_ms = expiry_age_ms(settings.queue.expire_after_hours, review)
        self._backlog = backlog
        self._follower = follower
        self._pipeline = pipeline
        self._reader, self._producer = clients
        self._stop = stop
        self._reading, self._writing, self._previewing = (threading.Lock() for _ in range(3))
        self._settling = threading.RLock()
        self._recent: OrderedDict[Position, Item] = OrderedDict()
        self._previewed_under: set[str] = set()
        detects = [settings.policy_for(topic).detect for topic in settings.input]
        custom = {label for d in detects for label in (*d.deny, *d.deny_files, *(p.label for p in d.patterns))}
        self._labels = [*LABELS, *sorted(custom - set(LABELS))]

    def summary(self) -> Json:
        leaks, reviewed = self._backlog.index.audits(now_ms() - AUDIT_WINDOW_MS)
        figures = (leaks / reviewed, *Share(leaks, reviewed).interval) if reviewed else (None, None, None)
        return {
            "waiting": self._backlog.index.counts(),
            "loading": self._follower.loading,
            "labels": self._labels,
            "expire_after_hours": self._age_ms / 3_600_000,
            "on_expiry": self._settings.queue.on_expiry,
            "audit": {"reviewed": reviewed, "leaks": leaks} | dict(zip(("rate", "low", "high"), figures, strict=True)),
            "wordings": len(self._backlog.wordings()),
        }

    def items(self, kind: str | None, after: Cursor, limit: int) -> Json:
        cursors = self._backlog.index.page(kind, after, limit + 1)
        items = self._fetch(cursor[1:] for cursor in cursors[:limit])
        following = "{}.{}.{}".format(*cursors[limit - 1]) if len(cursors) > limit else None
        return {"items": [self._shown(item) for item in items.values()], "next": following}

    def preview(self, item_id: str, body: Any) -> Json:
        item = self._item(item_id)
        record = item.input_record(verdict_from(body, item, "", self._labels).edits(item))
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

    def decide(self, item_id: str, body: Any, by: str) -> Json:
        item = self._item(item_id)
        verdict = verdict_from(body, item, by, self._labels)
        index = self._backlog.index
        if not index.first(item) and item.position[1] >= self._follower.floors.get(item.position[0], 0):
            self._write([verdict.to_send(Topic(self._settings.verdicts))])
        if (first := index.first(item)) is None:
            raise RefusedError(409, "this item is past its age, and has been settled")
        facts = {"action": first.action, "by": first.by, "at": first.at}
        if first.id != verdict.id:
            raise RefusedError(409, "this item already has a verdict", verdict=facts)
        return {"id": item.id} | facts

    def groups(self) -> Json:
        groups = self._backlog.index.groups(_MOST_GROUPS)
        items = self._fetch(position for group in groups for position in group.examples)
        shown = []
        for group in groups:
            proposal = self._backlog.propose([items[p] for p in group.examples if p in items], group.pattern)
            if proposal and wording.is_specific(wording := proposal[0]):
                where = {"id": group.id, "count": group.size, "topic": wording.topic, "path": wording.path}
                shown.append(where | {"parts": stored.to_parts(wording), "examples": proposal[1]})
        return {"groups": shown}

    def wordings(self) -> Json:
        newest_first = sorted(self._backlog.wordings().values(), key=lambda wording: -wording.at)
        return {"wordings": [stored.describe(wording) for wording in newest_first]}

    def approve_wording(self, body: Any, by: str) -> Json:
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
            self._write([record])
            log.info("%s approved the wording %s", by, wording.id)
            return {"id": wording.id, "released": self._settle()}

    def withdraw_wording(self, wording_id: str, by: str) -> Json:
        if wording_id not in self._backlog.wordings():
            raise RefusedError(404, "no such wording is approved")
        self._write([stored.withdrawal(wording_id, by, Topic(self._settings.wordings))])
        log.info("%s withdrew the wording %s", by, wording_id)
        return {}

    def keep_settling(self) -> None:
        """For items that were held before a worker learned their wording, or that a crash left."""
        while not self._stop.wait(0.5):
            try:
                self._settle()
            except UnavailableError as error:
                log.warning("%s", error)

    def _settle(self) -> int:
        """How many held items were released. Not while loading: a withdrawal may be still to come."""
        released = 0
        with self._settling:
            while not self._follower.loading and (positions := self._backlog.index.flagged(_RECHECKED_AT_ONCE)):
                verdicts = self._backlog.recheck(list(self._fetch(positions).values()))
                self._write([verdict.to_send(Topic(self._settings.verdicts)) for verdict in verdicts])
                released += sum(verdict.kind == "held" for verdict in verdicts)
        return released

    def _write(self, records: Sequence[Send]) -> None:
        with _in_turn(self._writing):
            ends = deliver(self._producer, records, self._stop)
        self._follower.wait_for(ends)

    def _item(self, item_id: str) -> Item:
        try:
            position = parse_item_id(item_id)
        except ValueError:
            raise RefusedError(404, "there is no such item") from None
        if not self._could_exist(position) or not (found := self._fetch([position])):
            raise RefusedError(404, "there is no such item")
        return found[position]

    def _could_exist(self, position: Position) -> bool:
        """Looking past a partition's end would read all of it."""
        if position in self._recent:
            return True
        with _in_turn(self._reading):
            partition = Partition(self._settings.review or "", position[0])
            return position[0] in self._follower.floors and position[1] < self._reader.bounds(partition).stop

    def _fetch(self, wanted: Iterable[Position]) -> dict[Position, Item]:
        """In the order given. Items that retention has taken leave the index."""
        positions = list(wanted)
        with _in_turn(self._reading):
            unread = [(self._settings.review or "", *p) for p in positions if p not in self._recent]
            for record in self._reader.look_up(unread).values():
                if item := read_item(record):
                    self._recent[item.position] = item
            found = {position: self._recent[position] for position in positions if position in self._recent}
            while len(self._recent) > _ITEMS_IN_MEMORY:
                self._recent.popitem(last=False)
        self._backlog.index.remove(set(positions) - found.keys())
        return found

    def _shown(self, item: Item) -> Json:
        expires_at = item.queued_at + round(self._age_ms)
        facts = {name: getattr(item, name) for name in ("id", "source", "kind", "reason", "risk", "queued_at")}
        fields = [{"index": index} | dict(field) for index, field in enumerate(item.fields)]
        return facts | {"expires_at": expires_at if item.kind == "held" else None, "fields": fields}


@contextmanager
def _in_turn(lock: threading.Lock) -> Iterator[None]:
    """While the brokers are down, requests that queued here would take every thread."""
    if not lock.acquire(timeout=_SECONDS_FOR_A_TURN):
        raise UnavailableError("Kafka is slow to answer; try again")
    try:
        yield
    finally:
        lock.release()
