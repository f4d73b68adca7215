"""From a tagger's word probabilities to spans."""

from maskwire.detect.spans import Span
from maskwire.detect.taggers.protocol import BEGINS, ScoredWord
from maskwire.labels import CLASSES, PERSONAL_COLUMNS

_SURE = 0.5
_JOINS = 0.03
_PERSONAL_SHARE = 0.3
# Half of a code is as good as none, so these labels take the whole run of letters and digits.
_CODES = {CLASSES.index(label) for label in ("USERNAME", "CARD", "SECRET", "IDENTIFIER")}


def decode(text: str, words: list[ScoredWord], mask_threshold: float) -> list[Span]:
    """A word is masked once its personal labels sum to the threshold, or it is more likely an entity than not."""
    chosen = [word.personal >= mask_threshold or word.scores[0] < _SURE for word in words]
    if not any(chosen):
        return []
    _complete_codes(text, words, chosen)
    groups: list[list[ScoredWord]] = []
    for word, masked in zip(words, chosen, strict=True):
        if masked and groups and _continues(groups[-1][-1], word):
            groups[-1].append(word)
        elif masked:
            groups.append([word])
    return [span for group in groups if (span := _span(text, group))]


def likeliest_personal(scores: list[float]) -> str:
    personal = scores[PERSONAL_COLUMNS]
    return CLASSES[1 + personal.index(max(personal))]


def _likeliest(scores: list[float]) -> int:
    return scores.index(max(scores[1:BEGINS]), 1)


def _complete_codes(text: str, words: list[ScoredWord], chosen: list[bool]) -> None:
    for order in (range(len(words)), range(len(words) - 1, -1, -1)):
        for index in order[1:]:
            if chosen[index] or not chosen[index - order.step] or words[index].personal < _JOINS:
                continue
            word, neighbour = words[index], words[index - order.step]
            seam = max(word.start, neighbour.start)
            glued = seam == min(word.end, neighbour.end) and text[seam - 1 : seam + 1].isalnum()
            chosen[index] = glued and _likeliest(neighbour.scores) in _CODES


def _continues(last: ScoredWord, word: ScoredWord) -> bool:
    if word.position != last.position + 1 or word.scores[BEGINS] >= _SURE:
        return False
    before, after = _likeliest(last.scores), _likeliest(word.scores)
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
    return Span(kept[0].start, kept[-1].end, label, entity / len(solid))
