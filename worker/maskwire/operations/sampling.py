"""The newest records of a live topic."""

import math
from collections.abc import Iterator
from contextlib import closing

from maskwire.core.errors import SetupError
from maskwire.core.records import Record, Topics
from maskwire.kafka.cluster import Cluster
from maskwire.kafka.reader import Reader
from maskwire.support.terminal import progress_bar

_BATCH_RECORDS = 256


def newest_records(cluster: Cluster, topic: str, size: int) -> Iterator[list[Record]]:
    """Gives about `size`, in batches, without joining a group. Blocks, and raises SetupError."""
    topics = Topics(cluster.describe([topic]))
    if topic not in topics.by_name:
        raise SetupError(f"the input topic {topic} does not exist on {cluster.clients.bootstrap_servers}")
    with closing(Reader(cluster.clients.reader())) as reader, progress_bar("sampling", size) as advance:
        held = {partition: reader.bounds(partition) for partition in topics.partitions([topic])}
        share = size / max(1, sum(map(len, held.values())))
        newest = {partition: offsets[-math.ceil(len(offsets) * share) :] for partition, offsets in held.items()}
        for records in reader.read(newest, _BATCH_RECORDS):
            yield records
            advance(len(records))
