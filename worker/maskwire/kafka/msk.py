"""Tokens for Amazon MSK's IAM login."""

import functools
import logging
import os
import threading
import time

from maskwire.core.errors import SetupError
from maskwire.support.extras import needs_extra

log = logging.getLogger(__name__)
_SECONDS_BETWEEN_TRIES = 5


class Tokens:
    """One token for all the clients of a process, renewed when half of its life is over. Threads may share it."""

    def __init__(self, region: str) -> None:
        """Blocks until it has the first token. Raises SetupError."""
        with needs_extra("msk", "msk_region"):
            from aws_msk_iam_sasl_signer import MSKAuthTokenProvider
        # An assumed role otherwise gets a new name with each token, and MSK refuses that on an open connection.
        os.environ.setdefault("AWS_ROLE_SESSION_NAME", "maskwire")
        self._signer, self._region = MSKAuthTokenProvider, region
        self._lock = threading.Lock()
        self._token, self._expiry, self._renew_at = "", 0.0, 0.0
        self._renew()

    def current(self, _config: str | None = None) -> tuple[str, float]:
        """A client's `oauth_cb`: gives a token and the time at which it expires. Blocks while it is renewed.

        Each client calls this from a thread of its own, polled or not, at 80% of the life that it was told.
        That thread has nobody to raise to, so after a failure the client gets the old token, and soon asks again.
        """
        with self._lock:
            if time.time() >= self._renew_at:
                try:
                    self._renew()
                except SetupError as error:
                    log.warning("%s", error)
                    self._renew_at = time.time() + _SECONDS_BETWEEN_TRIES
            return self._token, max(self._expiry, time.time() + _SECONDS_BETWEEN_TRIES)

    def _renew(self) -> None:
        try:
            token, expiry_ms = self._signer.generate_auth_token(self._region)
        except Exception as error:
            # The signer fails on None if it finds no credentials. Other messages may quote a provider's output.
            cause = "none were found" if isinstance(error, AttributeError) else type(error).__name__
            raise SetupError(
                f"cannot get a token for Amazon MSK in {self._region}. Check this process's AWS credentials ({cause})"
            ) from None
        self._token, self._expiry = token, expiry_ms / 1000
        self._renew_at = (time.time() + self._expiry) / 2


@functools.cache
def tokens_for(region: str) -> Tokens:
    """Gives this process's tokens. The first call blocks, and raises SetupError."""
    return Tokens(region)
