"""Checks that a worker could go on where its groups stand, under the secret and the topics that are registered."""

from collections.abc import Iterator, Sequence
from contextlib import closing

from maskwire.core.errors import SetupError, UnavailableError, WorkerError
from maskwire.core.records import Partition, Topics
from maskwire.kafka.cluster import Cluster
from maskwire.kafka.offsets import GroupOffsets
from maskwire.kafka.reader import Reader
from maskwire.kafka.state import StateTopic
from maskwire.operations.findings import Finding, Level
from maskwire.service.groups import groups_of
from maskwire.service.registration import Registration, verify
from maskwire.settings.model import Settings


def check_state(cluster: Cluster, settings: Settings, secret: bytes) -> Iterator[Finding]:
    read = (settings.input, [settings.verdicts], [settings.review or ""])
    topics = Topics(cluster.describe([settings.state, *(name for names in read for name in names)]))
    with closing(Reader(cluster.clients.reader())) as reader:
        state = StateTopic(cluster, reader, topics[settings.state])
        try:
            verify(Registration.of(settings, secret), state, cluster)
            yield Finding(Level.OK, "state", f"no other group or secret is registered for {settings.review}")
        except SetupError as error:
            yield Finding(Level.FAIL, "state", str(error))
        except UnavailableError as error:
            yield Finding(Level.WARN, "state", f"{error}. Check again in a minute")
        for offsets, names in zip(groups_of(settings, cluster, state, topics), read, strict=True):
            yield from _positions(offsets, names)


def _positions(offsets: GroupOffsets, names: Sequence[str]) -> Iterator[Finding]:
    existing = [name for name in names if name in offsets.topics.by_name]
    try:
        for partition in offsets.topics.partitions(existing):
            offsets.position(partition)
        # A worker makes these again, empty.
        for name in set(names) - set(existing):
            if not offsets.skip_lost and offsets.state.checkpoint(offsets.group, Partition(name, 0)):
                raise WorkerError(f"{name} was deleted. {offsets.harm}. To accept that, use --skip-lost-offsets once")
    except WorkerError as error:
        yield Finding(Level.FAIL, "offsets", str(error))
    except UnavailableError as error:
        yield Finding(Level.WARN, "offsets", f"{error}. Check again in a minute")
    else:
        yield Finding(Level.OK, "offsets", f"the group {offsets.group} can read on")
