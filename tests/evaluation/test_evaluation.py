import json
import subprocess
import sys

import numpy as np
import pytest

from helpers import maskwire
from maskwire.core.spans import Span
from maskwire.detect.detector import Detection
from maskwire.evaluation.calibration import UnsupportedError, fit_logistic, for_leak_rate, for_review_budget
from maskwire.evaluation.corpus import Example
from maskwire.evaluation.figures import judge, summary
from maskwire.evaluation.report import html_report


def message(risk, leaks):
    return judge(Example("m", "Ola", ((0, 3, "PERSON"),)), Detection([] if leaks else [Span(0, 3, "PERSON")], risk, []))


def test_figures_by_label_and_confusion():
    example = Example("<b>", "Ola Berg <i>in</i> Leeds now", ((0, 8, "PERSON"), (19, 24, "LOCATION")))
    spans = [Span(0, 3, "PERSON"), Span(19, 24, "ORGANIZATION"), Span(25, 28, "TIME")]
    judged = [judge(example, Detection(spans, 0.1, [])), message(0.9, leaks=False)]
    figures = summary(judged, 0.5)
    assert figures["labels"]["PERSON"] == {"spans": 2, "precision": 0.5, "recall": 0.5, "f1": 0.5, "covered": 0.5}
    assert figures["confusion"] == {"PERSON": {"PERSON": 2}, "LOCATION": {"ORGANIZATION": 1}, "none": {"TIME": 1}}
    assert [figures["figures"][name]["value"] for name in ("review", "leak", "leak_all")] == [0.5, 1, 0.5]
    page = html_report("model", judged, figures)
    assert '<mark class="readable">Ola Berg<small>PERSON' in page
    assert "<polyline" in page
    assert not any(unsafe in page for unsafe in ("<i>", "<b>", "<script", "http:", "https:"))


@pytest.mark.parametrize("name", ["eval/personal-sms.dev.jsonl", "labelled/wnut17.test.jsonl.gz"])
def test_evaluate_agrees_with_the_reference_scorer(shared, tmp_path, name):
    gold = shared / "data" / name
    (tmp_path / "tags.jsonl").write_text(maskwire("tag", gold).stdout)
    scorer = [sys.executable, shared / "tools" / "score.py", gold, tmp_path / "tags.jsonl", "--json"]
    theirs = json.loads(subprocess.run(scorer, capture_output=True, check=True).stdout)
    ours = json.loads(maskwire("evaluate", gold, "--json", "--report", tmp_path / "report.html").stdout)["figures"]
    assert {name: figure["value"] for name, figure in ours.items()} == {name: theirs[name] for name in ours}
    assert ours["leak"]["interval"] == theirs["leak_interval"]
    assert "<mark" in (tmp_path / "report.html").read_text()


SAMPLE = [message(number / 1000, leaks=number >= 950) for number in range(1000)]


def test_a_threshold_for_a_leak_rate_holds_with_its_whole_interval():
    point = for_leak_rate(SAMPLE, 0.01)
    assert (point.leak.part, point.review.part) == (3, 47)
    assert sum(judged.risk > point.threshold for judged in SAMPLE) == 47


def test_a_threshold_for_a_review_budget():
    assert for_review_budget(SAMPLE, 0.02).review.part == 20


def test_a_sample_that_cannot_support_the_wish_says_why():
    with pytest.raises(UnsupportedError, match=r"too small.*381 published"):
        for_leak_rate(SAMPLE[:100], 0.01)
    with pytest.raises(UnsupportedError, match=r"too small.*takes 1000"):
        for_review_budget(SAMPLE[:100], 0.01)
    with pytest.raises(UnsupportedError, match="no threshold reaches"):
        for_leak_rate([message(number / 1000, leaks=number % 5 == 0) for number in range(1000)], 0.01)


def test_calibrate_prints_settings_that_load(tmp_path):
    texts = ["see you soon"] * 90 + ["Привет мир"] * 10
    (tmp_path / "data.jsonl").write_text("\n".join(json.dumps({"text": text, "spans": []}) for text in texts))
    (tmp_path / "config.toml").write_text(maskwire("calibrate", tmp_path / "data.jsonl", "--review-budget", 0.1).stdout)
    result = maskwire("evaluate", tmp_path / "data.jsonl", "--config", tmp_path / "config.toml")
    assert [line.split()[1] for line in result.stdout.splitlines() if line.split()[:1] == ["review"]] == ["0.100"]
    refused = maskwire("calibrate", tmp_path / "data.jsonl", "--leak-rate", 0.001)
    assert (refused.returncode, refused.stdout, "too small" in refused.stderr) == (1, "", True)


def test_the_fit_recovers_a_known_miscalibration():
    dice = np.random.default_rng(0)
    logits = dice.normal(-2, 2, 20_000)
    leaks = dice.random(len(logits)) < 1 / (1 + np.exp(-(0.7 * logits - 1)))
    assert fit_logistic(1 / (1 + np.exp(-logits)), leaks) == pytest.approx((0.7, -1), abs=0.06)
