import json
import uuid

import pytest

from helpers import make_pipeline, masked, outcome_of, record

UUID = "8f14e45f-ceea-467f-a0e6-0123456789ab"


def plain(event, **options):
    return json.loads(outcome_of(event, **options).sends[0].value)


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("first_name", "will", "<PERSON>"),
        ("customerName", "x", "<PERSON>"),
        ("name", {"first": "a", "last": "b"}, {"first": "<PERSON>", "last": "<PERSON>"}),
        ("pin", 4821, 0),
        ("OTP", "abc", "<SECRET>"),
        ("dob", "1990-04-12", "<DATE>"),
        ("birth_date", {"year": 1990, "date": 12}, {"year": 0, "date": 0}),
        ("lat", 51.5, 0.0),
        ("msisdn", 447700900123, 0),
        ("phone_numbers", ["1", "2"], ["<PHONE>", "<PHONE>"]),
        ("address", {"line1": "x", "type": "home", "ok": True}, {"line1": "<LOCATION>", "type": "home", "ok": True}),
        ("ipAddress", "x", "<IDENTIFIER>"),
        ("card_last4", "1234", "<CARD>"),
        ("otp_sent", "482193", "<SECRET>"),
        ("otp", {"result": 482193, "ttl": 3000}, {"result": 0, "ttl": 3000}),
        ("code", 482193, 0),
        ("last4", 4821, 0),
        ("userdob", "1985-03-12", "<DATE>"),
        ("birthyear", 1985, 0),
        ("phone_home", 1415555267, 0),
        ("to", "447700900123", "<PHONE>"),
        ("destination", ["51.500729", "-0.124625"], ["<LOCATION>", "<LOCATION>"]),
        ("position", {"x": -0.124625, "y": 51.500729}, {"x": 0.0, "y": 0.0}),
        (
            "fields",
            [{"Title": "Date of birth", "Value": "1985-03-12"}],
            [{"Title": "Date of birth", "Value": "<DATE>"}],
        ),
        ("file", {"data": list(b"jo@ex.com")}, {"data": [0] * 9}),
        ("channel", "@jsmith84", "<USERNAME>"),
        ("anything", 447700900123, 0),
        ("anything", 2025550142, 0),
        ("anything", 4.47700900123e11, 0.0),
        ("anything", [-0.12776, 51.50853], [0.0, 0.0]),
        ("amount", 4111111111111111, 0),
        ("photo", "QmFzZTY0IGhpZGVzIE9sYSBCZXJnIGhlcmU+Pz8/" * 3, "<BLOB>"),
        ("traits", [{"name": "pin", "value": 4821}], [{"name": "pin", "value": 0}]),
        ("status", "Ola called from +447700900123", "<PERSON> called from <PHONE>"),
        ("body", "2026-03-04", "<DATE>"),
        ("extra", '{"pin": 4821, "t": "Ola\\u0040example.org"}', '{"pin":0,"t":"<EMAIL>"}'),
        ("text", "Ola&#39;s at ola%40example.org &amp; more", "<PERSON>&#39;s at <EMAIL> &amp; more"),
    ],
)
def test_masked_with_no_settings(name, value, expected):
    result = plain({name: value})[name]
    assert (result, type(result)) == (expected, type(expected))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("sent_at", "2026-03-03T09:15:04.120+01:00"),
        ("whenever", "2026-03-03 09:15:04"),
        ("created", 1772529304),
        ("ts", "1772529304120"),
        ("whenever", 1772529304120),
        ("timestamp_ms", 1772529304120),
        ("timeUnixNano", "1772529304120000000"),
        ("created", "Jan 2, 2024 10:00:00 AM"),
        ("last_login", "2024-01-02T10:00:00Z"),
        ("email", {"opened_at": "2024-01-02 10:00:00 EST", "subject": "your bill"}),
        ("total_tokens", 4821),
        ("code", 401),
        ("charset", "ISO-8859-1"),
        ("timezone", "Europe/London"),
        ("iso3166_alpha2", "GB"),
        ("@timestamp", "2024-01-02T10:00:00Z"),
        ("amount", 12500000),
        ("price", "0.0075"),
        ("price", "1.300,50 EUR"),
        ("retries", 3),
        ("error", {"code": 30003}),
        ("email_status", "bounced"),
        ("phone_verified", True),
        ("campaign", {"name": "spring sale"}),
        ("pin", None),
        ("email", ""),
    ],
)
def test_kept_with_no_settings(name, value):
    assert plain({name: value}) == {name: value}


def test_opaque_ids_keep_their_form_and_join():
    event = plain({"id": UUID, "parent": UUID.upper(), "trace": "a3f9c2e17b04", "user_id": 12, "owner_id": "12"})
    assert uuid.UUID(event["id"]) == uuid.UUID(event["parent"]) != uuid.UUID(UUID)
    assert event["trace"].startswith("k")
    assert str(event["user_id"]) == event["owner_id"] != "12"


@pytest.mark.parametrize("value", ["U024BE7LH", "cus_NffrFeUfNV2Hib", "msg-7340100", 12345, "12345"])
def test_an_id_joins_under_any_name(value):
    event = plain({"user": value, "userid": value, "ids": {"any": value}})
    assert event["user"] == event["userid"] == event["ids"]["any"] != value


def test_an_events_own_name_is_not_spread_as_a_persons():
    assert plain({"name": "message.delivered", "status": "delivered"})["status"] == "delivered"


def test_a_long_key_does_not_multiply_memory():
    plan = make_pipeline().process([record({"k" * 40_000: {"text": "perhaps or maybe"}})])
    assert len(json.loads(plan[0].sends[0].value)["fields"][-1]["path"]) < 200


def test_keys_that_mask_alike_stay_distinct():
    event = {"+447700900123": 1, "+447700900124": 2, "<PHONE>_2": None, "a@example.org": 4}
    assert list(plain(event).items()) == [("<PHONE>", 1), ("<PHONE>_2", 2), ("<PHONE>_2_2", None), ("<EMAIL>", 4)]


def test_a_value_known_from_a_field_is_masked_wherever_the_event_repeats_it():
    event = {"customer": {"name": "Hope Green"}, "pin": 4821, "text": "hope has 4821", "votes": {"green": 1}}
    assert plain(event)["text"] == "<PERSON> has <SECRET>"
    assert plain(event)["votes"] == {"<PERSON>": 1}


def test_a_name_found_in_one_field_is_masked_in_the_others():
    assert plain({"a": "hi Ola", "b": ["bye ola"]}) == {"a": "hi <PERSON>", "b": ["bye <PERSON>"]}


def test_listed_actions_reach_into_objects_and_arrays():
    fields = {"keep": ["items.note", "meta.**", "raw"], "pseudonymize": ["to"], "drop": ["meta.ip", "items[].pin"]}
    event = {
        "items": [{"note": "Ola", "other": "Ola", "pin": 1}],
        "meta": {"Ola Berg": {"pin": 4821}, "ip": "x"},
        "raw": {"text": "Ola"},
        "to": ["Ola", 5],
    }
    result = plain(event, fields=fields)
    assert result["items"] == [{"note": "Ola", "other": "<PERSON>"}]
    assert result["meta"] == {"Ola Berg": {"pin": 4821}}
    assert result["raw"] == {"text": "<PERSON>"}
    assert [type(value) for value in result["to"]] == [str, int]
    assert not set(result["to"]) & {"Ola", 5, "<PERSON>"}


def test_a_name_can_be_overruled():
    fields = {"text": ["location"], "labels": {"alias": "PERSON"}}
    assert masked({"location": "aisle 4", "alias": "sky", "text": "hi sky"}, fields=fields) == {
        "location": "aisle 4",
        "alias": "<PERSON>",
        "text": "hi <PERSON>",
    }


def test_a_path_that_never_matches_is_warned_of_once(caplog):
    pipeline = make_pipeline(fields={"keep": ["meta", "n"], "drop": ["devcie.ip", "pin"]})
    for _ in range(3):
        pipeline.process([record({"meta": {"a": 1}, "n": None, "pin": 1})] * 600)
    assert [message.split()[2] for message in caplog.messages] == ["devcie.ip", "meta"]


def test_numbers_and_half_emoji_are_written_as_they_came():
    value = b'{"a":1.10,"b":1E-7,"size":123456789012,"c":-0,"big":123456789012345678901234567890,"t":"x \\ud83d"}'
    assert outcome_of(b"\xef\xbb\xbf" + value, fields={"keep": ["big"]}).sends[0].value == value


@pytest.mark.parametrize("value", [b'{"t":"Ola","t":"x"}', b'{"j":"{\\"t\\":\\"Ola\\",\\"t\\":1}"}'])
def test_a_repeated_key_hides_nothing(value):
    assert b"Ola" not in outcome_of(value).sends[0].value
