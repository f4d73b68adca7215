"""`maskwire forget`: finds one person's events that could still be published, and sees that none is.

It stores only where those events lie, so no identifier is kept in any form.
"""

import math
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from datetime import UTC, datetime

from maskwire.codecs.choose import codec_for
from maskwire.core.errors import SetupError
from maskwire.core.records import Partition, Record, Topic, Topics
from maskwire.detect.taggers.loading import load_tagger
from maskwire.kafka.clients import Clients
from maskwire.kafka.cluster import Cluster
from maskwire.kafka.delivery import deliver
from maskwire.kafka.reader import Reader
from maskwire.kafka.state import PARTITIONS, StateTopic, forgotten_key
from maskwire.operations.person import Identifier, Person
from maskwire.pipeline.formats.dead_letters import read_letter
from maskwire.pipeline.formats.headers import own_header
from maskwire.pipeline.formats.items import Item, read_item
from maskwire.pipeline.formats.verdicts import Verdict
from maskwire.pipeline.masker import Input, Masker
from maskwire.policy.encryption import Cipher
from maskwire.review.queue.first_verdicts import FirstVerdictIndex
from maskwire.settings.loading import lasting_secret
from maskwire.settings.model import Settings
from maskwire.support.access import local_user, log_access
from maskwire.support.terminal import progress_bar

BY_FORGETTING = "(forget)"
_SOURCES_SHOWN = 10


@dataclass
class _Found:
    keys: set[bytes] = field(default_factory=set)
    items: list[Item] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    sources_by_line: defaultdict[int, list[str]] = field(default_factory=lambda: defaultdict(list))


def forget_person(settings: Settings, person: Person) -> None:
    """Prints what it found and did. With `dry_run` it writes nothing. Blocks, and raises SetupError."""
    cluster, secret = Cluster(Clients.of(settings)), lasting_secret(settings)
    raw = [*settings.input, settings.review or "", settings.dead_letter or ""]
    topics = Topics(cluster.describe([*raw, settings.verdicts, settings.state]))
    if missing := [name for name in (*raw, settings.verdicts, settings.state) if name not in topics.by_name]:
        raise SetupError(f"{', '.join(missing)} does not exist. Give forget the settings of workers that have run")
    if topics[settings.state].partitions < PARTITIONS:
        raise SetupError(f"{settings.state} has too few partitions; start a worker once, which adds them")
    with closing(Reader(cluster.clients.reader())) as reader:
        state = StateTopic(cluster, reader, topics[settings.state])
        search = _Search(settings, secret, person, reader, topics)
        # In the order in which an event moves, so that one on its way is not missed.
        search.unread(cluster, state)
        search.items()
        search.letters()
        waiting = _undecided(search.found.items, reader, settings.verdicts)
    if not settings.dry_run:
        producer, never = cluster.clients.producer(), threading.Event()
        deliver(producer, map(state.forgotten_record, sorted(search.found.keys)), never)
        deliver(
            producer, [Verdict.on(i, "drop", BY_FORGETTING).to_send(topics[settings.verdicts]) for i in waiting], never
        )
        log_access("forget", local_user(), events=len(search.found.keys))
    _report(settings, search, len(waiting), [topics[name] for name in raw])


class _Search:
    def __init__(self, settings: Settings, secret: bytes, person: Person, reader: Reader, topics: Topics) -> None:
        self.found, self.person = _Found(), person
        self._settings, self._reader, self._topics = settings, reader, topics
        tagger = load_tagger(settings)
        self.maskers = {name: Masker(settings, tagger, secret, name) for name in settings.input}
        self._codecs = {name: codec_for(m.policy.format, settings.registry, name) for name, m in self.maskers.items()}

    def unread(self, cluster: Cluster, state: StateTopic) -> None:
        group, partitions = self._settings.group or "", self._topics.partitions(self._settings.input)
        starts = {partition: found.offset for partition, found in cluster.group_offsets(group, partitions).items()}
        for partition in set(partitions) - starts.keys():
            starts[partition] = saved.offset if (saved := state.checkpoint(group, partition)) else 0
        for record in self._read(starts):
            self._check(record, "unread")

    def items(self) -> None:
        for record in self._read(dict.fromkeys(self._topics.partitions([self._settings.review or ""]), 0)):
            if (item := read_item(record)) and self._check(item.input_record(None), "items"):
                self.found.items.append(item)

    def letters(self) -> None:
        omitted = []
        for letter in self._read(dict.fromkeys(self._topics.partitions([self._settings.dead_letter or ""]), 0)):
            if record := read_letter(letter):
                if own_header(letter, "omitted"):
                    omitted.append(record)
                else:
                    self._check(record, "letters")
        wanted = [(r.topic, r.partition, r.offset) for r in omitted if r.topic in self._settings.input]
        for original in self._reader.look_twice(wanted).values():
            self._check(original, "letters")

    def _check(self, record: Record, place: str) -> bool:
        """An event of a topic that these settings do not read is searched under the first one's policy."""
        topic = record.topic if record.topic in self.maskers else self._settings.input[0]
        if lines := self.person.lines_in(Input.of_record(record, self._codecs[topic]), self.maskers[topic]):
            self.found.keys.add(forgotten_key(record.source, record.timestamp))
            self.found.counts[place] += 1
        for line in lines:
            self.found.sources_by_line[line].append(record.source)
        return bool(lines)

    def _read(self, starts: dict[Partition, int]) -> Iterator[Record]:
        bounds = {partition: self._reader.bounds(partition) for partition in starts}
        ranges = {partition: range(max(starts[partition], held.start), held.stop) for partition, held in bounds.items()}
        with progress_bar(f"searching {next(iter(starts)).topic}", sum(map(len, ranges.values()))) as advance:
            for records in self._reader.read(ranges):
                yield from records
                advance(len(records))


def _undecided(items: list[Item], reader: Reader, verdicts: str) -> list[Item]:
    firsts = FirstVerdictIndex(reader, verdicts)
    for item in items:
        firsts.cover(item.position[0], item.queued_at)
    return [item for item in items if firsts.first(Verdict.on(item, "drop", "").subject) is None]


def _report(settings: Settings, search: _Search, waiting: int, raw: list[Topic]) -> None:
    counts, will = search.found.counts, "would" if settings.dry_run else "will"
    print("A dry run: nothing was changed." if settings.dry_run else "Forgotten.")
    print(f"waiting items {'to drop' if settings.dry_run else 'dropped'}: {waiting}")
    print(f"review items that export {will} skip: {counts['items']}")
    print(f"dead letters that replay {will} skip: {counts['letters']}")
    print(f"unread events that {will} not be published: {counts['unread']}")
    for line, identifier in search.person.identifiers.items():
        _report_line(line, identifier, search, Cipher.of(settings) if settings.encryption_key else None)
    print("\nRetention removes the last raw copy from:")
    # It deletes whole segments, and the newest may stay open for its full time.
    ends = {topic.name: time.time() + (topic.retention_ms + topic.segment_ms) / 1000 for topic in raw}
    for name, end in ends.items():
        when = (
            "never; delete their records yourself"
            if end == math.inf
            else f"by {datetime.fromtimestamp(end, UTC):%Y-%m-%d %H:%M} UTC"
        )
        print(f"{name}: {when}")


def _report_line(line: int, identifier: Identifier, search: _Search, cipher: Cipher | None) -> None:
    sources, spellings = search.found.sources_by_line[line], identifier.spellings
    print(
        f"\nLine {line} is in {len(sources)} of those events",
        *sources[:_SOURCES_SHOWN],
        "…" * (len(sources) > _SOURCES_SHOWN),
    )
    pseudonyms = (masker.pseudonyms.of_text(text) for text in spellings for masker in search.maskers.values())
    print("  pseudonyms to delete downstream:", *dict.fromkeys(pseudonyms))
    if cipher:
        numbers = (cipher.encrypt(text, is_number=True) for text in spellings if text.isdigit() and text[0] != "0")
        print("  encrypted values to delete downstream:", *map(cipher.encrypt, spellings), *numbers)
    if identifier.is_phone and not identifier.number:
        print("  If this is a phone number, give it with + and its country code too: that form has another pseudonym.")
