"""Tests what a worker needs. Writes no record, creates no topic, joins no group and fences no worker."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from maskwire.codecs.choose import codec_for
from maskwire.core.errors import BadInputError, MaskwireError
from maskwire.detect.taggers.loading import load_tagger
from maskwire.kafka.clients import Clients, secret_fingerprint
from maskwire.kafka.cluster import Cluster
from maskwire.operations.check_groups import check_groups, check_transactions
from maskwire.operations.check_state import check_state
from maskwire.operations.check_topics import check_topics
from maskwire.operations.findings import Finding, Level
from maskwire.pipeline.masker import Masker
from maskwire.service.registration import Versions
from maskwire.service.topics import check_names
from maskwire.settings.loading import HOW_TO_MAKE_A_SECRET, SHORTEST_GOOD_SECRET, read_secret
from maskwire.settings.model import Settings

# The highest schema id there can be. A working registry answers that it has no such schema.
_FRAME_OF_NO_SCHEMA = b"\0\x7f\xff\xff\xff"


def run_checks(settings: Settings) -> Iterator[Finding]:
    """Gives each finding as soon as it is made. A failure ends only the checks that depend on it."""
    yield from _reporting("settings", _names(settings))
    yield from _reporting("secret", _secret(settings))
    if settings.bootstrap_servers:
        yield from _reporting("kafka", _kafka(settings))
    if settings.registry:
        yield from _reporting("registry", _registry(settings))
    yield from _reporting("model", _model(settings))


def _reporting(subject: str, findings: Iterable[Finding]) -> Iterator[Finding]:
    try:
        yield from findings
    except MaskwireError as error:
        yield Finding(Level.FAIL, subject, str(error))


def _names(settings: Settings) -> Iterator[Finding]:
    check_names(settings)
    yield Finding(Level.OK, "settings", "every topic is named and has one role")
    if settings.delivery == "at-least-once":
        advice = "Use exactly-once if the cluster has transactions"
        yield Finding(Level.WARN, "settings", f"delivery is at-least-once, so a crash can repeat records. {advice}")


def _secret(settings: Settings) -> Iterator[Finding]:
    secret = read_secret(settings)
    if secret is None:
        yield Finding(Level.FAIL, "secret", f"there is none. Give every worker the same one: {HOW_TO_MAKE_A_SECRET}")
    elif len(secret) < SHORTEST_GOOD_SECRET:
        yield Finding(Level.WARN, "secret", f"it is short enough to guess. Make a better one: {HOW_TO_MAKE_A_SECRET}")
    else:
        yield Finding(Level.OK, "secret", f"its fingerprint is {secret_fingerprint(secret)}")


def _kafka(settings: Settings) -> Iterator[Finding]:
    cluster = Cluster(Clients.of(settings))
    protocol = settings.kafka.get("security.protocol", "plaintext").lower()
    yield Finding(Level.OK, "kafka", f"connected to {settings.bootstrap_servers} over {protocol}")
    if protocol == "sasl_plaintext":
        yield Finding(Level.WARN, "kafka", "the login and raw events travel unencrypted. Use sasl_ssl")
    if settings.kafka.get("enable.ssl.certificate.verification", "true").lower() in ("false", "f", "0"):
        advice = "Set ssl.ca.location, and remove enable.ssl.certificate.verification"
        yield Finding(Level.WARN, "kafka", f"the brokers' certificates are not verified. {advice}")
    checks = {"topics": check_topics(cluster, settings)}
    if settings.group:
        checks |= {
            "group": check_groups(cluster, settings),
            "transactions": check_transactions(cluster.clients, settings),
        }
    failed = False
    for subject, findings in checks.items():
        for finding in _reporting(subject, findings):
            failed |= finding.level is Level.FAIL
            yield finding
    if settings.group and settings.review and not failed and (secret := _readable_secret(settings)):
        yield from _reporting("state", check_state(cluster, settings, secret))


def _readable_secret(settings: Settings) -> bytes | None:
    with suppress(MaskwireError):
        return read_secret(settings)
    return None


def _registry(settings: Settings) -> Iterator[Finding]:
    with suppress(BadInputError):
        codec_for("json", settings.registry, "check").decode(_FRAME_OF_NO_SCHEMA, ())
    yield Finding(Level.OK, "registry", "it answers requests for schemas")


def _model(settings: Settings) -> Iterator[Finding]:
    tagger = load_tagger(settings)
    for topic in ("", *settings.topics):
        Masker(settings, tagger, b"", topic).detect(["Hi Maria, your parcel is on its way"])
    yield Finding(Level.OK, "model", f"{tagger.version} loads and tags on {tagger.device}")
    if settings.input:
        yield Finding(Level.OK, "policy", f"these settings give {Versions.of(settings, tagger.version)}")
