"""Keyed pseudonyms, format 1. Stored data is joined on these, so nothing here may ever change."""

import base64
import hmac
import re
import unicodedata
import uuid
from collections.abc import Sequence

from maskwire.core.errors import BadInputError
from maskwire.detect.rules.digits import parse_phone
from maskwire.policy.shapes import UUID

_INTEGER = re.compile(r"-?[0-9]+")
_SCHEME = re.compile(r"(?i)^(?:tel|sms|whatsapp|mailto):")
_PHONE = re.compile(r"(?!(?:\d{1,3}\.){3}\d{1,3}$)\(?\+?(?:[-.() ]{0,3}[0-9]){7,17}")
STREET_WORDS = {"st": "street", "rd": "road", "ave": "avenue", "ln": "lane", "blvd": "boulevard", "apt": "apartment"}
_ONE_SPELLING = re.compile(rf"\+?[0-9]+|[^\s@]+@[^\s@]+|{UUID.pattern}")
_MOST_MARKS = 10_000
_HASH_DIGITS = 10**14


class Pseudonyms:
    """Every pseudonym starts with the two digits of `key_id`, which tell those of an old secret from a new one's."""

    def __init__(self, secret: bytes, key_id: int | None = None, phone_regions: Sequence[str] = ()) -> None:
        self._secret = secret
        self._regions = phone_regions
        self.key_id = key_id or 10 + int.from_bytes(self.digest("key-id", b"")[:4]) % 80

    def digest(self, purpose: str, value: bytes) -> bytes:
        return hmac.digest(self._secret, purpose.encode() + b"\0" + value, "sha256")

    def of_text(self, text: str) -> str:
        """Digits for a number or a phone number, whatever its type; a UUID for a UUID; else `k42_` and letters."""
        canonical = self.canonical(text)
        digest = self.digest("pseudonym", canonical.encode(errors="surrogatepass"))
        if _INTEGER.fullmatch(canonical):
            return str(self._digits(digest))
        if UUID.fullmatch(canonical):
            return str(uuid.UUID(f"{self.key_id}{digest.hex()[:30]}", version=4))
        return self._token(digest)

    def of_number(self, text: str) -> int:
        """Below 2**53, so that every JSON reader holds it exactly."""
        return self._digits(self.digest("pseudonym", self.canonical(text).encode()))

    def of_bytes(self, value: bytes, distinct: bool = False) -> bytes:
        """Text gets the pseudonym that it gets in a field. With `distinct`, phrases and loose digits are not folded."""
        text = value.decode(errors="surrogateescape")
        # A binary number can look like text with odd spaces.
        is_text = text.isprintable() and text == text.strip()
        if is_text and not (distinct and self.canonical(text) != text and not _ONE_SPELLING.fullmatch(text)):
            return self.of_text(text).encode()
        return self._token(self.digest("bytes", value)).encode()

    def canonical(self, text: str) -> str:
        """One spelling for a phone number, an e-mail address, a UUID or a phrase. Other ids keep their case."""
        if not text.isascii():
            # Python sorts a run of marks in quadratic time.
            if sum(unicodedata.category(character) in ("Mn", "Mc", "Lm") for character in text) > _MOST_MARKS:
                raise BadInputError("too-large", f"an id or a key has more than {_MOST_MARKS:,} combining marks")
            plain = unicodedata.normalize("NFKC", text)
            text = "".join(_plain(character) for character in plain)
        text = _SCHEME.sub("", text.strip())
        # Spreadsheets and data frames write a whole number with a point.
        if text.endswith(".0") and _INTEGER.fullmatch(text[:-2]):
            text = text[:-2]
        if _PHONE.fullmatch(text):
            written = ("+" if "+" in text else "") + re.sub(r"\D", "", text)
            number = parse_phone(written, self._regions)
            if number and not (text.isdigit() and text.startswith("00") and len(text) < 11):
                return f"{number.country_code}{'0' * bool(number.italian_leading_zero)}{number.national_number}"
            return text if _INTEGER.fullmatch(text) else written.lstrip("+")
        if " " in text:
            words = re.findall(r"[^\s,.]+", text.casefold())
            return " ".join(STREET_WORDS.get(word, word) for word in words)
        return text.casefold() if "@" in text or UUID.fullmatch(text) else text

    def _digits(self, digest: bytes) -> int:
        return self.key_id * _HASH_DIGITS + int.from_bytes(digest[:16]) % _HASH_DIGITS

    def _token(self, digest: bytes) -> str:
        return f"k{self.key_id}_{base64.b32encode(digest[:15]).decode().lower()}"


def _plain(character: str) -> str:
    category = unicodedata.category(character)
    if category == "Nd":
        return str(unicodedata.digit(character))
    return "" if category == "Cf" else "-" if category == "Pd" else character
