"""`maskwire check`. Its tests of credentials and permissions are in test_secured.py."""

from types import SimpleNamespace

import pytest

from helpers import NAMES, SECRET, ScriptedTagger, maskwire
from maskwire.kafka.clients import secret_fingerprint
from maskwire.kafka.cluster import to_topic
from maskwire.operations.check import run_checks
from maskwire.operations.check_topics import TopicFacts, judge_topics
from maskwire.settings.model import Settings
from real_kafka import wait_for

SAFE = {"cleanup.policy": "delete", "retention.ms": "604800000", "min.insync.replicas": "2"}


@pytest.fixture
def lines(monkeypatch):
    monkeypatch.setattr("maskwire.operations.check.load_tagger", lambda _: ScriptedTagger())
    return lambda **settings: [str(finding) for finding in run_checks(Settings(**{"secret": SECRET} | settings))]


def facts(name, partitions, replicas, in_sync, config, may_alter=True):
    topic = to_topic(SimpleNamespace(name=name, partitions=range(partitions), topic_id=""), config)
    return TopicFacts(topic, replicas, in_sync, int(config["min.insync.replicas"]), may_alter)


def names(stage):
    topics = {"input": stage.input, "output": stage.output, "review": stage.review, "dead_letter": stage.dead}
    return {"bootstrap_servers": stage.address, "group": stage.group} | topics


def problems(lines):
    return [line for line in lines if not line.startswith("ok") and "no replication" not in line]


@pytest.mark.parametrize(
    ("topic", "replicas", "in_sync", "config", "expected"),
    [
        ("out", 3, 2, {}, None),
        ("in", 3, 1, {"cleanup.policy": "compact"}, None),
        ("review", 3, 3, {"retention.ms": "-1"}, None),
        ("out", 1, 1, {}, "WARN no replication for out"),
        ("out", 3, 3, {"min.insync.replicas": "1"}, "WARN min.insync.replicas is 1 for out"),
        ("out", 3, 1, {}, "FAIL too few replicas are in sync for out"),
        ("in", 3, 0, {}, "FAIL too few replicas are in sync for in"),
        ("review", 3, 3, {"cleanup.policy": "compact"}, "WARN review is compacted"),
        ("review", 3, 3, {"retention.ms": "3600000"}, "WARN review keeps records for 1 h"),
        ("dead", 3, 3, {"cleanup.policy": "compact,delete"}, "FAIL dead is compacted"),
    ],
)
def test_what_is_unsafe_about_a_topic(topic, replicas, in_sync, config, expected):
    found = list(judge_topics(Settings(**NAMES), {topic: facts(topic, 1, replicas, in_sync, SAFE | config)}))
    assert [f"{f.level} {f.message}".startswith(expected) for f in found] == [True] * bool(expected)


@pytest.mark.parametrize(
    ("verdict_partitions", "verdict_config", "wording_policy", "expected"),
    [
        (2, {"retention.ms": "-1"}, "compact", None),
        (2, {}, "compact", "FAIL review.verdicts could forget"),
        (2, {"cleanup.policy": "compact"}, "compact", "FAIL review.verdicts could forget"),
        (1, {"retention.ms": "-1"}, "compact", "FAIL review.verdicts has fewer partitions"),
        (2, {"retention.ms": "-1"}, "compact,delete", "WARN review.wordings will forget"),
    ],
)
def test_verdict_and_wording_topics_made_by_hand(verdict_partitions, verdict_config, wording_policy, expected):
    topics = {
        "review": facts("review", 2, 3, 3, SAFE),
        "review.verdicts": facts("review.verdicts", verdict_partitions, 3, 3, SAFE | verdict_config, may_alter=False),
        "review.wordings": facts("review.wordings", 1, 3, 3, SAFE | {"cleanup.policy": wording_policy}),
    }
    found = list(judge_topics(Settings(**NAMES), topics))
    assert [f"{f.level} {f.message}".startswith(expected) for f in found] == [True] * bool(expected)


def test_every_failure_is_reported_at_once(stage):
    stage.create(stage.input)
    stage.create(stage.review, retention_ms=3_600_000)
    flags = stage.flags("--output", stage.input, "--model", "./absent")[1:]
    result = maskwire("check", *flags, secret="")
    assert result.returncode == 2
    expected = [
        f"FAIL  settings     {stage.input} has two roles",
        "FAIL  secret       there is none",
        f"FAIL  topics       {stage.dead} does not exist. Create it",
        f"WARN  replication  no replication for {stage.input}, {stage.review}",
        f"WARN  retention    {stage.review} keeps records for 1 h",
        "FAIL  model        there is no model at ./absent",
        "failures: 4, warnings: 2",
    ]
    found = [line for line in result.stdout.splitlines() if line and not line.startswith("ok")]
    assert [line[: len(start)] for line, start in zip(found, expected, strict=True)] == expected


def test_it_creates_nothing_and_joins_nothing(stage, lines):
    stage.create(stage.input)
    found = lines(**names(stage), create_topics=True)
    assert (problems(found), sum("a worker will create" in line for line in found)) == ([], 6)
    assert [name for name in stage.admin.list_topics(timeout=10).topics if stage.group in name] == [stage.input]
    assert not [group for group in stage.admin.list_consumer_groups().result().valid if stage.group in group.group_id]


def test_workers_with_different_secrets(stage, lines):
    stage.create(stage.input, stage.output, stage.review, stage.dead)

    def member(secret):
        client_id = f"maskwire-{secret_fingerprint(secret.encode())}-1"
        return stage.consumer(**{"client.id": client_id, "group.protocol": "consumer"})

    def join(consumer, members):
        consumer.subscribe([stage.input])
        describe = stage.admin.describe_consumer_groups
        wait_for(lambda: len(describe([stage.group])[stage.group].result().members) == members, "the member")

    with member(SECRET) as first, member("another secret of the tests") as second:
        join(first, 1)
        assert problems(lines(**names(stage))) == []
        [line] = problems(lines(**names(stage), secret="a third secret of the tests"))
        assert "have another secret" in line
        join(second, 2)
        [line] = problems(lines(**names(stage)))
        assert "have different secrets" in line


@pytest.mark.parametrize(("outage", "expected"), [(None, "ok    registry"), (401, "FAIL  registry     the Schema")])
def test_the_registry(registry, lines, outage, expected):
    registry.outage = outage
    assert any(line.startswith(expected) for line in lines(registry={"url": registry.url}))
