import json
import random

from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import ScriptedTagger, masked, record
from maskwire.codecs.json_values import dump_json
from maskwire.codecs.protocol import JsonCodec
from maskwire.operations.draft import draft_fields
from maskwire.operations.survey import Survey
from maskwire.pipeline.masker import Masker
from maskwire.settings.model import Settings

TAGGER = ScriptedTagger(Acme={"ORGANIZATION": 0.99}, Globex={"ORGANIZATION": 0.99})
KINDS = {
    "date": lambda dice: f"2026-03-{dice.randint(10, 28)}",
    "flag": lambda dice: dice.random() < 0.5,
    "count": lambda dice: dice.randrange(100),
    "cost": lambda dice: int(10 ** dice.uniform(3, 7)),
    "brand": lambda dice: dice.choice(["Acme", "Globex"]),
    "error": lambda dice: dice.choice([30003, 30005]),
    "code": lambda dice: dice.randrange(10**5, 10**6),
    "phone": lambda dice: f"+4477009001{dice.randrange(20):02}",
    "person": lambda dice: "Ola",
    "address": lambda dice: "planted@example.org",
}
PLANTED = ["planted@example.org", "+44 7700 900999", 447700900999, "4111 1111 1111 1111", "Ola", "ask Ola", "pin 4821"]
NAMES = ["value", "zzq", "data", "status", "to", "name", "created", "label", "text"]


def surveyed(events):
    survey = Survey(Masker(Settings(), TAGGER, b"secret"), JsonCodec())
    survey.add([record(event, b"%d" % number, offset=number) for number, event in enumerate(events)])
    return survey


def sample(kinds, seed=1):
    dice = random.Random(seed)
    return [{name: KINDS[kind](dice) for name, kind in kinds.items()} for _ in range(40)]


@settings(max_examples=100)
@given(st.dictionaries(st.sampled_from(NAMES), st.sampled_from(sorted(KINDS)), min_size=1, max_size=3), st.integers())
def test_a_draft_lets_no_planted_value_through(kinds, seed):
    fields = draft_fields(surveyed(sample(kinds, seed)))
    assert not any(str(value) in json.dumps(fields) for value in PLANTED)
    for value in PLANTED:
        published = dump_json(masked(dict.fromkeys(kinds, value), fields=fields, tagger=TAGGER)).decode()
        assert str(value).rpartition(" ")[2] not in published


def test_a_draft_saves_the_fields_that_would_be_lost():
    kinds = {"to": "phone", "qa": "brand", "qb": "cost", "qc": "error", "qd": "code", "qe": "date", "pin": "error"}
    survey = surveyed(sample(kinds))
    assert draft_fields(survey) == {
        "pseudonymize": ["qd", "to"],
        "categories": {"qa": ["Acme", "Globex"], "qc": ["30003", "30005"]},
        "measures": {"qb": 10**8},
    }
    assert (len(survey.fields["qa"].distinct_in), len(survey.fields["qa"].distinct_out)) == (2, 1)


def test_the_field_that_holds_events_is_named():
    survey = surveyed([{"text": "fine", "note": "perhaps or maybe"}] * 3)
    assert {path: report.holds for path, report in survey.fields.items()} == {"text": 0, "note": 3}
