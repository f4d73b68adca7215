from types import SimpleNamespace

import pytest

from maskwire.core.errors import SetupError
from maskwire.review.page.login import Logins
from maskwire.review.page.web import make_app
from maskwire.settings.model import Settings

PROXY = {"review_user_header": "X-User", "review_trusted_proxies": "10.0.4.0/24"}


def client(service=None, **settings):
    service = service or SimpleNamespace(summary=lambda reviewer: {"user": reviewer.name}, decide=lambda *_: {})
    return make_app(service, service, Logins(Settings(**settings))).test_client()


def test_every_api_route_wants_a_login():
    browser = client(review_token="right")
    routes = [rule for rule in browser.application.url_map.iter_rules() if rule.rule.startswith("/api")]
    assert len(routes) == 9
    for rule in routes:
        [method] = rule.methods - {"HEAD", "OPTIONS"}
        for sent in ("", "Bearer", "Bearer wrong", "Basic right", "Bearer rïght"):
            assert browser.open(rule.rule, method=method, headers={"Authorization": sent}).status_code == 401


def test_named_tokens_say_who_it_was(tmp_path):
    (tmp_path / "tokens").write_bytes("\ufeff# the team\r\nday shift: one:1\r\n\r\nnights:two\r\n".encode())
    browser = client(review_tokens_file=tmp_path / "tokens")
    users = [
        browser.get("/api/summary", headers={"Authorization": f"Bearer {t}"}).json["user"] for t in ("one:1", "two")
    ]
    assert users == ["day shift", "nights"]


def test_the_user_header_counts_only_from_the_proxy_and_not_for_a_form():
    browser = client(**PROXY)
    proxy = {"headers": {"X-User": "nights"}, "environ_base": {"REMOTE_ADDR": "10.0.4.9"}}
    assert browser.get("/api/summary", **proxy).json == {"user": "nights"}
    assert browser.get("/api/summary", headers={"X-User": "nights", "X-Forwarded-For": "10.0.4.9"}).status_code == 401
    assert browser.post("/api/items/0-0/verdict", data="{}", content_type="text/plain", **proxy).status_code == 415
    assert browser.post("/api/items/0-0/verdict", json={}, **proxy).status_code == 200


@pytest.mark.parametrize(
    "settings", [{}, {"review_token": " "}, {"review_user_header": "X-User"}, PROXY | {"review_trusted_proxies": "any"}]
)
def test_the_service_does_not_start_without_a_sound_login(settings):
    with pytest.raises(SetupError):
        Logins(Settings(**settings))


def test_a_fault_quotes_nothing(caplog):
    text = "sunny"
    answer = client(SimpleNamespace(summary=lambda _: int(text)), review_token="t").get(
        "/api/summary", headers={"Authorization": "Bearer t"}
    )
    assert (answer.status_code, "ValueError" in caplog.text, text in caplog.text + answer.text) == (500, True, False)
