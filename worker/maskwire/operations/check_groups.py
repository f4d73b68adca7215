"""Checks of the consumer groups and transactional ids that a worker uses."""

import uuid
from collections.abc import Iterator, Sequence

from confluent_kafka import KafkaException
from confluent_kafka.admin import AclOperation, MemberDescription

from maskwire.kafka.clients import TIMEOUT, Clients
from maskwire.kafka.cluster import Cluster
from maskwire.kafka.errors import Cause, cause_of
from maskwire.operations.findings import Finding, Level, lacking, refused
from maskwire.service.registration import fingerprints, name_and_versions
from maskwire.settings.model import Settings


def check_groups(cluster: Cluster, settings: Settings) -> Iterator[Finding]:
    # A consumer refuses some [kafka] settings that other clients take. Without a subscription it joins nothing.
    Clients("", settings.kafka).reader().close()
    for name in (*_transactional_groups(settings), *([settings.expiry_group] if settings.review else ())):
        try:
            answers = cluster.admin.describe_consumer_groups(
                [name], include_authorized_operations=True, request_timeout=TIMEOUT
            )
            group = answers[name].result()
        except KafkaException as error:
            if cause_of(error.args[0]) is Cause.REFUSED:
                yield refused([AclOperation.READ], f"the group {name}")
            else:
                yield Finding(
                    Level.FAIL, "group", f"cannot describe {name}: {error.args[0].str()}. Look at the brokers"
                )
            continue
        problems = lacking([AclOperation.READ], group.authorized_operations, f"the group {name}")
        if name == settings.group:
            problems += _secrets(name, group.members)
        yield from problems or [Finding(Level.OK, "group", f"may join {name}; members now: {len(group.members)}")]
        if name == settings.group:
            yield from _versions(group.members)


def _versions(members: Sequence[MemberDescription]) -> Iterator[Finding]:
    workers = sorted(map(name_and_versions, (member.client_id for member in members)), key=lambda worker: worker[0])
    yield from (Finding(Level.OK, "workers", f"{name} has {versions}") for name, versions in workers if versions)
    if len({versions for _, versions in workers}) > 1:
        yield Finding(Level.WARN, "workers", "they differ in model or policy. Finish the rollout, or roll it back")


def _transactional_groups(settings: Settings) -> list[str]:
    """Each is also the prefix of a worker's transactional id."""
    return [settings.group or "", *([settings.release_group] if settings.review else ())]


def _secrets(group: str, members: Sequence[MemberDescription]) -> Iterator[Finding]:
    """A worker's client id holds the fingerprint of its secret."""
    theirs = fingerprints(member.client_id for member in members)
    counted = ", ".join(f"{count} with {name}" for name, count in theirs.most_common())
    harm = "so one person gets two pseudonyms. Give every worker the same secret"
    if len(theirs) > 1:
        yield Finding(Level.WARN, "secret", f"the workers of {group} have different secrets ({counted}), {harm}")
    if strangers := len(members) - theirs.total():
        yield Finding(
            Level.WARN,
            "group",
            f"members of {group} without a worker's client.id: {strangers}. "
            "Give other applications their own group, and leave kafka.client.id unset so that secrets can be compared",
        )


def check_transactions(clients: Clients, settings: Settings) -> Iterator[Finding]:
    """Registers ids of its own, since registering a worker's would fence that worker."""
    if settings.delivery == "at-least-once":
        return
    for prefix in _transactional_groups(settings):
        try:
            clients.producer(transactional_id=f"{prefix}-check-{uuid.uuid4().hex}").init_transactions(3 * TIMEOUT)
        except KafkaException as error:
            if cause_of(error.args[0]) is Cause.REFUSED:
                yield refused([AclOperation.WRITE], f"the transactional ids with the prefix {prefix}-")
                continue
            yield Finding(
                Level.FAIL,
                "transactions",
                f"cannot start them: {error.args[0].str()}. Look at the brokers' transaction.* settings; "
                'for a cluster without transactions, set delivery = "at-least-once"',
            )
            return
        yield Finding(Level.OK, "transactions", f"may use ids with the prefix {prefix}-")
