"""Who a request comes from."""

import hmac
import ipaddress
import logging

from maskwire.core.errors import SetupError
from maskwire.settings.model import Settings
from maskwire.support.textfiles import numbered_lines

log = logging.getLogger(__name__)
_HOW_TO_MAKE_A_TOKEN = 'export MASKWIRE_REVIEW_TOKEN="$(openssl rand -hex 24)"'
_SHORTEST_GOOD_TOKEN = 16
_LONGEST_NAME = 200


class Logins:
    def __init__(self, settings: Settings) -> None:
        self.user_header = settings.review_user_header
        self._names = _named_tokens(settings)
        try:
            self._proxies = [ipaddress.ip_network(proxy, strict=False) for proxy in settings.review_trusted_proxies]
        except ValueError:
            raise SetupError("review_trusted_proxies takes addresses or networks, such as 10.0.4.0/24") from None
        if bool(self.user_header) != bool(self._proxies):
            raise SetupError("review_user_header and review_trusted_proxies work only together")
        if not (self._names or self._proxies):
            raise SetupError(
                f"the review page shows raw personal data, and needs a login: {_HOW_TO_MAKE_A_TOKEN}, "
                "or set review_tokens_file, or review_user_header with review_trusted_proxies"
            )
        if any(len(token) < _SHORTEST_GOOD_TOKEN for token in self._names):
            log.warning("a review token is short enough to guess; make a better one: %s", _HOW_TO_MAKE_A_TOKEN)

    def by_token(self, authorization: str) -> str | None:
        scheme, _, given = authorization.partition(" ")
        # WSGI gives a header's bytes as Latin-1.
        sent = given.strip().encode("latin-1", errors="replace")
        matches = [name for token, name in self._names.items() if hmac.compare_digest(token, sent)]
        return matches[0] if matches and scheme.lower() == "bearer" else None

    def by_proxy(self, user: str, address: str | None) -> str | None:
        peer = ipaddress.ip_address(address) if address else None
        trusted = peer is not None and any(peer in network for network in self._proxies)
        return user.strip() if trusted and _is_name(user.strip()) else None


def _named_tokens(settings: Settings) -> dict[bytes, str]:
    names = {}
    if settings.review_token and (shared := settings.review_token.get_secret_value().strip()):
        names[shared.encode()] = "reviewer"
    if path := settings.review_tokens_file:
        for number, line in numbered_lines(path):
            if line.lstrip().startswith("#"):
                continue
            name, _, token = (part.strip() for part in line.partition(":"))
            if not (token and _is_name(name)):
                raise SetupError(f"{path}:{number}: each line is NAME:TOKEN")
            if token.encode() in names:
                raise SetupError(f"{path}:{number}: this token is already another's")
            names[token.encode()] = name
    return names


def _is_name(name: str) -> bool:
    return 0 < len(name) <= _LONGEST_NAME and name.isprintable()
