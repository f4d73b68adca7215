"""Rules for what has a fixed form. They run on normalized text, after the tagger.

Every repeat in a pattern is bounded, or is possessive with nothing after it that could fail. That keeps
each rule linear in the length of the text, and a test holds them to it.
"""

from collections.abc import Collection, Sequence

from maskwire.core.labels import CONTEXT
from maskwire.core.spans import Span
from maskwire.detect.rules import calendar, codes, contacts, digits, identifiers, spelt
from maskwire.detect.rules.rule import Hints, blank, outline_of

_FIRST_RULES = (*contacts.RULES, *codes.WORD_RULES, calendar.WEEKDAY, *identifiers.RULES, *calendar.RULES)
RULES = (*_FIRST_RULES, identifiers.LONG_TOKEN, *codes.DIGIT_RULES)
_HINTS = Hints([*(rule.hint for rule in RULES), spelt.WEEKDAY_HINT, spelt.DIGITS_HINT, digits.HINT])


def find_by_rules(text: str, phone_regions: Sequence[str] = (), kept: Collection[str] = ()) -> list[Span]:
    """Spans that may overlap. A score of 1 marks a certain label; the others yield to the tagger's."""
    outline = outline_of(text)
    if not (hints := _HINTS.matched(outline)):
        return []
    spans = [span for rule in _FIRST_RULES if rule.hint in hints for span in rule.find(text)]
    if spelt.WEEKDAY_HINT in hints:
        spans += spelt.weekdays(text)
    if spelt.DIGITS_HINT in hints:
        spans += spelt.runs_of_digits(text)
    cued, has_token = [rule for rule in codes.DIGIT_RULES if rule.hint in hints], identifiers.LONG_TOKEN.hint in hints
    if outline.count(b"0") < 3 or not (cued or has_token or digits.HINT in hints):
        return spans
    # Digits that are part of a link, a date or an amount are explained, and are no code or number.
    # A link that stays readable explains nothing.
    unexplained = blank(text, [span for span in spans if span.label in CONTEXT or span.label not in kept])
    if has_token:
        spans += identifiers.LONG_TOKEN.find(unexplained)
    if cued or digits.has_long_number(unexplained):
        unexplained = digits.without_quantities(unexplained)
        spans += [span for rule in cued for span in rule.find(unexplained)]
        spans += digits.find_numbers(unexplained, phone_regions)
    return spans
