"""Rules for what has a fixed form. They run on normalized text, after the tagger.

Every repeat in a pattern is bounded, or is possessive with nothing after it that could fail. That keeps
each rule linear in the length of the text, and a test holds them to it.
"""

import re
from collections.abc import Collection, Sequence

from maskwire.detect.rules import calendar, codes, contacts, digits, identifiers
from maskwire.detect.rules.rule import blank
from maskwire.detect.spans import Span
from maskwire.labels import CONTEXT

_DIGIT = re.compile(r"\d")


def find_by_rules(text: str, phone_regions: Sequence[str] = (), kept: Collection[str] = ()) -> list[Span]:
    """Spans that may overlap. A score of 1 marks a certain label; the others yield to the tagger's."""
    lowered = text.lower()
    spans = [
        span for rule in (*contacts.RULES, *codes.WORD_RULES, calendar.WEEKDAY) for span in rule.find(text, lowered)
    ]
    if _DIGIT.search(text):
        spans += [span for rule in (*identifiers.RULES, *calendar.RULES) for span in rule.find(text, lowered)]
        # Digits that are part of a link, a date or an amount are explained, and are no code or number.
        # A link that stays readable explains nothing.
        explained = [span for span in spans if span.label in CONTEXT or span.label not in kept]
        unexplained = digits.without_quantities(blank(text, explained))
        spans += identifiers.LONG_TOKEN.find(unexplained, lowered)
        spans += [span for rule in codes.DIGIT_RULES for span in rule.find(unexplained, lowered)]
        spans += digits.find_numbers(unexplained, phone_regions)
    return spans
