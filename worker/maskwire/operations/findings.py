"""What `maskwire check` finds."""

from collections.abc import Collection, Iterable
from enum import StrEnum
from typing import NamedTuple

from confluent_kafka.admin import AclOperation


class Level(StrEnum):
    """A worker would not start or would stop on a failure. It runs in spite of a warning."""

    OK = "ok"
    WARN = "WARN"
    FAIL = "FAIL"


class Finding(NamedTuple):
    """Unless it is ok, the message ends with what to do."""

    level: Level
    subject: str
    message: str

    def __str__(self) -> str:
        return f"{self.level:<5} {self.subject:<12} {' '.join(self.message.split())}"


def refused(operations: Iterable[AclOperation], resource: str) -> Finding:
    names = " and ".join(operation.name.title().replace("_", "") for operation in operations)
    return Finding(Level.FAIL, "permissions", f"this user lacks {names} on {resource}. Grant it")


def lacking(needed: Iterable[AclOperation], granted: Collection[AclOperation] | None, resource: str) -> list[Finding]:
    """`granted` is as a broker reports it."""
    if granted is None:
        advice = "Compare its ACLs with docs/security.md"
        return [Finding(Level.WARN, "permissions", f"the brokers do not tell what is allowed on {resource}. {advice}")]
    missing = [operation for operation in needed if operation not in granted]
    return [refused(missing, resource)] if missing else []
