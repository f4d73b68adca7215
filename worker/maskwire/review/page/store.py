"""The page's way to Kafka: it reads items, and writes decisions and waits until they have been read back."""

import threading
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from confluent_kafka import Producer

from maskwire.core.errors import UnavailableError
from maskwire.core.records import Partition, Send
from maskwire.kafka.delivery import deliver
from maskwire.kafka.reader import Reader
from maskwire.pipeline.formats.items import Item, Position, parse_item_id, read_item
from maskwire.review.page.corrections import RefusedError
from maskwire.review.page.follower import Follower
from maskwire.review.page.index import Index

_SECONDS_FOR_A_TURN = 4
_ITEMS_IN_MEMORY = 500


class Store:
    """Safe for several threads. Methods block, and raise UnavailableError."""

    def __init__(
        self, review: str, index: Index, follower: Follower, clients: tuple[Reader, Producer], stop: threading.Event
    ) -> None:
        self._review = review
        self._index = index
        self._follower = follower
        self._reader, self._producer = clients
        self._stop = stop
        self._reading, self._writing = threading.Lock(), threading.Lock()
        self._recent: OrderedDict[Position, Item] = OrderedDict()

    @property
    def loading(self) -> bool:
        return self._follower.loading

    def is_past_its_age(self, item: Item) -> bool:
        return item.position[1] < self._follower.floors.get(item.position[0], 0)

    def write(self, records: Sequence[Send]) -> None:
        with _in_turn(self._writing):
            ends = deliver(self._producer, records, self._stop)
        self._follower.wait_for(ends)

    def item(self, item_id: str) -> Item:
        """Raises RefusedError if there is none."""
        try:
            position = parse_item_id(item_id)
        except ValueError:
            raise RefusedError(404, "there is no such item") from None
        if not self._could_exist(position) or not (found := self.items([position])):
            raise RefusedError(404, "there is no such item")
        return found[position]

    def items(self, wanted: Iterable[Position]) -> dict[Position, Item]:
        """In the order given. Items that retention has taken leave the index."""
        positions = list(wanted)
        with _in_turn(self._reading):
            unread = [(self._review, *position) for position in positions if position not in self._recent]
            for record in self._reader.look_up(unread).values():
                if item := read_item(record):
                    self._recent[item.position] = item
            found = {position: self._recent[position] for position in positions if position in self._recent}
            while len(self._recent) > _ITEMS_IN_MEMORY:
                self._recent.popitem(last=False)
        self._index.remove(set(positions) - found.keys())
        return found

    def _could_exist(self, position: Position) -> bool:
        """Looking past a partition's end would read all of it."""
        if position in self._recent:
            return True
        with _in_turn(self._reading):
            partition = Partition(self._review, position[0])
            return position[0] in self._follower.floors and position[1] < self._reader.bounds(partition).stop


@contextmanager
def _in_turn(lock: threading.Lock) -> Iterator[None]:
    """While the brokers are down, requests that queued here would take every thread."""
    if not lock.acquire(timeout=_SECONDS_FOR_A_TURN):
        raise UnavailableError("Kafka is slow to answer; try again")
    try:
        yield
    finally:
        lock.release()
