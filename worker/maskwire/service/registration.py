"""Which group a review topic serves, and under which secret. A worker that would contradict that does not start."""

import logging
import re
import threading
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple, Self

from pydantic import BaseModel

from maskwire.core.errors import SetupError
from maskwire.kafka.clients import secret_fingerprint
from maskwire.kafka.cluster import Cluster
from maskwire.kafka.delivery import deliver
from maskwire.kafka.state import StateTopic
from maskwire.pipeline.masker import policy_version
from maskwire.policy.pseudonyms import Pseudonyms
from maskwire.settings.model import Settings

log = logging.getLogger(__name__)
_WORKERS_CLIENT_ID = re.compile(r"maskwire-([0-9a-f]{8})-")
_VERSIONS = re.compile(r"(.*)\.model\.(.*)\.policy\.(\w+)")
_HARM = "so one person would get two pseudonyms"


class Registration(BaseModel, frozen=True):
    """`routes` has each input's output. Only a worker whose key id `is_chosen` can change the secret."""

    format: Literal[1] = 1
    group: str
    routes: dict[str, str]
    fingerprint: str
    key_id: int
    is_chosen: bool

    @classmethod
    def of(cls, settings: Settings, secret: bytes) -> Self:
        return cls(
            group=settings.group or "",
            routes={name: settings.output_for(name) or "" for name in settings.input},
            fingerprint=secret_fingerprint(secret),
            key_id=Pseudonyms(secret, settings.key_id).key_id,
            is_chosen=settings.key_id is not None,
        )

    def conflict(self, earlier: Sequence["Registration"]) -> str | None:
        """Gives the reason, and the way out, if this cannot follow the `earlier` ones."""
        if problem := self.route_conflict(earlier[-1]) or self.secret_conflict(earlier[-1]):
            return problem
        if any(other.key_id == self.key_id and other.fingerprint != self.fingerprint for other in earlier):
            return (
                f"the key id {self.key_id} has been used with another secret, {_HARM}. Use that secret, or a new key_id"
            )
        return None

    def route_conflict(self, current: "Registration") -> str | None:
        """Any worker on a review topic may be given any of its verdicts, so all must read and write the same topics."""
        if self.group == current.group or self.routes == current.routes:
            return None
        theirs = ", ".join(f"{source} to {output}" for source, output in current.routes.items())
        return (
            f"the review topic serves the group {current.group}, which publishes {theirs}, so each group would be "
            f"given the other's held events. Give {self.group} a --review topic of its own"
        )

    def secret_conflict(self, current: "Registration") -> str | None:
        same_secret, same_id = self.fingerprint == current.fingerprint, self.key_id == current.key_id
        if (same_secret and same_id) or (self.is_chosen and not same_id):
            return None
        if same_secret:
            return f"the workers of {current.group} use this secret with another key id, {_HARM}. " + (
                f"Set key_id = {current.key_id}"
            )
        return (
            f"the workers of {current.group} have another secret (fingerprint {current.fingerprint}, not "
            f"{self.fingerprint}), {_HARM}. Give this one theirs, or to rotate the secret, set a key_id other than "
            f"{current.key_id}"
        )


def registrations(state: StateTopic) -> list[Registration]:
    """Gives those without a conflict, of which the last is in force. Blocks, and raises as a `Reader` does."""
    accepted: list[Registration] = []
    for value in state.registrations():
        try:
            later = Registration.model_validate_json(value)
        except ValueError:
            raise SetupError(f"{state.topic.name} has a registration that this release cannot read") from None
        if not (accepted and later.conflict(accepted)):
            accepted.append(later)
    return accepted


def verify(own: Registration, state: StateTopic, cluster: Cluster) -> Registration | None:
    """Gives the current registration. Raises SetupError if `own` conflicts with it, or with the group's members."""
    if earlier := registrations(state):
        problem = own.conflict(earlier)
    else:
        # Workers of earlier releases do not register.
        theirs = fingerprints(member.client_id for member in cluster.group(own.group, timeout=5).members)
        differs = theirs and own.fingerprint not in theirs
        problem = f"the workers of {own.group} have another secret, {_HARM}. Give this one theirs" if differs else None
    if problem:
        raise SetupError(problem)
    return earlier[-1] if earlier else None


def register(own: Registration, state: StateTopic, cluster: Cluster, stop: threading.Event) -> None:
    """Makes `own` the current registration. Of two workers that try at once, the first in the log wins.

    Blocks, and raises SetupError as `verify` does.
    """
    if (current := verify(own, state, cluster)) == own:
        return
    deliver(cluster.clients.producer(), [state.registration_record(own.model_dump_json().encode())], stop)
    verify(own, state, cluster)
    if current and current.key_id != own.key_id:
        log.warning("the key id changes from %d to %d: old and new pseudonyms do not join", current.key_id, own.key_id)


def client_id(secret: bytes, name: str) -> str:
    """Gives a worker's `client.id`, by which a group's members show whether they share one secret."""
    return f"maskwire-{secret_fingerprint(secret)}-{name}"


class Versions(NamedTuple):
    """A worker's model and policies. They end its `client.id` in the group, so that `status` and `check` see them."""

    model: str
    policy: str

    @classmethod
    def of(cls, settings: Settings, model: str) -> Self:
        policies = dict.fromkeys(policy_version(settings.policy_for(name)) for name in sorted(settings.input))
        return cls(re.sub(r"[^\w.-]", "_", model, flags=re.ASCII), "_".join(policies))

    def after(self, name: str) -> str:
        return f"{name}.model.{self.model}.policy.{self.policy}"

    def __str__(self) -> str:
        return f"model {self.model} and policy {self.policy}"


def name_and_versions(client_id: str) -> tuple[str, Versions | None]:
    """A worker of release 0.1.0, or one with a `kafka.client.id`, tells no versions."""
    found = _VERSIONS.fullmatch(client_id)
    return (found[1], Versions(found[2], found[3])) if found else (client_id, None)


def fingerprints(client_ids: Iterable[str]) -> Counter[str]:
    """Counts the workers among these clients by the fingerprint of their secret."""
    return Counter(found[1] for name in client_ids if (found := _WORKERS_CLIENT_ID.match(name)))
