"""The worker's HTTP side: /metrics, /readyz and /healthz."""

import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from maskwire.core.errors import SetupError
from maskwire.service.metrics import Metrics
from maskwire.service.pool import PipelinePool
from maskwire.settings.model import Settings


class Probes:
    """Health does not depend on the brokers: restarting every worker would not bring them back."""

    def __init__(self, settings: Settings) -> None:
        self.metrics = Metrics(settings.input)
        self.ready: Callable[[], bool] = lambda: False
        self.pool: PipelinePool | None = None
        self.metrics.tagger_busy.set_function(lambda: self.pool.busy_for() if self.pool else 0)
        self._settings = settings

    def answer(self, path: str) -> tuple[int, bytes]:
        if path == "/metrics":
            return 200, generate_latest(self.metrics.registry)
        if path == "/readyz":
            return (200, b"ready\n") if self.ready() else (503, b"starting or stopping\n")
        if path == "/healthz":
            hung = self.pool and self.pool.overdue(0.5)
            return (503, b"the tagger hangs\n") if hung else (200, b"healthy\n")
        return 404, b"try /metrics, /readyz or /healthz\n"

    @contextmanager
    def served(self) -> Iterator[None]:
        host, port = self._settings.http_host, self._settings.http_port
        if port is None:
            yield
            return
        try:
            server = _Server(host, port, self)
        except OSError as error:
            raise SetupError(f"cannot listen on {host} port {port}: {error.strerror}") from None
        with server:
            threading.Thread(target=server.serve_forever, name="maskwire-probes", daemon=True).start()
            try:
                yield
            finally:
                server.shutdown()


class _Server(ThreadingHTTPServer):
    def __init__(self, host: str, port: int, probes: Probes) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self.probes = probes
        super().__init__((host, port), _Handler)

    def handle_error(self, *_: Any) -> None:
        """A scraper that hangs up is no news."""


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = 10

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        status, body = self.server.probes.answer(path)
        self.send_response(status)
        self.send_header("Content-Type", CONTENT_TYPE_LATEST if path == "/metrics" else "text/plain")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: Any) -> None:
        """Probes come every few seconds."""
