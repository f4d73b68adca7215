"""From a tagger's word probabilities to spans."""

import re

from maskwire.core.labels import CLASSES, PERSONAL_COLUMNS
from maskwire.core.spans import DOUBT_BELOW, Span
from maskwire.detect.harmless import is_harmless
from maskwire.detect.taggers.protocol import BEGINS, ScoredWord

NAME_PARTICLES = "van|von|der|den|ter|de|del|della|di|da|dos|du|la|le|al|el|bin|binti|ibn"
_PARTICLES = re.compile(rf"(?i) (?:(?:{NAME_PARTICLES})[ -]){{1,2}}")
_SURE = 0.5
_PERSONAL_SHARE = 0.2
# Half of a code is as good as none, so these labels take the whole run of letters and digits.
_CODES = ("USERNAME", "CARD", "SECRET", "IDENTIFIER")
_REST_OF_CODE = re.compile(r"[A-Za-z0-9]([A-Za-z0-9]+)")
_LONGEST_GLUED = 40
_SMALL_NUMBER = re.compile(r"\s*+\d{1,2}[.!]?\s*+")
_INSIDE_VERSION = re.compile(r"\d\.\d{1,2}\.\d?")
_JOINERS = ("", ".", "_", "-")
_GLUED_FACTOR = 5
# A tagger's slight doubts about one letter come true less than half as often. A capital may be an initial.
_LONE_LETTER = 0.04
_LOCATION, _IN_ADDRESS = CLASSES.index("LOCATION"), 0.1
_REST_OF_HANDLE = re.compile(r"[^\W_]((?:[._][a-z0-9]+)+)")
_YEAR = re.compile(r" (?:19|20)\d\d")
_NEVER_LAST = ",;:(-/"


def decode(text: str, words: list[ScoredWord], mask_threshold: float) -> list[Span]:
    """A word is masked once its personal labels sum to the threshold, or it is more likely an entity than not."""
    groups: list[list[ScoredWord]] = []
    last = None
    for index, word in enumerate(words):
        is_doubted = word.personal >= mask_threshold or _is_rest(text, words, index, mask_threshold)
        if word.scores[0] < _SURE or (is_doubted and not _is_spared(text, word)):
            if last and _continues(last, word):
                groups[-1].append(word)
            else:
                groups.append([word])
            last = word
    spans = [span for group in groups if (span := _span(text, group)) and not _is_plain(text, span)]
    return _join_parts(text, spans)


def _is_rest(text: str, words: list[ScoredWord], index: int, mask_threshold: float) -> bool:
    """Whether it is like the `writes` of `nazia.writes`. Glued to a personal word, a word needs less doubt."""
    word = words[index]
    return word.personal * _GLUED_FACTOR >= mask_threshold and any(
        other.personal >= _SURE and text[min(word.end, other.end) : max(word.start, other.start)] in _JOINERS
        for other in words[max(0, index - 2) : index + 3]
    )


def _is_spared(text: str, word: ScoredWord) -> bool:
    """An address takes its small words with it, as in `opposite the station`."""
    if word.end - word.start == 1 and word.personal < _LONE_LETTER and text[word.start].islower():
        return True
    return word.scores[_LOCATION] < _IN_ADDRESS and is_harmless(text, word.start, word.end)


def _is_plain(text: str, span: Span) -> bool:
    """Whether it is a date cut from the middle of a version number, or a text of just one or two digits."""
    in_version = _INSIDE_VERSION.fullmatch(text, max(0, span.start - 2), span.end + 1)
    return bool((in_version and span.label in ("DATE", "TIME")) or _SMALL_NUMBER.fullmatch(text))


def likeliest_personal(scores: list[float]) -> str:
    personal = scores[PERSONAL_COLUMNS]
    return CLASSES[1 + personal.index(max(personal))]


def _join_parts(text: str, spans: list[Span]) -> list[Span]:
    joined: list[Span] = []
    for span in spans:
        if joined and _belong_together(text, joined[-1], span):
            joined[-1] = joined[-1]._replace(end=span.end)
        else:
            joined.append(span)
    return joined


def _belong_together(text: str, first: Span, second: Span) -> bool:
    """As do two names with `van der` between them, and a date and its year."""
    if first.label != second.label or first.is_doubt != second.is_doubt:
        return False
    if first.label == "DATE":
        return bool(_YEAR.fullmatch(text, first.end, second.end))
    return first.label == "PERSON" and bool(_PARTICLES.fullmatch(text, first.end, second.start))


def _likeliest(scores: list[float]) -> int:
    return scores.index(max(scores[1:BEGINS]), 1)


def _is_doubt(word: ScoredWord) -> bool:
    return word.personal < DOUBT_BELOW and word.scores[0] >= _SURE


def _continues(last: ScoredWord, word: ScoredWord) -> bool:
    if word.position != last.position + 1 or word.scores[BEGINS] >= _SURE:
        return False
    # A doubt beside a name stays apart from it, so that the name keeps its pseudonym.
    if _is_doubt(last) != _is_doubt(word):
        return False
    before, after = last.likeliest, word.likeliest
    return before == after or min(last.scores[before], word.scores[after]) < 0.8


def _span(text: str, group: list[ScoredWord]) -> Span | None:
    solid = [word for word in group if text[word.start].isalnum()]
    if not solid:
        return None
    kept = [word for word in group if word.scores[0] < _SURE or text[word.start].isalnum()]
    totals = (
        solid[0].scores if len(solid) == 1 else [sum(c) for c in zip(*(word.scores for word in solid), strict=True)]
    )
    entity = len(solid) - totals[0]
    # A team may keep organizations and dates, so a name must not hide under one of those labels.
    personal = sum(totals[PERSONAL_COLUMNS]) >= _PERSONAL_SHARE * entity
    label = likeliest_personal(totals) if personal else CLASSES[_likeliest(totals)]
    while label != "SECRET" and text[kept[-1].start] in _NEVER_LAST:
        kept.pop()
    start, end = kept[0].start, kept[-1].end
    if label in _CODES:
        start -= _glued(text[max(0, start - _LONGEST_GLUED) : start + 1][::-1])
        end += _glued(text[end - 1 : end + _LONGEST_GLUED])
    if label == "USERNAME" and (rest := _REST_OF_HANDLE.match(text, end - 1, end + _LONGEST_GLUED)):
        end = rest.end()
    if _is_doubt(solid[0]):
        return Span(start, end, likeliest_personal(totals), sum(totals[PERSONAL_COLUMNS]) / len(solid))
    return Span(start, end, label, entity / len(solid))


def _glued(outwards: str) -> int:
    """How far a code goes on past its edge, which is the first character. A plain word is no part of it."""
    rest = _REST_OF_CODE.match(outwards)
    return len(rest[1]) if rest and not (rest[1].isalpha() and len(rest[1]) > 2) else 0
