"""What a whole value is, by its form alone."""

import re
from typing import Any

from stdnum import luhn

from maskwire.detect.words import VOWEL_SIGNS
from maskwire.policy.cues import Cue, Role
from maskwire.policy.names import name_words

UUID = re.compile(r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")
_CLOCK = r"(?:[01]?\d|2[0-4]):[0-5]\d(?::[0-6]\d(?:[.,]\d{1,9})?)?(?: ?[AP]M)?"
_ZONE = r"(?: ?(?:Z|UTC|[A-Z]{1,3}T|[+-][01]\d:?(?:\d\d)?)){0,2}"
_YEAR, _DAY = r"(?:19|20)\d\d", r"[0-3]?\d"
_MONTH = r"(?i:(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|tember|ober|ember)?)"
_TIMESTAMP = re.compile(
    rf"(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? )?(?:{_YEAR}[-/.](?:0\d|1[0-2])[-/.][0-3]\d|{_DAY}[-/.]{_DAY}[-/.]{_YEAR}"
    rf"|{_DAY}[- ]{_MONTH}[- ]{_YEAR}|{_MONTH} {_DAY},? {_YEAR}|{_MONTH} {_DAY} {_CLOCK}{_ZONE} {_YEAR})"
    rf"(?:(?:[Tt]|,? ){_CLOCK}{_ZONE})?|{_CLOCK}{_ZONE}|20\d{{6}}T\d{{6}}{_ZONE}"
)
_SETTING = re.compile(
    r"(?:Africa|America|Asia|Atlantic|Australia|Europe|Indian|Pacific)/[A-Z]\w{2,20}|v?\d{1,3}(?:\.\d{1,4}){2}"
)
_CLOUD_REGION = re.compile(r"[a-z]{2,12}-(?:north|south|east|west|central){1,2}-?\d{1,2}(?:-?[a-z])?")
PHONE = re.compile(r"\+?\(?\d(?:[-. ()]{0,2}\d){6,14}")
_COMPACT_TIMESTAMP = re.compile(r"(?:20)?[1-4]\d(?:0[1-9]|1[0-2])[0-3]\d(?:[0-2]\d[0-5]\d(?:[0-5]\d)?)?")
_TOKEN = re.compile(r"[A-Za-z0-9][A-Za-z0-9_:=-]{7,63}")
_INTERLEAVED = r"\d[A-Za-z]{1,8}\d[A-Za-z0-9]{0,8}\d|\d{3}[A-Z]{2}\d|^[a-z]{2,6}_(?=\w*\d)(?=\w*[A-Z])[A-Za-z0-9]{12}"
_ID_RUN = re.compile(rf"\d{{4}}|{_INTERLEAVED}")
_BLOB = re.compile(r"data:[\w/+.-]*;base64,.*|(?:[A-Za-z0-9+/_-]{60,80}\r?\n)*+[A-Za-z0-9+/_-]*+={0,2}\s?", re.DOTALL)
_SCRAMBLED = re.compile(r"\d[A-Za-z]|[a-z][A-Z]{2}|[+=]")
_WORD_LIKE = re.compile(rf"(?:[^\W\d]|[$@#])[\w.:/+\u0300-\u036f{VOWEL_SIGNS}-]{{0,63}}")
_PHRASE = re.compile(r"(?=.{1,60}$)\S+(?: \S+){1,5}")
_SCRAMBLED_RUN = re.compile(r"(?=[A-Za-z]{0,20}\d)[A-Za-z0-9]{14}")
_NO_WORD = re.compile(rf"(?:\d\D*){{6}}|{_INTERLEAVED}")
_AMOUNT = re.compile(
    r"-?(?:[$£€₹¥]|[A-Z]{3} )?-?\d+(?:[,.'\s]\d{3}|,\d\d(?=,))*(?:[.,．]\d{1,4})?\s?(?:[$£€%]|[A-Z]{3})?"
)
_ENUM_LIKE = re.compile(r"(?:[a-z]{1,20}(?:[-_:][a-z]{1,20}){0,4}|[A-Z]{1,20}(?:[-_][A-Z]{1,20}){0,4})(?:[-_]?\d)?")
_DEGREES = re.compile(r"-?\d{1,3}\.\d{3,}")
_SHORTEST_BLOB, _LONGEST_STANDARD = 24, 300
_BYTE_NAMES = ("data", "buffer", "raw", "payload", "content", "body")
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
    return bool(_WORD_LIKE.fullmatch(text)) and not _NO_WORD.search(text)


def is_phrase(text: str) -> bool:
    """As `absent subscriber` or `Black Friday Early Access 2026` is, and a sentence is not."""
    return bool(_PHRASE.fullmatch(text)) and sum(word.islower() for word in text.split()) < 3


def is_standard(text: str) -> bool:
    """`gpt-4o-mini-2024-07-18`, `T-Mobile USA` or a user agent, but no sentence and no opaque id."""
    if len(text) > _LONGEST_STANDARD or UUID.search(text) or PHONE.fullmatch(text.replace(".", "x")):
        return False
    return "/" in text or is_phrase(text) if " " in text else not _SCRAMBLED_RUN.search(text) or "." in text


def is_enum_like(text: str) -> bool:
    """`high`, `ACCEPTED` or `smpp-eu-1`, but not `Priya` or `will.smith`."""
    return bool(_ENUM_LIKE.fullmatch(text))


def is_harmless_number(text: str, role: Role) -> bool:
    """Whether a number is too short to point at anyone, or is the time or amount that its name promises."""
    whole, _, fraction = (f"{float(text):f}" if "e" in text.lower() else text).lstrip("-").partition(".")
    if role is Role.MEASURE:
        return len(whole) < 20 and not (len(whole) in (15, 16) and whole[0] in "3456" and luhn.is_valid(whole))
    if len(whole) < 7:
        # Without a name to vouch for it, a whole number of four to six digits is as likely a code as a count.
        return len(whole) < 4 or bool(fraction) or role in (Role.ENUM, Role.STANDARD, Role.TIME)
    if role is Role.TIME:
        # `sent` can count as well as date.
        is_short = len(whole) < min(_EPOCH_DIGITS)
        return is_short or (len(whole) in _EPOCH_DIGITS and whole < "21") or bool(_COMPACT_TIMESTAMP.fullmatch(whole))
    # Without a name to vouch for it, only 2014 to 2033: phone numbers have these lengths too.
    return role is Role.UNKNOWN and len(whole) in (10, 13) and "14" <= whole < "2"


def is_amount(text: str) -> bool:
    """As spreadsheets write one: `1.300,50`, `$12`, `1 300 EUR`."""
    return len(text) < 32 and bool(_AMOUNT.fullmatch(text)) and sum(map(str.isdigit, text)) < 13


def is_setting(text: str) -> bool:
    """A time zone or a version."""
    return bool(_SETTING.fullmatch(text))


def is_cloud_region(text: str) -> bool:
    """As `eu-west-1` is, which is where a server stands and no person."""
    return bool(_CLOUD_REGION.fullmatch(text))


def could_be(label: str | None, text: str) -> bool:
    """Whether the text has what every value of this label has."""
    if label == "EMAIL":
        return "@" in text or text[0].isdigit()
    return label not in ("PHONE", "CARD", "IDENTIFIER", "DATE") or any(map(str.isdigit, text))


def fits_hint(text: str, cue: Cue) -> bool:
    """Whether a value under a name such as `otp_sent` or `phone_home` has the form that the name hints at."""
    is_time = is_timestamp(text) or (cue.role is Role.TIME and len(text) > 9 and _is_epoch(text))
    if cue.role is Role.MEASURE and cue.hint == "SECRET":
        return not (NUMBER.fullmatch(text) or is_amount(text))
    is_vouched = cue.role in (Role.ID, Role.MEASURE) and not cue.guessed
    if is_vouched or is_time or (" " in text.strip() and cue.hint != "PHONE"):
        return False
    if cue.hint == "PHONE":
        return bool(PHONE.fullmatch(text))
    digits = sum(map(str.isdigit, text))
    if cue.hint == "LOCATION":
        return bool(_DEGREES.fullmatch(text)) or (text.isalnum() and digits > 0 and (digits > 3 or not text.isdigit()))
    return cue.hint != "EMAIL" and len(text) < 64 and (digits > 3 or (digits > 0 and any(map(str.islower, text))))


def _is_epoch(text: str) -> bool:
    return bool(NUMBER.fullmatch(text)) and is_harmless_number(text, Role.TIME)


def is_encoded_text(name: str, values: list[Any]) -> bool:
    """Whether a list of numbers spells a text: as a token's bytes, a Node.js Buffer or a tokenizer's ids do."""
    if not all(type(value) is int for value in values):
        return False
    words = name_words(name)
    if words in (["tokens"], ["token", "ids"], ["input", "ids"]):
        return True
    if words == ["bytes"]:
        return all(-128 <= value < 256 for value in values)
    return name.lower() in _BYTE_NAMES and len(values) >= 8 and all(v in (10, 13) or 32 <= v < 256 for v in values)


def is_position(values: list[Any]) -> bool:
    """Two numbers that could be degrees, and perhaps a height. Two below 1 are more likely probabilities."""
    if len(values) not in (2, 3) or any(isinstance(value, dict | list) for value in values):
        return False
    first, second = map(str, values[:2])
    return (
        bool(_DEGREES.fullmatch(first) and _DEGREES.fullmatch(second))
        and 1 < max(abs(float(first)), abs(float(second))) <= 180
    )
