"""The Faust app: one agent, and one table with a row for each minute."""

import asyncio
import logging
import time
from collections.abc import Sequence
from typing import Any

from maskwire.core.errors import SetupError
from maskwire.stats.batches import handle_in_batches
from maskwire.stats.corrections import HeadersApp
from maskwire.stats.counts import KEPT_MINUTES, Minute, count_record, empty_minute
from maskwire.stats.report import drift_by_source
from maskwire.stats.topics import Names

log = logging.getLogger(__name__)
_BATCH_RECORDS, _BATCH_SECONDS = 2000, 0.5
_SECONDS_BETWEEN_CHECKS = 15


def this_minute() -> int:
    return int(time.time() // 60)


class Statistics:
    """For the event loop's thread only."""

    def __init__(self, names: Names, connection: dict[str, Any]) -> None:
        self.ready = False
        self._names = names
        self._drifting: set[str] = set()
        self.app = app = HeadersApp(
            names.group,
            **connection,
            # Faust would obey variables as common as BROKER_URL and WEB_PORT.
            env={},
            store="memory://",
            # With it go /table/ and /router/.
            web_enabled=False,
            topic_allow_declare=False,
            topic_disable_leader=True,
            table_standby_replicas=0,
            broker_commit_interval=1,
            broker_session_timeout=20,
        )
        changelog = app.topic(names.changelog, partitions=1, key_serializer="json", acks=False, allow_empty=True)
        # Keyed by minute, since Faust's own windows never expire once they are restored.
        self._table = app.Table("minutes", changelog_topic=changelog)
        self._table.on_recover(self._on_recovered)
        app.on_partitions_assigned.connect(self._on_assigned)
        app.agent(app.topic(*names.outputs, key_serializer="raw", value_serializer="raw"), name="count")(self._read)
        app.timer(_SECONDS_BETWEEN_CHECKS)(self._check)

    def minutes(self) -> dict[int, Minute]:
        kept = range(this_minute() - KEPT_MINUTES + 1, this_minute() + 1)
        return {minute: row for minute, row in self._table.data.items() if minute in kept}

    async def _read(self, stream: Any) -> None:
        await handle_in_batches(stream, self._count, _BATCH_RECORDS, _BATCH_SECONDS)

    async def _count(self, events: Sequence[Any]) -> None:
        expired = this_minute() - KEPT_MINUTES
        changed: dict[int, Minute] = {}
        for event in events:
            message = event.message
            if (minute := int(message.timestamp // 60)) > expired:
                if minute not in changed:
                    changed[minute] = self._table.get(minute) or empty_minute()
                count_record(changed[minute], message.topic, message.partition, message.offset, message.headers)
        # Assigning through the table would not wait for the changelog, and offsets could be committed without it.
        self._table.data.update(changed)
        await asyncio.gather(*(self._table.send_changelog(0, minute, row) for minute, row in changed.items()))

    async def _check(self, _: object) -> None:
        # Not through the table, whose tombstone could be the last record, compacted away, and awaited by a recovery.
        for minute in [minute for minute in self._table.data if minute <= this_minute() - KEPT_MINUTES]:
            del self._table.data[minute]
        drifting = {name: drift for name, drift in drift_by_source(self.minutes()).items() if drift.shifts}
        for source in sorted(drifting.keys() - self._drifting):
            shifts = (f"{s.kind} {s.name} from {s.baseline:.1%} to {s.recent:.1%}" for s in drifting[source].shifts)
            log.warning("%s is drifting: %s of events", source, ", ".join(shifts))
        for source in sorted(self._drifting - drifting.keys()):
            log.info("%s is no longer drifting", source)
        self._drifting = set(drifting)

    async def _on_recovered(self) -> None:
        if not self.ready:
            log.info("counting %s in the group %s", ", ".join(self._names.outputs), self._names.group)
        self.ready = True

    async def _on_assigned(self, _: object, assigned: set[Any], **__: object) -> None:
        """The changelog has one partition and stays with its owner, so a second instance finds itself without it."""
        if all(partition.topic != self._names.changelog for partition in assigned):
            raise SetupError(f"another instance is in the group {self._names.group}. Run only one")
