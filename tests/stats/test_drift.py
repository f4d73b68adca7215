"""The drift signal, on seeded traffic whose true shares are known."""

import numpy as np
import pytest

from maskwire.stats.drift import assess

LABELS = {"PERSON": 0.4, "PHONE": 0.15, "URL": 0.05, "CARD": 0.002}
RISKS = (0.7, 0.2, 0.07, 0.025, 0.005)


def minute(dice, events, labels=LABELS, risks=RISKS):
    hits = {label: int(dice.binomial(events, share)) for label, share in labels.items()}
    with_label = {label: count for label, count in hits.items() if count}
    bands = dice.multinomial(events, risks).tolist()
    return {"events": events, "entities": with_label, "direct": events, "with_label": with_label, "risk_bands": bands}


def shifted(before, after=5, events=200, **change):
    dice = np.random.default_rng(1)
    return {at: minute(dice, events, **(change if at >= before else {})) for at in range(before + after)}


def quiet(dice, at):
    return minute(dice, int(dice.poisson(15)))


def busy(dice, at):
    return minute(dice, 100_000)


def uneven(dice, at):
    return minute(dice, int(dice.lognormal(5, 1.5)))


def bursty(dice, at):
    """Events are no independent draws: each minute has a mix of its own."""
    return minute(dice, 5000, LABELS | {"PERSON": dice.beta(4, 6), "PHONE": dice.beta(3, 17)})


def cyclic(dice, at):
    return minute(dice, 5000, LABELS | {"PERSON": 0.4 + 0.2 * np.sin(at * 2 * np.pi / 40)})


@pytest.mark.parametrize("traffic", [quiet, busy, uneven, bursty, cyclic])
def test_stationary_traffic_is_steady(traffic):
    dice = np.random.default_rng(0)
    minutes = [traffic(dice, at) for at in range(1200)]
    states = [
        assess(dict(enumerate(minutes[end - history : end]))).state
        for end in range(200, 1200, 7)
        for history in (40, 200)
    ]
    assert "drifting" not in states
    assert states.count("steady") >= len(states) / 2


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"labels": LABELS | {"PERSON": 0.6}}, {("label", "PERSON")}),
        ({"labels": LABELS | {"PHONE": 0}}, {("label", "PHONE")}),
        ({"labels": LABELS | {"SECRET": 0.04}}, {("label", "SECRET")}),
        ({"risks": (0.7, 0.05, 0.07, 0.175, 0.005)}, {("risk", "0.01"), ("risk", "0.05")}),
    ],
)
def test_a_shift_is_signalled_and_named(change, expected):
    drift = assess(shifted(120, **change))
    assert (drift.state, drift.since, drift.until) == ("drifting", 120 * 60, 125 * 60)
    assert {(shift.kind, shift.name) for shift in drift.shifts} == expected


def test_a_shift_gives_both_shares_and_its_direction():
    [shift] = assess(shifted(120, labels=LABELS | {"PERSON": 0.2})).shifts
    assert (shift.baseline, shift.recent) == pytest.approx((0.4, 0.2), abs=0.03)
    assert shift.z < -4


def test_a_significant_but_small_shift_is_steady():
    assert assess(shifted(120, events=10**6, labels=LABELS | {"PERSON": 0.43})).state == "steady"


@pytest.mark.parametrize(
    ("before", "events", "state"), [(30, 200, "drifting"), (25, 200, "collecting"), (120, 10, "collecting")]
)
def test_a_verdict_needs_enough_minutes_and_events(before, events, state):
    assert assess(shifted(before, events=events, labels=LABELS | {"PERSON": 1})).state == state


def test_a_lasting_shift_becomes_the_baseline():
    change = {"labels": LABELS | {"PERSON": 0.8}}
    assert [assess(shifted(1300, after, **change)).state for after in (45, 120)] == ["drifting", "steady"]
