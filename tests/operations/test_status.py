"""`maskwire status` on a real broker."""

import json

import pytest
from confluent_kafka import Producer, TopicPartition

from helpers import maskwire
from maskwire.core.errors import SetupError
from maskwire.kafka.clients import Clients
from maskwire.kafka.cluster import Cluster
from maskwire.operations.snapshot import take_snapshot
from maskwire.operations.status import assess
from maskwire.settings.model import Settings
from real_kafka import wait_for


def look(stage):
    settings = Settings(bootstrap_servers=stage.address, group=stage.group)
    return take_snapshot(Cluster(Clients.of(settings)), stage.group)


def commit(stage, *offsets):
    with stage.consumer() as consumer:
        consumer.commit(offsets=[TopicPartition(stage.input, *pair) for pair in enumerate(offsets)], asynchronous=False)


def test_markers_and_aborted_records_are_no_lag(stage):
    stage.create(stage.input, partitions=3)
    producer = Producer(stage.client | {"transactional.id": f"{stage.group}-upstream"})
    producer.init_transactions()
    for partitions, finish in (((0, 1, 1), producer.commit_transaction), ((0, 1), producer.abort_transaction)):
        producer.begin_transaction()
        for partition in partitions:
            producer.produce(stage.input, b"{}", partition=partition)
        producer.flush()
        finish()
    producer.begin_transaction()
    producer.produce(stage.input, b"{}", partition=2)
    producer.flush()
    commit(stage, 1, 1)
    wait_for(lambda: [p.end for p in look(stage).positions.values()] == [4, 5, 0], "the markers")

    result = maskwire("status", "--bootstrap-servers", stage.address, "--group", stage.group, "--seconds=1", "--json")
    found = json.loads(result.stdout)
    assert [partition["lag"] for partition in found["partitions"]] == [0, 1, 0]
    assert (found["state"], found["lag"], found["lag_is_exact"], found["capacity"]) == ("no-workers", 1, True, None)
    assert stage.committed()[:2] == [1, 1]


@pytest.mark.parametrize("protocol", ["classic", "consumer"])
def test_members_rates_and_a_stall_under_each_protocol(stage, protocol):
    stage.create(stage.input, partitions=2)
    stage.produce(*[b"{}"] * 3000, partition=0)
    with stage.consumer(**{"group.protocol": protocol, "client.id": "slow"}) as member:
        member.subscribe([stage.input])
        wait_for(lambda: (member.poll(0), len(member.assignment()))[1] == 2, "the assignment")
        first = wait_for(lambda: not (seen := look(stage)).rebalancing and seen, "a stable group")
        member.commit(offsets=[TopicPartition(stage.input, 0, 300)], asynchronous=False)
        stage.produce(*[b"{}"] * 100, partition=0)
        second, third = look(stage), look(stage)

    moving = assess(stage.group, first, second, 256, 900)
    assert [(worker.client_id, worker.partitions) for worker in moving.workers] == [("slow", 2)]
    assert (moving.lag, moving.lag_is_exact) == (2800, False)
    assert moving.processed_per_second == pytest.approx(3 * moving.arriving_per_second)
    assert moving.processed_per_second * moving.sample_seconds == pytest.approx(300)
    stuck = assess(stage.group, second, third, 256, 900)
    assert [(p.state, p.worker) for p in stuck.partitions] == [("stalled", "slow"), ("ok", "slow")]


def test_an_unknown_group_is_an_error(stage):
    with pytest.raises(SetupError, match="has no partitions and no offsets"):
        look(stage)
