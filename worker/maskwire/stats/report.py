"""What the page and the JSON route show."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from maskwire.stats.counts import RISK_EDGES, Counts, Minute, total
from maskwire.stats.drift import BASELINE_SAMPLES, SAMPLE_EVENTS, SAMPLE_MINUTES, Drift, assess

_MOST_WINDOWS = 96


def drift_by_source(minutes: Mapping[int, Minute]) -> dict[str, Drift]:
    return {source: assess(counts) for source, counts in _by_source(minutes).items()}


def report(minutes: Mapping[int, Minute], now: int, span: int) -> dict[str, Any]:
    """Of the `span` minutes that end with the minute `now`. Drift is judged on all minutes."""
    first, width = now - span + 1, -(-span // _MOST_WINDOWS)
    windows = [range(start, min(start + width, now + 1)) for start in range(first, now + 1, width)]
    sources = {}
    for source, counts in _by_source(minutes).items():
        parts = [total(counts[minute] for minute in window if minute in counts) for window in windows]
        sources[source] = {
            **_shown(total(parts)),
            "windows": [_shown(part) for part in parts],
            "drift": asdict(assess(counts)),
        }
    return {
        "window_seconds": width * 60,
        "window_starts": [window.start * 60 for window in windows],
        "risk_edges": RISK_EDGES,
        "drift_needs": {"samples": BASELINE_SAMPLES + 1, "minutes": SAMPLE_MINUTES, "events": SAMPLE_EVENTS},
        "foreign": sum(row["foreign"] for minute, row in minutes.items() if first <= minute <= now),
        "sources": sources,
    }


def _by_source(minutes: Mapping[int, Minute]) -> dict[str, dict[int, Counts]]:
    sources: dict[str, dict[int, Counts]] = defaultdict(dict)
    for minute, row in minutes.items():
        for source, counts in row["sources"].items():
            sources[source][minute] = counts
    return dict(sorted(sources.items()))


def _shown(counts: Counts) -> dict[str, Any]:
    return {
        "events": counts["events"],
        "released_or_replayed": counts["events"] - counts["direct"],
        "entities": dict(sorted(counts["entities"].items())),
        "doubts": counts.get("doubts", 0),
        "risk_bands": counts["risk_bands"],
    }
