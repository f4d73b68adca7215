"""Stands in for Amazon's signer, which would look for credentials. Its tokens are unsigned JWTs with a short life."""

import base64
import json
import os
import time
from pathlib import Path

LIFE_SECONDS = 7


class MSKAuthTokenProvider:
    @staticmethod
    def generate_auth_token(region):
        if Path(os.environ["SIGNER_OUTAGE_FILE"]).exists():
            raise OSError("hush")
        now = time.time()
        parts = {"alg": "none"}, {"sub": region, "iat": now - 1, "exp": now + LIFE_SECONDS}
        header, claims = (base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") for part in parts)
        # Early, since Kafka refuses a second login within a second, and a client renews a session before it ends.
        return f"{header}.{claims}.", int(1000 * (now + LIFE_SECONDS - 3))
