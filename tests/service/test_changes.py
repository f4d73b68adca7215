"""Topics, secrets and groups change around workers. They go on rightly, or stop and say why."""

import json

from helpers import maskwire
from maskwire.core.records import Topic
from maskwire.pipeline.formats.verdicts import Verdict
from real_kafka import header, wait_for

HELD = {"text": "Ευχαριστούμε, Όλγα, για την παραγγελία"}
OTHER_SECRET = "another secret that only the tests use"


def test_an_input_that_is_made_again_is_read_whole_once_the_loss_is_accepted(stage):
    stage.create(stage.input, partitions=2)
    stage.produce(*({"seq": n} for n in range(100)), partition=0)
    worker = stage.start(profile="fast")
    stage.wait_until_drained()
    stage.delete(stage.input)
    stage.create(stage.input)
    stage.produce(*({"seq": n} for n in range(100, 250)))
    assert (worker.process.wait(60), "deleted" in worker.log.splitlines()[-1]) == (1, True)

    for command in ("run", "check"):
        result = maskwire(command, *stage.flags()[1:])
        said = result.stdout + result.stderr
        assert (result.returncode > 0, "deleted and made again" in said, "--skip-lost-offsets" in said) == (True,) * 3
    stage.drain("--skip-lost-offsets", profile="fast")
    assert [json.loads(message.value())["seq"] for message in stage.read(stage.output)] == list(range(250))

    # The old topic had this partition too.
    stage.grow(stage.input, 2)
    stage.produce({"seq": 250}, partition=1)
    stage.drain(profile="fast")
    assert len(stage.read(stage.output)) == 251


def test_a_verdict_on_a_partition_that_is_gone_blocks_no_release(stage):
    stage.create(stage.input)
    stage.create(f"{stage.review}.verdicts", partitions=3, retention_ms=-1)
    verdict = Verdict(item="2-0", source=f"{stage.input}:0:0", kind="held", queued_at=1, action="approve", by="ola")
    stage.produce(verdict.to_send(Topic("")).value, topic=f"{stage.review}.verdicts", partition=2)
    stage.start(profile="fast").wait_for_log("ready")
    stage.wait_until_drained(f"{stage.review}.verdicts", f"{stage.review}.releases")
    assert [header(letter, "reason") for letter in stage.read(stage.dead)] == ["review-record-gone"]


def test_a_deleted_output_stops_the_worker_before_it_commits_more(stage):
    stage.create(stage.input)
    stage.produce({"seq": 0})
    worker = stage.start(profile="fast")
    stage.wait_until_drained()
    stage.delete(stage.output)
    stage.produce({"seq": 1})
    assert worker.process.wait(45) == 1
    assert f"{stage.output} was deleted" in worker.log.splitlines()[-1]
    assert stage.committed() == [1]


def test_another_secret_is_refused_unless_it_comes_with_a_new_key_id(stage):
    def refusal(command, **options):
        result = maskwire(command, *stage.flags()[1:], **options)
        assert result.returncode == 2
        return result.stdout + result.stderr

    stage.create(stage.input)
    stage.produce({"user_id": "ola"})
    first = stage.start(key_id=11, profile="fast")
    stage.wait_until_drained()
    second = stage.start(secret=OTHER_SECRET, profile="fast")
    assert (second.process.wait(60), "another secret" in second.log, "assigned" in second.log) == (2, True, False)
    assert all("another secret" in refusal(command, secret=OTHER_SECRET) for command in ("check", "replay"))

    rotated = stage.start(secret=OTHER_SECRET, key_id=12, profile="fast")
    rotated.wait_for_log("the key id changes from 11 to 12")
    wait_for(lambda: len(stage.members()) == 2, "both workers")
    status = maskwire("status", *stage.flags()[1:5], "--seconds", 1, "--json")
    assert json.loads(status.stdout)["state"] == "mixed-secrets"
    first.stop()
    stage.produce({"user_id": "ola"})
    stage.wait_until_drained()
    rotated.stop()
    assert [json.loads(message.value())["user_id"][:3] for message in stage.read(stage.output)] == ["k11", "k12"]
    assert "another secret" in refusal("run")
    stranger = stage.start(secret="a third secret that only the tests use", key_id=11)
    assert (stranger.process.wait(60), "has been used with another secret" in stranger.log) == (2, True)


def test_a_review_topic_serves_one_groups_inputs(stage):
    other = [f"--{name}={stage.group}-other-{name}" for name in ("group", "input", "output")]
    stage.create(stage.input, other[1].partition("=")[2])
    stage.produce(HELD)
    stage.drain(profile="fast")
    second = stage.start(*other, queue__expire_after_hours=0.0001, profile="fast")
    assert (second.process.wait(30), "a --review topic of its own" in second.log) == (2, True)
    assert "a --review topic of its own" in maskwire("check", *stage.flags(*other)[1:]).stdout
    assert stage.read(stage.dead) == []


def test_items_in_partitions_added_to_the_review_topic_are_released(stage):
    stage.create(stage.input, stage.output)
    worker = stage.start(queue__expire_after_hours=0.0001, kafka__topic_metadata_refresh_interval_ms=500)
    worker.wait_for_log("ready")
    stage.grow(stage.review, 3)
    sent = []

    def reaches_a_new_partition():
        sent.append(stage.produce(HELD, key=f"user-{len(sent)}"))
        return any(message.partition() for message in stage.read(stage.review))

    wait_for(reaches_a_new_partition, "an item in a new partition")
    wait_for(lambda: stage.is_running() and len(stage.read(stage.output)) >= len(sent), "every release", 45)
    assert sorted(header(m, "source") for m in stage.read(stage.output)) == sorted(
        f"{stage.input}:0:{offset}" for offset in range(len(sent))
    )
