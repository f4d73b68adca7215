"""The `maskwire` command: its flags, and what it prints."""

import os
import sys
import threading
import traceback
from typing import Any

from click import Group

from maskwire.cli import compare, files, models, operations, review, worker
from maskwire.core.errors import MaskwireError, SetupError
from maskwire.kafka.msk import tokens_for
from maskwire.stream.loop import HANDLER_THREAD
from maskwire.support.logs import log_to_standard_error, report_failure

app = Group(
    "maskwire",
    [
        *(worker.run, worker.replay, worker.demo, review.review, files.mask, files.tag, files.reveal, compare.compare),
        *(operations.check, operations.status, operations.inspect, operations.forget, operations.stats),
        *(models.evaluate, models.calibrate, models.train),
    ],
    help="Remove personal data from message events.",
    context_settings={"show_default": True, "max_content_width": 120},
)


def main() -> None:
    """Exits 2 for a wrong set-up, and 1 for any other failure."""
    log_to_standard_error()
    status: Any = 1
    try:
        app(prog_name="maskwire")
    except SystemExit as ending:
        status = ending.code
    except MaskwireError as error:
        report_failure(str(error))
        status = 2 if isinstance(error, SetupError) else 1
    except OSError as error:
        report_failure(f"{error.filename or 'system'}: {error.strerror}")
    except Exception as error:
        # Where it happened, but not its message, which may quote an event.
        frames = "".join(traceback.format_tb(error.__traceback__))
        report_failure(f"unexpected {type(error).__name__}; please report it\n{frames}")
    has_handler = any(thread.name.startswith(HANDLER_THREAD) for thread in threading.enumerate())
    if has_handler or tokens_for.cache_info().currsize:
        # The interpreter would wait for a tagger that hangs, or crash if a client asked for a token while it ends.
        sys.stdout.flush()
        os._exit(status or 0)
    sys.exit(status)
