"""No event blocks its partition, and no limit lets one skip review."""

import json

from real_kafka import header
from reviewing import messages


def test_events_past_a_bound_are_dead_letters_and_an_ordinary_megabyte_passes(stage):
    stage.create(stage.input)
    history = [{"direction": "inbound", "text": text} for text in messages(11_000) if text.isascii()]
    ordinary = json.dumps({"history": history}).encode()
    assert 950_000 < len(ordinary) < 1_000_000
    swelling = json.dumps({"text": "\ufdfa" * 83_000}, ensure_ascii=False).encode()
    splinters = json.dumps({"t": [f"a {n:x}" for n in range(41_000)]}, separators=(",", ":")).encode()
    stage.produce(swelling, splinters, ordinary, {"text": "see you soon"})
    stage.drain("--threshold", 1, profile="fast")
    letters = [(header(letter, "source")[-1], header(letter, "reason")) for letter in stage.read(stage.dead)]
    assert letters == [("0", "too-large"), ("1", "too-many-texts")]
    large, _ = stage.read(stage.output)
    assert (len(json.loads(large.value())["history"]), b"Boateng" in large.value()) == (len(history), False)


def test_every_unsure_event_is_held_however_many_come(stage):
    stage.create(stage.input)
    stage.produce(*[{"text": "Ευχαριστούμε, Όλγα"}] * 1010)
    stage.drain(profile="fast")
    assert (len(stage.read(stage.review)), stage.read(stage.output)) == (1010, [])
