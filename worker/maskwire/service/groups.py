"""The offsets of a worker's three consumer groups."""

import logging
import threading
from typing import NamedTuple

from maskwire.core.records import Topics
from maskwire.kafka.cluster import Cluster
from maskwire.kafka.offsets import GroupOffsets
from maskwire.kafka.reader import Reader
from maskwire.kafka.state import StateTopic
from maskwire.settings.model import Settings

log = logging.getLogger(__name__)


class Groups(NamedTuple):
    input: GroupOffsets
    releases: GroupOffsets
    expiry: GroupOffsets


def groups_of(settings: Settings, cluster: Cluster, state: StateTopic, topics: Topics) -> Groups:
    """Gives the offsets of each group that a worker joins. It does not block."""

    def offsets(group: str, harm: str, obeys_rewinds: bool = False, may_trail: bool = False) -> GroupOffsets:
        return GroupOffsets(cluster, state, topics, group, harm, settings.skip_lost_offsets, obeys_rewinds, may_trail)

    return Groups(
        offsets(settings.group or "", "Events that it had not read will never be published", obeys_rewinds=True),
        offsets(settings.release_group, "Held events may never be released, or be released a second time"),
        offsets(settings.expiry_group, "Held events among them that had no verdict are lost", may_trail=True),
    )


def fix_starts(groups: Groups, settings: Settings, reader: Reader, stop: threading.Event) -> None:
    """Saves where new groups start, before any event is handled. Blocks, and raises as a `Reader` does."""
    apply_start(groups.input, settings, reader)
    groups.input.save_starts(stop)
    # From here on, it will show if retention takes a held event.
    for partition in groups.expiry.topics.partitions([settings.review or ""]):
        if groups.expiry.is_new_to([partition]):
            groups.expiry.starts[partition] = reader.bounds(partition).start
    groups.expiry.save_starts(stop)


def apply_start(offsets: GroupOffsets, settings: Settings, reader: Reader) -> None:
    """Applies the `start` setting to the inputs that are new to the group. Blocks, and raises as a `Reader` does."""
    for name in settings.input:
        partitions, output = offsets.topics.partitions([name]), settings.output_for(name) or ""
        # In a group that has read a topic before, a partition without an offset was added since.
        if not offsets.is_new_to(partitions):
            if "start" in settings.model_fields_set:
                log.warning(
                    "--start has no effect, since the group %s has read %s before and goes on where it was. "
                    "To read from another point, use a new group, or reset this one's offsets",
                    *(settings.group, name),
                )
            continue
        if settings.start != "earliest":
            offsets.start_at(partitions, settings.start, reader)
        elif not settings.dry_run and any(map(reader.bounds, offsets.topics.partitions([output]))):
            log.warning(
                "the group %s is new to %s and starts at its earliest offset, but %s is not empty: "
                "events that another group has published will be there twice. See --start",
                *(settings.group, name, output),
            )
