"""What waits for review, in a temporary file. It is rebuilt from Kafka at each start, and holds no message text."""

import sqlite3
import threading
import zlib
from array import array
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from maskwire.pipeline.formats.items import Item, Position
from maskwire.pipeline.formats.verdicts import Verdict
from maskwire.review.page.grouping import Family, Pattern
from maskwire.review.page.presence import Share

_SCHEMA = """
PRAGMA journal_mode = OFF;
CREATE TABLE waiting (
    part INTEGER, offset INTEGER, source TEXT, kind TEXT, queued_at INTEGER,
    language TEXT, topic TEXT, safety INTEGER, lot INTEGER,
    words BLOB, family INTEGER, form INTEGER, recheck INTEGER, PRIMARY KEY (part, offset)
);
CREATE INDEX by_age ON waiting (queued_at, part, offset);
CREATE INDEX by_kind ON waiting (kind, queued_at, part, offset);
CREATE INDEX by_risk ON waiting (safety, queued_at, part, offset);
CREATE INDEX by_language ON waiting (language);
CREATE INDEX by_topic ON waiting (topic);
CREATE INDEX by_family ON waiting (family, form);
CREATE INDEX to_recheck ON waiting (recheck) WHERE recheck;
CREATE TABLE families (id INTEGER PRIMARY KEY, pattern BLOB);
CREATE TABLE firsts (
    part INTEGER, offset INTEGER, source TEXT, id TEXT, action TEXT, who TEXT, at INTEGER, leak INTEGER,
    PRIMARY KEY (part, offset, source)
) WITHOUT ROWID;
CREATE INDEX audits ON firsts (at, leak) WHERE leak IS NOT NULL;
"""
# Two forms of a family, such as "credited" and "debited", are worth a decision each. A third shows a slot.
_MOST_FORMS_APART = 2
_EXAMPLES = 3
_ORDERS = {"age": ("queued_at", "part", "offset"), "risk": ("safety", "queued_at", "part", "offset")}
# Which share of the queue an item is in, counted from the reviewer's own, and then its columns of the order.
Cursor = tuple[int, ...]


class Listing(NamedTuple):
    """Which items to list. `filters` are by `kind`, `language` and `topic`."""

    filters: Mapping[str, str]
    order: str
    after: Cursor
    limit: int

    @property
    def is_valid(self) -> bool:
        return self.order in _ORDERS and len(self.after) in (0, 1 + len(_ORDERS[self.order]))


class Entry(NamedTuple):
    """`words` are the codes of the item's words. `recheck` marks an item that approved wordings may settle."""

    item: Item
    words: bytes
    group: tuple[Family, int] | None
    recheck: bool


class First(NamedTuple):
    id: str
    action: str
    by: str
    at: int


class Group(NamedTuple):
    """Without a pattern, its members all have one form."""

    id: str
    size: int
    pattern: Pattern | None
    examples: list[Position]


class Index:
    """Safe for several threads."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._db = sqlite3.connect("", check_same_thread=False)
        self._db.executescript(_SCHEMA)

    def add(self, entries: Iterable[Entry]) -> None:
        """Or replace. An item that has a verdict is left out."""
        with self._lock, self._db:
            for item, words, group, recheck in entries:
                if self.first(item):
                    continue
                family, form = (group[0].id, group[1]) if group else (None, None)
                # Audits come last and by age: taken by risk, those that get done would be a biased sample.
                safety = 10_001 if item.kind == "audit" else round((1 - item.risk) * 10_000)
                lot = zlib.crc32(item.source.encode())
                row = (*item.position, item.source, item.kind, item.queued_at, item.language, item.topic, safety, lot)
                self._db.execute(f"REPLACE INTO waiting VALUES (?{', ?' * 12})", (*row, words, family, form, recheck))
                if group:
                    pattern = array("q", group[0].pattern).tobytes()
                    self._db.execute("REPLACE INTO families VALUES (?, ?)", (family, pattern))

    def decide(self, verdicts: Sequence[Verdict]) -> None:
        """In log order."""
        rows = [(*v.position, v.source, v.id, v.action, v.by, v.at, v.leak) for v in verdicts]
        with self._lock, self._db:
            self._db.executemany("INSERT OR IGNORE INTO firsts VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)
            self._db.executemany(
                "DELETE FROM waiting WHERE part = ? AND offset = ? AND source = ?", [row[:3] for row in rows]
            )

    def forget(self, floors: Mapping[int, int], verdicts_since: int, audits_since: int) -> None:
        """Everything before each partition's floor, except recent verdicts."""
        with self._lock, self._db:
            for floor in floors.items():
                self._db.execute("DELETE FROM waiting WHERE part = ? AND offset < ?", floor)
                self._db.execute(
                    "DELETE FROM firsts WHERE part = ? AND offset < ? AND at < iif(leak IS NULL, ?, ?)",
                    (*floor, verdicts_since, audits_since),
                )
            self._db.execute("DELETE FROM families WHERE NOT EXISTS (SELECT 1 FROM waiting WHERE family = id)")

    def flag(self, words: Sequence[bytes]) -> None:
        """For a recheck, the items that have all these words."""
        having = "".join(" AND instr(words, ?)" for _ in words)
        with self._lock, self._db:
            self._db.execute(f"UPDATE waiting SET recheck = 1 WHERE kind != 'audit'{having}", words)

    def flagged(self, limit: int) -> list[Position]:
        return self._rows("SELECT part, offset FROM waiting WHERE recheck LIMIT ?", limit)

    def remove(self, positions: Iterable[Position]) -> None:
        with self._lock, self._db:
            self._db.executemany("DELETE FROM waiting WHERE part = ? AND offset = ?", positions)

    def first(self, item: Item) -> First | None:
        query = "SELECT id, action, who, at FROM firsts WHERE part = ? AND offset = ? AND source = ?"
        return next((First(*row) for row in self._rows(query, *item.position, item.source)), None)

    def counts(self) -> dict[str, int]:
        return {"held": 0, "copy": 0, "audit": 0} | dict(self._rows("SELECT kind, count(*) FROM waiting GROUP BY kind"))

    def audits(self, since: int) -> tuple[int, int]:
        """How many leaked, of how many."""
        [(leaks, reviewed)] = self._rows(
            "SELECT total(leak), count(*) FROM firsts WHERE leak IS NOT NULL AND at >= ?", since
        )
        return int(leaks), reviewed

    def choices(self, column: str) -> list[str]:
        """The languages or topics of what waits."""
        return [value for (value,) in self._rows(f"SELECT DISTINCT {column} FROM waiting ORDER BY 1")]

    def page(self, listing: Listing, share: Share) -> list[Cursor]:
        """A reviewer's own share in order, then each other share from its far end, out of its owner's way."""
        columns, found = _ORDERS[listing.order], list[Cursor]()
        first_step, *after = listing.after or (0,)
        for step in range(first_step, share.among):
            wanted: dict[str, Sequence[object]] = {f"{name} = ?": [value] for name, value in listing.filters.items()}
            wanted["lot % ? = ?"] = [share.among, (share.own + step) % share.among]
            if step == first_step and after:
                wanted[f"({', '.join(columns)}) {'<' if step else '>'} ({', '.join('?' * len(columns))})"] = after
            order = ", ".join(column + " DESC" * bool(step) for column in columns)
            query = f"SELECT {', '.join(columns)} FROM waiting WHERE {' AND '.join(wanted)} ORDER BY {order} LIMIT ?"
            values = [value for values in wanted.values() for value in values]
            found += [(step, *row) for row in self._rows(query, *values, listing.limit - len(found))]
        return found

    def groups(self, limit: int) -> list[Group]:
        """Largest first."""
        query = """SELECT family, count(*) AS size FROM waiting WHERE family IS NOT NULL
            GROUP BY family HAVING size > 1 ORDER BY size DESC LIMIT ?"""
        with self._lock:
            groups = [group for family, size in self._rows(query, limit) for group in self._of_family(family, size)]
        return sorted(groups, key=lambda group: -group.size)[:limit]

    def _of_family(self, family: int, size: int) -> list[Group]:
        query = "SELECT form, count(*) FROM waiting WHERE family = ? GROUP BY form LIMIT ?"
        forms = self._rows(query, family, _MOST_FORMS_APART + 1)
        members = "SELECT part, offset FROM waiting WHERE family = ? AND form = ? LIMIT ?"
        if len(forms) <= _MOST_FORMS_APART and all(count > 1 for _, count in forms):
            return [Group(f"{family}:{f}", n, None, self._rows(members, family, f, _EXAMPLES)) for f, n in forms]
        [(pattern,)] = self._rows("SELECT pattern FROM families WHERE id = ?", family)
        examples = [position for form, _ in forms for position in self._rows(members, family, form, 1)]
        return [Group(str(family), size, tuple(array("q", pattern)), examples)]

    def _rows(self, query: str, *values: object) -> list[Any]:
        with self._lock:
            return self._db.execute(query, values).fetchall()
