"""The `[fields]` settings that would suit a sample. Each stays safe if later values are of another kind."""

import re
from collections import Counter
from functools import cache
from typing import Any

from maskwire.core.labels import BLOB, CONTEXT
from maskwire.core.spans import MODEL
from maskwire.operations.survey import MASKED, FieldReport, Survey
from maskwire.pipeline.masker import Masker
from maskwire.policy.cues import Cue, Role
from maskwire.policy.names import is_nobodys
from maskwire.policy.shapes import NUMBER
from maskwire.support.resources import MODELS

_CONTACTS = ("PHONE", "EMAIL", "USERNAME")
# A category is a value that comes under this many record keys. Such values are this share of their field's.
_FEWEST_KEYS, _RECURRING_SHARE = 3, 0.8
_LIKELY = 0.5
# Phone numbers begin here.
_LARGEST_MEASURE = 10**9


def draft_fields(survey: Survey) -> dict[str, Any]:
    """Gives the policy's own `[fields]`, and settings for the fields whose values it loses or holds."""
    own = survey.masker.policy.fields
    fields = own.model_dump(mode="json", exclude_defaults=True)
    for path, report in survey.usual_fields().items():
        is_plain = path.isprintable() and "" not in path.split(".")
        if not is_plain or path in own.paths() or not (report.treatments[MASKED] or report.holds):
            continue
        if _is_party(report):
            fields.setdefault("pseudonymize", []).append(path)
        elif any(map(_is_beyond_question, report.cues)):
            continue
        elif not any(cue.label for cue in report.cues) and (limit := _measure_limit(report)):
            fields.setdefault("measures", {})[path] = limit
        elif categories := _categories(report, survey.masker):
            fields.setdefault("categories", {})[path] = categories
        elif _is_id_like(report):
            fields.setdefault("pseudonymize", []).append(path)
    return fields


def _is_beyond_question(cue: Cue) -> bool:
    """A sample can show that the classifier took a thing for a person, but not that a secret is none."""
    if cue.guessed and cue.label in ("PERSON", "USERNAME", "LOCATION", "IDENTIFIER"):
        return False
    return cue.role in (Role.TEXT, Role.PERSONAL, Role.BIRTH) or cue.hint is not None


def _is_party(report: FieldReport) -> bool:
    """As a pseudonym, a sender or a recipient can still be counted."""
    if any(cue.role is Role.TEXT for cue in report.cues):
        return False
    if any(cue.label in _CONTACTS or cue.role in (Role.PARTY, Role.ACTOR) for cue in report.cues):
        return set(report.labels) != {"LOCATION"}
    return (
        _has_no_sentences(report) and 2 * sum(report.labels[label] for label in _CONTACTS) > report.treatments.total()
    )


def _has_no_sentences(report: FieldReport) -> bool:
    words = sum(len(keys) for value, keys in report.short_values.items() if not re.search(r"[^\W\d] ", value))
    return words >= 0.9 * report.treatments.total()


def _is_id_like(report: FieldReport) -> bool:
    return (
        _has_no_sentences(report) and BLOB not in report.labels and len(report.distinct_out) < len(report.distinct_in)
    )


def _measure_limit(report: FieldReport) -> int | None:
    """Amounts differ in length, or are round. Codes, ids and phone numbers are neither."""
    numbers = [value for value, keys in report.short_values.items() if NUMBER.fullmatch(value) for _ in keys]
    if (
        len(numbers) < 0.9 * report.treatments.total()
        or (largest := max(abs(float(n)) for n in numbers)) >= _LARGEST_MEASURE
    ):
        return None
    lengths = Counter(len(number.partition(".")[0]) for number in numbers)
    are_round = 2 * sum(number.endswith("0") for number in numbers) > len(numbers)
    if len(set(numbers)) < 5 or not (are_round or max(lengths.values()) < 0.75 * len(numbers)):
        return None
    return min(int(10 ** (len(str(int(largest))) + 1)), _LARGEST_MEASURE)


def _categories(report: FieldReport, masker: Masker) -> list[str]:
    recurring = {value: len(keys) for value, keys in report.short_values.items() if len(set(keys)) >= _FEWEST_KEYS}
    if sum(recurring.values()) < _RECURRING_SHARE * report.treatments.total():
        return []
    damaged = sorted(value for value in report.damaged & recurring.keys() if value.isprintable())
    if all(value.isdigit() for value in damaged):
        # Error and network codes are several and short. One number alone may be somebody's.
        return [value for value in damaged if len(value) < 7] if len(recurring) > 1 else []
    harmless = [value for value in damaged if _names_a_thing(value, masker)]
    # Where most are people or towns, the rest are too.
    return harmless if 2 * (len(damaged) - len(harmless)) < len(recurring) else []


def _names_a_thing(value: str, masker: Masker) -> bool:
    if is_nobodys(value) or value.casefold() in _countries():
        return True
    [found] = masker.detect([value])
    personal = [span for span in found.spans if span.label not in CONTEXT]
    is_ordinary = all(span.source == MODEL and span.score < _LIKELY for span in personal)
    return is_ordinary and masker.can_read(value) and not re.search(r"\d{5}", value)


@cache
def _countries() -> frozenset[str]:
    return frozenset(re.split(r" \| |\n", (MODELS / "values" / "country.txt").read_text("utf-8").casefold()))
