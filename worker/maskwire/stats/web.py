"""The page and its routes."""

from collections.abc import Awaitable, Callable
from importlib.resources import files

from aiohttp import web
from prometheus_client import CollectorRegistry, Gauge, generate_latest

from maskwire.stats.app import Statistics, this_minute
from maskwire.stats.counts import KEPT_MINUTES
from maskwire.stats.report import drift_by_source, report

_FILES = {
    "/": ("index.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    "/page.js": ("page.js", "text/javascript"),
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def web_app(statistics: Statistics) -> web.Application:
    def require_counts() -> None:
        if not statistics.ready:
            raise web.HTTPServiceUnavailable(text="The counts are being restored from Kafka.")

    async def stats(request: web.Request) -> web.Response:
        span = request.query.get("minutes", "60")
        if not (span.isdecimal() and len(span) < 5 and 1 <= int(span) <= KEPT_MINUTES):
            raise web.HTTPBadRequest(text=f"minutes must be a whole number from 1 to {KEPT_MINUTES}.")
        require_counts()
        return web.json_response(report(statistics.minutes(), this_minute(), int(span)), headers=_HEADERS)

    async def metrics(_: web.Request) -> web.Response:
        require_counts()
        registry = CollectorRegistry()
        gauge = Gauge("maskwire_drift", "1 while a source topic's events drift.", ["topic", "kind"], registry=registry)
        for source, drift in drift_by_source(statistics.minutes()).items():
            for kind in ("label", "risk") if drift.state != "collecting" else ():
                gauge.labels(source, kind).set(any(shift.kind == kind for shift in drift.shifts))
        return web.Response(text=generate_latest(registry).decode())

    async def ready(_: web.Request) -> web.Response:
        require_counts()
        return web.Response(text="ok")

    async def alive(_: web.Request) -> web.Response:
        return web.Response(text="ok")

    routes = {"/api/stats": stats, "/metrics": metrics, "/readyz": ready, "/healthz": alive}
    app = web.Application()
    app.add_routes(web.get(path, handler) for path, handler in routes.items())
    app.add_routes(web.get(path, _file(*file)) for path, file in _FILES.items())
    return app


def _file(name: str, content_type: str) -> Callable[[web.Request], Awaitable[web.Response]]:
    text = (files("maskwire.stats") / "page" / name).read_text("utf-8")

    async def send(_: web.Request) -> web.Response:
        return web.Response(text=text, content_type=content_type, headers=_HEADERS)

    return send
