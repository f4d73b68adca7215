import pytest

from helpers import outcome_of
from maskwire.stats.counts import count_record, empty_minute, total
from maskwire.stats.report import report

GOOD = {"maskwire.source": b"sms:0:7", "maskwire.entities": b'{"PERSON":2}', "maskwire.risk": b"0.0100"}


def counted(*records):
    minute = empty_minute()
    for offset, headers in enumerate(records):
        count_record(minute, "out", 0, offset, list(dict(headers).items()))
    return minute


def test_the_headers_of_the_real_pipeline_are_counted():
    [send] = outcome_of({"text": "Ola wrote to a@example.org and b@example.org"}).sends
    counts = counted(send.headers)["sources"]["in"]
    assert (counts["entities"], counts["with_label"]) == ({"PERSON": 1, "EMAIL": 2}, {"PERSON": 1, "EMAIL": 1})


def test_doubts_are_counted_apart_from_entities_also_in_a_minute_that_was_stored_without_them():
    minute = counted(GOOD)
    del minute["sources"]["sms"]["doubts"]
    count_record(minute, "out", 0, 1, [*GOOD.items(), ("maskwire.doubts", b"3")])
    counts = total(minute["sources"].values())
    assert (counts["entities"], counts["doubts"]) == ({"PERSON": 4}, 3)


def test_a_record_that_is_read_again_counts_once():
    minute = empty_minute()
    for partition, offset in [(0, 0), (0, 1), (1, 0), (0, 0), (0, 1), (0, 2)]:
        count_record(minute, "out", partition, offset, list(GOOD.items()))
    assert minute["sources"]["sms"]["events"] == 4


@pytest.mark.parametrize("late", ["maskwire.released", "maskwire.replayed"])
def test_a_late_event_is_counted_but_is_no_sample_for_drift(late):
    assert counted(GOOD, GOOD | {late: b"yes"})["sources"]["sms"] == {
        "events": 2,
        "entities": {"PERSON": 4},
        "doubts": 0,
        "direct": 1,
        "with_label": {"PERSON": 1},
        "risk_bands": [0, 0, 1, 0, 0],
    }


@pytest.mark.parametrize(
    "headers",
    [
        {},
        *(GOOD | {"maskwire.source": value} for value in (None, b"\xff:0:1", b"Ola Berg:0:1", b"sms")),
        *(GOOD | {"maskwire.risk": value} for value in (b"nan", b"2", b"-1", b"high")),
        *(GOOD | {"maskwire.entities": value} for value in (b"[]", b"{", b'{"Ola":1}', b'{"A":-1}', b'{"A":"1"}')),
    ],
)
def test_nothing_is_kept_of_a_foreign_record(headers):
    assert counted(headers) == {"sources": {}, "foreign": 1, "offsets": {"out:0": 0}}


@pytest.mark.parametrize(("span", "windows"), [(1, 1), (60, 60), (97, 49), (1440, 96)])
def test_windows_cover_the_span_exactly(span, windows):
    shown = report(dict.fromkeys(range(2000), counted(GOOD, {})), 1990, span)
    source = shown["sources"]["sms"]
    assert (len(shown["window_starts"]), shown["window_starts"][0]) == (windows, (1991 - span) * 60)
    assert source["events"] == sum(window["events"] for window in source["windows"]) == shown["foreign"] == span
