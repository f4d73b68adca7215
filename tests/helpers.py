"""What tests of several areas share."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from maskwire.codecs.json_values import dump_json, parse_json
from maskwire.core.labels import CLASSES
from maskwire.core.records import Record, Topics
from maskwire.detect.taggers.protocol import BEGINS, COLUMNS, Calibration, TokenScores, split_scores
from maskwire.detect.words import word_bounds
from maskwire.pipeline.pipeline import Pipeline
from maskwire.settings.model import Settings
from maskwire.settings.toml import validate

ROOT = Path(__file__).parents[1]
FIXTURES = ROOT / "tests" / "fixtures"
SABOTAGED = (str(ROOT / "tests" / "sabotaged_worker.py"),)
SECRET = "a secret that only the tests use"
NAMES = {"input": "in", "output": "out", "review": "review", "dead_letter": "dead"}


class ScriptedTagger:
    """Gives each listed word the listed probabilities, so that a test can say what the tagger thinks."""

    version, device, calibration = "scripted", "cpu", Calibration()

    def __init__(self, **words):
        self.words = {"Ola": {"PERSON": 0.99}, "perhaps": {"PERSON": 0.15}, "maybe": {"PERSON": 0.15}} | words

    def tag(self, texts):
        return [self._read(text) for text in texts]

    def _read(self, text):
        bounds = np.array(word_bounds(text), np.int32).reshape(-1, 2)
        scores = np.zeros((len(bounds), COLUMNS), np.float32)
        for row, (start, end) in zip(scores, bounds, strict=True):
            for label, probability in self.words.get(text[start:end], {}).items():
                row[BEGINS if label == "begins" else CLASSES.index(label)] = probability
            row[0] = 1 - row[1:BEGINS].sum()
        return TokenScores(split_scores([len(bounds)], bounds, scores)[0])


UNSURE = "perhaps or maybe"


def make_pipeline(tagger=None, topics=(), secret=SECRET, **settings):
    known = Topics({topic.name: topic for topic in topics})
    return Pipeline(validate(Settings, NAMES | settings), tagger or ScriptedTagger(), secret.encode(), known)


def record(value, key=None, headers=(), topic="in", offset=0):
    encoded = value if value is None or isinstance(value, bytes) else dump_json(value)
    return Record(topic, 0, offset, 1_700_000_000_000, key, encoded, headers)


def outcome_of(value, key=None, input_headers=(), **options):
    return make_pipeline(**options).process([record(value, key, input_headers)])[0]


def masked(event, key=None, **options):
    """The published event."""
    outcome = outcome_of(event, key, **options)
    assert outcome.route == "published", outcome
    return parse_json(outcome.sends[0].value.decode())


def headers_of(send):
    return {name.removeprefix("maskwire."): value.decode() for name, value in send.headers}


def environment(**variables):
    return {name: value for name, value in os.environ.items() if not name.startswith("MASKWIRE_")} | variables


def maskwire(*arguments, stdin=b"", secret=SECRET):
    """Run the command to its end."""
    command = [sys.executable, "-m", "maskwire", *map(str, arguments)]
    done = subprocess.run(command, input=stdin, capture_output=True, env=environment(MASKWIRE_SECRET=secret))
    return subprocess.CompletedProcess(command, done.returncode, done.stdout.decode(), done.stderr.decode())


def downloaded(name):
    from huggingface_hub import hf_hub_download

    try:
        hf_hub_download(name, "config.json")
    except OSError:
        unavailable(f"{name} is not cached, and Hugging Face cannot be reached")
    return name


def unavailable(reason):
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)
