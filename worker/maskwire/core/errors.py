"""Errors, split by what the caller does next. No message here ever holds message content."""


class MaskwireError(Exception):
    """The root of every error that Maskwire raises on purpose."""


class SetupError(MaskwireError):
    """A setting, file, model or topic is wrong. Starting again helps only after it is mended."""


class BadInputError(MaskwireError):
    """One record cannot be anonymized. The others can."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(f"{reason}: {detail}")
        self.reason = reason
        self.detail = detail


class WorkerError(MaskwireError):
    """Work cannot go on, and nothing unfinished was committed. A restart is safe."""


class UnavailableError(MaskwireError):
    """A service that a record needs does not answer. The record may be good: wait, then try again."""
