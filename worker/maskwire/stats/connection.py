"""The `[kafka]` settings, which are librdkafka's, as Faust's."""

import ssl
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from faust.auth import SASLCredentials, SSLCredentials

from maskwire.core.errors import SetupError
from maskwire.settings.model import Settings

_MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")
_SECURITY = ("security.", "ssl.", "sasl.", "enable.ssl.", "enable.sasl.")
_TRANSLATED = {
    "security.protocol",
    "sasl.mechanism",
    "sasl.mechanisms",
    "sasl.username",
    "sasl.password",
    "ssl.ca.location",
    "ssl.ca.pem",
    "ssl.certificate.location",
    "ssl.key.location",
    "ssl.key.password",
    "ssl.cipher.suites",
    "ssl.endpoint.identification.algorithm",
    "enable.ssl.certificate.verification",
}


def connection_settings(settings: Settings) -> dict[str, Any]:
    """Raises SetupError for a security setting that aiokafka cannot honour. Those for tuning are left out."""
    kafka = settings.kafka
    if settings.msk_region:
        raise SetupError("maskwire stats cannot use Amazon MSK's IAM login. Give it a SCRAM user, and no msk_region")
    if unknown := sorted(name for name in kafka if name.startswith(_SECURITY) and name not in _TRANSLATED):
        raise SetupError(
            f"maskwire stats cannot honour kafka.{', kafka.'.join(unknown)}: Faust's client has no such setting. "
            f"It takes {', '.join(sorted(_TRANSLATED))}"
        )
    # librdkafka lets an address name its protocol.
    servers = [server.strip().rpartition("://")[2] for server in (settings.bootstrap_servers or "").split(",")]
    return {
        "broker": [f"kafka://{server}" for server in servers if server],
        "broker_client_id": kafka.get("client.id", "maskwire-stats"),
        "broker_credentials": _credentials(kafka),
    }


def _credentials(kafka: Mapping[str, str]) -> Any:
    protocol = kafka.get("security.protocol", "plaintext").lower()
    if protocol not in ("plaintext", "ssl", "sasl_plaintext", "sasl_ssl"):
        raise SetupError("kafka.security.protocol must be plaintext, ssl, sasl_plaintext or sasl_ssl")
    context = _tls_context(kafka) if protocol.endswith("ssl") else None
    if not protocol.startswith("sasl"):
        return SSLCredentials(context) if context else None
    mechanism = kafka.get("sasl.mechanism", kafka.get("sasl.mechanisms", "GSSAPI")).upper()
    if mechanism not in _MECHANISMS:
        raise SetupError(
            f"maskwire stats cannot log in with {mechanism}; sasl.mechanism may be {', '.join(_MECHANISMS)}"
        )
    username, password = kafka.get("sasl.username"), kafka.get("sasl.password")
    if not username or not password:
        raise SetupError(f"{mechanism} needs kafka.sasl.username and kafka.sasl.password")
    return SASLCredentials(username=username, password=password, mechanism=mechanism, ssl_context=context)


def _tls_context(kafka: Mapping[str, str]) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if kafka.get("ssl.endpoint.identification.algorithm", "https").lower() == "none":
        context.check_hostname = False
    if kafka.get("enable.ssl.certificate.verification", "true").lower() in ("false", "f", "0"):
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    if "ssl.key.location" in kafka and "ssl.certificate.location" not in kafka:
        raise SetupError("kafka.ssl.key.location needs kafka.ssl.certificate.location")
    blamed = "ssl.ca.location or ssl.ca.pem"
    try:
        _trust(context, kafka.get("ssl.ca.location", "probe"), kafka.get("ssl.ca.pem"))
        blamed = "ssl.certificate.location, ssl.key.location or ssl.key.password"
        if certificate := kafka.get("ssl.certificate.location"):
            # Without a password, OpenSSL would ask for one on the terminal.
            context.load_cert_chain(certificate, kafka.get("ssl.key.location"), kafka.get("ssl.key.password", ""))
        blamed = "ssl.cipher.suites"
        if ciphers := kafka.get("ssl.cipher.suites"):
            context.set_ciphers(ciphers)
    except (OSError, ValueError, TypeError) as error:
        raise SetupError(f"the [kafka] setting {blamed} is wrong: {error}") from None
    return context


def _trust(context: ssl.SSLContext, location: str, pem: str | None) -> None:
    if pem:
        context.load_verify_locations(cadata=pem)
    if location == "probe":
        if not pem:
            context.load_default_certs()
    elif Path(location).is_dir():
        context.load_verify_locations(capath=location)
    else:
        context.load_verify_locations(cafile=location)
