"""A first connection to Kafka, which says why it failed and what to set."""

import time

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import AdminClient

from maskwire.errors import SetupError
from maskwire.settings.model import Settings
from maskwire.stream.clients import TIMEOUT, admin_client

_SECONDS_A_TRY = 1.0


def connect(settings: Settings) -> AdminClient:
    """Returns once a broker has answered. Raises SetupError: at once if the login or the certificate is refused."""
    errors: list[KafkaError] = []
    admin = admin_client(settings, errors.append)
    where = f"Kafka at {settings.bootstrap_servers}"
    deadline = time.monotonic() + TIMEOUT
    while True:
        try:
            admin.describe_cluster(request_timeout=_SECONDS_A_TRY).result()
        except KafkaException as error:
            admin.poll(0)
            causes = [cause for cause in errors if cause.code() != KafkaError._ALL_BROKERS_DOWN] or [error.args[0]]
        else:
            return admin
        for cause in causes:
            if cause.code() == KafkaError._AUTHENTICATION:
                raise SetupError(
                    f"{where} refused the login. Check sasl.username, sasl.password and sasl.mechanism "
                    f"under [kafka] ({cause.str()})"
                )
            if cause.code() == KafkaError._SSL and "certificate verify failed" in cause.str():
                raise SetupError(
                    f"the certificate of {where} is not trusted. Set ssl.ca.location under [kafka] to the authority "
                    f"that signed it, and use an address that it names ({cause.str()})"
                )
        if time.monotonic() > deadline:
            raise SetupError(
                f"cannot reach {where}. Check the address, and security.protocol under [kafka] ({causes[-1].str()})"
            )
