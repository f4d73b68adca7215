"""Notices when topics change under a running worker. The client reports none of this."""

import logging
import threading
import time
from collections.abc import Collection, Sequence

from confluent_kafka.admin import TopicDescription

from maskwire.core.errors import UnavailableError, WorkerError
from maskwire.core.records import Outcome, Record, Topics
from maskwire.kafka.cluster import Cluster
from maskwire.stream.handler import Handler
from maskwire.support.threads import in_background

log = logging.getLogger(__name__)
_SECONDS_BETWEEN_WARNINGS = 30
# A broker can be this far behind the others.
_SECONDS_TO_CONFIRM = 3


class TopicWatch:
    """Compares the topics' ids with those at the start. Threads may share it."""

    def __init__(self, cluster: Cluster, topics: Topics, stop: threading.Event) -> None:
        self._cluster = cluster
        self._ids = {name: topic.id for name, topic in topics.by_name.items() if topic.id}
        self._stop = stop

    def verify(self, names: Collection[str] | None = None) -> dict[str, TopicDescription]:
        """Blocks until the brokers confirm these topics, or all, and gives them. Raises WorkerError if one has changed.

        Raises UnavailableError if `stop` is set before they have answered.
        """
        ids = {name: topic_id for name, topic_id in self._ids.items() if names is None or name in names}
        suspected, warned = 0.0, time.monotonic()
        while ids:
            try:
                found = self._cluster.metadata(ids, timeout=1)
            except UnavailableError as error:
                suspected = 0
                if time.monotonic() - warned > _SECONDS_BETWEEN_WARNINGS:
                    warned = time.monotonic()
                    log.warning("waiting for the brokers: %s", error)
            else:
                changed = [name for name in ids if name not in found or str(found[name].topic_id) != ids[name]]
                if not changed:
                    return found
                suspected = suspected or time.monotonic()
                if time.monotonic() - suspected > _SECONDS_TO_CONFIRM:
                    raise WorkerError(_explanation(changed[0], made_again=changed[0] in found))
            if self._stop.wait(0.1):
                raise UnavailableError("told to stop")
        return {}

    def guarding(self, handler: Handler) -> Handler:
        """Gives a handler that also verifies each batch's topics, while it works.

        In a topic that was made again, the client reads on at the old offset. Those records must not be committed.
        """

        def handle(records: Sequence[Record]) -> list[Outcome]:
            verified = in_background(lambda: self.verify({record.topic for record in records}))
            outcomes = handler(records)
            verified.result()
            return outcomes

        return handle


def _explanation(name: str, made_again: bool) -> str:
    if made_again:
        return f"the topic {name} was deleted and made again. Start the worker again, and it will say what that means"
    return f"the topic {name} was deleted. Create it, or pass --create-topics, and start the worker again"
