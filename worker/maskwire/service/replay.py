"""Sends dead letters through again."""

import math
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from maskwire.core.errors import UnavailableError
from maskwire.core.records import Outcome, Partition, Record, Route, Topic
from maskwire.kafka.clients import Clients
from maskwire.kafka.cluster import Cluster
from maskwire.kafka.offsets import GroupOffsets
from maskwire.kafka.reader import Coordinates, Reader
from maskwire.pipeline.formats.dead_letters import omitted_letter, read_letter
from maskwire.pipeline.formats.headers import own_header
from maskwire.pipeline.pipeline import not_an_input
from maskwire.service.processes import open_pipelines
from maskwire.service.tally import Tally
from maskwire.service.topics import prepare_topics
from maskwire.service.wiring import Wiring
from maskwire.settings.loading import lasting_secret
from maskwire.settings.model import Settings
from maskwire.stream.handler import Handler
from maskwire.stream.loop import LoopConfig
from maskwire.support.threads import Stop, alongside


def run_replay(settings: Settings, stop: Stop) -> tuple[Tally, bool]:
    """Replays the letters that are there now and were not replayed before, and says whether it got through them."""
    secret, cluster, tally = lasting_secret(settings), Cluster(Clients.of(settings)), Tally(brake=False)
    topics = prepare_topics(cluster, settings)
    letters = topics[settings.dead_letter]
    compacted = [
        name for name in settings.input if topics[name].compacted or topics[settings.output_for(name)].compacted
    ]
    with (
        open_pipelines(settings, 1, secret, topics) as pipelines,
        Wiring(settings, cluster, topics, pipelines, stop) as wiring,
        stop.expected(),
    ):
        wiring.load_wordings()
        reader = wiring.reader()
        ends = {partition: reader.bounds(partition).stop for partition in topics.partitions([letters.name])}
        # Letters that retention has taken are no reason to refuse the rest.
        offsets = GroupOffsets(cluster, f"{letters.name}.replay", skip_lost=True)
        replayer = Replayer(wiring.anonymize, reader, settings.input, compacted, letters)

        def delay(letter: Record) -> float:
            return 0 if letter.offset < ends.get(Partition(letter.topic, letter.partition), 0) else math.inf

        def wait_for_the_end() -> None:
            while not _has_reached(offsets, ends) and not stop.wait(0.25):
                pass

        loop = wiring.loop(LoopConfig([letters.name], replayer.handle, settings.batch, tally, delay=delay), offsets)
        with alongside(stop, wait_for_the_end, lambda: wiring.pool.watch(stop)):
            loop.run()
        return tally, _has_reached(offsets, ends)
    return tally, False


@dataclass
class Replayer:
    """Sends the record in each dead letter through `anonymize`, unless its topic or its output is `compacted`."""

    anonymize: Handler
    reader: Reader
    inputs: Collection[str]
    compacted: Collection[str]
    dead_letters: Topic

    def handle(self, letters: Sequence[Record]) -> list[Outcome]:
        """Is a `Handler` of the dead-letter topic's records. It serves one thread at a time."""
        read = [(read_letter(letter), bool(own_header(letter, "omitted"))) for letter in letters]
        wanted = [
            _coordinates(record) for record, omitted in read if record and omitted and record.topic in self.inputs
        ]
        found = self.reader.look_twice(wanted)
        steps = [self._step(record, omitted, found) for record, omitted in read]
        outcomes = iter(self.anonymize([step for step in steps if isinstance(step, Record)]))
        return [next(outcomes) if isinstance(step, Record) else step for step in steps]

    def _step(self, record: Record | None, omitted: bool, found: Mapping[Coordinates, Record]) -> Record | Outcome:
        """The record to send through, or the outcome of a letter that cannot be replayed."""
        if record is None:
            return Outcome(Route.SKIPPED, [], "no-dead-letter")
        if record.topic in self.compacted:
            return Outcome(Route.SKIPPED, [], "compacted")
        if not omitted:
            return record
        if record.topic not in self.inputs:
            return omitted_letter(record, not_an_input(record), self.dead_letters)
        if (whole := found.get(_coordinates(record))) is None:
            return Outcome(Route.SKIPPED, [], "original-gone")
        return replace(whole, edits=record.edits, replayed=True, needs_review=record.needs_review)


def _has_reached(offsets: GroupOffsets, ends: Mapping[Partition, int]) -> bool:
    """By the group's offsets, since another replay may be doing part of the work."""
    with suppress(UnavailableError):
        reached = offsets.cluster.group_offsets(offsets.group, ends, timeout=2)
        return all(partition in reached and reached[partition].offset >= end for partition, end in ends.items())
    return False


def _coordinates(record: Record) -> Coordinates:
    return record.topic, record.partition, record.offset
