"""Where the command's log goes, and in which form."""

import logging
import sys

from pythonjsonlogger.json import JsonFormatter

_TEXT = logging.Formatter("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%dT%H:%M:%S")
_JSON = JsonFormatter(["level", "name", "message"], rename_fields={"name": "logger"}, timestamp="time")


class _StandardError(logging.Handler):
    """Looks the stream up for each line, since a progress bar takes it over."""

    def emit(self, record: logging.LogRecord) -> None:
        record.level = record.levelname.lower()
        print(self.format(record), file=sys.stderr, flush=True)


_handler = _StandardError()


def log_to_standard_error(log_format: str = "text") -> None:
    """Sends Maskwire's log to standard error. The format `auto` is text on a terminal, and JSON elsewhere."""
    as_json = log_format == "json" or (log_format == "auto" and not sys.stderr.isatty())
    _handler.setFormatter(_JSON if as_json else _TEXT)
    logging.getLogger("maskwire").addHandler(_handler)
    logging.getLogger("maskwire").setLevel(logging.INFO)


def report_failure(message: str) -> None:
    """Writes the last line of a command that fails, in the log's format."""
    if _handler.formatter is _JSON:
        logging.getLogger("maskwire").error("%s", message)
    else:
        print(f"error: {message}", file=sys.stderr)
