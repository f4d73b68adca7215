"""Identifiers that their form or checksum gives away."""

import ipaddress
import re
from collections.abc import Callable

from stdnum import iban, numdb
from stdnum.es import nif
from stdnum.in_ import pan
from stdnum.it import codicefiscale
from stdnum.us import ssn

from maskwire.detect.rules.rule import CERTAIN, LIKELY, POSSIBLE, Rule

_START, _END = r"(?<![A-Za-z0-9])", r"(?![A-Za-z0-9])"
_OCTET = r"(?:25[0-5]|2[0-4]\d|[01]?\d?\d)"


def _if_valid(is_valid: Callable[[str], bool]) -> Callable[[str], int]:
    return lambda value: len(value) if is_valid(value) else 0


def _iban_length(candidate: str) -> int:
    """The pattern may run on into the next words, so its country says where the number ends."""
    compact = "".join(filter(str.isalnum, candidate))
    if not (forms := numdb.get("iban").info(compact[:2].upper())[0][1].get("bban")):
        return 0
    length = 4 + sum(map(int, re.findall(r"\d+", forms)))
    if not iban.is_valid(compact[:length], check_country=False):
        return 0
    return [index + 1 for index, character in enumerate(candidate) if character.isalnum()][length - 1]


def _ipv6_length(candidate: str) -> int:
    for address in (candidate, candidate.rstrip("."), candidate.rstrip(".:")):
        try:
            ipaddress.IPv6Address(address)
        except ValueError:
            continue
        return len(address) if any(map(str.isdigit, address)) else 0
    return 0


def _is_token(run: str) -> bool:
    return sum(map(str.isdigit, run)) >= 4 and sum(map(str.isalpha, run)) >= 4


RULES = (
    Rule(
        "iban",
        "IDENTIFIER",
        CERTAIN,
        r"(?=[A-Za-z]{2} ?\d\d(?:\W{0,2}[A-Za-z]){0,12}+(?:\W{0,2}\d){3})[A-Za-z]{2} "
        r"?\d\d(?:[-.\s]{0,2}[A-Za-z0-9]){11,30}+",
        r"[a-z] ?00[-.\s]*(?:0|[a-z]+[-.\s]*[a-z]*0)",
        _iban_length,
    ),
    Rule(
        "ipv4",
        "IDENTIFIER",
        LIKELY,
        r"(?=\d)(?<![\dvV])(?<!\d\.)(?<!(?i:version) )(?<!(?i:firmware) )(?<!(?i:build) )"
        rf"{_OCTET}(?:\.{_OCTET}){{3}}(?!\d|\.\d)",
        r"0\.0+\.0+\.0",
    ),
    Rule(
        "ipv6",
        "IDENTIFIER",
        CERTAIN,
        rf"{_START}[0-9A-Fa-f]{{0,4}}+:[0-9A-Fa-f]{{0,4}}+:[0-9A-Fa-f:.]{{1,40}}+",
        ":[0a-f]*:",
        _ipv6_length,
    ),
    Rule(
        "mac",
        "IDENTIFIER",
        LIKELY,
        rf"{_START}[0-9A-Fa-f]{{2}}(?:[:-][0-9A-Fa-f]{{2}}){{5}}{_END}",
        "(?:[:-][0a-f]{2}){5}",
    ),
    Rule("uuid", "IDENTIFIER", LIKELY, r"[0-9A-Fa-f]{8}(?:-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}", "(?:-[0a-f]{4}){3}"),
    Rule("us-ssn", "IDENTIFIER", LIKELY, r"(?<![\d-])\d{3}-\d\d-\d{4}(?!-?\d)", "000-00-0000", _if_valid(ssn.is_valid)),
    Rule(
        "uk-nino",
        "IDENTIFIER",
        LIKELY,
        rf"{_START}(?:[A-Z]{{2}}(?:[ -]?\d\d){{3}}[ -]?[A-D]|[a-z]{{2}}\d{{6}}[a-d]){_END}",
        "[a-z](?:[ -]?00){3}",
    ),
    Rule(
        "in-pan",
        "IDENTIFIER",
        LIKELY,
        rf"{_START}[A-Za-z]{{5}}\d{{4}}[A-Za-z]{_END}",
        "[a-z]0000[a-z]",
        accept=_if_valid(pan.is_valid),
    ),
    Rule(
        "es-nif",
        "IDENTIFIER",
        LIKELY,
        rf"{_START}[XYZ\d]-?\d{{7}}-?[A-Z]{_END}",
        "0000000-?[a-z]",
        accept=_if_valid(nif.is_valid),
    ),
    Rule(
        "it-fiscal-code",
        "IDENTIFIER",
        LIKELY,
        rf"{_START}[A-Za-z]{{6}} ?\d\d[A-Za-z]\d\d ?[A-Za-z]\d{{3}}[A-Za-z]{_END}",
        "00[a-z]00 ?[a-z]000",
        accept=_if_valid(codicefiscale.is_valid),
    ),
    Rule(
        "coordinates",
        "LOCATION",
        LIKELY,
        r"(?<![\d.])-?\d{1,3}\.\d{4,16}+°? ?[NS]?[,; ] ?-?\d{1,3}\.\d{4,16}+(?:°? ?[EW]\b)?",
        r"0\.0000",
    ),
    Rule(
        "base64",
        "IDENTIFIER",
        POSSIBLE,
        r"(?m)^[A-Za-z0-9+/]{60}[A-Za-z0-9+/=\r\n]*+",
        "base00",
    ),
    Rule("web-token", "SECRET", CERTAIN, r"eyJ[\w-]{8}[\w.=-]*+", "eyj", lambda token: len(token.rstrip("."))),
)
LONG_TOKEN = Rule(
    "long-token", "IDENTIFIER", POSSIBLE, r"[A-Za-z0-9]{20,200}+", "[a-z]0|0[a-z]", accept=_if_valid(_is_token)
)
