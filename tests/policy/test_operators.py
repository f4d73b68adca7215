import hashlib
import json
import random
import re
from datetime import date
from pathlib import Path

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from helpers import SECRET, headers_of, masked, outcome_of
from maskwire.core.labels import LABELS
from maskwire.core.spans import Span
from maskwire.policy.operators import Rewriter
from maskwire.policy.pseudonyms import Pseudonyms
from maskwire.policy.surrogates import surrogate
from maskwire.settings.policy import Operator

KINDS = ["placeholder", "numbered", "pseudonym", "partial", "generalize", "shift", "surrogate", "remove"]


def text_with(text, key=None, **operators):
    return masked({"text": text}, key, operators=operators)["text"]


@pytest.mark.parametrize(
    ("label", "operator", "text", "expected"),
    [
        ("PERSON", {"text": "P_N"}, "hi Ola!", "hi P_N!"),
        ("PERSON", "remove", "hi Ola!", "hi !"),
        ("PERSON", "keep", "hi Ola!", "hi Ola!"),
        ("EMAIL", "numbered", "a@x.org, b@x.org, A@X.org", "<EMAIL_1>, <EMAIL_2>, <EMAIL_1>"),
        ("CARD", "partial", "4111 1111 1111 1111, card XX1234", "****1111, card <CARD>"),
        ("URL", "generalize", "https://ola.example.co.uk/u/7 example.com", "<URL:example.co.uk> <URL>"),
        ("URL", "generalize", "https://ola:pw@example.com/x http://203.0.113.7/x", "<URL:example.com> <URL>"),
        ("EMAIL", "generalize", "ola.berg@mail.example.org", "<EMAIL:example.org>"),
        ("PHONE", "generalize", "+91 98765 43210, 07700 900123", "<PHONE:IN>, <PHONE>"),
        (
            "DATE",
            "generalize",
            "4 March 2026, 25/12/2026, 4 May, Friday",
            "<DATE:2026-03>, <DATE:2026-12>, <DATE:May>, <DATE>",
        ),
        ("DATE", "generalize", "01/02/2026", "<DATE>"),
        ("DATE", {"kind": "generalize", "day_first": True}, "01/02/2026 2026-01-02", "<DATE:2026-02> <DATE:2026-01>"),
    ],
)
def test_operator(label, operator, text, expected):
    assert text_with(text, **{label: operator}) == expected


def test_a_shift_keeps_intervals_for_one_key_and_differs_between_keys():
    def shifted(key):
        return [
            date.fromisoformat(day) for day in text_with("2026-03-04 to 14 March 2026", key, DATE="shift").split(" to ")
        ]

    starts = set()
    for number in range(20):
        start, end = shifted(b"user-%d" % number)
        assert (end - start).days == 10
        assert 0 < abs((start - date(2026, 3, 4)).days) <= 90
        starts.add(start)
    assert len(starts) > 10
    assert shifted(b"user-1") == shifted(b"user-1")


def test_a_surrogate_is_realistic_and_lasting():
    first, second, address = text_with("Ola, OLA, ola@example.org", PERSON="surrogate", EMAIL="surrogate").split(", ")
    assert first == second != "Ola"
    assert re.fullmatch(r"[A-Z][A-Za-z' -]+", first)
    assert re.fullmatch(r"[a-z]+@example\.com", address)


def test_operators_per_field_keep_the_type():
    operators = {
        "a": "partial",
        "b": "partial",
        "seen": "generalize",
        "at": "generalize",
        "sent": "shift",
        "c": "remove",
    }
    event = {"a": "AB-12345678", "b": 12345678, "seen": "2026-03-04T10:00:00Z", "at": 1772529304120, "c": "x"}
    result = masked(event | {"sent": "2026-03-04T10:00:00Z"}, fields={"operators": operators})
    assert re.fullmatch(r"202\d-\d\d-\d\dT10:00:00Z", result.pop("sent"))
    assert result == {"a": "****5678", "b": 5678, "seen": "<DATE:2026-03>", "at": 1772323200000, "c": ""}


def test_a_birth_date_is_masked_even_where_dates_are_kept():
    assert masked({"dob": "1990-04-12"}, operators={"DATE": "keep"}) == {"dob": "<DATE>"}


@pytest.mark.parametrize(
    "spellings",
    [
        [
            "+44 20 7946 0958",
            "+442079460958",
            "0044 20 7946 0958",
            "020 7946 0958",
            "442079460958",
            "tel:+44-20-7946-0958",
        ],
        ["+44 (0)20 7946 0958", "＋４４２０７９４６０９５８"],
        ["Ola.Berg@Example.org", "ola.berg@example.org", " mailto:ola.berg@example.org"],
        ["1001", "1001.0"],
        ["14 Alder Rd., Leeds", "14 alder road  leeds"],
    ],
)
def test_one_pseudonym_however_it_is_written(spellings):
    assert len(set(map(Pseudonyms(b"s", phone_regions=["GB"]).of_text, spellings))) == 1


def test_different_values_get_different_pseudonyms():
    values = [
        "aB3x",
        "Ab3x",
        "1.12.3.45",
        "11.2.3.45",
        "007",
        "7",
        "-7",
        "+14155550142",
        "+14155550143",
        "0012345678",
        "12345678",
    ]
    assert len(set(map(Pseudonyms(b"s").of_text, values))) == len(values)


def test_a_key_a_field_and_a_mention_share_one_pseudonym():
    event = {"to": "+44 7700 900123", "msisdn": 447700900123, "text": "call +44-7700-900123"}
    options = {"fields": {"pseudonymize": ["to"]}, "operators": {"PHONE": "pseudonym"}}
    [send] = outcome_of(event, b"+447700900123", **options).sends
    key = send.key.decode()
    assert json.loads(send.value) == {"to": key, "msisdn": int(key), "text": f"call <PHONE:{key}>"}
    assert key.startswith(headers_of(send)["key-id"])
    assert int(key) < 2**53


def test_a_new_secret_gives_new_pseudonyms_under_its_key_id():
    old, new = (
        outcome_of({}, b"ola", secret=secret, key_id=id_).sends[0].key for secret, id_ in ((SECRET, 11), ("new", 12))
    )
    assert (old[:4], new[:4]) == (b"k11_", b"k12_")
    assert old[4:] != new[4:]


def test_stored_pseudonyms_of_format_1_still_match():
    stored = json.loads((Path(__file__).parents[1] / "fixtures" / "pseudonyms-1.json").read_text("utf-8"))
    pseudonyms = Pseudonyms(stored["secret"].encode())
    assert {value: pseudonyms.of_text(value) for value in stored["pseudonyms"]} == stored["pseudonyms"]


@pytest.mark.parametrize(
    ("kind", "name", "stored"),
    [
        ("pseudonym", "राहुल शर्मा", "<PERSON:k84_lgaiqpgoz26vzregr6plypez>"),
        ("pseudonym", "न\u093cीता", "<PERSON:k84_watvyfuhlnsvgiacsf6ibctw>"),
        ("surrogate", "राहुल शर्मा", "Sameer Ajayi"),
    ],
)
def test_a_name_with_vowel_signs_keeps_what_the_first_release_gave_it(kind, name, stored):
    rewriter = Rewriter({"PERSON": Operator(kind=kind)}, Pseudonyms(b"fixture secret"), [], b"")
    assert rewriter.text(name, [Span(0, len(name), "PERSON")]) == stored


def test_names_that_differ_in_their_vowel_signs_get_their_own_numbers():
    rewriter = Rewriter({"PERSON": Operator(kind="numbered")}, Pseudonyms(b"s"), [], b"")
    assert rewriter.text("राम रीमा", [Span(0, 3, "PERSON"), Span(4, 8, "PERSON")]) == "<PERSON_1> <PERSON_2>"


VALUES = st.one_of(
    st.text(min_size=4),
    st.emails(),
    st.dates().map(str),
    st.from_regex(r"\+?[0-9]{4,16}|[a-z]{2,8}\.(com|co\.uk)(/[a-z]{0,3})?|[0-9]{4}-[01][0-9]", fullmatch=True),
    st.sampled_from(["March", "4 May", "Mary", "London", "example.com"]),
)


@pytest.mark.parametrize("kind", KINDS)
@given(value=VALUES, label=st.sampled_from(LABELS))
def test_no_operator_but_keep_leaves_the_whole_value(kind, value, label):
    assume(sum(map(str.isalnum, value)) >= 4 and value not in f"<{label}_1>")
    rewriter = Rewriter({label: Operator(kind=kind)}, Pseudonyms(b"s"), ["GB"], b"")
    assert value not in rewriter.text(value, [Span(0, len(value), label)])
    assert value not in rewriter.value(value, label, None)


@pytest.mark.parametrize("kind", KINDS)
@given(value=st.integers().filter(bool) | st.floats(allow_nan=False).filter(bool), label=st.sampled_from(LABELS))
def test_no_operator_but_keep_leaves_a_number(kind, value, label):
    result = Rewriter({}, Pseudonyms(b"s"), [], b"").value(value, label, Operator(kind=kind))
    assert type(result) is type(value)
    assert result != value


def test_a_doubt_gets_a_placeholder_and_is_not_counted_as_an_entity():
    low = {"detect": {"mask_threshold": 0.03}, "operators": {"PERSON": "numbered"}, "unsure": {"threshold": 1}}
    [send] = outcome_of({"text": "perhaps ask Ola"}, **low).sends
    assert (send.value, headers_of(send)["entities"]) == (b'{"text":"<PERSON> ask <PERSON_1>"}', '{"PERSON":1}')


def test_surrogates_are_those_of_the_first_release():
    kinds = (("a b", "PERSON"), ("1 a", "LOCATION"), ("a", "LOCATION"))
    drawn = [surrogate(original, label, random.Random(seed)) for seed in range(500) for original, label in kinds]
    assert hashlib.sha256(repr(drawn).encode()).hexdigest()[:16] == "e2c1d8e0ba8041a8"
