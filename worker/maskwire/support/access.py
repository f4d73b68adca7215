"""The log of who saw raw data. Its lines name items and people who work here, and never hold message content."""

import getpass
import json
import logging
import os

log = logging.getLogger("maskwire.access")


def log_access(event: str, user: str | None, **facts: object) -> None:
    """In a JSON log, the event, the user and each fact are fields too."""
    fields = {"event": event, "user": user, **facts}
    log.info("%s", " ".join(f"{name}={json.dumps(value)}" for name, value in fields.items()), extra=fields)


def local_user() -> str:
    """Gives the account that runs this command. In a container it may have a number alone."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return f"uid {os.getuid()}"
