"""Has a reply read with the turn before it, though that came in another batch or before a restart."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from maskwire.core.records import Outcome, Partition, Question, Record, Turn
from maskwire.kafka.reader import Reader
from maskwire.pipeline.conversations import OpenQuestions
from maskwire.settings.model import Settings
from maskwire.stream.handler import Handler

_SECONDS_FOR_AN_EARLIER_BATCH = 5
_SECONDS_TO_KEEP_AN_IDLE_PARTITION = 3600
# Each takes up to about 7 MB. Further partitions save memory instead of time.
_LAZY_PARTITIONS_A_PIPELINE = 4


class Conversations:
    """Wraps the handler of input records. Threads may share it.

    Batches are tagged side by side, and then take their turns here in order. The few records that turn out to follow
    a question are tagged again with it. All that it knows can be read again from the partition, so it stores nothing.
    """

    def __init__(
        self,
        handler: Handler,
        turns_of: Callable[[Sequence[Record]], list[Turn | None]],
        reader: Reader,
        settings: Settings,
        pipelines: int = 1,
    ) -> None:
        self._most_lazy = _LAZY_PARTITIONS_A_PIPELINE * pipelines
        self._handler = handler
        self._turns_of = turns_of
        self._reader = reader
        self._look_back = {name: settings.policy_for(name).conversations.look_back for name in settings.input}
        self._moved = threading.Condition()
        self._questions: dict[Partition, OpenQuestions] = {}
        self._used: dict[Partition, float] = {}

    def handle(self, records: Sequence[Record]) -> list[Outcome]:
        """Is a `Handler`. It also blocks and raises as a `Reader` does."""
        outcomes = self._handler(records)
        by_partition: dict[Partition, list[int]] = {}
        for index, record in enumerate(records):
            if self._look_back[record.topic]:
                by_partition.setdefault(Partition(record.topic, record.partition), []).append(index)
        asked: dict[int, Question] = {}
        for partition, indexes in by_partition.items():
            with self._moved:
                questions = self._known_up_to(partition, records[indexes[0]])
                asked |= {i: found for i in indexes if (found := questions.take(records[i].offset, outcomes[i].turn))}
                self._moved.notify_all()
        if asked:
            again = self._handler([replace(records[index], question=question) for index, question in asked.items()])
            for index, outcome in zip(asked, again, strict=True):
                outcomes[index] = outcome
        return outcomes

    def _known_up_to(self, partition: Partition, record: Record) -> OpenQuestions:
        """Waits for the batch before the record. Without one, it reads what is missing from the partition."""

        def is_next() -> bool:
            known = self._questions.get(partition)
            return known is not None and record.follows is not None and known.read_to > record.follows

        if record.follows is not None:
            self._moved.wait_for(is_next, _SECONDS_FOR_AN_EARLIER_BATCH)
        look_back, questions = self._look_back[partition.topic], self._questions.get(partition)
        oldest = max(0, record.offset - look_back)
        if questions is None or not questions.known_from <= oldest <= questions.read_to:
            lazy = sum(not known.eager for other, known in self._questions.items() if other != partition)
            questions = self._questions[partition] = OpenQuestions(look_back, oldest, eager=lazy >= self._most_lazy)
        elif is_next():
            return self._in_use(partition)
        if questions.read_to < record.offset:
            missing = range(max(questions.read_to, self._reader.bounds(partition).start), record.offset)
            for earlier in self._reader.read({partition: missing}):
                for read, turn in zip(earlier, self._turns_of(earlier), strict=True):
                    questions.take(read.offset, turn)
        return self._in_use(partition)

    def _in_use(self, partition: Partition) -> OpenQuestions:
        """Also forgets the partitions that have gone to other workers."""
        self._used[partition] = now = time.monotonic()
        for idle in [other for other, used in self._used.items() if now - used > _SECONDS_TO_KEEP_AN_IDLE_PARTITION]:
            del self._used[idle], self._questions[idle]
        return self._questions[partition]
