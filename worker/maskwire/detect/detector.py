"""Brings the tagger, the rules and a team's own knowledge together, for the texts of one event."""

import dataclasses
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from maskwire.core.labels import CLASSES, CONTEXT, OTHER_LANGUAGE, PERSONAL, UNDETERMINED
from maskwire.core.records import Question
from maskwire.core.spans import MODEL, Span, coverage, merge
from maskwire.detect.decode import NAME_PARTICLES, decode
from maskwire.detect.normalize import Normalized
from maskwire.detect.patterns import CustomPattern
from maskwire.detect.replies import given_values, with_its_clause
from maskwire.detect.risk import assess, unknown_script, unreadable, wholly_unknown
from maskwire.detect.rules import find_by_rules
from maskwire.detect.rules.digits import NET
from maskwire.detect.rules.rule import CERTAIN, POSSIBLE
from maskwire.detect.taggers.protocol import Calibration, TokenScores
from maskwire.detect.terms import Terms, term_parts
from maskwire.settings.policy import Detect
from maskwire.support.textfiles import numbered_lines

_REPEATED_CODES = ("SECRET", "CARD", "IDENTIFIER", "USERNAME")
_LIKELY = 0.5
_NOT_NAMES = frozenset(f"{NAME_PARTICLES}|mr|mrs|ms|dr|of|the|and|jr|sr".split("|"))


class Draft(NamedTuple):
    """A text with the spans that it shows by itself, in normalized offsets."""

    normalized: Normalized
    tokens: TokenScores
    spans: list[Span]


class Detection(NamedTuple):
    """In offsets of the original text. `doubtful` holds the unmasked words that the risk comes from."""

    spans: list[Span]
    risk: float
    doubtful: list[Span]
    language: str = UNDETERMINED

    def settled(self, spans: list[Span]) -> "Detection":
        """Gives the detection with spans that a person has checked, which leave no risk."""
        return Detection(spans, 0.0, [], self.language)


class Detector:
    """Spans of `kept` labels are dropped before anything merges, so they never shield another label."""

    def __init__(self, settings: Detect, calibration: Calibration, kept: Collection[str] = ()) -> None:
        if settings.mask_threshold is not None:
            calibration = dataclasses.replace(calibration, mask_threshold=settings.mask_threshold, mask_thresholds={})
        self._calibration = calibration
        self._kept = frozenset(kept)
        self._kept_columns = [CLASSES.index(label) for label in PERSONAL if label in kept]
        self._regions = settings.phone_regions
        self._scripts = frozenset(script.upper() for script in settings.scripts or calibration.scripts)
        self._patterns = [CustomPattern(pattern) for pattern in settings.patterns]
        self._allowed = Terms("allow-list", _listed("ALLOWED", settings.allow, settings.allow_file))
        labels = sorted({*settings.deny, *settings.deny_files})
        denied = (_listed(label, settings.deny.get(label, ()), settings.deny_files.get(label)) for label in labels)
        self._denied = Terms("deny-list", (term for terms in denied for term in terms))

    def can_read(self, text: str) -> bool:
        """Says whether all its words are in the tagger's scripts."""
        return text.isascii() or not unknown_script(text, bytearray(len(text)), self._scripts)

    def draft(self, normalized: Normalized, tokens: TokenScores, question: Question | None = None) -> Draft:
        text = normalized.text
        threshold = self._calibration.mask_thresholds.get(tokens.language, self._calibration.mask_threshold)
        tagged = decode(text, tokens.words, threshold)
        spans = [span for span in tagged if span.label not in self._kept]
        if not normalized.unchanged:
            # A long shot is worth a word, but not a page of `ha-ha-…`. Left readable, it adds to the risk.
            spans = [span for span in spans if span.score >= _LIKELY or not normalized.holds_repetition(span)]
        if ruled := find_by_rules(text, self._regions, self._kept):
            spans += _adding_to([span for span in spans if not span.is_doubt], ruled, text)
        if question:
            # A birth date is masked even where dates are kept.
            label = "IDENTIFIER" if question.label == "DATE" and "DATE" in self._kept else question.label
            missed = _adding_to([span for span in spans if not span.is_doubt], given_values(text, label), text)
            spans += [with_its_clause(text, value) for value in missed]
        if self._allowed:
            allowed = coverage(self._allowed.find(text, CERTAIN), len(text))
            spans = [span for span in spans if not _is_covered(text, span, allowed)]
        if self._denied:
            spans += self._denied.find(text, CERTAIN)
        spans += [span for pattern in self._patterns for span in pattern.find(text)]
        return Draft(normalized, tokens, merge(span for span in spans if span.label not in self._kept))

    def mentions(self, drafts: Iterable[Draft], known: Iterable[tuple[str, str]] = ()) -> Terms:
        """What to mask wherever an event repeats it: the names and codes found in it, and its `known` values."""
        terms = Terms("mention")
        found = [
            (draft.normalized.text[span.start : span.end], span.label)
            for draft in drafts
            for span in draft.spans
            if (span.label == "PERSON" and not span.is_doubt)
            or (span.label in _REPEATED_CODES and span.score >= POSSIBLE)
        ]
        for value, label in (*found, *((Normalized(value).text, label) for value, label in known)):
            parts = term_parts(value)
            if label == "PERSON":
                parts = [
                    part for part in parts if len(part) > 1 and part[0].isalpha() and part.lower() not in _NOT_NAMES
                ]
                for part in parts:
                    terms.add(part, label)
            elif label in _REPEATED_CODES and parts and parts[-1].isdigit() and len(parts[-1]) > 3:
                terms.add(parts[-1], label)
            if sum(map(len, parts)) > 2 and label not in self._kept:
                terms.add(value, label)
        return terms

    def finish(self, draft: Draft, mentions: Terms) -> Detection:
        scripts = self._scripts
        normalized, tokens, spans = draft
        text = normalized.text
        allowed = list(self._allowed.find(text, CERTAIN)) if self._allowed else []
        if mentions:
            settled = coverage([*(span for span in spans if not span.is_doubt), *allowed], len(text))
            spans = merge([*spans, *(s for s in mentions.find(text, POSSIBLE) if not _is_covered(text, s, settled))])
        hidden = coverage([*spans, *allowed], len(text))
        explained = coverage([*(span for span in spans if not span.is_doubt), *allowed], len(text))
        if tokens.foreign or wholly_unknown(text, scripts):
            # What the model finds in a text that it cannot read is a guess, and explains nothing.
            explained = coverage([*(span for span in spans if span.source != MODEL), *allowed], len(text))
        language = tokens.language
        if unknown_script(text, explained, scripts):
            language = OTHER_LANGUAGE
            doubt = unreadable(text)
            # The model has doubts about every such word, which would only be in a reviewer's way.
            spans = [s for s in spans if not (s.is_doubt and wholly_unknown(text[s.start : s.end], scripts))]
        else:
            doubt = assess(text, tokens, hidden, explained, self._kept_columns, self._calibration)
        if normalized.unchanged:
            return Detection(spans, doubt.risk, doubt.spans, language)
        # Two normalized characters can come from one original, so restored spans may overlap.
        doubtful = list(map(normalized.restore, doubt.spans))
        return Detection(merge(map(normalized.restore, spans)), doubt.risk, doubtful, language)


def _listed(label: str, terms: Sequence[str], file: Path | None) -> list[tuple[str, str]]:
    lines = [line for _, line in numbered_lines(file)] if file else []
    return [(Normalized(term).text, label) for term in (*terms, *lines)]


def _is_covered(text: str, span: Span, covered: bytearray) -> bool:
    start = covered.find(0, span.start, span.end)
    return start < 0 or not any(not covered[index] and text[index].isalnum() for index in range(start, span.end))


def _adding_to(tagged: list[Span], ruled: list[Span], text: str) -> list[Span]:
    """An uncertain rule leaves alone what the tagger has covered, since the tagger knows the bounds better."""
    covered = coverage(tagged, len(text))
    personal = coverage([span for span in tagged if span.label not in CONTEXT], len(text))
    return [
        span
        for span in ruled
        if span.score == CERTAIN
        or not _is_covered(text, span, covered if span.label in CONTEXT or span.source == NET else personal)
    ]
