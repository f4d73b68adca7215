"""Rules for what has a fixed form. They run on normalized text, after the tagger.

Every repeat in a pattern is bounded, or is possessive with nothing after it that could fail. That keeps
each rule linear in the length of the text, and a test holds them to it.
"""

from collections.abc import Collection, Sequence

from maskwire.core.labels import CONTEXT
from maskwire.core.spans import Span
from maskwire.detect.rules import calendar, codes, contacts, digits, identifiers
from maskwire.detect.rules.rule import RuleSet, blank, outline_of
from maskwire.detect.rules.spelt import find_spelt

_WORD_RULES = RuleSet(*contacts.RULES, *codes.WORD_RULES, calendar.WEEKDAY)
_DIGIT_RULES = RuleSet(*identifiers.RULES, *calendar.RULES)
_LAST_RULES = RuleSet(*codes.DIGIT_RULES)


def find_by_rules(text: str, phone_regions: Sequence[str] = (), kept: Collection[str] = ()) -> list[Span]:
    """Spans that may overlap. A score of 1 marks a certain label; the others yield to the tagger's."""
    outline = outline_of(text)
    spans = [span for rule in _WORD_RULES.hinted(outline) for span in rule.find(text)]
    spans += find_spelt(text, outline)
    if "0" not in outline:
        return spans
    spans += [span for rule in _DIGIT_RULES.hinted(outline) for span in rule.find(text)]
    if (digit_count := outline.count("0")) < 3:
        return spans
    # Digits that are part of a link, a date or an amount are explained, and are no code or number.
    # A link that stays readable explains nothing.
    unexplained = blank(text, [span for span in spans if span.label in CONTEXT or span.label not in kept])
    spans += identifiers.LONG_TOKEN.find(unexplained)
    cued = _LAST_RULES.hinted(outline)
    if cued or digits.has_long_number(unexplained, digit_count):
        unexplained = digits.without_quantities(unexplained)
        spans += [span for rule in cued for span in rule.find(unexplained)]
        spans += digits.find_numbers(unexplained, phone_regions)
    return spans
