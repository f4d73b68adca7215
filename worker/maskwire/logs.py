"""Where the command's log goes."""

import logging
import sys


class _StandardError(logging.Handler):
    """Looks the stream up for each line, since a progress bar takes it over."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr, flush=True)


def log_to_standard_error() -> None:
    handler = _StandardError()
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%dT%H:%M:%S"))
    logging.getLogger("maskwire").addHandler(handler)
    logging.getLogger("maskwire").setLevel(logging.INFO)
