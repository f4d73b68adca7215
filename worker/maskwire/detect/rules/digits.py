"""Runs of digits: cards, phone numbers, and a net for the long ones that nothing explains."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

import phonenumbers
from stdnum import luhn

from maskwire.core.spans import Span
from maskwire.detect.rules.rule import BLANK, CERTAIN, LIKELY, POSSIBLE
from maskwire.detect.rules.vocabulary import CURRENCIES

NET = "long-number"
_SHORTEST = 7
_WHOLE_ALONE = 9
_CARD_LENGTHS = range(13, 20)
_CURRENCY = (
    r"[$£€₹₦¥₱]|\b(?:rs|inr|usd|gbp|eur|ngn|kes|kshs?|tshs?|tzs|ugx|ghs|aed|sar|zar|php|pkr|bdt|idr|vnd|sgd|rp|tk)"
)
_UNITS = (
    r"usd|inr|eur|gbp|ngn|kes|tzs|ugx|vnd|naira|rupees|dollars|euros|pounds|shillings|points"
    r"|bytes|steps|miles|k[mg]|kwh|[kmg]b"
)
_QUANTITY = re.compile(
    rf"(?i)(?=[\d$£€₹₦¥₱]|[a-z]{{2,4}}[.:]? ?\d)"
    rf"(?:(?:{_CURRENCY})[.:]? ?[1-9]\d{{0,8}}+(?:[,.]\d{{2,3}}(?!\d)| \d00(?!\d)){{0,5}}+(?!\d)"
    rf"|(?<![\d+])(?<!\d[-.])(?:[1-9]\d{{0,8}}+(?:\.\d{{1,2}}+(?!\d|[-.]\d)|(?:\.\d{{1,6}})? ?(?:{_UNITS})\b|/-)"
    r"|[1-9]\d{0,2}(?:(?:,\d{2,3}){0,4},\d{3}(?:\.\d\d)?|(?:\.\d{3}){1,3},\d\d)(?!\d|,\d)"
    rf"|(?<!\d )(?!\d{{3}}.\d{{3}}.\d(?!00))[1-9]\d{{0,2}}(?:[ .]\d{{3}}){{1,2}}(?:[.,]\d\d)?"
    rf" ?(?:[€₽₺](?! ?\d)|(?:eur|{CURRENCIES})\b(?!\.? ?\d))"
    r"|\d\.\d{3,16}+(?![-.]?\d)|(?:19|20)\d\d ?- ?20\d\d(?!-?\d)))"
)
_RUN = re.compile(r"\d++(?:(?:[-./_·]|[-.)]?\s{1,4}+[-(]? ?|[()])\d++)*+")
HINT = rf"0(?:[-./_·()\s]*0){{{_SHORTEST - 1}}}"
_GROUP = re.compile(r"\d++")
_EXTENSION = re.compile(r"(?i),? ?(?:extension|extn?\.?|x) ?\d{1,6}+(?!\w)")
_NATIONAL = re.compile(
    r"0[-.\s()\d]{8,18}|(?:1[-. ]\(?)?[2-9]\d\d\)?[-. ]?\d{3}[-. ]\d{4}|[6-9]\d{4} ?\d{5}|1-?8[06]0[-\d ]{6,10}"
)
Group = tuple[int, int]


def without_quantities(text: str) -> str:
    return _QUANTITY.sub(lambda quantity: BLANK * len(quantity[0]), text)


def has_long_number(text: str) -> bool:
    return any(len(run) >= _SHORTEST for run in _RUN.findall(text))


def find_numbers(text: str, regions: Sequence[str]) -> Iterator[Span]:
    for run in _RUN.finditer(text):
        if run.end() - run.start() >= _SHORTEST:
            groups = [group.span() for group in _GROUP.finditer(text, *run.span())]
            for number in _separate(text, groups):
                yield from _classify(text, number, regions)


def _separate(text: str, groups: list[Group]) -> Iterator[list[Group]]:
    """Cut a run at the spaces where one number surely ends, as in `0870123456 150p`."""
    number = groups[:1]
    for (start, end), group in pairwise(groups):
        gap = text[end : group[0]]
        after_prefix = len(number) == 1 and (text[start - 1 : start] in ("+", "(") or end - start == 2)
        whole = end - start >= _WHOLE_ALONE or (group[1] - group[0] >= _WHOLE_ALONE and not after_prefix)
        is_word = group[1] - group[0] < 4 and text[group[1] : group[1] + 1].isalpha() and _size(number) >= 10
        if (whole or is_word) and (gap == "/" or any(map(str.isspace, gap))):
            yield number
            number = []
        number.append(group)
    yield number


def _classify(text: str, groups: list[Group], regions: Sequence[str]) -> Iterator[Span]:
    if _size(groups) < _SHORTEST:
        return
    start, end = groups[0][0], groups[-1][1]
    written = text[start:end]
    international = text[start - 1 : start] == "+"
    if not international and (cards := list(_cards(text, groups))):
        yield from cards
        # What stands beside a card number is its expiry date or its security code.
        edges = [start, *(edge for card in cards for edge in card[:2]), end]
        for gap_start, gap_end in zip(edges[::2], edges[1::2], strict=True):
            if rest := [group.span() for group in _GROUP.finditer(text, gap_start, gap_end)]:
                yield Span(rest[0][0], rest[-1][1], "IDENTIFIER", POSSIBLE, NET)
        return
    extension = _EXTENSION.match(text, end)
    if score := _phone_score("+" * international + written, regions) or (
        POSSIBLE if extension and len(groups) > 2 else 0
    ):
        start -= international
        start -= text[start - 1 : start] == "(" and ")" in written
        yield Span(start, extension.end() if extension else end, "PHONE", score, "phone")
    elif len(groups) == 1 or not all(text[group_end - 2 : group_end] in ("00", "99") for _, group_end in groups):
        yield Span(start, end, "IDENTIFIER", POSSIBLE, NET)


def _cards(text: str, groups: list[Group]) -> Iterator[Span]:
    first = 0
    while first < len(groups):
        digits = ""
        found = []
        for last in range(first, min(first + _CARD_LENGTHS[-1], len(groups))):
            digits += text[groups[last][0] : min(groups[last][1], groups[last][0] + _CARD_LENGTHS.stop)]
            if len(digits) > _CARD_LENGTHS[-1] or digits[0] == "0":
                break
            if len(digits) in _CARD_LENGTHS and luhn.is_valid(digits):
                found.append((len(digits) == 16, last))
        if found:
            # One number in ten passes the checksum, so only the printed form makes a card certain.
            usual, last = max(found)
            printed = usual and last - first == 3 and digits[0] in "23456"
            yield Span(groups[first][0], groups[last][1], "CARD", CERTAIN if printed else LIKELY, "card")
            first = last
        first += 1


def _phone_score(written: str, regions: Sequence[str]) -> float:
    if len(written) > 32:
        return 0
    if written.startswith(("+", "00")):
        number = parse_phone(written)
        if number and phonenumbers.is_possible_number(number):
            return CERTAIN if written[0] == "+" else LIKELY
        return LIKELY if written[0] == "+" else 0
    return LIKELY if _NATIONAL.fullmatch(written) or parse_phone(written, regions) else 0


def parse_phone(written: str, regions: Sequence[str] = ()) -> phonenumbers.PhoneNumber | None:
    """Gives the number, if it is written with its country code, or is valid in one of the regions."""
    international = written.startswith(("+", "00"))
    for region in [None] if international else regions:
        try:
            number = phonenumbers.parse("+" + written[2:] if written.startswith("00") else written, region)
        except phonenumbers.NumberParseException:
            continue
        if international or phonenumbers.is_valid_number(number):
            return number
    return None


def _size(groups: list[Group]) -> int:
    """The count of digits, exact up to more than any threshold here."""
    return sum(end - start for start, end in groups[:24])
