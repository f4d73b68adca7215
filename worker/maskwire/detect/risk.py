"""The chance that personal data is still readable, judged by the words that no span covers."""

import math
import re
import unicodedata
from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

from maskwire.core.spans import Span
from maskwire.detect.decode import likeliest_personal
from maskwire.detect.taggers.protocol import Calibration, TokenScores
from maskwire.detect.words import ALNUM_RUN, VOWEL_SIGNS

UNREADABLE = "UNREADABLE"
DOUBT = "doubt"
_DOUBTFUL = 0.01
# No readable word is certain, so a threshold of 0 holds every text that has one.
_LEAST_RISK = 1e-6
_BEYOND_ASCII = re.compile(rf"[^\W\d_a-zA-Z](?:[^\W\d_a-zA-Z]|[{VOWEL_SIGNS}])+|[\u4e00-\u9fff\uac00-\ud7af]")


class Doubt(NamedTuple):
    risk: float
    spans: list[Span]


def assess(
    text: str,
    tokens: TokenScores,
    hidden: bytearray,
    explained: bytearray,
    kept_columns: Collection[int],
    calibration: Calibration,
) -> Doubt:
    """`hidden` marks what is masked or allowed, and `explained` the same without what is masked on doubt alone.

    `kept_columns` are personal classes that may stay readable.
    """
    readable = [w for w in tokens.words if hidden.find(0, w.start, w.end) >= 0 and text[w.start].isalnum()]
    chances = [min(word.personal, 1.0) for word in readable]
    for column in kept_columns:
        chances = [max(chance - word.scores[column], 0.0) for chance, word in zip(chances, readable, strict=True)]
    risk = calibrated(1 - math.prod([1 - chance for chance in chances]), calibration)
    floor = min(_DOUBTFUL, max(chances, default=0)) or _DOUBTFUL
    spans = [
        Span(word.start, word.end, likeliest_personal(word.scores), chance, DOUBT)
        for chance, word in zip(chances, readable, strict=True)
        if chance >= floor
    ]
    if not any(explained.find(0, *word.span()) >= 0 for word in ALNUM_RUN.finditer(text)):
        return Doubt(risk, spans)
    if tokens.foreign:
        return unreadable(text)
    return Doubt(max(risk, _LEAST_RISK), spans)


def unreadable(text: str) -> Doubt:
    """Gives the doubt about a text that the tagger cannot read, which no threshold under 1 lets pass."""
    return Doubt(1.0, [Span(0, len(text), UNREADABLE, 1.0, DOUBT)])


def unknown_script(text: str, hidden: bytearray, scripts: Collection[str]) -> bool:
    """Whether a readable word is in a script that the model does not know. A lone letter is taken as a symbol."""
    return not text.isascii() and any(
        hidden.find(0, *run.span()) >= 0 and any(_script(letter) not in scripts for letter in run[0])
        for run in _BEYOND_ASCII.finditer(text)
    )


def wholly_unknown(text: str, scripts: Collection[str]) -> bool:
    """Whether no letter is of a known script. Whatever the model finds in such a text is a guess."""
    return not text.isascii() and not any(_script(letter) in scripts for letter in text if letter.isalpha())


def calibrated(raw: float, calibration: Calibration) -> float:
    """Scales a raw risk to the share of such messages that leaked in the model's held-out data."""
    if not 0 < raw < 1:
        return raw
    logit = calibration.risk_slope * math.log(raw / (1 - raw)) + calibration.risk_intercept
    return 1 / (1 + math.exp(-logit))


@lru_cache(maxsize=4096)
def _script(letter: str) -> str:
    return unicodedata.name(letter, "UNKNOWN").split()[0]
