"""What a whole value is, by its form alone."""

import re

from maskwire.policy.cues import Role

UUID = re.compile(r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")
_CLOCK = r"(?:[01]?\d|2[0-4]):[0-5]\d(?::[0-6]\d(?:[.,]\d{1,9})?)?(?: ?[AP]M)?"
_ZONE = r"(?: ?(?:Z|UTC|GMT|[+-][01]\d:?(?:\d\d)?)){0,2}"
_TIMESTAMP = re.compile(
    rf"(?:(?:19|20)\d\d[-/](?:0\d|1[0-2])[-/][0-3]\d|[0-3]?\d[/.][0-3]?\d[/.](?:19|20)\d\d"
    rf"|(?:[A-Z][a-z]{{2}}, )?[0-3]?\d (?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec) (?:19|20)\d\d)"
    rf"(?:[Tt ]{_CLOCK}{_ZONE})?|{_CLOCK}{_ZONE}|20\d{{6}}T\d{{6}}{_ZONE}"
)
_COMPACT_TIMESTAMP = re.compile(r"(?:20)?[1-4]\d(?:0[1-9]|1[0-2])[0-3]\d(?:[0-2]\d[0-5]\d(?:[0-5]\d)?)?")
_TOKEN = re.compile(r"[A-Za-z0-9][A-Za-z0-9_:=-]{7,63}")
_ID_RUN = re.compile(r"\d{4}|\d[A-Za-z]{1,8}\d[A-Za-z0-9]{0,8}\d")
_BLOB = re.compile(r"data:[\w/+.-]*;base64,.*|(?:[A-Za-z0-9+/_-]{60,80}\r?\n)*+[A-Za-z0-9+/_-]*+={0,2}\s?", re.DOTALL)
_SCRAMBLED = re.compile(r"\d[A-Za-z]|[a-z][A-Z]{2}|[+=]")
_WORD_LIKE = re.compile(r"[A-Za-z_$@#][A-Za-z0-9_.:/+-]{0,63}")
_LONG_DIGITS = re.compile(r"\d{4}")
_DEGREES = re.compile(r"-?\d{1,3}\.\d{3,}")
_SHORTEST_BLOB = 24
_EPOCH_DIGITS = (10, 13, 16, 19)


def is_timestamp(text: str) -> bool:
    return len(text) < 48 and bool(_TIMESTAMP.fullmatch(text))


def is_opaque_id(text: str) -> bool:
    return bool(
        UUID.fullmatch(text) or (_TOKEN.fullmatch(text) and _ID_RUN.search(text) and re.search("[A-Za-z]", text))
    )


def is_blob(text: str) -> bool:
    """Base64 or hexadecimal, which could hold anything."""
    if len(text) < _SHORTEST_BLOB and not (len(text) % 4 == 0 and text.endswith("=")):
        return False
    return bool(_BLOB.fullmatch(text) and (len(text) > 64 or _SCRAMBLED.search(text)))


def is_word_like(text: str) -> bool:
    """As field names and enum values are."""
    return bool(_WORD_LIKE.fullmatch(text)) and not _LONG_DIGITS.search(text)


def is_harmless_number(text: str, role: Role) -> bool:
    """Whether a number is too short to point at anyone, or is the time or amount that its name promises."""
    whole, _, fraction = text.lstrip("-").lower().partition("e")[0].partition(".")
    if "e" in text.lower() and "e-" not in text.lower():
        return role is Role.MEASURE
    if role is Role.MEASURE:
        return len(whole) < 13
    if len(whole) < 7:
        return role is not Role.PARTY or len(whole) < 4 or bool(fraction)
    if role is Role.TIME:
        return (len(whole) in _EPOCH_DIGITS and whole < "3") or bool(_COMPACT_TIMESTAMP.fullmatch(whole))
    # Without a name to vouch for it, only 2014 to 2033: phone numbers have these lengths too.
    return role is Role.UNKNOWN and len(whole) in (10, 13) and "14" <= whole < "2"


def is_position(first: str, second: str) -> bool:
    """Two numbers that could be degrees. Two below 1 are more likely probabilities."""
    return bool(_DEGREES.fullmatch(first) and _DEGREES.fullmatch(second)) and 1 < max(abs(float(first)), abs(float(second))) <= 180
