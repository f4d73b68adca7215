"""The one place that says what each of the client's errors means."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum, auto

from confluent_kafka import KafkaError, KafkaException

from maskwire.core.errors import MaskwireError, SetupError, UnavailableError, WorkerError


class Cause(Enum):
    END_OF_PARTITION = auto()
    # Trying again is of no use until a setting or an ACL is mended.
    REFUSED = auto()
    # The client cannot be used any more, or Kafka will never take this record.
    FATAL = auto()
    OFFSET_LOST = auto()
    NO_SUCH_TOPIC = auto()
    # The group moved on under a commit, which is routine while workers join and leave.
    REBALANCE = auto()
    PASSING = auto()


_CODES = {
    Cause.END_OF_PARTITION: "_PARTITION_EOF",
    Cause.REFUSED: "TOPIC_AUTHORIZATION_FAILED GROUP_AUTHORIZATION_FAILED CLUSTER_AUTHORIZATION_FAILED "
    "TRANSACTIONAL_ID_AUTHORIZATION_FAILED INCONSISTENT_GROUP_PROTOCOL INVALID_SESSION_TIMEOUT",
    Cause.FATAL: "_FATAL _FENCED MSG_SIZE_TOO_LARGE RECORD_LIST_TOO_LARGE INVALID_RECORD INVALID_TIMESTAMP "
    "UNSUPPORTED_COMPRESSION_TYPE UNSUPPORTED_FOR_MESSAGE_FORMAT POLICY_VIOLATION",
    Cause.OFFSET_LOST: "_AUTO_OFFSET_RESET OFFSET_OUT_OF_RANGE",
    Cause.NO_SUCH_TOPIC: "UNKNOWN_TOPIC_OR_PART _UNKNOWN_TOPIC _UNKNOWN_PARTITION",
    Cause.REBALANCE: "ILLEGAL_GENERATION UNKNOWN_MEMBER_ID REBALANCE_IN_PROGRESS",
}
_CAUSES = {getattr(KafkaError, name): cause for cause, names in _CODES.items() for name in names.split()}


def cause_of(error: KafkaError) -> Cause:
    """Says what a client's error means. One that is neither listed nor fatal will pass."""
    return _CAUSES.get(error.code(), Cause.FATAL if error.fatal() else Cause.PASSING)


def failure(error: KafkaError, problem: str) -> MaskwireError:
    """Gives the error to raise: SetupError for a refusal, WorkerError if fatal, and else UnavailableError."""
    kinds = {Cause.REFUSED: SetupError, Cause.FATAL: WorkerError}
    return kinds.get(cause_of(error), UnavailableError)(f"{problem}: {error.str()}")


@contextmanager
def failing_as(problem: str) -> Iterator[None]:
    """Raises the `failure` of any KafkaException in the block."""
    try:
        yield
    except KafkaException as error:
        raise failure(error.args[0], problem) from None
