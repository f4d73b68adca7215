import base64
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import FIXTURES, NAMES, UNSURE, ScriptedTagger, headers_of, make_pipeline, masked, outcome_of, record
from maskwire.core.errors import WorkerError
from maskwire.core.records import Topic, Topics
from maskwire.pipeline.pipeline import Pipeline
from maskwire.settings.model import Settings


class FailingTagger(ScriptedTagger):
    def __init__(self, fails):
        super().__init__()
        self.fails = fails

    def tag(self, texts):
        if self.fails(texts):
            raise RuntimeError(f"cannot tag {texts}")
        return super().tag(texts)


def test_an_output_record_says_where_it_came_from_and_passes_only_listed_headers():
    theirs = [("trace", b"t1"), ("user", b"Ola"), ("maskwire.source", b"forged")]
    [send] = outcome_of({"text": "Ola, ola@example.org"}, None, theirs).sends
    assert "trace" not in headers_of(send)
    pipeline = make_pipeline(headers={"keep": ["trace", "maskwire.source"]})
    [send] = pipeline.process([record({"text": "Ola, ola@example.org"}, headers=theirs, offset=7)])[0].sends
    found = headers_of(send)
    assert (send.key, len(found), found["trace"], "user" in found) == (None, len(send.headers), "t1", False)
    assert (found["source"], found["timestamp"], found["model"]) == ("in:0:7", "1700000000000", "scripted")
    assert json.loads(found["entities"]) == {"EMAIL": 1, "PERSON": 1}


@pytest.mark.parametrize(("action", "expected"), [("keep", b"Ola"), ("drop", None)])
def test_keys_by_setting(action, expected):
    assert outcome_of({}, b"Ola", keys={"action": action}).sends[0].key == expected


def test_json_and_binary_keys_are_pseudonymized_in_their_form():
    plain, quoted, nested, binary = (
        outcome_of(None, key).sends[0].key for key in (b"ola", b'"ola"', b'{"user_id":"ola","Ola":1}', b"\xffola")
    )
    assert json.loads(quoted) == json.loads(nested)["user_id"] == plain.decode()
    assert b"Ola" not in nested
    assert binary.startswith(b"k")


def test_distinct_keys_do_not_delete_each_other_on_a_compacted_topic():
    keys = [
        *(number.to_bytes(8) for number in range(300)),
        b"12-34567",
        b"123-4567",
        b"Acme Ltd",
        b"acme ltd.",
        b"a",
        b"a ",
    ]
    outcomes = make_pipeline(topics=[Topic("out", compacted=True)]).process([record(None, key) for key in keys])
    assert len({outcome.sends[0].key for outcome in outcomes}) == len(keys)


def test_an_unsure_event_is_held_whole_and_not_published():
    outcome = outcome_of({"text": f"Ola {UNSURE}"}, b"key", [("h", None)])
    [send] = outcome.sends
    item = json.loads(send.value)
    assert (outcome.route, send.topic.name, send.key) == ("held", "review", b"in:0:0")
    assert json.loads(base64.b64decode(item["original"]["value"])) == {"text": f"Ola {UNSURE}"}
    assert [span[:3] for span in item["fields"][0]["spans"]] == [[0, 3, "PERSON"]]


@pytest.mark.parametrize(("name", "value"), [("review-1", {"text": f"Ola {UNSURE}"}), ("dead-letter-1", b"{broken")])
def test_format_1_records_keep_every_field(name, value):
    stored = json.loads((FIXTURES / f"{name}.json").read_text())
    [send] = outcome_of(value, b"key", [("h", b"v")]).sends
    assert {"key": send.key.decode(), "headers": headers_of(send), "value": send.value.decode()} == stored


def test_mask_and_review_publishes_at_once_and_queues_a_copy():
    output, copy = outcome_of({"text": f"Ola {UNSURE}"}, unsure={"action": "mask-and-review"}).sends
    assert json.loads(output.value) == {"text": "<PERSON> <PERSON> or <PERSON>"}
    assert (headers_of(output)["unsure"], json.loads(copy.value)["kind"]) == ("copied", "copy")


def test_nothing_is_held_on_a_compacted_topic():
    assert masked({"text": UNSURE}, topics=[Topic("in", compacted=True)]) == {"text": "<PERSON> or <PERSON>"}


def test_each_input_topic_has_its_own_policy_and_output():
    own = {"notes": {"output": "clean-notes", "format": "text", "operators": {"PERSON": "remove"}}}
    settings = Settings(**NAMES | {"input": "in,notes"}, topics=own, operators={"EMAIL": {"text": "E_M"}})
    records = [record(b"Ola: a@example.org", topic="notes"), record({"text": "Ola: a@example.org"})]
    outcomes = Pipeline(settings, ScriptedTagger(), b"s", Topics({})).process(records)
    sends = [outcome.sends[0] for outcome in outcomes]
    assert [(send.topic.name, send.value) for send in sends] == [
        ("clean-notes", b": E_M"),
        ("out", b'{"text":"<PERSON>: E_M"}'),
    ]
    assert headers_of(sends[0])["policy"] != headers_of(sends[1])["policy"]


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (b"", "not-json"),
        (b'{"text": "Ola', "not-json"),
        (b'{"n": NaN}', "not-json"),
        (b'"Ola \xe9"', "not-utf8"),
        (b"[" * 33 + b"]" * 33, "too-deep"),
        (b"[" * 100_000, "too-deep"),
        (b'"' + b"Ola " * 270_000 + b'"', "too-large"),
        (('"' + "\ufdfa" * 5000 + '"').encode(), "too-large"),
        (b"[" + b",".join(b'"Ola %d"' % n for n in range(30_001)) + b"]", "too-many-texts"),
        (b'{"text": "Ola poison"}', "tagger-failed"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_is_a_dead_letter_and_spares_its_batch(value, reason):
    tagger = FailingTagger(lambda texts: any("poison" in text for text in texts))
    pipeline = make_pipeline(tagger, [Topic("dead", max_bytes=2**22)])
    before, bad, after = pipeline.process([record({"text": "Ola"}), record(value, b"k"), record({"text": "fine"})])
    assert (before.route, bad.route, after.route) == ("published", "dead-letter", "published")
    [send] = bad.sends
    assert (send.key, send.value, headers_of(send)["reason"]) == (b"k", value, reason)
    assert "Ola" not in f"{send.headers} {bad!r}"


def test_a_tagger_that_fails_on_everything_blames_no_event():
    with pytest.raises(WorkerError) as raised:
        make_pipeline(FailingTagger(lambda _: True)).process([record({"text": "Ola"})])
    assert "Ola" not in str(raised.value)
    assert raised.value.__context__ is None


@pytest.mark.parametrize("failures", [1, 2])
def test_a_passing_fault_of_the_tagger_blames_no_event(failures):
    calls = iter(range(100))
    assert masked({"text": "Ola"}, tagger=FailingTagger(lambda _: next(calls) < failures)) == {"text": "<PERSON>"}


NAMES_WITH_CUES = st.sampled_from(
    ["text", "id", "pin", "dob", "name", "value", "to", "status", "ts", "amount", "[]", "a.b"]
)
LEAVES = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(allow_nan=False, allow_infinity=False),
    st.text(st.characters()),
    st.sampled_from([UNSURE, "Ola", "+447700900123", '{"pin":1}', "2026-03-04", "1e999", "\ud83d"]),
)
JSON = st.recursive(LEAVES, lambda inner: st.lists(inner) | st.dictionaries(NAMES_WITH_CUES | LEAVES.map(str), inner))


def shape(value):
    if isinstance(value, dict):
        return ("object", [shape(item) for item in value.values()])
    return [shape(item) for item in value] if isinstance(value, list) else {float: int}.get(type(value), type(value))


@given(JSON, st.none() | st.binary(), st.sampled_from(["placeholder", "pseudonym", "generalize", "shift", "surrogate"]))
def test_any_json_value_ends_in_exactly_one_outcome_and_keeps_its_shape(event, key, kind):
    operators = dict.fromkeys(("PERSON", "DATE", "PHONE", "SECRET", "IDENTIFIER"), kind)
    outcome = outcome_of(json.dumps(event).encode(), key, operators=operators)
    [send] = outcome.sends
    assert (outcome.route, send.topic.name) in (("published", "out"), ("held", "review"))
    if outcome.route == "published":
        assert shape(json.loads(send.value)) == shape(event)


@given(st.binary())
def test_any_bytes_end_in_exactly_one_outcome(value):
    outcome = outcome_of(value)
    assert len(outcome.sends) == 1
    assert outcome.note != "internal-error"


@pytest.mark.parametrize(("chance", "route", "readable"), [(0.3, "held", True), (0.9, "published", False)])
def test_a_long_repetition_is_masked_only_if_it_is_likely_a_name(chance, route, readable):
    outcome = outcome_of({"text": "lo " * 300 + "Ola"}, tagger=ScriptedTagger(lo={"PERSON": chance}))
    assert (outcome.route, b"lo lo" in outcome.sends[0].value) == (route, readable)
