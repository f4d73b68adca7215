"""Puts the review service together."""

import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress

from confluent_kafka import KafkaException
from waitress.server import create_server

from maskwire.core.errors import SetupError
from maskwire.core.records import Topics
from maskwire.kafka.cluster import Cluster
from maskwire.kafka.delivery import produce
from maskwire.kafka.reader import Reader
from maskwire.kafka.state import presence_record
from maskwire.pipeline.pipeline import Pipeline
from maskwire.review.page.backlog import Backlog
from maskwire.review.page.follower import Follower
from maskwire.review.page.item_service import ItemService
from maskwire.review.page.login import Logins
from maskwire.review.page.presence import Presence
from maskwire.review.page.store import Store
from maskwire.review.page.web import make_app
from maskwire.review.page.wording_service import WordingService
from maskwire.settings.model import Settings
from maskwire.support.threads import Stop, alongside


def listen(host: str, port: int) -> tuple[socket.socket, str]:
    """Gives the socket and the page's address. Raises SetupError if the port is taken."""
    is_v6 = ":" in host
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if is_v6 else socket.AF_INET)
    except OSError as error:
        raise SetupError(f"cannot listen on {host} port {port}: {error.strerror}") from None
    return listener, f"http://{f'[{host}]' if is_v6 else host}:{listener.getsockname()[1]}/"


@contextmanager
def serving(
    settings: Settings,
    cluster: Cluster,
    topics: Topics,
    logins: Logins,
    pipeline: Pipeline,
    listener: socket.socket,
    stop: Stop,
) -> Iterator[None]:
    """Serves the page while the block runs; `pipeline` makes the previews.

    A failure sets `stop`, and is raised on leaving."""
    with ExitStack() as stack:
        following, surveying, reading = (
            stack.enter_context(closing(Reader(cluster.clients.reader(), stop))) for _ in range(3)
        )
        backlog, producer = Backlog(), cluster.clients.producer()

        def announce(reviewer: bytes) -> None:
            # If it is lost, two reviewers may open one item, and the first verdict wins.
            with suppress(KafkaException):
                produce(producer, presence_record(topics[settings.state], reviewer))

        presence = Presence(announce)
        follower = Follower(settings, cluster, (following, surveying), backlog, presence, stop)
        store = Store(settings.review or "", backlog.index, follower, (reading, producer), stop)
        items = ItemService(settings, topics[settings.review], backlog, store, presence, pipeline)
        wordings = WordingService(settings, backlog, store, presence)
        logging.getLogger("waitress").setLevel(logging.CRITICAL)
        app = make_app(items, wordings, logins)
        server = create_server(app, sockets=[listener], threads=8, max_request_body_size=2**21)
        stack.enter_context(
            alongside(stop, follower.follow, follower.keep_surveying, lambda: wordings.keep_settling(stop))
        )
        threading.Thread(target=server.run, name="maskwire-page", daemon=True).start()
        # No request may be using a client when that is closed.
        stack.callback(server.task_dispatcher.shutdown, timeout=3)
        yield
