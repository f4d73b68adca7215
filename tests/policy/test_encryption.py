"""The `encrypt` operator and `maskwire reveal`."""

import json

import pytest

from helpers import FIXTURES, SECRET, ScriptedTagger, masked, maskwire
from maskwire.core.errors import BadInputError, SetupError
from maskwire.pipeline.masker import Masker
from maskwire.policy.encryption import Cipher
from maskwire.settings.model import Settings

KEY, OTHER = "a-key-that-only-these-tests-use-0123", "another-key-that-only-these-tests-use"
POLICY = {"operators": {"PERSON": "encrypt", "PHONE": "encrypt"}, "fields": {"operators": {"account": "encrypt"}}}
EVENT = {"text": "Ola has +447700900123", "to": "+447700900123", "account": 12345678, "n": 1}


def reveal(tmp_path, content, keys, name="events.jsonl"):
    (tmp_path / name).write_text(content, "utf-8")
    (tmp_path / "keys.toml").write_text(f'encryption_key = "{keys}"')
    return maskwire("reveal", tmp_path / name, "--config", tmp_path / "keys.toml")


def test_equal_values_join_and_reveal_restores_them_after_a_rotation(tmp_path):
    event = json.loads(json.dumps(masked(EVENT, encryption_key=KEY, **POLICY), default=int))
    assert event["to"] in event["text"] and "Ola" not in event["text"] and "7700" not in json.dumps(event)
    assert masked(EVENT, encryption_key=f"{OTHER},{KEY}", **POLICY)["to"] != event["to"]
    done = reveal(tmp_path, json.dumps(event), f"{OTHER},{KEY}")
    assert (done.returncode, json.loads(done.stdout)) == (0, EVENT)
    assert 'event="reveal"' in done.stderr and "Ola" not in done.stderr
    assert reveal(tmp_path, f"to,n\n{event['to']},1\n", KEY, "events.csv").stdout.endswith("447700900123,1\n")


def test_a_wrong_key_is_named(tmp_path):
    done = reveal(tmp_path, json.dumps({"to": Cipher([KEY.encode()]).encrypt("x")}), OTHER)
    assert (done.returncode, done.stdout) == (1, "")
    assert "line 1 is left out: a token has another key's id" in done.stderr


def test_every_change_to_a_token_is_refused():
    cipher = Cipher([KEY.encode()])
    token = cipher.encrypt("Ola")
    for place in range(len("enc1."), len(token)):
        for altered in (token[:place], token[:place] + "AB"[token[place] == "A"] + token[place + 1 :]):
            with pytest.raises(BadInputError):
                cipher.decrypt(altered)


@pytest.mark.parametrize("key", [None, "short", SECRET.ljust(32, "x")])
def test_the_key_must_be_long_and_its_own(key):
    with pytest.raises(SetupError, match="MASKWIRE_ENCRYPTION_KEY"):
        Masker(Settings(secret=SECRET.ljust(32, "x"), encryption_key=key, **POLICY), ScriptedTagger(), b"")


def test_tokens_of_format_1_stay_the_same():
    cipher = Cipher([KEY.encode()])
    for value, token in json.loads((FIXTURES / "encrypted-1.json").read_text("utf-8")):
        assert cipher.encrypt(str(value), isinstance(value, int)) == token
        assert str(cipher.decrypt(token)) == str(value)
