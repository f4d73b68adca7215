"""Sends dead letters through again."""

import math
import threading
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from maskwire.core.errors import UnavailableError
from maskwire.core.records import Outcome, Partition, Record, Route, Topic, Topics
from maskwire.kafka.clients import Clients
from maskwire.kafka.cluster import Cluster
from maskwire.kafka.offsets import GroupOffsets
from maskwire.kafka.reader import Coordinates, Reader
from maskwire.kafka.state import StateTopic
from maskwire.pipeline.formats.dead_letters import omitted_letter, read_letter
from maskwire.pipeline.formats.headers import own_header
from maskwire.pipeline.pipeline import not_an_input
from maskwire.service.processes import open_pipelines
from maskwire.service.registration import Registration, verify
from maskwire.service.tally import Tally
from maskwire.service.topics import prepare_topics
from maskwire.service.wiring import Wiring
from maskwire.settings.loading import lasting_secret
from maskwire.settings.model import Settings
from maskwire.stream.handler import Handler, patiently
from maskwire.stream.loop import LoopConfig
from maskwire.support.threads import Stop, alongside

_HARM = "Letters that are gone cannot be replayed"


def run_replay(settings: Settings, stop: Stop) -> tuple[Tally, bool]:
    """Replays the letters that are there now and were not replayed before, and says whether it got through them."""
    secret, cluster, tally = lasting_secret(settings), Cluster(Clients.of(settings)), Tally(brake=False)
    # Workers with different review topics may share the dead-letter topic, so its group has a state topic of its own.
    state = f"{settings.dead_letter}.state"
    topics = prepare_topics(cluster, settings, state)
    letters, finished = topics[settings.dead_letter], threading.Event()
    compacted = [
        name for name in settings.input if topics[name].compacted or topics[settings.output_for(name)].compacted
    ]
    with (
        open_pipelines(settings, 1, secret, topics) as pipelines,
        Wiring(settings, cluster, topics, pipelines, stop) as wiring,
        stop.expected(),
    ):
        reader = wiring.reader()
        shared = StateTopic(cluster, reader, Topics(cluster.describe([settings.state]))[settings.state])
        own = Registration.of(settings, secret)
        patiently(lambda: verify(own, shared, cluster), stop)
        wiring.load_wordings()
        ends = {partition: reader.bounds(partition).stop for partition in topics.partitions([letters.name])}
        # Letters that retention has taken are no reason to refuse the rest.
        offsets = GroupOffsets(cluster, wiring.state(state), topics, f"{letters.name}.replay", _HARM, skip_lost=True)
        replayer = Replayer(wiring.late_handler(shared), reader, settings.input, compacted, letters)

        def delay(letter: Record) -> float:
            return 0 if letter.offset < ends.get(Partition(letter.topic, letter.partition), 0) else math.inf

        def wait_for_the_end() -> None:
            """By the group's offsets, since another replay may be doing part of the work."""
            while not finished.is_set() and not stop.wait(0.25):
                with suppress(UnavailableError):
                    wiring.watch.verify()
                    if offsets.has_committed(ends):
                        finished.set()

        loop = wiring.loop(LoopConfig([letters.name], replayer.handle, settings.batch, tally, delay=delay), offsets)
        with alongside(stop, wait_for_the_end, lambda: wiring.pool.watch(stop)):
            loop.run()
    return tally, finished.is_set()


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
        whole = found.get(_coordinates(record))
        # An input that was made again has another record at that offset. Some letters do not know the timestamp.
        if whole is None or record.timestamp not in (0, whole.timestamp):
            return Outcome(Route.SKIPPED, [], "original-gone")
        return replace(record, timestamp=whole.timestamp, key=whole.key, value=whole.value, headers=whole.headers)


def _coordinates(record: Record) -> Coordinates:
    return record.topic, record.partition, record.offset
