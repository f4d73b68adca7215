"""Reversible masking, format 1: `enc1.KEY-ID.CIPHERTEXT`. Stored data depends on it, so nothing here may change."""

import base64
import re
from collections.abc import Sequence
from typing import Self

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from maskwire.core.errors import BadInputError, SetupError
from maskwire.core.values import ExactNumber
from maskwire.settings.model import Settings

TOKEN = re.compile(r"enc1\.(?=[\w-]{7,9}\.|[0-9a-f]{8})[\w-]++\.?[\w-]*+", re.ASCII)
_HOW_TO_MAKE_A_KEY = 'export MASKWIRE_ENCRYPTION_KEY="$(openssl rand -hex 32)"'
_SHORTEST_KEY = 32
_STRING, _NUMBER = b"s", b"n"


class Cipher:
    """AES-256-SIV without a nonce, so that equal values give equal tokens. The first key encrypts, and all decrypt."""

    def __init__(self, keys: Sequence[bytes]) -> None:
        self._by_id = {_derive(key, b"id", 4).hex(): AESSIV(_derive(key, b"key", 64)) for key in keys}
        self._id = next(iter(self._by_id))

    @classmethod
    def of(cls, settings: Settings) -> Self:
        """Raises SetupError if the settings have no good key."""
        listed = settings.encryption_key.get_secret_value() if settings.encryption_key else ""
        keys = [key.strip() for key in listed.split(",")]
        if any(len(key) < _SHORTEST_KEY for key in keys):
            raise SetupError(f"encryption needs a key of {_SHORTEST_KEY} characters or more: {_HOW_TO_MAKE_A_KEY}")
        if settings.secret and settings.secret.get_secret_value().strip() in keys:
            raise SetupError(f"the encryption key must differ from the secret: {_HOW_TO_MAKE_A_KEY}")
        return cls([key.encode() for key in keys])

    def encrypt(self, value: str, is_number: bool = False) -> str:
        plain = (_NUMBER if is_number else _STRING) + value.encode(errors="surrogatepass")
        return f"enc1.{self._id}.{_encode(self._by_id[self._id].encrypt(plain, None))}"

    def decrypt(self, token: str) -> str | ExactNumber:
        """Raises BadInputError for a token of another key, or one that was altered."""
        key_id, _, body = token.removeprefix("enc1.").partition(".")
        if key_id not in self._by_id:
            problem = (
                f"a token has another key's id, or was altered. The keys given have the ids {', '.join(self._by_id)}"
            )
            raise BadInputError("wrong-key", problem)
        try:
            sealed = base64.urlsafe_b64decode(body + "==")
            # A last character can be changed in bits that decoding ignores.
            plain = self._by_id[key_id].decrypt(sealed, None) if _encode(sealed) == body else b""
        except (InvalidTag, ValueError):
            plain = b""
        if not plain:
            raise BadInputError("altered-token", f"a token of the key {key_id} was altered or cut short")
        value = plain[1:].decode(errors="surrogatepass")
        return ExactNumber(value) if plain[:1] == _NUMBER else value


def _derive(key: bytes, purpose: bytes, length: int) -> bytes:
    return HKDF(SHA256(), length, salt=None, info=b"maskwire enc1 " + purpose).derive(key)


def _encode(sealed: bytes) -> str:
    return base64.urlsafe_b64encode(sealed).decode().rstrip("=")
