"""Puts the review service together."""

import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from waitress.server import create_server

from maskwire.errors import SetupError
from maskwire.pipeline import Pipeline
from maskwire.review.backlog import Backlog
from maskwire.review.desk import Desk
from maskwire.review.expiry import expiry_group
from maskwire.review.follower import Follower
from maskwire.review.login import Logins
from maskwire.review.web import make_app
from maskwire.settings.model import Settings
from maskwire.stream.clients import producer_client, reader_client
from maskwire.stream.threads import alongside


def listen(host: str, port: int) -> tuple[socket.socket, str]:
    """The socket, and the page's address."""
    is_v6 = ":" in host
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if is_v6 else socket.AF_INET)
    except OSError as error:
        raise SetupError(f"cannot listen on {host} port {port}: {error.strerror}") from None
    return listener, f"http://{f'[{host}]' if is_v6 else host}:{listener.getsockname()[1]}/"


@contextmanager
def serving(
    settings: Settings, logins: Logins, pipeline: Pipeline, listener: socket.socket, stop: threading.Event
) -> Iterator[None]:
    """`pipeline` makes the previews. A failure sets `stop`, and is raised on leaving."""
    with ExitStack() as stack:
        following, surveying, reading = (
            stack.enter_context(closing(reader_client(settings, group)))
            for group in (None, expiry_group(settings), None)
        )
        backlog = Backlog()
        follower = Follower(settings, following, surveying, backlog, stop)
        desk = Desk(
            settings, backlog, follower, pipeline, (reading, producer_client(settings, transactional=False)), stop
        )
        logging.getLogger("waitress").setLevel(logging.CRITICAL)
        server = create_server(make_app(desk, logins), sockets=[listener], threads=8, max_request_body_size=2**21)
        stack.enter_context(alongside(stop, follower.follow, follower.keep_surveying, desk.keep_settling))
        threading.Thread(target=server.run, name="maskwire-page", daemon=True).start()
        # No request may be using a client when that is closed.
        stack.callback(server.task_dispatcher.shutdown, timeout=3)
        yield
