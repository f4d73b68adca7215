"""Figures for predicted spans against true ones. `docs/training.md` defines each."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby
from typing import Any, NamedTuple

import numpy as np

from maskwire.core.labels import LABELS, PERSONAL
from maskwire.detect.detector import Detection
from maskwire.evaluation.corpus import Entity, Example
from maskwire.pipeline.masker import Masker
from maskwire.support.intervals import Share
from maskwire.support.terminal import progress_bar

NOTHING = "none"
_WORD = re.compile(r"\w+")
_RESAMPLES = 1000
_BATCH = 128
_SURE = 0.5
BY_LANGUAGE = ("f1_sure", "covered", "over_masked", "review", "leak")


@dataclass
class Judged:
    """One message. `guesses` leaves out predictions that its labels can say nothing about.

    `doubted` holds the predictions with a score under 0.5, and `language` is the one that the tagger read.
    """

    example: Example
    predicted: list[Entity]
    risk: float
    guesses: set[Entity]
    readable: list[Entity]
    leaks_if_kept: bool
    plain_words: Counter[str]
    doubted: set[Entity]
    language: str

    @property
    def leaks(self) -> bool:
        return any(label in PERSONAL for _, _, label in self.readable)


class CurvePoint(NamedTuple):
    threshold: float
    review: Share
    leak: Share


def judge_all(masker: Masker, examples: Sequence[Example]) -> list[Judged]:
    """Tags the examples and compares each with its labels. Blocks, and raises as `Masker.detect` does."""
    judged: list[Judged] = []
    with progress_bar("tagging", len(examples)) as advance:
        for start in range(0, len(examples), _BATCH):
            batch = examples[start : start + _BATCH]
            judged += map(judge, batch, masker.detect([example.text for example in batch]))
            advance(len(batch))
    return judged


def judge(example: Example, detection: Detection) -> Judged:
    text = example.text
    predicted = [(span.start, span.end, span.label) for span in detection.spans]
    masked = _inside(predicted)
    masked_as_personal = _inside(span for span in predicted if span[2] in PERSONAL)
    excused = _inside(span for span in predicted if span[2] in LABELS and span[2] not in example.labelled)
    ignored = _inside(example.ignore)
    unjudged, not_plain = ignored | excused, ignored | _inside(example.spans)
    letters = {span: {i for i in range(span[0], span[1]) if text[i].isalnum()} for span in example.spans}
    plain_words: Counter[str] = Counter()
    for word in (range(*match.span()) for match in _WORD.finditer(text)):
        if not_plain.isdisjoint(word):
            plain_words[
                "excused" if not excused.isdisjoint(word) else "readable" if masked.isdisjoint(word) else "masked"
            ] += 1
    return Judged(
        example,
        predicted,
        detection.risk,
        guesses={span for span in predicted if span in letters or unjudged.isdisjoint(range(span[0], span[1]))},
        readable=[span for span, needed in letters.items() if not needed <= masked],
        leaks_if_kept=any(span[2] in PERSONAL and not needed <= masked_as_personal for span, needed in letters.items()),
        plain_words=plain_words,
        doubted={(span.start, span.end, span.label) for span in detection.spans if span.score < _SURE},
        language=detection.language,
    )


def shares(judged: Sequence[Judged], threshold: float) -> dict[str, Share]:
    published = [message for message in judged if message.risk <= threshold]
    words = sum((message.plain_words for message in judged), Counter[str]())
    leaking = sum(message.leaks for message in judged)
    riskiest = sorted(judged, key=lambda message: (-message.risk, message.leaks))[: len(judged) // 10]
    return {
        **span_shares(judged, LABELS),
        "f1_sure": sure_f1(judged),
        "covered": span_shares(judged, PERSONAL)["covered"],
        "over_masked": Share(words["masked"], words.total()),
        "excused": Share(words["excused"], words.total()),
        "review": Share(len(judged) - len(published), len(judged)),
        "leak_all": Share(leaking, len(judged)),
        "leak": Share(sum(message.leaks for message in published), len(published)),
        "leak_kept": Share(sum(message.leaks_if_kept for message in published), len(published)),
        "risk_capture": Share(sum(message.leaks for message in riskiest), leaking),
    }


def span_shares(judged: Sequence[Judged], labels: Sequence[str]) -> dict[str, Share]:
    true = sum(span[2] in labels for message in judged for span in message.example.spans)
    guessed = sum(span[2] in labels for message in judged for span in message.guesses)
    right = sum(span[2] in labels for message in judged for span in message.guesses.intersection(message.example.spans))
    readable = sum(span[2] in labels for message in judged for span in message.readable)
    return {
        "precision": Share(right, guessed),
        "recall": Share(right, true),
        "f1": Share(2 * right, guessed + true),
        "covered": Share(true - readable, true),
    }


def sure_f1(judged: Sequence[Judged]) -> Share:
    """Gives F1 without the spans that are masked only to be safe."""
    pairs = [(message.guesses - message.doubted, message.example.spans) for message in judged]
    return Share(sum(2 * len(sure.intersection(true)) for sure, true in pairs), sum(len(s) + len(t) for s, t in pairs))


def f1_interval(by_message: Sequence[Share]) -> tuple[float, float]:
    """By resampling messages, since F1 is no share of independent trials."""
    counts = np.array(by_message)
    dice = np.random.default_rng(0)
    totals = np.array([counts[dice.integers(len(counts), size=len(counts))].sum(axis=0) for _ in range(_RESAMPLES)])
    low, high = np.quantile(totals[:, 0] / totals[:, 1].clip(min=1), [0.025, 0.975])
    return float(low), float(high)


def confusion(judged: Sequence[Judged]) -> dict[str, dict[str, int]]:
    """Each true label against that of the prediction that overlaps it most."""
    matrix: dict[str, Counter[str]] = {label: Counter() for label in (*LABELS, NOTHING)}
    for message in judged:
        for span in message.example.spans:
            best = max(message.predicted, key=lambda guess: _overlap(span, guess), default=None)
            matrix[span[2]][best[2] if best and _overlap(span, best) > 0 else NOTHING] += 1
        for guess in message.guesses:
            if all(_overlap(span, guess) <= 0 for span in message.example.spans):
                matrix[NOTHING][guess[2]] += 1
    return {label: dict(sorted(row.items())) for label, row in matrix.items() if row}


def curve(judged: Sequence[Judged]) -> list[CurvePoint]:
    """Every distinct outcome that a threshold can have, from the most reviewed to none."""
    groups = [(risk, [m.leaks for m in same]) for risk, same in groupby(sorted(judged, key=_risk), _risk)]
    published, leaks = accumulate(len(same) for _, same in groups), accumulate(sum(same) for _, same in groups)
    following = [risk for risk, _ in groups[1:]]
    thresholds = [(risk + above) / 2 for (risk, _), above in zip(groups, following, strict=False)] + [1.0]
    return [
        CurvePoint(threshold, Share(len(judged) - count, len(judged)), Share(leaking, count))
        for threshold, count, leaking in zip(thresholds, published, leaks, strict=True)
    ]


def summary(judged: Sequence[Judged], threshold: float) -> dict[str, Any]:
    """Gives everything that `maskwire evaluate` reports, as JSON values."""
    by_language: dict[str, list[Judged]] = defaultdict(list)
    for message in judged:
        by_language[message.example.language or message.language].append(message)
    by_label = {label: span_shares(judged, [label]) for label in LABELS}
    return {
        "messages": len(judged),
        "threshold": threshold,
        "figures": _figures(judged, threshold),
        "languages": {
            language: {"messages": len(messages), **_figures(messages, threshold, BY_LANGUAGE)}
            for language, messages in sorted(by_language.items())
        },
        "labels": {
            label: {"spans": found["recall"].whole, **{name: _figure(share)["value"] for name, share in found.items()}}
            for label, found in by_label.items()
            if found["f1"].whole
        },
        "confusion": confusion(judged),
    }


def _figures(judged: Sequence[Judged], threshold: float, names: Sequence[str] = ()) -> dict[str, Any]:
    figures = {name: _figure(share) for name, share in shares(judged, threshold).items()}
    if not names:
        figures["f1"]["interval"] = [round(e, 4) for e in f1_interval([span_shares([m], LABELS)["f1"] for m in judged])]
    figures["f1_sure"]["interval"] = [round(edge, 4) for edge in f1_interval([sure_f1([m]) for m in judged])]
    return {name: figures[name] for name in names or figures}


def _figure(share: Share) -> dict[str, Any]:
    value = None if share.value is None else round(share.value, 4)
    return {"value": value, "interval": [round(edge, 4) for edge in share.interval]}


def _risk(message: Judged) -> float:
    return message.risk


def _inside(ranges: Iterable[tuple[int, int] | Entity]) -> set[int]:
    return {index for edges in ranges for index in range(edges[0], edges[1])}


def _overlap(first: Entity, second: Entity) -> int:
    return min(first[1], second[1]) - max(first[0], second[0])
