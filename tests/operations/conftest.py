"""A real broker with TLS, SCRAM and ACLs. The tests administer it over a second, plaintext listener."""

import shutil
import subprocess
import uuid

import pytest
from confluent_kafka.admin import (
    AclBinding,
    AclBindingFilter,
    AclOperation,
    AclPermissionType,
    AdminClient,
    ResourcePatternType,
    ResourceType,
    ScramCredentialInfo,
    ScramMechanism,
    UserScramCredentialUpsertion,
)

from brokers import guarded_broker
from helpers import unavailable
from real_kafka import wait_for


def make_certificate(folder, name):
    """Self-signed, so it is its own authority. Returns its path and that of a key store."""
    key, certificate, store = (folder / f"{name}.{suffix}" for suffix in ("key", "pem", "store"))
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=kafka"
    files = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*command.split(), *files], check=True, capture_output=True)
    store.write_text(key.read_text() + certificate.read_text())
    return certificate, store


class SecuredBroker:
    password = "a-password-that-no-log-may-show"

    def __init__(self, admin_address, address, authority, other_authority):
        self.admin_address, self.address = admin_address, address
        self.authority, self.other_authority = authority, other_authority
        self._admin = AdminClient({"bootstrap.servers": admin_address, "log_level": 0})

    def add_user(self, acls):
        """Each ACL is (operation, resource type, name); a transactional id is a prefix. Returns the user's name."""
        name, allow = f"user-{uuid.uuid4().hex[:8]}", AclPermissionType.ALLOW
        scram = ScramCredentialInfo(ScramMechanism.SCRAM_SHA_512, 4096)
        login = UserScramCredentialUpsertion(name, scram, self.password.encode())
        self._admin.alter_user_scram_credentials([login])[name].result()
        bindings = []
        for operation, kind, resource in acls:
            pattern = "PREFIXED" if kind == "TRANSACTIONAL_ID" else "LITERAL"
            bindings.append(AclBinding(kind, resource, pattern, f"User:{name}", "*", operation, allow))
        for done in self._admin.create_acls(bindings).values():
            done.result()
        # The broker applies the controller's log in order, so it knows the password once it lists the ACLs.
        own = AclBindingFilter(
            ResourceType.ANY, None, ResourcePatternType.ANY, f"User:{name}", None, AclOperation.ANY, allow
        )
        wait_for(lambda: len(self._admin.describe_acls(own).result()) == len(bindings), "the ACLs")
        return name


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    if not shutil.which("openssl"):
        unavailable("the secured broker needs openssl")
    folder = tmp_path_factory.mktemp("secured")
    authority, store = make_certificate(folder, "broker")
    properties = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": store,
        "sasl.enabled.mechanisms": "SCRAM-SHA-512",
        "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": (
            "org.apache.kafka.common.security.scram.ScramLoginModule required;"
        ),
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",
    }
    with guarded_broker("SASL_SSL", "SASL_SSL", properties, folder / "log") as addresses:
        yield SecuredBroker(*addresses, authority, make_certificate(folder, "other")[0])
