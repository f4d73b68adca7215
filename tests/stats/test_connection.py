"""librdkafka's security settings, as aiokafka gets them."""

import shutil
import ssl
import subprocess
from contextlib import suppress

import pytest
from faust.transport.drivers.aiokafka import credentials_to_aiokafka_auth

from helpers import unavailable
from maskwire import SetupError
from maskwire.settings.model import Settings
from maskwire.stats.connection import connection_settings

LOGIN = {"sasl.mechanism": "SCRAM-SHA-512", "sasl.username": "stats", "sasl.password": "hush"}


def for_aiokafka(kafka):
    translated = connection_settings(Settings(bootstrap_servers="broker:9093", kafka=kafka))
    return credentials_to_aiokafka_auth(translated["broker_credentials"])


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    """A self-signed certificate for the host `broker`, and its key, whose password is `hush`."""
    if not shutil.which("openssl"):
        unavailable("making a certificate needs openssl")
    folder = tmp_path_factory.mktemp("tls")
    arguments = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=broker -passout pass:hush"
    files = "-addext subjectAltName=DNS:broker -keyout key -out certificate"
    subprocess.run(["openssl", *arguments.split(), *files.split()], cwd=folder, check=True, capture_output=True)
    return folder / "certificate", folder / "key"


def handshake(pair, host, kafka):
    """The certificate that the server was shown, if any."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*pair, "hush")
    context.load_verify_locations(pair[0])
    context.verify_mode = ssl.CERT_OPTIONAL
    up, down = ssl.MemoryBIO(), ssl.MemoryBIO()
    server = context.wrap_bio(up, down, server_side=True)
    client = for_aiokafka({"security.protocol": "SSL"} | kafka)["ssl_context"].wrap_bio(down, up, server_hostname=host)
    for side in (client, server) * 3:
        with suppress(ssl.SSLWantReadError):
            side.do_handshake()
    return server.getpeercert()


def test_every_address_is_passed_on():
    translated = connection_settings(Settings(bootstrap_servers="a:1, SSL://b:2,[::1]:3", kafka={"linger.ms": 5}))
    assert translated["broker"] == ["kafka://a:1", "kafka://b:2", "kafka://[::1]:3"]


@pytest.mark.parametrize("protocol", ["sasl_plaintext", "SASL_SSL"])
def test_a_login_is_translated(protocol):
    given = dict(for_aiokafka({"security.protocol": protocol} | LOGIN))
    assert (given.pop("ssl_context") is not None) == (protocol == "SASL_SSL")
    assert list(given.values()) == [protocol.upper(), *LOGIN.values()]


def test_the_broker_is_verified_unless_that_is_turned_off(pair):
    trust = {"ssl.ca.location": pair[0]}
    for host, kafka in (("broker", {}), ("impostor", trust)):
        with pytest.raises(ssl.SSLCertVerificationError):
            handshake(pair, host, kafka)
    for host, kafka in (
        ("broker", trust),
        ("broker", {"ssl.ca.pem": pair[0].read_text()}),
        ("impostor", trust | {"ssl.endpoint.identification.algorithm": "none"}),
        ("impostor", {"enable.ssl.certificate.verification": False}),
    ):
        assert handshake(pair, host, kafka) is None


def test_a_client_certificate_is_shown(pair):
    kafka = {"ssl.ca.location": pair[0], "ssl.certificate.location": pair[0], "ssl.key.location": pair[1]}
    assert handshake(pair, "broker", kafka | {"ssl.key.password": "hush"})["subject"] == ((("commonName", "broker"),),)
    with pytest.raises(SetupError, match=r"ssl\.key\.password"):
        handshake(pair, "broker", kafka)


@pytest.mark.parametrize(
    ("kafka", "named"),
    [
        ({"ssl.keystore.password": "hush"}, "kafka.ssl.keystore.password"),
        ({"sasl.oauthbearer.client.secret": "hush"}, "kafka.sasl.oauthbearer.client.secret"),
        ({"security.protocol": "hush"}, "kafka.security.protocol"),
        ({"security.protocol": "sasl_ssl"}, "GSSAPI"),
        ({"security.protocol": "sasl_ssl", "sasl.mechanisms": "PLAIN", "sasl.password": "hush"}, "sasl.username"),
        ({"security.protocol": "ssl", "ssl.ca.location": "no-such-file"}, "ssl.ca.location"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(kafka, named):
    with pytest.raises(SetupError, match=named) as refusal:
        for_aiokafka(kafka)
    assert "hush" not in str(refusal.value)


def test_amazons_iam_login_is_refused_by_name():
    with pytest.raises(SetupError, match="maskwire stats cannot use Amazon MSK's IAM login"):
        connection_settings(Settings(bootstrap_servers="broker:9098", msk_region="eu-west-1"))
