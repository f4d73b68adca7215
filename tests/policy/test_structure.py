"""What an event's structure says of its values. The scripted tagger knows one name, Ola, and no other."""

import json
from urllib.parse import parse_qs
from xml.etree import ElementTree

import pytest

from helpers import ScriptedTagger, masked, outcome_of

BORN = "1985-03-12"


def plain(event, **options):
    outcome = outcome_of(event, **options)
    assert outcome.route == "published"
    return json.loads(outcome.sends[0].value)


@pytest.mark.parametrize(
    ("event", "expected"),
    [
        ({"op": "add", "path": "/members/0/dob", "value": BORN}, {"value": "<DATE>"}),
        ({"field": "surname", "old": "hill", "new": "long"}, {"old": "<PERSON>", "new": "<PERSON>"}),
        ({"attributeName": "pin", "oldValue": 482, "newValue": 731}, {"oldValue": 0, "newValue": 0}),
        ({"key": "city", "value": {"stringValue": "bath"}}, {"value": {"stringValue": "<LOCATION>"}}),
        ({"type": "text", "name": "password", "value": "tulip"}, {"value": "<SECRET>"}),
        ({"name": "cost_micros", "value": 7_900_000}, {}),
        ({"type": "email", "text": "hello there", "to": "the desk"}, {}),
        ({"cols": ["state", "pin"], "types": ["text", "int"], "vals": ["new", 731]}, {"vals": ["new", 0]}),
        (
            {"columns": [{"name": "dob"}, {"name": "amount"}], "data": [[BORN, 12345678], [BORN, 1]]},
            {"data": [["<DATE>", 12345678], ["<DATE>", 1]]},
        ),
        (
            {"values": [["surname", "status", "pin"], ["hill", "new", 731], ["long", "new"]]},
            {"values": [["surname", "status", "pin"], ["<PERSON>", "new", 0], ["<PERSON>", "new"]]},
        ),
    ],
)
def test_a_value_is_named_by_what_stands_beside_it(event, expected):
    assert plain(event) == event | expected


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("senha", "banana"), ("data_nascimento", BORN), ("latitud", 19.4326), ("Nachname", "koch")),
        *(("mot_de_passe", "soleil"), ("cognome", "rossi"), ("geboortedatum", BORN), ("personnummer", "850312-1234")),
        *(("nazwisko", "wilk"), ("şifre", "elma"), ("tanggal_lahir", BORN), ("фамилия", "волк"), ("पासवर्ड", "गुलाब")),
    ],
)
def test_a_personal_field_is_known_in_other_languages(name, value):
    assert plain({name: value})[name] in (0, "<PERSON>", "<SECRET>", "<DATE>", "<IDENTIFIER>")


def test_special_categories_are_masked_whatever_their_type():
    event = {"religion": "other", "diagnosis": {"code": "E11", "display": "diabetes"}, "is_pregnant": True}
    hidden = {"religion": "<SENSITIVE>", "diagnosis": dict.fromkeys(("code", "display"), "<SENSITIVE>")}
    assert plain(event | {"text": "my diabetes and other things"}) == hidden | {
        "is_pregnant": None,
        "text": "my <SENSITIVE> and other things",
    }


def test_a_code_under_a_name_that_says_nothing_is_masked_as_a_number_and_as_a_string():
    assert plain({"x": 482913, "y": "482913", "z": 48}) == {"x": 0, "y": "<IDENTIFIER>", "z": 48}


@pytest.mark.parametrize(
    "event",
    [
        {"usage": {"cached_tokens": 48210, "cost_micros": 123456789}, "emails_sent": 4200000, "lsn": 2402312845678901},
        {"carrier": {"name": "Ola"}, "country": "Sri Lanka", "app_version": "10.2.3.4", "mime_type": "image/png"},
        {"model": "llama-3.1-70b-20240723", "campaign": "Spring Sale 2026", "locale": "pt_BR"},
        {"text": "I want a refund", "intent": {"name": "refund"}, "tool": {"name": "want"}},
        {"schema": {"name": "org.example.sms.Envelope", "fields": [{"field": "email", "type": "string"}]}},
    ],
)
def test_measures_and_dimensions_survive(event):
    assert plain(event) == event


def test_a_name_of_unknown_owner_is_masked_and_spreads_unless_it_is_an_ordinary_word():
    assert plain({"name": "Max Price", "text": "ask max"}) == {"name": "<PERSON>", "text": "ask <PERSON>"}
    assert plain({"name": "refund", "text": "a refund"})["text"] == "a refund"
    assert plain({"name": "Happy Hour", "email": "a@example.org"})["name"] == "<PERSON>"


def test_a_person_is_masked_even_under_the_name_of_a_thing():
    tagger = ScriptedTagger(Berg={"PERSON": 0.99})
    event = {"carrier": "Ola Berg", "campaign": "gift for Ola", "version": "+447700900123"}
    assert masked(event, tagger=tagger) == {
        "carrier": "<PERSON>",
        "campaign": "gift for <PERSON>",
        "version": "<PHONE>",
    }


def test_an_id_keeps_its_joins():
    event = plain({"id": 9912, "reply_to": 9912, "parent": 9912, "zzq": 9912, "count": 9912})
    assert event["id"] == event["reply_to"] == event["parent"] == event["zzq"] != event["count"] == 9912
    event = plain({"wa_id": "447700900123", "recipient_id": "447700900123", "to": "whatsapp:+447700900123"})
    assert (event["wa_id"], event["to"]) == (event["recipient_id"], "whatsapp:<PHONE>")


def test_a_list_of_words_hides_what_their_text_does():
    words = [{"word": word, "start": 1} for word in ["mail", "ola", "at", "example", "dot", "org", "thanks"]]
    event = plain({"transcript": "Mail ola@example.org thanks", "words": words})
    assert [entry["word"] for entry in event["words"]] == ["mail", *["<EMAIL>"] * 5, "thanks"]


def test_tokens_are_read_as_the_text_that_they_make_up():
    def token(text, *others):
        return {"token": text, "logprob": 0, "bytes": list(text.encode()), "top_logprobs": list(map(token, others))}

    result = plain({"tokens": [7, 8], "logprobs": [token("Hi"), token(" O", " Olaf"), token("la"), token("!")]})
    assert [entry["token"] for entry in result["logprobs"]] == ["Hi", " <PERSON>", "<PERSON>", "!"]
    assert result["logprobs"][1]["top_logprobs"][0]["token"] == "<BLOB>"
    assert not any(result["tokens"] + [byte for entry in result["logprobs"] for byte in entry["bytes"]])


@pytest.mark.parametrize(
    ("document", "expected"),
    [
        ("<p>Hi O<wbr>la<br>bye</p>", "<p>Hi &lt;PERSON&gt;<wbr><br>bye</p>"),
        ("<b>4111 1111</b> <i>1111 1111</i>", "<b>&lt;CARD&gt;</b><i></i>"),
        ('<a href="tel:+447700900123" CLASS="x">ring</a>', '<a href="tel:&lt;PHONE&gt;" class="x">ring</a>'),
        ('<p title="Ola" title="x">a</p>', '<p title="x">a</p>'),
        ("<p>a</p><!-- Ola --><Ola>", "<p>a</p><!-- &lt;PERSON&gt; --><&lt;PERSON&gt;>"),
        ("<p STYLE='color: #102030'>a &amp; b</p>", None),
        ("1 < 2 and <ola@example.org>", "1 < 2 and <<EMAIL>>"),
        ("<Pay><n:Cvv>318</n:Cvv><Qty>2</Qty></Pay>", "<Pay><n:Cvv>&lt;SECRET&gt;</n:Cvv><Qty>2</Qty></Pay>"),
        (
            '<r><f name="pin">731</f><x surname="hill"/></r>',
            '<r><f name="pin">&lt;SECRET&gt;</f><x surname="&lt;PERSON&gt;"/></r>',
        ),
        ("<r><!-- Ola --><t><![CDATA[Ola & co]]></t></r>", "<r><!--<PERSON>--><t><![CDATA[<PERSON> & co]]></t></r>"),
        ('<?xml version="1.0"?>\n<Status>sent</Status>', None),
        ("pin=731&pin=482&Status=sent&Body=hi+Ola", "pin=<SECRET>&pin=<SECRET>&Status=sent&Body=hi+<PERSON>"),
        ("status=a%20b&retries=2", None),
        (
            "BEGIN:VCARD\r\nN:hill;\r\n dale\r\nTEL;type=CELL:12\r\nX-PET:rex\r\nEND:VCARD",
            "BEGIN:VCARD\r\nN:<PERSON>\r\nTEL;type=CELL:<PHONE>\r\nX-PET:<IDENTIFIER>\r\nEND:VCARD",
        ),
        ("/v2/password/tulip?status=sent&surname=hill", "/v2/password/<SECRET>?status=sent&surname=<PERSON>"),
        ("x" * 60 + " O=\r\nla", "x" * 60 + " <PERSON>"),
    ],
)
def test_a_document_in_a_string_keeps_its_structure(document, expected):
    assert plain({"zzq": document}) == {"zzq": expected or document}


def test_paths_in_the_settings_reach_into_documents():
    event = {"form": "From=%2B447700900123&Zip=1", "xml": "<r><a>1</a><b>2</b></r>", "source": "/users/hill/orders"}
    result = plain(event | {"id": "hill"}, fields={"drop": ["form.Zip", "xml.r.a"], "pseudonymize": ["form.From"]})
    assert [(name, value.isdigit()) for name, [value] in parse_qs(result["form"]).items()] == [("From", True)]
    assert [child.text for child in ElementTree.fromstring(result["xml"])] == [None, "2"]
    assert result["source"] == f"/users/{result['id']}/orders"


def test_an_entity_of_a_dtd_is_never_expanded():
    document = '<!DOCTYPE r [<!ENTITY a "lots"><!ENTITY b "&a;&a;&a;">]><r>&b;</r>'
    assert plain({"zzq": document}) == {"zzq": document}


def test_listed_categories_and_measures_stay_and_other_values_do_not():
    fields = {"categories": {"a": ["Ola", 4821]}, "measures": {"b": 1e8}}
    event = {"a": ["Ola", 4821, 4822, "ola@example.org"], "b": [12345678, 447700900123, "ola@example.org"]}
    assert plain(event, fields=fields) == {"a": ["Ola", 4821, 0, "<EMAIL>"], "b": [12345678, 0, "<EMAIL>"]}


def test_headers_are_kept_examined_or_pseudonymized_by_pattern():
    theirs = [
        ("ce_type", b"sms.sent"),
        ("ce_subject", b"for Ola"),
        ("ce_id", b"7"),
        ("x-bin", b"\xff"),
        ("other", b"1"),
    ]
    settings = {"keep": ["ce_*"], "examine": ["ce_subject", "x-*"], "pseudonymize": ["*_id"]}
    [send] = outcome_of({"id": "7"}, None, theirs, headers=settings).sends
    assert [header for header in send.headers if not header[0].startswith("maskwire.")] == [
        ("ce_type", b"sms.sent"),
        ("ce_subject", b"for <PERSON>"),
        ("ce_id", json.loads(send.value)["id"].encode()),
        ("x-bin", b""),
    ]
