"""Every front end gives the same result for the same events, bad ones included."""

import asyncio
import json
import re
from collections import Counter
from dataclasses import asdict
from types import SimpleNamespace
from unittest.mock import AsyncMock

import pytest

from helpers import SECRET, maskwire, record
from maskwire import Anonymizer, BadInputError
from maskwire.stats.agent import anonymize_stream
from real_kafka import header

CONFIG = "unsure.action = 'mask-and-review'\nlimits = { max_bytes = 300, max_depth = 4 }"
TEXTS = ["Hi Maria, call +44 7700 900123", "see you soon", "Γεια σου Νίκο, τι κάνεις", "far too long " * 30]
VALUES = [
    *(json.dumps({"text": text}).encode() for text in TEXTS),
    b'{"user_id": 7340021, "amount": 12.5, "pin": 4821, "note": "ask Maria", "to": "+447700900123"}',
    b'{"a": {"b": {"c": {"d": {"e": "Maria"}}}}}',
    b'{"text": "Maria',
]
REASONS = {3: "too-large", 5: "too-deep", 6: "not-json"}


@pytest.fixture
def config(tmp_path):
    (tmp_path / "maskwire.toml").write_text(CONFIG)
    return tmp_path / "maskwire.toml"


def left_out(stderr):
    return {int(number) - 1: detail for number, detail in re.findall(r"line (\d+) is left out: (.*)", stderr)}


def faust_results(anonymizer):
    """Runs the agent on a stand-in for Faust's stream. tests/stats/test_agent.py runs it in a real app."""
    results = {}

    async def batches(*_):
        messages = (SimpleNamespace(**asdict(record(value, offset=n))) for n, value in enumerate(VALUES))
        yield [SimpleNamespace(key=None, value=message.value, message=message) for message in messages]

    async def publish(result, event):
        results[event.message.offset] = result.event

    async def send(topic, _key, value, _partition, _timestamp, headers):
        results[VALUES.index(value)] = dict(headers).get("maskwire.reason", topic.encode()).decode()

    app = SimpleNamespace(conf=SimpleNamespace(producer_max_request_size=10**6), producer=SimpleNamespace(send=send))
    stream = SimpleNamespace(app=app, noack_take=batches, ack=AsyncMock())
    asyncio.run(anonymize_stream(stream, anonymizer, publish, unsure="unsure", dead_letter="dead"))
    return results


def test_every_front_end_gives_the_workers_results(stage, config):
    stage.create(stage.input)
    stage.produce(*VALUES)
    stage.drain("--config", config)
    output, letters = (
        {int(header(message, "source").rpartition(":")[2]): message for message in stage.read(topic)}
        for topic in (stage.output, stage.dead)
    )
    events = {n: json.loads(message.value()) for n, message in output.items()}
    unsure = {n for n, message in output.items() if "maskwire.unsure" in dict(message.headers())}
    details = {n: header(letter, "detail") for n, letter in letters.items()}
    assert ({n: header(letter, "reason") for n, letter in letters.items()}, unsure) == (REASONS, {2})
    assert events[0] == {"text": "Hi <PERSON>, call <PHONE>"}

    for flags in ((), ("--explain",)):
        masked = maskwire("mask", "--config", config, *flags, stdin=b"\n".join(VALUES))
        assert masked.stdout.encode().splitlines() == [message.value() for message in output.values()]
        assert left_out(masked.stderr) == details
    assert {int(n) - 1 for n in re.findall(r"line (\d+): risk .*, unsure", masked.stderr)} == unsure

    tagged = maskwire("tag", "--config", config, stdin=b"\n".join([*VALUES[:4], b"", b"", VALUES[6]]))
    for n, answer in enumerate(map(json.loads, tagged.stdout.splitlines())):
        assert answer["risk"] == pytest.approx(float(header(output[n], "risk")), abs=1e-4)
        assert (answer["route"] == "review") == (n in unsure)
        assert n in unsure or Counter(span[2] for span in answer["spans"]) == json.loads(header(output[n], "entities"))
    assert (n, left_out(tagged.stderr)) == (2, {3: details[3], 6: details[6]})

    report = maskwire("inspect", "--config", config, "--bootstrap-servers", stage.address, "--input", stage.input)
    assert "dead letters: 1 too-large, 1 too-deep, 1 not-json\nunsure: 1 of 7" in report.stdout

    anonymizer = Anonymizer(config, secret=SECRET)
    for n, event in events.items():
        result = anonymizer.anonymize(json.loads(VALUES[n]))
        assert (result.event, result.unsure) == (event, n in unsure)
    for n in (3, 5):
        with pytest.raises(BadInputError, match=REASONS[n]):
            anonymizer.anonymize(json.loads(VALUES[n]))
    for call in (anonymizer.mask, anonymizer.tag):
        with pytest.raises(BadInputError, match="too-large"):
            call(TEXTS[3])

    assert faust_results(anonymizer) == events | REASONS | dict.fromkeys(unsure, "unsure")
