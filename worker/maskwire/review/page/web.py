"""The review page's routes. `docs/review.md` describes them."""

import json
import logging
import traceback
from typing import Any

from flask import Flask, Response, g, request
from werkzeug.exceptions import HTTPException

from maskwire.core.errors import MaskwireError
from maskwire.review.page.corrections import RefusedError
from maskwire.review.page.index import Listing
from maskwire.review.page.item_service import ItemService, Json
from maskwire.review.page.login import Logins
from maskwire.review.page.presence import Reviewer
from maskwire.review.page.wording_service import WordingService
from maskwire.support.access import log_access

log = logging.getLogger(__name__)
_PAGE_SIZE, _LARGEST_PAGE = 50, 500
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def make_app(items: ItemService, wordings: WordingService, logins: Logins) -> Flask:
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = 1_000_000

    @app.before_request
    def log_in() -> None:
        if request.endpoint in ("page", "static", "healthz"):
            return
        g.user = logins.by_token(request.headers.get("Authorization", ""))
        if g.user is None and logins.user_header:
            g.user = logins.by_proxy(request.headers.get(logins.user_header, ""), request.remote_addr)
            # The proxy's cookie comes with another site's forms too, but those cannot be of this type.
            if g.user and request.method == "POST" and not request.is_json:
                raise RefusedError(415, "send Content-Type: application/json")
        if g.user is None:
            # The page asks once without a token, to learn whether a proxy has signed the reviewer in.
            offered = "Authorization" in request.headers or (logins.user_header or "") in request.headers
            if offered or request.endpoint != "summary":
                log_access("failed-login", None, address=request.remote_addr)
            raise RefusedError(401, "log in with Authorization: Bearer TOKEN")
        g.reviewer = Reviewer(g.user, request.headers.get("Maskwire-Session", ""))

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(_HEADERS)
        if response.status_code == 401:
            response.headers["WWW-Authenticate"] = "Bearer"
        return response

    @app.errorhandler(Exception)
    def explain(error: Exception) -> tuple[Json, int]:
        if isinstance(error, RefusedError):
            return {"error": str(error)} | error.facts, error.status
        if isinstance(error, HTTPException):
            return {"error": error.name.lower()}, error.code or 500
        if isinstance(error, MaskwireError):
            log.warning("%s", error)
            return {"error": str(error)}, 503
        # Not its message, which may quote an event.
        log.error("unexpected %s\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
        return {"error": "a fault in Maskwire; its log has more"}, 500

    @app.get("/")
    def page() -> Response:
        return app.send_static_file("index.html")

    @app.get("/healthz")
    def healthz() -> Json:
        return {}

    @app.get("/api/summary")
    def summary() -> Json:
        return items.summary(g.reviewer)

    @app.get("/api/items")
    def list_items() -> Json:
        return items.items(_listing(), g.reviewer)

    @app.get("/api/items/<item_id>")
    def state(item_id: str) -> Json:
        return items.state(item_id)

    @app.post("/api/items/<item_id>/preview")
    def preview(item_id: str) -> Json:
        return items.preview(item_id, _body(), g.reviewer)

    @app.post("/api/items/<item_id>/verdict")
    def verdict(item_id: str) -> Json:
        return items.decide(item_id, _body(), g.reviewer)

    @app.get("/api/groups")
    def groups() -> Json:
        return wordings.groups(g.reviewer)

    @app.get("/api/wordings")
    def approved_wordings() -> Json:
        return wordings.approved()

    @app.post("/api/wordings")
    def approve_wording() -> tuple[Json, int]:
        return wordings.approve(_body(), g.user), 201

    @app.delete("/api/wordings/<wording_id>")
    def withdraw_wording(wording_id: str) -> Json:
        return wordings.withdraw(wording_id, g.user)

    return app


def _body() -> Any:
    try:
        return json.loads(request.get_data())
    except (ValueError, RecursionError):
        raise RefusedError(400, "the body is not JSON") from None


def _listing() -> Listing:
    filters = {name: value for name in ("kind", "language", "topic") if (value := request.args.get(name))}
    if filters.get("kind") not in (None, "held", "copy", "audit"):
        raise RefusedError(400, "kind is held, copy or audit")
    try:
        after = tuple(int(part) for part in request.args.get("after", "").split(".") if part)
        limit = int(request.args.get("limit") or _PAGE_SIZE)
        listing = Listing(filters, request.args.get("order") or "age", after, min(limit, _LARGEST_PAGE))
        if limit < 1 or not listing.is_valid or not all(-1 <= part < 2**63 for part in after):
            raise ValueError
    except ValueError:
        raise RefusedError(
            400, 'limit is a positive number, order is age or risk, and after is the "next" of an earlier page'
        ) from None
    return listing
