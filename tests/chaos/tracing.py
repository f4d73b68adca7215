"""Each worker writes down its deliveries, assignments and commits, so that a single duplicate explains itself."""

import json
import sys
import time
from itertools import groupby

from confluent_kafka import Consumer, KafkaException, Producer

_BEFORE_AND_AFTER = 6


class Trace:
    def __init__(self, path):
        self._file = path.open("a", buffering=1)

    def note(self, what, topic, partition, **facts):
        self._file.write(json.dumps({"at": time.time(), "what": what, "of": f"{topic}:{partition}", **facts}) + "\n")


def generation(membership):
    """librdkafka's form is seven bytes of magic, the generation, and the names of the group and the member."""
    _, member, *_ = membership[11:].split(b"\0")
    return {"generation": int.from_bytes(membership[7:11], sys.byteorder, signed=True), "member": member.decode()}


class TracedConsumer(Consumer):
    trace = None

    def subscribe(self, topics, **callbacks):
        def traced(name, callback):
            def call(consumer, partitions):
                for p in partitions:
                    self.trace.note(name, p.topic, p.partition, **generation(self.consumer_group_metadata()))
                callback(consumer, partitions)

            return call

        super().subscribe(topics, **{name: traced(name, callback) for name, callback in callbacks.items()})

    def consume(self, *arguments):
        messages = super().consume(*arguments)
        places = [(m.topic(), m.partition(), m.offset()) for m in messages if m.error() is None]
        # In a run of consecutive offsets, the offset less the index stays the same.
        for (topic, partition, _), run in groupby(enumerate(places), lambda at: (*at[1][:2], at[1][2] - at[0])):
            offsets = [offset for _, (_, _, offset) in run]
            self.trace.note("delivered", topic, partition, first=offsets[0], last=offsets[-1])
        return messages


class TracedProducer(Producer):
    trace = None
    _offsets = ()

    def send_offsets_to_transaction(self, offsets, membership):
        self._offsets = offsets
        self._traced("offsets", super().send_offsets_to_transaction, offsets, membership, **generation(membership))

    def commit_transaction(self):
        self._traced("commit", super().commit_transaction)

    def _traced(self, what, call, *arguments, **facts):
        self._note(f"{what} sent", **facts)
        try:
            call(*arguments)
        except KafkaException as error:
            self._note(f"{what} failed", error=error.args[0].name())
            raise
        if what == "commit":
            self._note("committed")

    def _note(self, what, **facts):
        for offset in self._offsets:
            self.trace.note(what, offset.topic, offset.partition, next=offset.offset, **facts)


def story(folder, place):
    """What all workers noted of a record's partition, around each time that it was delivered."""
    partition, _, offset = place.rpartition(":")
    notes = [
        json.loads(line) | {"worker": path.stem}
        for path in folder.glob("*.trace")
        for line in path.read_text().splitlines()
        if f'"{partition}"' in line and line.endswith("}")
    ]
    notes.sort(key=lambda note: note["at"])
    hits = [n for n, note in enumerate(notes) if note.get("first", 0) <= int(offset) <= note.get("last", -1)]
    return [note for n, note in enumerate(notes) if any(abs(n - hit) <= _BEFORE_AND_AFTER for hit in hits)]
