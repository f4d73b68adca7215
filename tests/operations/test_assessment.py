"""From two snapshots, ten seconds apart, to a status."""

import io

import pytest
from rich.console import Console

from maskwire.operations.snapshot import Member, Position, Snapshot
from maskwire.operations.status import assess
from maskwire.operations.status_page import show


def snapshot(moment, owners, offsets, rebalancing=False):
    """`owners` has a letter for each partition, or `-`. An offset pair is (committed, end)."""
    members = [
        Member(name, f"worker-{name}", "10.0.0.1", frozenset(("in", p) for p, o in enumerate(owners) if o == name))
        for name in sorted(set(owners) - {"-"})
    ]
    positions = [Position(0, pair[1], pair[1], pair[0]) if isinstance(pair, tuple) else pair for pair in offsets]
    return Snapshot(moment, rebalancing, members, {("in", p): position for p, position in enumerate(positions)})


def status(owners, before, after, owners_before=None, **more):
    return assess("g", snapshot(0, owners_before or owners, before), snapshot(10, owners, after, **more), 256, 900)


def page(found):
    text = io.StringIO()
    show(found, Console(file=text, width=200, markup=False))
    return text.getvalue()


@pytest.mark.parametrize(
    ("owners", "before", "after", "state", "partitions"),
    [
        ("a", [(5, 5)], [(5, 5)], "keeping-up", "ok"),
        ("a", [(5, 5)], [(5, 6)], "keeping-up", "ok"),
        ("a", [(0, 2000)], [(200_000, 202_000)], "keeping-up", "ok"),
        ("a", [(0, 9000)], [(1000, 9500)], "catching-up", "behind"),
        ("a", [(0, 9000)], [(1000, 11_000)], "falling-behind", "behind"),
        ("ab", [(5, 6), (0, 9000)], [(5, 6), (1000, 9000)], "stalled", "stalled behind"),
        ("aa", [(5, 6), (0, 3)], [(5, 6), (1000, 1002)], "stalled", "stalled ok"),
        ("aa", [(5, 6), (0, 9000)], [(5, 6), (1000, 9000)], "catching-up", "behind behind"),
        ("a-", [(5, 5), (5, 9)], [(5, 5), (5, 9)], "stalled", "ok unassigned"),
        ("-", [(None, 9)], [(None, 9)], "no-workers", "unassigned"),
        ("aa", [(5, 5), (5, 5)], [(5, 5), None], "offline", "ok offline"),
        ("a", [Position(0, 5, 8, 5)], [Position(0, 5, 9, 5)], "blocked", "blocked"),
        ("a", [Position(0, 5, 8, 5)], [Position(0, 8, 9, 8)], "keeping-up", "ok"),
        ("-", [Position(7, 9, 9, 5)], [Position(7, 9, 9, 5)], "records-lost", "records-lost"),
        ("a", [Position(0, 6, 6, 5, counted=0)], [Position(0, 6, 6, 5, counted=0)], "keeping-up", "ok"),
    ],
)
def test_the_state_of_the_group_and_of_each_partition(owners, before, after, state, partitions):
    found = status(owners, before, after)
    assert (found.state, [partition.state for partition in found.partitions]) == (state, partitions.split())
    assert page(found).startswith(state.upper().replace("-", " "))


def test_a_partition_that_changed_hands_is_not_stalled():
    found = status("b", [(5, 9)], [(5, 9)], owners_before="a", rebalancing=True)
    assert (found.state, found.partitions[0].state) == ("rebalancing", "behind")


def test_rates_and_the_time_to_catch_up():
    found = status("ab", [(0, 60_000)] * 2, [(3000, 61_000)] * 2)
    assert (found.lag, found.arriving_per_second, found.processed_per_second) == (116_000, 200, 600)
    assert found.seconds_to_catch_up == 290
    assert "in about 5 min" in page(found)
    assert "No more workers are needed" in page(found)


def test_only_workers_with_a_backlog_tell_the_capacity():
    before, after = [(0, 90_000)] + [(0, 0)] * 5, [(2000, 91_000)] + [(1000, 1000)] * 5
    found = status("abbccc", before, after)
    assert [worker.at_full_speed for worker in found.workers] == [True, False, False]
    capacity = found.capacity
    assert (capacity.per_worker_per_second, capacity.workers_to_keep_up, capacity.workers_needed) == (200, 3, 4)
    assert "Scale to 4 workers" in page(found)


def test_the_workers_needed_are_capped_by_the_partitions():
    found = status("ab", [(0, 9000)] * 2, [(1000, 14_000)] * 2)
    assert (found.capacity.workers_wanted, found.capacity.workers_needed, found.seconds_to_catch_up) == (11, 2, None)
    assert "More workers would sit idle" in page(found)


def test_one_hot_partition_is_named():
    found = status("abc", [(0, 9000), (0, 0), (0, 0)], [(1000, 10_500), (0, 0), (0, 0)])
    assert "in:0 alone gets more than a worker can do" in page(found)


@pytest.mark.parametrize(
    ("before", "after", "reason"),
    [
        ((5, 5), (5, 5), "the group is idle"),
        ((0, 3), (500, 502), "none ran at full speed"),
        ((0, 5000), (5000, 5000), "none ran at full speed"),
    ],
)
def test_without_a_lasting_backlog_the_capacity_is_not_guessed(before, after, reason):
    found = status("a", [before], [after])
    assert found.capacity is None
    assert f"cannot tell how many are needed, since {reason}" in page(found)
