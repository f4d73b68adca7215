"""Where a group reads on.

Kafka forgets the offsets of an idle group, and takes a topic that was made again for the old one. So every commit
also writes a checkpoint to the state topic, and both it and the offset name the topic's id.
"""

import logging
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from confluent_kafka import TopicPartition

from maskwire.core.errors import UnavailableError, WorkerError
from maskwire.core.records import Partition, Send, Topics
from maskwire.kafka.cluster import Cluster
from maskwire.kafka.delivery import deliver
from maskwire.kafka.reader import Reader
from maskwire.kafka.state import Checkpoint, StateTopic

log = logging.getLogger(__name__)
# An offset's metadata is this and the topic's id. One without it was set by an operator, or by an earlier release.
_OURS = "maskwire:"


@dataclass
class GroupOffsets:
    """Threads may share it. Its methods block, and raise UnavailableError if it is worth trying again."""

    cluster: Cluster
    state: StateTopic
    topics: Topics
    group: str
    # What it means if records vanish before this group has read them, and whether to go on all the same.
    harm: str
    skip_lost: bool = False
    # Whether an operator may set the group back, and have records handled again.
    obeys_rewinds: bool = False
    # Whether an offset that is not ours may lie before the topic's first. Release 0.1.0 left those of the expiry
    # before transaction markers, which retention deletes in time.
    may_trail: bool = False
    # For partitions that the group has never read. One that is not listed starts at its beginning.
    starts: dict[Partition, int] = field(default_factory=dict)

    def is_new_to(self, partitions: list[Partition]) -> bool:
        if self.cluster.group_offsets(self.group, partitions):
            return False
        return not any(self.state.checkpoint(self.group, partition) for partition in partitions)

    def start_at(self, partitions: list[Partition], start: str | datetime, reader: Reader) -> None:
        """Fixes where a topic that is new to the group starts, so that `latest` does not move while the group forms."""
        for partition in partitions:
            if isinstance(start, datetime):
                self.starts[partition] = reader.offset_since(partition, int(start.timestamp() * 1000))
            else:
                self.starts[partition] = reader.bounds(partition).stop

    def save_starts(self, stop: threading.Event) -> None:
        """Writes the starts as checkpoints, so that they hold for other workers and after a crash."""
        if self.starts:
            deliver(self.cluster.clients.producer(), self.to_commit(self.starts)[0], stop)

    def position(self, partition: Partition) -> int:
        """Gives the offset to read next, once no open transaction holds it. Raises as `report_loss` does."""
        saved = self._saved(partition)
        try:
            first, end = (self.cluster.log_offsets([partition], which)[partition] for which in ("earliest", "latest"))
        except KeyError:
            raise UnavailableError(f"no broker answers for {partition}") from None
        topic_id, offset = saved or Checkpoint("", self.starts.get(partition, first))
        if topic_id and topic_id != self.topics[partition.topic].id:
            if self._has_accepted(partition.topic):
                return first
            self._lose(
                f"{partition.topic} was deleted and made again since the group {self.group} read it",
                "If it is a copy of the old topic, reset the group's offsets instead",
            )
        elif first <= offset <= end:
            return offset
        elif self.may_trail and not topic_id:
            log.warning(
                "%s no longer has offset %d, where the group %s stood. %s", partition, offset, self.group, self.harm
            )
        else:
            self.report_loss(partition, offset)
        return first

    def report_loss(self, partition: Partition, offset: int) -> None:
        """Raises WorkerError for an offset that the partition does not have, unless lost records are to be skipped."""
        self._lose(
            f"{partition.topic} partition {partition.number} no longer has offset {offset}, where the group "
            f"{self.group} stood. Most likely retention deleted records before they were read, or the topic was "
            "deleted and made again"
        )

    def left_before(self, ends: Mapping[Partition, int]) -> int:
        """Gives how many offsets the group has yet to commit before these, and one for each missing checkpoint."""
        found = self.cluster.group_offsets(self.group, ends, timeout=2)
        left = sum(max(0, end - (found[p].offset if p in found else self.starts.get(p, 0))) for p, end in ends.items())
        return left + sum(p not in found or found[p].metadata != self._metadata(p) for p in ends)

    def to_commit(self, reached: Mapping[Partition, int]) -> tuple[list[Send], list[TopicPartition]]:
        """Gives the checkpoints to write and the offsets to commit. It does not block."""
        checkpoints = [
            self.state.checkpoint_record(self.group, partition, Checkpoint(self.topics[partition.topic].id, offset))
            for partition, offset in reached.items()
        ]
        return checkpoints, [TopicPartition(*p, offset, self._metadata(p)) for p, offset in reached.items()]

    def _saved(self, partition: Partition) -> Checkpoint | None:
        """The group's offset or its checkpoint, whichever counts. The id is empty if the offset is not ours."""
        found = self.cluster.group_offsets(self.group, [partition], stable=True, timeout=3).get(partition)
        if found is None:
            return self.state.checkpoint(self.group, partition)
        if (metadata := found.metadata or "").startswith(_OURS):
            return Checkpoint(metadata.removeprefix(_OURS), found.offset)
        checkpoint = None if self.obeys_rewinds else self.state.checkpoint(self.group, partition)
        if checkpoint and checkpoint.topic_id == self.topics[partition.topic].id and checkpoint.offset >= found.offset:
            return checkpoint
        return Checkpoint("", found.offset)

    def _has_accepted(self, topic: str) -> bool:
        """A topic that was made again smaller, and has grown since, has partitions with the old one's checkpoints."""
        checkpoint = self.state.checkpoint(self.group, Partition(topic, 0))
        return checkpoint is not None and checkpoint.topic_id == self.topics[topic].id

    def _metadata(self, partition: Partition) -> str:
        return _OURS + self.topics[partition.topic].id

    def _lose(self, cause: str, *other_ways: str) -> None:
        if not self.skip_lost:
            way_out = "To accept that and go on from the oldest record left, start once with --skip-lost-offsets"
            raise WorkerError(". ".join([f"records are lost: {cause}", self.harm, way_out, *other_ways]))
        log.warning("going on from the oldest record left: %s. %s", cause, self.harm)
