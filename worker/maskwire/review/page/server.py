"""Puts the review service together."""

import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from waitress.server import create_server

from maskwire.core.errors import SetupError
from maskwire.core.records import Topic
from maskwire.kafka.cluster import Cluster
from maskwire.kafka.reader import Reader
from maskwire.pipeline.pipeline import Pipeline
from maskwire.review.page.backlog import Backlog
from maskwire.review.page.follower import Follower
from maskwire.review.page.login import Logins
from maskwire.review.page.service import ReviewService
from maskwire.review.page.web import make_app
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
    review: Topic,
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
        backlog = Backlog()
        follower = Follower(settings, cluster, (following, surveying), backlog, stop)
        service = ReviewService(
            settings, review, backlog, follower, pipeline, (reading, cluster.clients.producer()), stop
        )
        logging.getLogger("waitress").setLevel(logging.CRITICAL)
        server = create_server(make_app(service, logins), sockets=[listener], threads=8, max_request_body_size=2**21)
        stack.enter_context(alongside(stop, follower.follow, follower.keep_surveying, service.keep_settling))
        threading.Thread(target=server.run, name="maskwire-page", daemon=True).start()
        # No request may be using a client when that is closed.
        stack.callback(server.task_dispatcher.shutdown, timeout=3)
        yield
