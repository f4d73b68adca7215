import json
import subprocess
import sys
from pathlib import Path

import pytest

from helpers import FIXTURES, environment, maskwire
from maskwire.core.labels import LABELS
from maskwire.detect.classifier import classifier
from maskwire.detect.replies import may_ask
from maskwire.detect.taggers.folder import shipped_model
from maskwire.support.resources import MODELS
from maskwire.training.classifiers.samples import field_samples, question_samples


@pytest.mark.parametrize(("name", "samples"), [("fields", field_samples), ("questions", question_samples)])
def test_a_classifier_has_learnt_todays_data_with_todays_word_pieces(name, samples):
    assert classifier(name).pieces_checksum == shipped_model().checksums["pieces.safetensors"]
    some = list(samples())[::20]
    chances = [classifier(name).chances(sample.evidence) for sample in some]
    assert sum(max(c, key=c.get) == s.label for c, s in zip(chances, some, strict=True)) > 0.85 * len(some)


def test_the_providers_events_keep_what_they_should_and_leak_nothing(shared, tmp_path):
    cases = tmp_path / "cases.jsonl"
    cases.write_bytes(b"".join(path.read_bytes() for path in sorted(shared.glob("data/eval/*-events.jsonl"))))
    command = [sys.executable, shared / "tools/check_events.py", cases, Path(sys.executable).with_name("maskwire")]
    report = subprocess.run(command, capture_output=True, text=True, env=environment()).stdout
    held, _, total = report.splitlines()[-1].split()[:3]
    assert "leaked ['" not in report
    assert int(held) >= 0.95 * int(total)


def test_events_of_further_providers_leak_nothing_and_mostly_keep_what_they_should():
    """Many were written to be hard, such as a bare `Ruby` as the name of a plan."""
    cases = [json.loads(line) for line in (FIXTURES / "fresh-events.jsonl").read_text("utf-8").splitlines()]
    events = maskwire("mask", stdin="\n".join(json.dumps(case["event"]) for case in cases).encode()).stdout.splitlines()
    pairs = list(zip(cases, events, strict=True))
    assert [gone for case, event in pairs for gone in case["gone"] if gone.lower() in event.lower()] == []
    assert sum(all(kept in event for kept in case["kept"]) for case, event in pairs) >= 0.85 * len(cases)


def test_the_cheap_look_at_a_sentence_lets_nearly_all_requests_through():
    lines = [
        line.partition(": ") for path in (MODELS / "turns").glob("*.txt") for line in path.read_text().splitlines()
    ]
    asking = [sentences for kind, _, sentences in lines if kind in LABELS]
    requests = [sentence.rstrip("?؟: ") for sentences in asking for sentence in sentences.split(" | ")]
    assert len(requests) > 3000
    assert sum(map(may_ask, requests)) > 0.99 * len(requests)
