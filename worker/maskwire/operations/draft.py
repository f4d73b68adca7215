"""The `[fields]` settings that would suit a sample. Each stays safe if later values are of another kind."""

import re
from collections import Counter
from functools import cache
from typing import Any

from maskwire.core.labels import BLOB, CONTEXT
from maskwire.core.spans import MODEL
from maskwire.operations.survey import MASKED, PSEUDONYMIZED, FieldReport, Survey
from maskwire.pipeline.masker import Masker
from maskwire.policy.cues import Cue, Role, is_of_a_thing
from maskwire.policy.names import is_nobodys
from maskwire.policy.shapes import NUMBER, is_word_like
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
        if not is_plain or path in own.paths():
            continue
        if not (report.treatments[MASKED] or report.holds):
            if _is_id_of_a_thing(path, report) and (categories := _categories(report, survey.masker)):
                fields.setdefault("categories", {})[path] = categories
        elif _is_party(report) or _is_a_code_that_recurs(report):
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


def _is_a_code_that_recurs(report: FieldReport) -> bool:
    """An account's code recurs as a one-time code does not. A pseudonym shows no more than that two are equal."""
    is_number = all(value.isdigit() for value in report.short_values)
    is_guessed = all(cue.guessed and cue.label == "SECRET" for cue in report.cues)
    return is_number and is_guessed and len(_recurring(report)) > 1


def _is_id_of_a_thing(path: str, report: FieldReport) -> bool:
    """A `campaign_id` of `spring-sale` is a dimension, which is of use only by its name."""
    are_words = all(is_word_like(value) or " " in value for value in report.short_values)
    return bool(report.treatments[PSEUDONYMIZED]) and is_of_a_thing(path.rpartition(".")[2]) and are_words


def _recurring(report: FieldReport) -> set[str]:
    """The values that come under several record keys, if nearly all do."""
    counts = {value: len(keys) for value, keys in report.short_values.items() if len(set(keys)) >= _FEWEST_KEYS}
    return set(counts) if sum(counts.values()) >= _RECURRING_SHARE * report.treatments.total() else set()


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
    recurring = _recurring(report)
    damaged = sorted(value for value in report.damaged & recurring if value.isprintable())
    if all(value.isdigit() for value in damaged):
        # Error and network codes are several and short. One number alone may be somebody's.
        return [value for value in damaged if len(value) < 7] if len(recurring) > 1 else []
    is_vouched = all(cue.role in (Role.ENUM, Role.STANDARD, Role.ID) for cue in report.cues)
    harmless = [value for value in damaged if _names_a_thing(value, masker, is_vouched)]
    # Where most are people or towns, the rest are too.
    return harmless if 2 * (len(damaged) - len(harmless)) < len(recurring) else []


def _names_a_thing(value: str, masker: Masker, is_vouched: bool) -> bool:
    """Where the field's name vouches for it, a thing may be named after a place."""
    if is_nobodys(value) or value.casefold() in _countries():
        return True
    # The tagger knows sentences, and takes `spring-sale-2025` for a code.
    [found] = masker.detect([value if "@" in value or "." in value else re.sub(r"(?<=[a-z])[-_]", " ", value)])
    places = {span for span in found.spans if span.label == "LOCATION" and value[span.start : span.end].isalpha()}
    personal = [span for span in found.spans if span.label not in CONTEXT and not (is_vouched and span in places)]
    is_ordinary = all(span.source == MODEL and span.score < _LIKELY for span in personal)
    return is_ordinary and masker.can_read(value) and not re.search(r"\d{5}", value)


@cache
def _countries() -> frozenset[str]:
    return frozenset(re.split(r" \| |\n", (MODELS / "values" / "country.txt").read_text("utf-8").casefold()))
