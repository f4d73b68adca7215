"""What a worker and a replay both need: pipelines that know the approved wordings, and loops with their clients."""

import uuid
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace

from maskwire.core.records import Topics
from maskwire.kafka.cluster import Cluster
from maskwire.kafka.offsets import GroupOffsets
from maskwire.kafka.reader import Reader
from maskwire.kafka.state import StateTopic
from maskwire.review.queue.forgotten import without_the_forgotten
from maskwire.review.queue.wording_feed import WordingFeed
from maskwire.service.conversations import Conversations
from maskwire.service.hold_cap import HoldCap
from maskwire.service.pool import AnyPipeline, PipelinePool
from maskwire.service.registration import Versions
from maskwire.service.topic_watch import TopicWatch
from maskwire.settings.model import Settings
from maskwire.stream.commit import AtLeastOnce, Committer
from maskwire.stream.handler import Handler
from maskwire.stream.loop import Loop, LoopConfig
from maskwire.stream.transaction import Transactions
from maskwire.support.threads import Stop


class Wiring(ExitStack):
    """Leaving it closes the readers that it has made."""

    def __init__(
        self, settings: Settings, cluster: Cluster, topics: Topics, pipelines: Sequence[AnyPipeline], stop: Stop
    ) -> None:
        super().__init__()
        self.settings, self.cluster, self.topics, self.stop = settings, cluster, topics, stop
        self.pool = PipelinePool(pipelines, settings.batch, settings.tagger.timeout_seconds)
        self.watch = TopicWatch(cluster, topics, stop)

    def input_handler(self, state: StateTopic) -> Handler:
        """Gives the handler of records as they are read from the input. Blocks, and raises as a `Reader` does."""
        forgotten = state.forgotten()
        conversations = Conversations(self.pool.process, self.pool.turns, self.reader(), self.settings, self.pool.size)
        capped = HoldCap(conversations.handle, self.settings.limits.max_held_per_minute).handle
        return without_the_forgotten(capped, lambda: forgotten, self.topics[self.settings.dead_letter])

    def late_handler(self, state: StateTopic) -> Handler:
        """Gives the handler of input records that are released or replayed."""
        capped = HoldCap(self.pool.process, self.settings.limits.max_held_per_minute).handle
        return without_the_forgotten(capped, state.forgotten, self.topics[self.settings.dead_letter])

    def reader(self) -> Reader:
        return self.enter_context(closing(Reader(self.cluster.clients.reader(), self.stop)))

    def state(self, name: str) -> StateTopic:
        return StateTopic(self.cluster, self.reader(), self.topics[name])

    def load_wordings(self) -> WordingFeed:
        """Blocks until the pipelines have every wording approved so far."""
        feed = WordingFeed(self.reader(), self.pool.update_wordings)
        feed.catch_up(self.topics.partitions([self.settings.wordings]))
        return feed

    def loop(
        self, config: LoopConfig, offsets: GroupOffsets, transactional: bool = True, versions: Versions | None = None
    ) -> Loop:
        """Blocks until transactions can begin, which aborts what a predecessor of the same name left open."""
        clients, written = self.cluster.clients, [self.topics[name] for name in self.settings.written]
        named = {"client.id": versions.after(clients.properties["client.id"])} if versions else {}
        own = replace(clients, properties={**clients.properties, **named, **self.settings.kafka})
        member, fetcher = own.member(offsets.group), clients.member(offsets.group)
        committer: Committer
        if transactional and self.settings.delivery == "exactly-once":
            name = f"{offsets.group}-{self.settings.instance or uuid.uuid4().hex}"
            committer = Transactions(lambda: clients.producer(written, name), self.stop, clients.transaction_seconds)
        else:
            committer = AtLeastOnce(clients.producer(written), member, self.stop)
        return Loop(
            config._replace(handler=self.watch.guarding(config.handler)),
            (member, fetcher),
            offsets,
            committer,
            self.stop,
        )
