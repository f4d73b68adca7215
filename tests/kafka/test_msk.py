"""Amazon MSK's IAM login, with a stand-in for the signer, on a real broker that ends a session with its token."""

import os
import runpy
import sys
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import pytest
from confluent_kafka import TopicPartition

from brokers import free_port, guarded_broker
from helpers import SECRET, environment, maskwire
from maskwire.core.errors import SetupError
from maskwire.kafka.clients import Clients
from maskwire.kafka.cluster import Cluster
from maskwire.kafka.msk import tokens_for
from maskwire.settings.model import Settings
from maskwire.settings.toml import validate
from real_kafka import Running, Stage, wait_for

SIGNER = "aws_msk_iam_sasl_signer"
STAND_IN = Path(__file__).parent / "stand_in"
signer = SimpleNamespace(**runpy.run_path(str(STAND_IN / f"{SIGNER}.py")))


@pytest.fixture(autouse=True)
def outage(monkeypatch, tmp_path):
    """Puts the stand-in in the signer's place, here and in child processes. It fails while this file exists."""
    monkeypatch.setitem(sys.modules, SIGNER, signer)
    monkeypatch.setenv("PYTHONPATH", str(STAND_IN), prepend=":")
    monkeypatch.setenv("SIGNER_OUTAGE_FILE", str(tmp_path / "outage"))
    tokens_for.cache_clear()
    with patch.dict(os.environ):
        os.environ.pop("AWS_ROLE_SESSION_NAME", None)
        yield tmp_path / "outage"


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    """The addresses of a plaintext listener, for the test's own clients, and of one that asks for a token."""
    properties = {
        "sasl.enabled.mechanisms": "OAUTHBEARER",
        "listener.name.iam.oauthbearer.sasl.jaas.config": (
            "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required "
            'unsecuredLoginStringClaim_sub="broker";'
        ),
        "connections.max.reauth.ms": 3_600_000,
    }
    log_path = tmp_path_factory.mktemp("oauth") / "log"
    with guarded_broker("IAM", "SASL_PLAINTEXT", properties, log_path) as (plain, guarded):
        yield SimpleNamespace(plain=plain, guarded=guarded)


@pytest.fixture
def stage(broker, tmp_path):
    with Stage(broker.plain, tmp_path) as made:
        made.create(made.input)
        yield made


def clients_of(address=None, **kafka):
    login = {"msk_region": "eu-west-1", "kafka": {"security.protocol": "sasl_plaintext"} | kafka}
    return Clients.of(validate(Settings, {"bootstrap_servers": address} | login))


def test_a_worker_and_clients_that_nobody_polls_outlive_their_tokens(broker, stage):
    flags = stage.flags("--create-topics", "--bootstrap-servers", broker.guarded)
    login = {"MASKWIRE_MSK_REGION": "eu-west-1", "MASKWIRE_KAFKA__SECURITY_PROTOCOL": "sasl_plaintext"}
    env = environment(**login, MASKWIRE_SECRET=SECRET, MASKWIRE_PROFILE="fast", MASKWIRE_TAGGER__THREADS="1")
    worker = stage.keep(Running([sys.executable, "-m", "maskwire", *flags], stage.folder / "log", env))
    stage.workers.append(worker)
    clients = clients_of(broker.guarded)
    cluster, producer = Cluster(clients), clients.producer(transactional_id=stage.group)
    producer.init_transactions(30)
    with closing(clients.reader()) as reader:
        stage.produce({"text": "write to ola@example.org"})
        stage.wait_until_drained()
        time.sleep(signer.LIFE_SECONDS)

        producer.begin_transaction()
        producer.produce(stage.input, b'{"text": "write to eva@example.org"}')
        producer.commit_transaction(30)
        # The commit returns before its marker is written, and until then the watermark leaves the event out.
        wait_for(lambda: stage.is_running() and len(stage.read(stage.output)) == 2, "the second event")
        assert reader.get_watermark_offsets(TopicPartition(stage.input, 0), 30)[1] >= 2
    assert cluster.topic(stage.input).partitions == 1
    worker.stop()
    assert [message.value() for message in stage.read(stage.output)] == [b'{"text":"write to <EMAIL>"}'] * 2
    assert "SASL" not in worker.log


def test_in_an_outage_clients_get_the_old_token_and_soon_ask_again(outage, monkeypatch, caplog):
    now = 1_800_000_000
    monkeypatch.setattr(time, "time", lambda: now)
    tokens = tokens_for("eu-west-1")
    first, _ = tokens.current()
    outage.touch()
    now += 3600
    assert tokens.current() == tokens.current() == (first, now + 5)
    [warning] = caplog.messages
    assert "cannot get a token" in warning
    assert "hush" not in warning
    outage.unlink()
    now += 5
    assert tokens.current()[0] != first


@pytest.mark.parametrize(("given", "expected"), [(None, "maskwire"), ("ours", "ours")])
def test_an_assumed_role_keeps_one_session_name(given, expected):
    if given:
        os.environ["AWS_ROLE_SESSION_NAME"] = given
    tokens_for("eu-west-1")
    assert os.environ["AWS_ROLE_SESSION_NAME"] == expected


def test_a_refused_token_is_blamed_on_the_aws_identity(broker, monkeypatch):
    monkeypatch.setattr(signer.MSKAuthTokenProvider, "generate_auth_token", lambda _: ("bad", time.time() * 2000))
    with pytest.raises(SetupError, match=r"refused the login\. Check msk_region"):
        Cluster(clients_of(broker.guarded))


def test_without_a_token_a_command_says_why_and_exits(outage, tmp_path):
    outage.touch()
    (tmp_path / "msk.toml").write_text('msk_region = "eu-west-1"')
    done = maskwire(
        "status", "--config", tmp_path / "msk.toml", f"--bootstrap-servers=127.0.0.1:{free_port()}", "--group=g"
    )
    assert done.returncode == 2
    assert "cannot get a token for Amazon MSK in eu-west-1" in done.stderr
    assert "hush" not in done.stderr


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, SIGNER, None)
    with pytest.raises(SetupError, match=r"msk_region needs .*msk"):
        clients_of().reader()


def test_the_region_alone_asks_for_tls_and_a_token():
    expected = {"security.protocol": "sasl_ssl", "sasl.mechanism": "OAUTHBEARER"}
    assert validate(Settings, {"msk_region": "eu-west-1"}).kafka == expected


@pytest.mark.parametrize(
    "kafka", [{"sasl.mechanism": "PLAIN"}, {"sasl.mechanisms": "SCRAM-SHA-512"}, {"security.protocol": "ssl"}]
)
def test_another_login_beside_the_region_is_refused(kafka):
    with pytest.raises(SetupError, match=f"msk_region.*kafka.{next(iter(kafka))}"):
        clients_of(**kafka)
