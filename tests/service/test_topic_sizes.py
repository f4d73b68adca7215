"""Making topics on a cluster that caps max.message.bytes."""

from concurrent.futures import Future

import pytest
from confluent_kafka import KafkaError, KafkaException

from maskwire.core.errors import SetupError
from maskwire.kafka.clients import Clients
from maskwire.kafka.cluster import Cluster
from maskwire.service.topics import prepare_topics
from maskwire.settings.model import Settings

# Confluent Cloud's default and its cap.
DEFAULT, CAP = 2_097_164, 8_388_608


@pytest.fixture
def prepare(stage, monkeypatch):
    """Gives the limits of the output, review and dead-letter topics. Apache Kafka has no cap, so this adds one."""
    stage.create(stage.input, max_message_bytes=DEFAULT)
    cluster = Cluster(Clients(stage.address))
    create = cluster.admin.create_topics
    names = {"input": stage.input, "output": stage.output, "review": stage.review, "dead_letter": stage.dead}

    def under(cap, code=KafkaError.POLICY_VIOLATION):
        def capped(wanted, **options):
            if int(wanted[0].config.get("max.message.bytes", 0)) <= cap:
                return create(wanted, **options)
            refusal = Future()
            refusal.set_exception(KafkaException(KafkaError(code, f"exceeded max limit of {cap}")))
            return {wanted[0].topic: refusal}

        monkeypatch.setattr(cluster.admin, "create_topics", capped)
        topics = prepare_topics(cluster, Settings(**names, create_topics=True))
        return [topics[name].max_bytes for name in (stage.output, stage.review, stage.dead)]

    return under


@pytest.mark.parametrize(("cap", "taken"), [(2**30, 4 * DEFAULT), (CAP, CAP), (5_000_000, 2**22), (DEFAULT, DEFAULT)])
def test_raw_topics_take_a_size_that_the_brokers_allow(prepare, cap, taken):
    assert prepare(cap) == [DEFAULT, taken, taken]


def test_no_topic_is_made_smaller_than_the_input(prepare, stage):
    stage.create(stage.output)
    with pytest.raises(SetupError, match=f"cannot create {stage.review}: exceeded max limit"):
        prepare(DEFAULT - 1)


def test_another_error_is_not_taken_for_a_cap(prepare, stage):
    with pytest.raises(SetupError, match=f"cannot create {stage.review}"):
        prepare(CAP, KafkaError.REQUEST_TIMED_OUT)
