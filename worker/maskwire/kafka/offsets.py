"""Where a group reads on."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from confluent_kafka import TopicPartition

from maskwire.core.errors import UnavailableError, WorkerError
from maskwire.core.records import Partition
from maskwire.kafka.cluster import Cluster
from maskwire.kafka.reader import Reader

log = logging.getLogger(__name__)


@dataclass
class GroupOffsets:
    """Threads may share it. Its methods block, and raise UnavailableError if it is worth trying again."""

    cluster: Cluster
    group: str
    skip_lost: bool = False
    # For partitions that the group has no offset in. One that is not listed starts at its beginning.
    starts: dict[Partition, int] = field(default_factory=dict)

    def is_new_to(self, partitions: list[Partition]) -> bool:
        return not self.cluster.group_offsets(self.group, partitions)

    def start_at(self, partitions: list[Partition], start: str | datetime, reader: Reader) -> None:
        """Fixes where a topic that is new to the group starts, so that `latest` does not move while the group forms."""
        for partition in partitions:
            if isinstance(start, datetime):
                self.starts[partition] = reader.offset_since(partition, int(start.timestamp() * 1000))
            else:
                self.starts[partition] = reader.bounds(partition).stop

    def position(self, partition: Partition) -> int:
        """Gives the offset to read next, once no open transaction holds it."""
        saved = self.cluster.group_offsets(self.group, [partition], stable=True, timeout=3).get(partition)
        try:
            first, end = (self.cluster.log_offsets([partition], which)[partition] for which in ("earliest", "latest"))
        except KeyError:
            raise UnavailableError(f"no broker answers for {partition}") from None
        offset = saved.offset if saved else self.starts.get(partition, first)
        if first <= offset <= end:
            return offset
        self.report_loss(partition)
        return first

    def report_loss(self, partition: Partition) -> None:
        """Raises WorkerError, unless lost records are to be skipped."""
        if not self.skip_lost:
            raise WorkerError(
                f"records are lost: the group's offset in {partition.topic} partition {partition.number} is no "
                "longer in the topic, most likely because retention deleted records before they were read. "
                "To go on from the oldest one left, start once with --skip-lost-offsets"
            )

    def to_commit(self, reached: Mapping[Partition, int]) -> list[TopicPartition]:
        return [TopicPartition(*partition, offset) for partition, offset in reached.items()]
