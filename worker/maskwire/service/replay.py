"""Sends dead letters through again."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from maskwire.core.errors import SetupError, UnavailableError
from maskwire.core.records import Outcome, Record, Route, Topic, Topics
from maskwire.kafka.clients import Clients
from maskwire.kafka.cluster import Cluster
from maskwire.kafka.offsets import GroupOffsets
from maskwire.kafka.reader import Coordinates, Reader
from maskwire.kafka.state import StateTopic
from maskwire.pipeline.formats.dead_letters import holder_of, omitted_letter, pointer_to, read_letter
from maskwire.pipeline.formats.headers import own_header
from maskwire.pipeline.pipeline import not_an_input
from maskwire.review.queue.forgotten import FORGOTTEN
from maskwire.service.processes import open_pipelines
from maskwire.service.registration import Registration, verify
from maskwire.service.tally import Tally
from maskwire.service.topics import prepare_topics
from maskwire.service.until import Until
from maskwire.service.wiring import Wiring
from maskwire.settings.loading import lasting_secret
from maskwire.settings.model import Settings
from maskwire.stream.handler import Handler, patiently
from maskwire.stream.loop import LoopConfig
from maskwire.support.threads import Stop, alongside

_HARM = "Letters that are gone cannot be replayed"


class Choice(NamedTuple):
    """The reasons whose letters to replay, and to discard. If either is given, all other letters are kept."""

    replay: Collection[str] = ()
    discard: Collection[str] = ()


def run_replay(settings: Settings, choice: Choice, stop: Stop) -> tuple[Tally, bool]:
    """Replays the letters that are there now and were not replayed before, and says whether it got through them."""
    secret, cluster, tally = lasting_secret(settings), Cluster(Clients.of(settings)), Tally(brake=False)
    # Workers with different review topics may share the dead-letter topic, so its group has a state topic of its own.
    state = f"{settings.dead_letter}.state"
    topics = prepare_topics(cluster, settings, state)
    letters, finished = topics[settings.dead_letter], False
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
        until = Until("latest", topics.partitions([letters.name]), reader)
        offsets = _offsets(cluster, wiring.state(state), topics, letters.name)
        replayer = Replayer(wiring.late_handler(shared), reader, settings.input, compacted, letters, choice)

        def watch_topics() -> None:
            while not stop.wait(0.25):
                with suppress(UnavailableError):
                    wiring.watch.verify()

        config = LoopConfig([letters.name], replayer.handle, settings.batch, tally, delay=until.delay)
        loop = wiring.loop(config, offsets)
        with alongside(stop, lambda: until.wait(offsets, stop), watch_topics, lambda: wiring.pool.watch(stop)):
            loop.run()
        finished = until.is_reached
    return tally, finished


def waiting_letters(settings: Settings) -> Iterator[Record]:
    """Gives the letters that the next replay would read. It writes nothing. Blocks, and raises SetupError."""
    cluster, name = Cluster(Clients.of(settings)), settings.dead_letter or ""
    topics = Topics(cluster.describe([name, f"{name}.state"]))
    if name not in topics.by_name:
        raise SetupError(f"the dead-letter topic {name} does not exist")
    with closing(Reader(cluster.clients.reader())) as reader:
        offsets = _offsets(cluster, StateTopic(cluster, reader, topics[f"{name}.state"]), topics, name)
        ranges = {p: range(offsets.position(p), reader.bounds(p).stop) for p in topics.partitions([name])}
        for letters in reader.read(ranges):
            yield from letters


def _offsets(cluster: Cluster, state: StateTopic, topics: Topics, letters: str) -> GroupOffsets:
    """Letters that retention has taken are no reason to refuse the rest."""
    return GroupOffsets(cluster, state, topics, f"{letters}.replay", _HARM, skip_lost=True)


@dataclass
class Replayer:
    """Sends the record in each dead letter through `anonymize`, unless its topic or its output is `compacted`."""

    anonymize: Handler
    reader: Reader
    inputs: Collection[str]
    compacted: Collection[str]
    dead_letters: Topic
    choice: Choice = Choice()  # noqa: RUF009

    def handle(self, letters: Sequence[Record]) -> list[Outcome]:
        """Is a `Handler` of the dead-letter topic's records. It serves one thread at a time."""
        passed_over = [self._passed_over(letter) for letter in letters]
        chosen = [letter for letter, outcome in zip(letters, passed_over, strict=True) if not outcome]
        outcomes = map(self._without_a_copy, chosen, self._replay(chosen))
        return [outcome or next(outcomes) for outcome in passed_over]

    def _passed_over(self, letter: Record) -> Outcome | None:
        reason, (replay, discard) = own_header(letter, "reason"), self.choice
        if reason in discard or reason == FORGOTTEN:
            return Outcome(Route.SKIPPED, [], "discarded")
        if (replay or discard) and reason not in replay and read_letter(letter):
            # The group's offset moves on, so the letter takes a new place in the queue.
            return Outcome(Route.SKIPPED, [pointer_to(letter, letter.headers, self.dead_letters)], "kept")
        return None

    def _without_a_copy(self, letter: Record, outcome: Outcome) -> Outcome:
        if outcome.route is not Route.DEAD_LETTER:
            return outcome
        return replace(outcome, sends=[pointer_to(letter, outcome.sends[0].headers, self.dead_letters)])

    def _replay(self, letters: Sequence[Record]) -> list[Outcome]:
        places = [holder_of(letter) for letter in letters]
        holders = self.reader.look_twice(list(filter(None, places))) if any(places) else {}
        read = [
            _with_its_content(letter, place and holders.get(place))
            for letter, place in zip(letters, places, strict=True)
        ]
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


def _with_its_content(letter: Record, holder: Record | None) -> tuple[Record | None, bool]:
    """The letter's record, and whether its key, value and headers must still be read from the input."""
    record, whole = read_letter(letter), holder and read_letter(holder)
    if record and whole and whole.source == record.source:
        return replace(record, key=whole.key, value=whole.value, headers=whole.headers), False
    return record, bool(own_header(letter, "omitted"))


def _coordinates(record: Record) -> Coordinates:
    return record.topic, record.partition, record.offset
