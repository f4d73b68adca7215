import time
from contextlib import closing
from types import SimpleNamespace

from maskwire.kafka.clients import Clients
from maskwire.stream import rotation
from maskwire.stream.consumer import GroupConsumer
from maskwire.stream.rotation import Rotation


def rotation_of(lagging):
    made = Rotation(lambda: set(lagging) - made.resting, now=0)
    return made


def test_a_partition_rests_until_the_others_have_had_their_turns():
    turns, resting = rotation_of("abc"), []
    for second, served in enumerate("aaabbbcccaaa", 1):
        turns.note_read(served, is_full=True, now=second)
        resting.append("".join(sorted(turns.resting)))
    assert resting == ["", "", "a", "a", "a", "ab", "ab", "ab", "", "", "", "a"]


def test_none_rests_if_the_others_have_no_lag():
    turns = rotation_of("a")
    turns.note_read("a", is_full=True, now=60)
    assert not turns.resting


def test_none_rests_while_the_consumer_keeps_up():
    turns = rotation_of("ab")
    for tenth in range(200):
        turns.note_read("a", is_full=tenth % 10 == 0, now=tenth / 10)
        assert not turns.resting


def test_a_partition_that_gives_nothing_holds_up_no_other():
    turns = rotation_of("ab")
    turns.note_read("a", is_full=True, now=3)
    turns.note_read("", is_full=False, now=3.1)
    assert turns.resting == {"a"}
    turns.note_read("", is_full=False, now=3.4)
    assert not turns.resting


def test_a_rest_ends_at_once_when_the_others_are_read_to_their_end():
    lagging = {"a", "b"}
    turns = rotation_of(lagging)
    turns.note_read("a", is_full=True, now=3)
    assert turns.resting == {"a"}
    lagging.remove("b")
    turns.note_read("b", is_full=False, now=3.05)
    assert not turns.resting


def test_slow_fetches_do_not_start_the_round_again():
    turns = rotation_of("abcd")
    for turn, served in enumerate(("a", "ba", "ca"), 1):
        turns.note_read(served, is_full=True, now=turn * 5)
        assert turns.resting == set("abc"[:turn])
        turns.note_read("", is_full=False, now=turn * 5 + 1)


def test_a_blocked_partition_does_not_keep_the_round_from_ending():
    turns = rotation_of("ab")
    turns.note_read("ac", is_full=True, now=3)
    assert turns.resting == {"a"}
    turns.note_read("c", is_full=True, now=6)
    assert not turns.resting


def test_a_turn_lasts_until_a_slow_handler_has_read_something():
    turns = rotation_of("abc")
    for second, served in ((3, "a"), (30, ""), (60, ""), (90, "b")):
        turns.note_read(served, is_full=True, now=second)
    assert turns.resting == {"a", "b"}


def test_every_partition_of_a_backlog_moves_and_gives_each_record_once(stage, monkeypatch):
    monkeypatch.setattr(rotation, "_SECONDS_A_TURN", 0.2)
    partitions, each = 3, 40_000
    stage.create(stage.input, partitions=partitions)
    for partition in range(partitions):
        stage.produce(*[b"x" * 200] * each, partition=partition)
    clients, read = Clients(stage.address), []
    members = clients.member(stage.group), clients.member(stage.group)
    with closing(GroupConsumer(members, SimpleNamespace(position=lambda _: 0))) as consumer:
        consumer.subscribe([stage.input])
        while len(read) < partitions * each:
            read += [(item.record.partition, item.record.offset) for item in consumer.read(100, 0.01) if item.record]
            time.sleep(0.004)
    first_end = [offset for _, offset in read].index(each - 1)
    assert {partition for partition, _ in read[:first_end]} == set(range(partitions))
    for partition in range(partitions):
        assert [offset for own, offset in read if own == partition] == list(range(each))
