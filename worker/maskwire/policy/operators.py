"""What takes an entity's place. An operator that cannot do its work falls back on the placeholder."""

import random
import re
import uuid
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cache
from typing import Any

import phonenumbers
from publicsuffixlist import PublicSuffixList

from maskwire.core.spans import Span
from maskwire.core.values import ExactNumber
from maskwire.detect.normalize import Normalized
from maskwire.detect.risk import DOUBT, UNREADABLE
from maskwire.detect.rules.digits import parse_phone
from maskwire.policy import dates
from maskwire.policy.encryption import Cipher
from maskwire.policy.pseudonyms import Pseudonyms
from maskwire.policy.surrogates import surrogate
from maskwire.settings.policy import Operator

PLACEHOLDER = Operator()
_CASELESS = ("PERSON", "LOCATION", "ORGANIZATION")
_HOST = re.compile(r"(?:[a-z]+://)?(?:[^/@\s]*@)?([a-z0-9.-]+\.[a-z]{2,24})(?![a-z0-9.@-])")


class Rewriter:
    """Rewrites the entities of one event. `subject`, its record key, decides how far its dates shift."""

    def __init__(
        self,
        operators: Mapping[str, Operator],
        pseudonyms: Pseudonyms,
        regions: Sequence[str],
        subject: bytes,
        cipher: Cipher | None = None,
        has_schema: bool = True,
    ) -> None:
        self._cipher = cipher
        self._has_schema = has_schema
        self._operators = operators
        self._pseudonyms = pseudonyms
        self._regions = regions
        self._subject = subject
        self._numbers: dict[str, dict[str, int]] = {}
        self.entities: Counter[str] = Counter()
        self.doubts = 0

    def text(self, text: str, spans: Sequence[Span]) -> str:
        return splice(text, [(span.start, span.end, self.replacement(text, span)) for span in spans])

    def replacement(self, text: str, span: Span) -> str:
        operator = self._operators.get(span.label, PLACEHOLDER)
        doubtful = span.source == DOUBT or span.is_doubt
        if doubtful and operator.kind not in ("placeholder", "encrypt"):
            operator = PLACEHOLDER
        if doubtful and span.label != UNREADABLE:
            self.doubts += 1
        else:
            self.entities[span.label] += 1
        return self._string(text[span.start : span.end], span.label, operator)

    def value(self, value: Any, label: str | None, operator: Operator | None) -> Any:
        """A whole field, which keeps its type. Without a label it is an id, and is not counted."""
        if label:
            self.entities[label] += 1
        if value is None:
            return None
        operator = operator or self._operators.get(label or "", PLACEHOLDER)
        # A token is a string, for which a schema's number has no room.
        if operator.kind == "encrypt" and self._cipher and (isinstance(value, str) or not self._has_schema):
            return self._cipher.encrypt(str(value), is_number=isinstance(value, int | float | ExactNumber))
        if isinstance(value, str):
            if operator.kind == "pseudonym":
                return self._pseudonyms.of_text(value)
            return self._string(value, label or "IDENTIFIER", operator)
        if isinstance(value, bytes):
            return self._pseudonyms.of_bytes(value) if operator.kind == "pseudonym" else b""
        if isinstance(value, uuid.UUID):
            return uuid.UUID(self._pseudonyms.of_text(str(value))) if operator.kind == "pseudonym" else uuid.UUID(int=0)
        if isinstance(value, date):
            return self._moment(value, operator)
        return time() if isinstance(value, time) else self._number(value, label, operator)

    def identity(self, value: Any) -> Any:
        """The pseudonym of a part of a record key. Unlike a field, even a date must stay distinct from others."""
        if isinstance(value, date):
            days = self._pseudonyms.of_number(str(value)) % 2_000_000
            return value.replace(year=2000) + timedelta(days)
        return value if isinstance(value, time) else self.value(value, None, Operator(kind="pseudonym"))

    def _string(self, original: str, label: str, operator: Operator) -> str:
        placeholder = f"<{label}>" if operator.text is None else operator.text
        if operator.kind in ("placeholder", "remove"):
            return "" if operator.kind == "remove" else placeholder
        if operator.kind == "encrypt":
            return f"<{label}:{self._cipher.encrypt(original)}>" if self._cipher else placeholder
        # Pseudonyms and surrogates are a stored format, which leaves Devanagari's vowel signs out.
        plain = Normalized(original, 2 * len(original) + 1000, vowel_signs=operator.kind == "numbered").text
        identity = self._pseudonyms.canonical(plain.casefold() if label in _CASELESS else plain)
        if operator.kind == "numbered":
            numbers = self._numbers.setdefault(label, {})
            return f"<{operator.text or label}_{numbers.setdefault(identity, len(numbers) + 1)}>"
        if operator.kind == "pseudonym":
            return f"<{operator.text or label}:{self._pseudonyms.of_text(identity)}>"
        derived = self._derive(plain, identity, label, operator)
        # A bare domain is its own generalization, and a surrogate can be the real name by chance.
        return placeholder if derived is None or _letters(plain) in _letters(derived) else derived

    def _derive(self, plain: str, identity: str, label: str, operator: Operator) -> str | None:
        if operator.kind == "partial":
            letters = "".join(filter(str.isalnum, plain))
            return "****" + letters[-operator.last :] if len(letters) >= 2 * operator.last else None
        if operator.kind == "shift":
            return dates.shifted(plain, self._shift(operator), operator.day_first) if label == "DATE" else None
        if operator.kind == "surrogate":
            seed = self._pseudonyms.digest("surrogate", identity.encode(errors="replace"))
            return surrogate(plain, label, random.Random(seed))
        general = self._generalize(plain, label, operator)
        return general and f"<{operator.text or label}:{general}>"

    def _generalize(self, plain: str, label: str, operator: Operator) -> str | None:
        if label == "DATE":
            return dates.month_of(plain, operator.day_first)
        if label == "PHONE":
            number = parse_phone(plain.lstrip("("), self._regions)
            region = number and phonenumbers.region_code_for_number(number)
            return region or (number and phonenumbers.region_code_for_country_code(number.country_code or 0)) or None
        if label in ("URL", "EMAIL") and (host := _HOST.match(plain[:400].lower())):
            # A subdomain can be a person's name.
            return _public_suffixes().privatesuffix(host[1]) or None
        return None

    def _number(self, value: Any, label: str | None, operator: Operator) -> Any:
        written = str(value)
        whole = int(written) if len(written) < 20 and written.removeprefix("-").isdigit() else None
        masked: float = 0
        if operator.kind == "pseudonym":
            masked = self._pseudonyms.of_number(written)
        elif operator.kind == "partial" and whole and len(written) >= 2 * operator.last:
            masked = abs(whole) % 10**operator.last
        elif label == "DATE" and whole and len(written) > 8 and operator.kind in ("shift", "generalize"):
            shift = operator.kind == "shift"
            masked = dates.shifted_epoch(whole, self._shift(operator)) if shift else dates.month_of_epoch(whole)
            masked *= masked != whole
        if isinstance(value, float | Decimal):
            return type(value)(masked)
        return ExactNumber(f"{masked}.0") if isinstance(value, ExactNumber) and "." in written else masked

    def _moment(self, value: date, operator: Operator) -> date:
        start = value.replace(hour=0, minute=0, second=0, microsecond=0) if isinstance(value, datetime) else value
        if operator.kind == "shift" and 11 < value.year < 9989:
            return value + timedelta(self._shift(operator))
        if operator.kind == "generalize":
            return start.replace(day=1)
        return start.replace(year=1970, month=1, day=1)

    def _shift(self, operator: Operator) -> int:
        """The same for one subject, so the time between its dates survives. Never zero."""
        subject = self._pseudonyms.of_bytes(self._subject)
        days = int.from_bytes(self._pseudonyms.digest("shift", subject)[:8]) % (2 * operator.days) - operator.days
        return days + (days >= 0)


def splice(text: str, edits: Iterable[tuple[int, int, str]]) -> str:
    """Puts each string in place of `text[start:end]`. The edits come in order of their starts, and may overlap."""
    pieces = []
    position = 0
    for start, end, new in edits:
        pieces += [text[position:start], new]
        position = max(position, end)
    return "".join([*pieces, text[position:]])


@cache
def _public_suffixes() -> Any:
    """Without the suffixes of hosting services, under which the next name is a customer's."""
    return PublicSuffixList(only_icann=True)


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text)).casefold()
