"""Runs the Faust app and its page until a signal or a failure."""

import asyncio
import logging
import os
import signal
import threading
import time
from typing import Any

import cramjam  # noqa: F401  # Without it, aiokafka fails only when it meets the worker's lz4.
from aiohttp import web

from maskwire.core.errors import MaskwireError, SetupError, WorkerError
from maskwire.settings.model import Settings
from maskwire.stats.app import Statistics
from maskwire.stats.connection import connection_settings
from maskwire.stats.topics import Names, names_from, prepare
from maskwire.stats.web import web_app

log = logging.getLogger(__name__)
_SECONDS_TO_STOP = 10
_SECONDS_BETWEEN_WARNINGS = 30


def serve(settings: Settings, host: str, port: int) -> None:
    """Blocks until a signal or a failure. Raises SetupError or WorkerError."""
    names, connection = names_from(settings), connection_settings(settings)
    prepare(settings, names)
    relay = _Relay(logging.ERROR)
    for library in ("faust", "mode", "aiokafka"):
        logging.getLogger(library).addHandler(relay)
    asyncio.run(_serve(names, connection, host, port))


async def _serve(names: Names, connection: dict[str, Any], host: str, port: int) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    statistics = Statistics(names, connection)
    server = web.AppRunner(web_app(statistics), access_log=None, shutdown_timeout=1)
    await server.setup()
    try:
        await web.TCPSite(server, host, port).start()
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise SetupError(f"cannot listen on {host}:{port}: {reason}. See --host and --port") from None
    log.info("statistics are at http://%s:%d/", f"[{host}]" if ":" in host else host, port)
    try:
        await _run(statistics.app, stop)
    finally:
        await server.cleanup()


async def _run(app: Any, stop: asyncio.Event) -> None:
    async def until_crash() -> BaseException:
        try:
            await app.start()
            await app.wait_until_stopped()
        except Exception as error:
            return error
        reason: BaseException = app.crash_reason
        return reason

    running, stopping = asyncio.create_task(until_crash()), asyncio.create_task(stop.wait())
    await asyncio.wait([running, stopping], return_when=asyncio.FIRST_COMPLETED)
    failed = not stop.is_set()
    # On a thread, since Faust blocks the loop while it waits for its consumer's.
    deadline = threading.Timer(_SECONDS_TO_STOP, _give_up, [int(failed)])
    deadline.daemon = True
    deadline.start()
    await app.stop()
    if failed:
        reason = running.result()
        raise reason if isinstance(reason, MaskwireError) else WorkerError(f"Faust stopped: {reason!r}")


def _give_up(status: int) -> None:
    log.warning("Faust did not stop within %d s; exiting without leaving the group", _SECONDS_TO_STOP)
    os._exit(status)


class _Relay(logging.Handler):
    """Puts a library's errors into our log, without their tracebacks. In an outage there are dozens a second."""

    _quiet_until = 0.0

    def emit(self, record: logging.LogRecord) -> None:
        if time.monotonic() >= self._quiet_until:
            self._quiet_until = time.monotonic() + _SECONDS_BETWEEN_WARNINGS
            log.warning("%s: %s", record.name.partition(".")[0], record.getMessage())
