"""Backfills, rollouts and sorting dead letters out, on a real broker."""

import json
import re
import signal
import time

import pytest

from helpers import maskwire
from real_kafka import header, wait_for


@pytest.fixture
def outside_nohup():
    """Workers inherit an ignored SIGHUP, and respect it."""
    inherited = signal.signal(signal.SIGHUP, signal.SIG_DFL)
    yield
    signal.signal(signal.SIGHUP, inherited)


def finish(worker):
    assert worker.process.wait(120) == 0, worker.log
    return worker.log


def published(stage):
    return sorted(json.loads(record.value())["seq"] for record in stage.read(stage.output))


def test_a_backfill_ends_at_a_time_and_then_at_the_latest_record(stage):
    stage.create(stage.input, partitions=3)
    start = int(time.time() - 1000) * 1000
    for number in range(10):
        stage.produce({"seq": number}, timestamp=start + number * 1000, partition=number % 2)
    window = ["--start", start + 2000, "--until", start + 7000]
    assert maskwire(*stage.flags("--dry-run", *window)).stdout.startswith("dry run: 5 published")
    assert "--start has no effect" not in finish(stage.start(*window))
    assert published(stage) == [2, 3, 4, 5, 6]
    assert "--start has no effect" in finish(stage.start("--start", "earliest", "--until", "latest"))
    assert published(stage) == list(range(2, 10))


def test_a_time_that_is_still_to_come_is_waited_for(stage):
    stage.create(stage.input)
    until = int(time.time() + 12) * 1000
    stage.produce({"seq": 0})
    stage.produce({"seq": 1}, timestamp=until + 1)
    finish(stage.start("--until", until))
    assert (published(stage), time.time() * 1000 >= until) == ([0], True)


@pytest.mark.usefixtures("outside_nohup")
def test_status_and_check_show_a_half_finished_rollout_and_sighup_stops_cleanly(stage):
    stage.create(stage.input, partitions=2)
    workers = [stage.start(), stage.start("--threshold", 0.5, "--profile", "fast")]
    wait_for(lambda: [len(m.assignment.topic_partitions) for m in stage.members()] == [1, 1], "both workers")
    status = ["status", "--bootstrap-servers", stage.address, "--group", stage.group, "--seconds", 1]
    listed = json.loads(maskwire(*status, "--json").stdout)["workers"]
    assert [len({worker[name] for worker in listed}) for name in ("client_id", "model", "policy")] == [2, 2, 2]
    assert "A ROLLOUT IS UNFINISHED" in maskwire(*status).stdout
    checked = maskwire("check", *stage.flags()[1:]).stdout
    assert "WARN  workers      they differ in model or policy" in checked
    own = re.search(r"these settings give (.*)", checked)[1]
    assert checked.count(f" has {own}") == 1

    workers[1].process.send_signal(signal.SIGHUP)
    assert "stopped: " in finish(workers[1])
    assert len(stage.members()) == 1
    assert "ROLLOUT" not in maskwire(*status).stdout


def test_dead_letters_are_listed_replayed_and_discarded_by_reason_without_new_copies(stage):
    stage.create(stage.input)
    stage.produce(b"marmalade", b"marmalade", b"\xff marmalade", {"seq": 3, "text": "ok " * 40})
    stage.drain(limits__max_bytes=100)
    (config := stage.folder / "fixed.toml").write_text('unsure.threshold = 1\nfields.drop = ["seldom"]')

    def replay(*more):
        done = maskwire("replay", *stage.flags("--config", config, *more)[1:])
        assert "marmalade" not in done.stdout + done.stderr and "matched nothing" not in done.stderr
        return done

    def listed():
        return dict(re.findall(r"^([a-z\d-]+) +(\d+) ", replay("--list").stdout, re.MULTILINE))

    assert listed() == {"not-json": "2", "not-utf8": "1", "too-large": "1"}
    assert replay("--discard", "not-jsno").returncode == 2
    assert "2 discarded, 2 kept" in replay("--discard", "not-json").stdout
    assert listed() == {"not-utf8": "1", "too-large": "1"}
    stage.empty(stage.input)
    assert replay("--reason", "too-large").stdout.startswith("replayed: 1 published")
    assert "1 not-utf8" in replay().stdout
    assert (listed(), published(stage)) == ({"not-utf8": "1"}, [3])
    letters = stage.read(stage.dead)
    assert [bool(letter.value()) for letter in letters] == [True] * 4 + [False] * 4
    assert header(letters[-1], "letter") == "0:2"
