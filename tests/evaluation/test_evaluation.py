import json
import re
import subprocess
import sys
import tomllib

import numpy as np
import pytest

from helpers import maskwire
from maskwire.core.spans import Span
from maskwire.detect.detector import Detection
from maskwire.evaluation.calibration import (
    UnsupportedError,
    both_for_leak_rate,
    fit_logistic,
    for_leak_rate,
    for_over_masking,
    for_review_budget,
)
from maskwire.evaluation.corpus import Example
from maskwire.evaluation.figures import judge, summary
from maskwire.evaluation.report import html_report
from maskwire.support.resources import MODELS
from maskwire.training.generator.dice import Dice
from maskwire.training.generator.lists import Lists
from maskwire.training.generator.messages import Generator, read_wordings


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
    page = html_report("model", judged, figures, {})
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


def test_the_reports_points_can_be_copied_and_a_readable_date_is_no_leak():
    dated = judge(Example("d", "on Monday", ((3, 9, "DATE"),)), Detection([], 0, []))
    judged = [*SAMPLE, dated]
    page = html_report("model", judged, summary(judged, 0.97), {0.02: judged})
    assert "21 of 972 published messages leak" in page
    assert "personal data readable: 21</h3>" in page and "which is no leak: 1</h3>" in page
    assert "detect.mask_threshold = 0.02<td>2.9% (29 of 1001)" in page
    points = re.findall(r"unsure.threshold = ([\d.]+)<td>[\d.]+% \((\d+) of", page)
    assert len(points) > 4
    assert [int(held) for _, held in points] == [sum(m.risk > float(text) for m in judged) for text, _ in points]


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
    texts = ["see you soon"] * 90 + ["Γεια σου κόσμε"] * 10
    (tmp_path / "data.jsonl").write_text("\n".join(json.dumps({"text": text, "spans": []}) for text in texts))
    (tmp_path / "config.toml").write_text(maskwire("calibrate", tmp_path / "data.jsonl", "--review-budget", 0.1).stdout)
    result = maskwire("evaluate", tmp_path / "data.jsonl", "--config", tmp_path / "config.toml")
    assert [line.split()[1] for line in result.stdout.splitlines() if line.split()[:1] == ["review"]] == ["0.100"]
    texts += ["Γεια σου κόσμε"] * 10
    (tmp_path / "more.jsonl").write_text("\n".join(json.dumps({"text": text, "spans": []}) for text in texts))
    over_budget = maskwire("calibrate", tmp_path / "more.jsonl", "--review-budget", 0.1).stdout
    assert (tomllib.loads(over_budget)["unsure"]["threshold"] < 1, "held: 18.18%" in over_budget) == (True, True)
    refused = maskwire("calibrate", tmp_path / "data.jsonl", "--leak-rate", 0.001)
    assert (refused.returncode, refused.stdout, "too small" in refused.stderr) == (1, "", True)


def swept():
    """At a lower threshold, more plain words are masked and fewer of 1,000 names leak. Only some leaks are risky."""
    text = "Ola said so to me"
    example = Example("m", text, ((0, 3, "PERSON"),))

    def one(number, leaking, over_masked):
        spans = [Span(0, 3, "PERSON")] * (number >= leaking) + [Span(4, 8, "PERSON", 0.1)] * (number < over_masked)
        return judge(example, Detection(spans, 0.9 if 2 <= number < 40 else number / 10_000, []))

    return {
        t: [one(n, *counts) for n in range(1000)] for t, counts in {0.01: (1, 400), 0.05: (2, 80), 0.2: (40, 8)}.items()
    }


def test_the_mask_threshold_for_an_over_masking_budget():
    assert [for_over_masking(swept(), budget) for budget in (0.2, 0.03, 0.005)] == [0.01, 0.05, 0.2]
    with pytest.raises(UnsupportedError, match="too small"):
        for_over_masking(swept(), 0.001)


def test_for_a_leak_rate_words_are_masked_before_more_is_held_than_the_budget_allows():
    chosen = [both_for_leak_rate(swept(), 0.01, budget) for budget in (0.02, 0.05)]
    assert [(threshold, point.review.part) for threshold, point in chosen] == [(0.05, 0), (0.2, 38)]


def test_calibrate_prints_both_thresholds_and_they_keep_to_the_budget(tmp_path):
    generator = Generator(Dice(1), Lists())
    examples = [generator.fill(wording, noisy=False) for wording in read_wordings(MODELS / "wordings" / "held-out")]
    (tmp_path / "data.jsonl").write_text("\n".join(json.dumps({"text": e.text, "spans": e.spans}) for e in examples))
    printed = maskwire("calibrate", tmp_path / "data.jsonl", "--over-masking", 0.05).stdout
    (tmp_path / "config.toml").write_text(printed)
    assert {name: list(keys) for name, keys in tomllib.loads(printed).items()} == {
        "detect": ["mask_threshold"],
        "unsure": ["threshold"],
    }
    result = maskwire("evaluate", tmp_path / "data.jsonl", "--config", tmp_path / "config.toml", "--json")
    figures = json.loads(result.stdout)["figures"]
    assert 0.02 < figures["over_masked"]["value"] <= 0.05
    assert 0.01 < figures["review"]["value"] <= 0.02


def test_f1_sure_leaves_doubts_out_and_figures_come_by_language():
    spans = [Span(0, 3, "PERSON", 0.9), Span(4, 8, "PERSON", 0.1)]
    examples = [Example("m", "Ola said so", ((0, 3, "PERSON"),), language=language) for language in ("sv", "")]
    found = summary([judge(example, Detection(spans, 0.1, [], "en")) for example in examples], 0.5)
    assert (found["figures"]["f1"]["value"], found["figures"]["f1_sure"]["value"]) == (0.6667, 1)
    assert {name: row["over_masked"]["value"] for name, row in found["languages"].items()} == {"en": 0.5, "sv": 0.5}


def test_the_fit_recovers_a_known_miscalibration():
    dice = np.random.default_rng(0)
    logits = dice.normal(-2, 2, 20_000)
    leaks = dice.random(len(logits)) < 1 / (1 + np.exp(-(0.7 * logits - 1)))
    assert fit_logistic(1 / (1 + np.exp(-logits)), leaks) == pytest.approx((0.7, -1), abs=0.06)
