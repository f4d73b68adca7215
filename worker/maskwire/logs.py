"""Where the command's log goes, and in which form."""

import json
import logging
import sys
from datetime import UTC, datetime

_TEXT = logging.Formatter("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%dT%H:%M:%S")


class _StandardError(logging.Handler):
    """Looks the stream up for each line, since a progress bar takes it over."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr, flush=True)


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        moment = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        line = {"time": moment, "level": record.levelname.lower(), "logger": record.name}
        return json.dumps(line | {"message": record.getMessage()})


_handler = _StandardError()


def log_to_standard_error(log_format: str = "text") -> None:
    """`auto` is text on a terminal, and JSON elsewhere."""
    as_json = log_format == "json" or (log_format == "auto" and not sys.stderr.isatty())
    _handler.setFormatter(_Json() if as_json else _TEXT)
    logging.getLogger("maskwire").addHandler(_handler)
    logging.getLogger("maskwire").setLevel(logging.INFO)


def report_failure(message: str) -> None:
    """The last line of a command that fails."""
    if isinstance(_handler.formatter, _Json):
        logging.getLogger("maskwire").error("%s", message)
    else:
        print(f"error: {message}", file=sys.stderr)
