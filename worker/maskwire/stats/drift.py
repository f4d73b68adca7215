"""Whether a source topic's newest events differ from its earlier ones. `docs/statistics.md` explains the test."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist, fmean
from typing import Literal, NamedTuple

from maskwire.stats.counts import RISK_EDGES, Counts, total

SAMPLE_MINUTES = 5
SAMPLE_EVENTS = 200
BASELINE_SAMPLES = 6
_FALSE_ALARM_RATE = 0.001
# Cohen's h. With enough traffic, any difference at all is significant.
_LEAST_EFFECT = 0.2


@dataclass(frozen=True)
class Shift:
    """The share of events that have the label `name`, or a risk of at least `name`."""

    kind: Literal["label", "risk"]
    name: str
    baseline: float
    recent: float
    z: float


@dataclass(frozen=True)
class Drift:
    """`since` and `until` bound the recent sample, in epoch seconds."""

    state: Literal["collecting", "steady", "drifting"]
    samples: int
    since: int | None = None
    until: int | None = None
    shifts: Sequence[Shift] = ()


class _Sample(NamedTuple):
    first_minute: int
    last_minute: int
    counts: Counts


def assess(minutes: Mapping[int, Counts]) -> Drift:
    samples = list(_newest_first(minutes))
    if len(samples) <= BASELINE_SAMPLES:
        return Drift("collecting", len(samples))
    sizes = [sample.counts["direct"] for sample in samples]
    measures = list(_measures([sample.counts for sample in samples]))
    least_z = -NormalDist().inv_cdf(_FALSE_ALARM_RATE / 2 / len(measures))
    shifts = []
    for kind, name, hits in measures:
        effect, z = _compare(hits, sizes)
        if abs(effect) >= _LEAST_EFFECT and abs(z) >= least_z:
            baseline, recent = sum(hits[1:]) / sum(sizes[1:]), hits[0] / sizes[0]
            shifts.append(Shift(kind, name, round(baseline, 4), round(recent, 4), round(z, 1)))
    since, until = samples[0].first_minute * 60, (samples[0].last_minute + 1) * 60
    return Drift("drifting" if shifts else "steady", len(samples), since, until, shifts)


def _newest_first(minutes: Mapping[int, Counts]) -> Iterator[_Sample]:
    """A quiet topic's samples last longer."""
    gathered: list[int] = []
    events = 0
    for minute in sorted((minute for minute, counts in minutes.items() if counts["direct"]), reverse=True):
        if events >= SAMPLE_EVENTS and gathered[0] - minute >= SAMPLE_MINUTES:
            yield _Sample(gathered[-1], gathered[0], total(minutes[each] for each in gathered))
            gathered, events = [], 0
        gathered.append(minute)
        events += minutes[minute]["direct"]
    if events >= SAMPLE_EVENTS:
        yield _Sample(gathered[-1], gathered[0], total(minutes[each] for each in gathered))


def _measures(samples: Sequence[Counts]) -> Iterator[tuple[Literal["label", "risk"], str, list[int]]]:
    """Each counts events, not entities: the entities of one event are no independent draws."""
    for label in sorted({label for counts in samples for label in counts["with_label"]}):
        yield "label", label, [counts["with_label"].get(label, 0) for counts in samples]
    for band, edge in enumerate(RISK_EDGES, start=1):
        yield "risk", str(edge), [sum(counts["risk_bands"][band:]) for counts in samples]


def _compare(hits: Sequence[int], sizes: Sequence[int]) -> tuple[float, float]:
    """The effect size and the normal score of the first share, as one more draw from the others."""
    # On this scale, sampling gives a share the variance 1/n, whatever the share.
    recent, *baseline = (2 * math.asin(math.sqrt(hit / size)) for hit, size in zip(hits, sizes, strict=True))
    mean, freedom = fmean(baseline), len(baseline) - 1
    noise = fmean(1 / size for size in sizes[1:])
    # Traffic comes in bursts and follows the day, so samples differ by more than that.
    spread = max(noise, sum((value - mean) ** 2 for value in baseline) / freedom)
    variance = spread * (1 + 1 / len(baseline)) + max(0, 1 / sizes[0] - noise)
    t_squared = (recent - mean) ** 2 / variance
    # Wallace's approximation of Student's t by a normal score.
    z = (8 * freedom + 1) / (8 * freedom + 3) * math.sqrt(freedom * math.log1p(t_squared / freedom))
    return recent - mean, math.copysign(z, recent - mean)
