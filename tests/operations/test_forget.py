"""`maskwire forget`: finding a person's events, and that none is published afterwards."""

import json
import re

import pytest

from helpers import SECRET, ScriptedTagger, maskwire
from maskwire.codecs.protocol import JsonCodec
from maskwire.core.errors import SetupError
from maskwire.operations.person import Person
from maskwire.pipeline.masker import Input, Masker
from maskwire.policy.encryption import Cipher
from maskwire.settings.model import Settings
from real_kafka import header, wait_for
from reviewing import Api

KEY = "a-key-that-only-these-tests-use-0123"
PERSON = ["+44 7700 900123", "Ola.Berg@example.com", "12 High Street, Leeds", "cust-4411", "77", "7340021"]


def is_theirs(event, key=None, headers=()):
    value = event if isinstance(event, bytes) else json.dumps(event).encode()
    masker = Masker(Settings(), ScriptedTagger(), SECRET.encode())
    return bool(Person(list(enumerate(PERSON))).lines_in(Input(value, JsonCodec(), headers, key), masker))


@pytest.mark.parametrize(
    "event",
    [
        {"to": "whatsapp:+447700900123"},
        {"wa_id": 447700900123},
        {"text": "ring 07700 900-123 at 5"},
        {"text": "ring ０７７００９００１２３"},
        {"text": "write to ola.berg%40EXAMPLE.com."},
        {"text": "it is 12 high st, by the church in leeds"},
        {"street": "12 High Street", "city": "Leeds"},
        {"text": "see ref-cust-4411"},
        {"text": "ola.berg@example.com-thanks"},
        {"text": "customer 7340021 rang"},
        {"body": '{"customer": "CUST-4411"}'},
        {"user_id": 77},
        {"seen": {"+447700900123": True}},
        b'{"to": "+447700900123", broken',
    ],
)
def test_an_identifier_is_found_however_it_is_written(event):
    assert is_theirs(event)


def test_keys_and_headers_are_searched():
    assert is_theirs({}, key=b"447700900123") and is_theirs({}, headers=[("from", b"0044 7700 900123")])


@pytest.mark.parametrize(
    "event",
    [
        {"to": "+447700900124"},
        {"text": "write to paola.berg@example.com"},
        {"text": "112 High Street, Leeds"},
        {"text": "12 High Street, Bristol"},
        {"order": "ORD-99734002155", "ts": 1773400212345},
        {"customer": "cust-44112"},
        {"text": "77 reasons", "attempts": 77},
    ],
)
def test_another_persons_event_is_left_alone(event):
    assert not is_theirs(event)


def test_no_identifier_is_an_error():
    with pytest.raises(SetupError, match="standard input"):
        Person([(1, "  "), (2, "--")])


def test_a_forgotten_persons_events_pass_through_neither_expiry_nor_a_wording_nor_replay(stage):
    stage.create(stage.input, stage.output, stage.review, stage.dead)
    texts = ["the door opens with code 4821", "nothing like the others", "see you " * 100]
    for number in ("+447700900123", "+447700900456"):
        stage.produce(*({"text": text, "to": number} for text in texts), key=number)
    stage.drain("--threshold", 0, limits__max_bytes=500)
    stage.produce({"text": "still unread, for 07700 900123"})
    api = Api(stage.serve_review())
    items = api.wait_for_items(4)

    (keys := stage.folder / "keys.toml").write_text(f'encryption_key = "{KEY}"')

    def forget(*more):
        done = maskwire("forget", *stage.flags("--config", keys, *more)[1:], stdin=b"+44 7700 900123\n")
        assert done.returncode == 0, done.stderr
        assert re.findall(r": (\d+)$", done.stdout, re.MULTILINE) == ["2", "2", "1", "1"]
        assert re.search(rf"^{stage.review}: by 20\d\d-", done.stdout, re.MULTILINE)
        assert "900123" not in done.stdout + done.stderr
        return done.stdout

    forget("--dry-run")
    assert stage.read(f"{stage.review}.verdicts") == []
    printed = forget()
    api.wait_for_items(2)
    assert api.decide(items[0])[0] == 409
    assert api.call("POST", f"/api/items/{items[0]['id']}/preview", {"action": "approve"})[0] == 409
    parts = [{"text": "the door opens with code "}, {"slot": "SECRET"}]
    assert api.call("POST", "/api/wordings", {"topic": stage.input, "path": "text", "parts": parts})[1]["released"] == 1

    worker = stage.start(queue__expire_after_hours=0.0001)
    wait_for(lambda: len(stage.read(stage.output)) >= 2, "the other person's releases")
    stage.wait_until_drained()
    stage.wait_until_drained(f"{stage.review}.verdicts", f"{stage.review}.releases")
    assert maskwire("replay", *stage.flags()[1:]).returncode == 0
    worker.stop()
    assert sorted(header(record, "source")[-1] for record in stage.read(stage.output)) == ["3", "4", "5"]
    assert not any(b"900123" in record.key() + record.value() for record in stage.read(f"{stage.review}.state"))
    ids = b'{"user_id": "+447700900123", "contact_id": "07700 900123"}'
    assert set(json.loads(maskwire("mask", "-", stdin=ids).stdout).values()) <= set(printed.split())
    assert Cipher([KEY.encode()]).encrypt("+447700900123") in printed.split()


def test_an_approval_from_before_is_neither_released_nor_exported(stage):
    stage.create(stage.input, stage.output, stage.review, stage.dead)
    stage.produce(*({"text": f"about order {n}", "customer_id": f"cust-441{n}"} for n in (1, 2)))
    stage.drain("--threshold", 0)
    api = Api(stage.serve_review())
    assert [api.decide(item)[0] for item in api.wait_for_items(2)] == [200, 200]
    assert maskwire("forget", *stage.flags()[1:], stdin=b"cust-4411").returncode == 0
    stage.start()
    stage.wait_until_drained(f"{stage.review}.verdicts", f"{stage.review}.releases")
    assert [header(record, "source") for record in stage.read(stage.output)] == [f"{stage.input}:0:1"]
    export = maskwire("review", "export", *stage.flags()[1:])
    assert [json.loads(line)["text"] for line in export.stdout.splitlines()] == ["about order 2"]
    assert f"{stage.input}:0:1" in export.stderr
