"""What a verdict does to its event, and the stored formats."""

import json
from dataclasses import replace
from types import SimpleNamespace

import pytest

from helpers import FIXTURES, UNSURE, ScriptedTagger, headers_of, make_pipeline, record
from maskwire.codecs.json_values import parse_json
from maskwire.core.labels import LABELS
from maskwire.core.records import Record, Topic
from maskwire.pipeline.formats.items import read_item
from maskwire.pipeline.formats.verdicts import Verdict, read_verdict
from maskwire.pipeline.formats.wordings import approval, read_wording_update
from maskwire.review.page.corrections import RefusedError, verdict_from
from maskwire.review.queue.export import examples
from maskwire.service.replay import Replayer
from maskwire.settings.model import Settings
from reviewing import held_item

TEXT = f"🙂 Ola and sunny, {UNSURE}"


def correction(item, *spans, index=0):
    """By a reviewer who has cleared the doubtful words."""
    fields = [{"index": n, "spans": field.spans, "doubtful": []} for n, field in enumerate(item.fields)]
    fields[index]["spans"] = list(spans)
    return verdict_from({"action": "correct", "fields": fields}, item, "me", LABELS)


def release(item, verdict, **settings):
    return make_pipeline(**settings).process([item.input_record(verdict.edits(item))])[0]


def released(item, verdict, **settings):
    outcome = release(item, verdict, **settings)
    assert outcome.route == "published"
    return parse_json(outcome.sends[0].value.decode())


def test_an_approval_publishes_what_the_worker_would_have():
    event, given = {"id": "msg-1234567", "text": TEXT}, {"headers": {"keep": ["trace"]}}
    item = held_item(event, b"+447700900123", [("trace", b"t1"), ("other", b"x")], **given)
    [sent] = release(item, Verdict.on(item, "approve", "me"), **given).sends
    sure = make_pipeline(unsure={"threshold": 1}, **given)
    [direct] = sure.process([record(event, b"+447700900123", [("trace", b"t1")])])[0].sends
    assert (sent.key, sent.value) == (direct.key, direct.value)
    assert headers_of(sent).items() >= {"source": "in:0:0", "released": "approve", "trace": "t1"}.items()
    assert "other" not in headers_of(sent)


def test_a_correction_adds_and_clears_spans_and_a_new_name_is_masked_at_every_mention():
    item = held_item({"text": TEXT, "note": "ask Sunny"})
    assert released(item, correction(item, [10, 15, "PERSON"])) == {
        "text": f"🙂 Ola and <PERSON>, {UNSURE}",
        "note": "ask <PERSON>",
    }


@pytest.mark.parametrize(
    ("fields", "text"),
    [
        (None, "🙂 <PERSON> and sunny, <PERSON> or <PERSON>"),
        ({"spans": []}, "🙂 Ola and sunny, <PERSON> or <PERSON>"),
        ({"spans": [], "doubtful": [[28, 33, "PERSON"]]}, "🙂 Ola and sunny, perhaps or <PERSON>"),
    ],
)
def test_doubtful_words_stay_masked_until_the_reviewer_clears_them(fields, text):
    item = held_item({"text": TEXT})
    body = {"action": "correct", "fields": [{"index": 0} | fields]} if fields else {"action": "approve"}
    assert released(item, verdict_from(body, item, "me", LABELS)) == {"text": text}


def test_a_new_name_is_masked_in_equal_elements_bare_fields_keys_and_other_spellings():
    text = f"bolü {UNSURE} bolu\u0308"
    item = held_item({"parts": [text, text], "thread": "bolu", "seen": {"bolu": 1}})
    masked = f"<PERSON> {UNSURE} <PERSON>"
    assert released(item, correction(item, [0, 4, "PERSON"])) == {
        "parts": [masked, masked],
        "thread": "<PERSON>",
        "seen": {"<PERSON>": 1},
    }


def test_what_a_reviewer_marks_is_masked_though_its_label_is_kept():
    keeping = {"operators": {"LOCATION": "keep"}}
    item = held_item({"text": f"jordan {UNSURE}"}, **keeping)
    assert released(item, correction(item, [0, 6, "LOCATION"]), **keeping) == {"text": f"<LOCATION> {UNSURE}"}


def test_a_failed_release_is_replayed_under_its_verdict_or_held_again():
    item = held_item({"text": TEXT, "half \ud83d": "a b " * 400})
    failed = {"limits": {"max_bytes": 9}}
    reader = SimpleNamespace(look_twice=lambda _: {("in", 0, 0): item.input_record(None)})
    replayer = Replayer(make_pipeline(unsure={"threshold": 1}).process, reader, ["in"], [], Topic("dead"))
    for limit, route, masked in ((9000, "published", 1), (1000, "published", 1), (550, "held", 0)):
        verdict = correction(item, [10, 15, "PERSON"])
        [letter] = release(item, verdict, topics=[Topic("dead", max_bytes=limit)], **failed).sends
        [outcome] = replayer.handle([Record("dead", 0, 0, 0, letter.key, letter.value, letter.headers)])
        assert (outcome.route, outcome.sends[0].value.count(b"and <PERSON>")) == (route, masked)


def test_half_an_emoji_does_not_keep_an_item_from_review():
    item = held_item({"text": f"{UNSURE} sunny \ud83d"})
    assert released(item, correction(item, [17, 22, "PERSON"])) == {"text": f"{UNSURE} <PERSON> \ud83d"}


def test_expiry_masks_every_doubtful_word_even_under_a_bolder_model():
    item = held_item({"text": TEXT})
    bold = ScriptedTagger(perhaps={}, maybe={})
    assert released(item, Verdict.on(item, "expire", ""), tagger=bold) == {
        "text": "🙂 <PERSON> and sunny, <PERSON> or <PERSON>"
    }
    foreign = held_item({"text": "Ola сказала 07700900123"})
    assert released(foreign, Verdict.on(foreign, "expire", "")) == {"text": "<UNREADABLE>"}


def test_a_release_follows_the_policy_of_today():
    item = held_item({"text": TEXT, "note": UNSURE}, fields={"drop": ["note"]})
    event = released(item, Verdict.on(item, "approve", "me"), detect={"deny": {"PERSON": ["sunny"]}})
    # The reviewer never saw the note.
    assert event == {"text": f"🙂 <PERSON> and <PERSON>, {UNSURE}", "note": "<PERSON> or <PERSON>"}


@pytest.mark.parametrize(
    ("settings", "reason"),
    [({"topics": [Topic("out", compacted=True)]}, "compacted"), ({"input": "x"}, "not-an-input")],
)
def test_a_release_that_cannot_be_published_is_a_dead_letter_with_its_ruling(settings, reason):
    item = held_item({"text": TEXT}, b"key")
    outcome = release(item, correction(item, [10, 15, "PERSON"]), **settings)
    assert (outcome.route, outcome.note) == ("dead-letter", reason)
    assert '[10,15,"PERSON"]' in headers_of(outcome.sends[0])["ruling"]


@pytest.mark.parametrize(
    "body",
    [
        None,
        {"action": "expire"},
        {"action": "correct"},
        {"action": "approve", "fields": [{"index": 0, "spans": []}]},
        *({"action": "correct", "fields": [{"index": index, "spans": []}]} for index in (-1, 1, "0")),
        *(
            {"action": "correct", "fields": [{"index": 0, "spans": [span]}]}
            for span in ([3, 3, "PERSON"], [-1, 3, "PERSON"], [0, 99, "PERSON"], [0, 3, "sunny"], [0.5, 3, "PERSON"])
        ),
    ],
)
def test_a_malformed_verdict_is_refused(body):
    with pytest.raises(RefusedError) as refusal:
        verdict_from(body, held_item({"text": TEXT}), "me", LABELS)
    assert refusal.value.status == 400


def test_an_audit_queues_its_share_and_a_leak_is_a_personal_word_that_was_readable():
    records = [record({"text": "Ola and sunny"}, offset=offset) for offset in range(1000)]
    outcomes = make_pipeline(queue={"audit_share": 0.1}).process(records)
    assert {outcome.route for outcome in outcomes} == {"published"}
    assert 70 < sum(len(outcome.sends) == 2 for outcome in outcomes) < 130
    item = held_item({"text": "Ola and sunny"}, queue={"audit_share": 1})
    spans = ([0, 4, "LOCATION"], [8, 13, "ORGANIZATION"], [8, 13, "PERSON"], [8, 13, "DATE"])
    assert [correction(item, span).leak for span in spans] == [False, False, True, True]
    marked = [{"index": 0, "spans": [[8, 13, "PERSON"]]}]
    bodies = [{"action": "drop"}, {"action": "drop", "fields": marked}, {"action": "approve", "leak": True}]
    assert [verdict_from(body, item, "me", LABELS).leak for body in bodies] == [None, True, True]


def stored(name):
    fixture = json.loads((FIXTURES / f"{name}.json").read_text())
    return Record("topic", 0, 0, 1, fixture["key"].encode(), fixture["value"].encode())


def test_version_1_of_each_record_is_read_and_written():
    item, verdict = read_item(stored("review-1")), read_verdict(stored("verdict-1"))
    assert item.input_record(verdict.edits(item)).source == item.source == verdict.source
    assert json.loads(verdict.to_send(Topic("v")).value) == json.loads(stored("verdict-1").value)
    wording_id, wording = read_wording_update(stored("wording-1"))
    assert [slot[:3] for slot in wording.match("Hi Ola, your code is 1234")] == [(3, 6, "PERSON"), (21, 25, "SECRET")]
    written = approval(wording, Topic("w"))
    assert (written.key.decode(), json.loads(written.value)) == (wording_id, json.loads(stored("wording-1").value))


@pytest.mark.parametrize("value", [None, b"", b"sunny", b"[]", b'{"format": 2, "text": "sunny"}'])
def test_a_foreign_record_is_passed_over_without_quoting_it(value, caplog):
    foreign = replace(stored("verdict-1"), value=value)
    assert (read_item(foreign), read_verdict(foreign), read_wording_update(foreign)[1]) == (None, None, None)
    assert "sunny" not in caplog.text


def test_an_approved_doubt_is_exported_as_neither_entity_nor_plain_word():
    item = held_item({"text": "perhaps ask Ola"}, detect={"mask_threshold": 0.03}, unsure={"threshold": 0})
    verdict = Verdict(item=item.id, source=item.source, kind="held", queued_at=1, action="approve", by="ola")
    [example] = examples(verdict, item, Settings(), doccano=False)
    assert (example["spans"], example["ignore"]) == ([(12, 15, "PERSON")], [(0, 7)])
