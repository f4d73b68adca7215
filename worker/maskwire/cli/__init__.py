"""The `maskwire` command."""

import os
import sys
import threading
import traceback
from typing import NoReturn

import typer

from maskwire.cli import calibrate, check, demo, evaluate, inspect, mask, replay, review, run, stats, status, tag, train
from maskwire.errors import MaskwireError, SetupError
from maskwire.logs import log_to_standard_error, report_failure
from maskwire.stream.processor import TAGGER_THREAD

app = typer.Typer(
    help="Remove personal data from message events.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    run.run,
    demo.demo,
    check.check,
    status.status,
    replay.replay,
    stats.stats,
    mask.mask,
    tag.tag,
    inspect.inspect,
    train.train,
    evaluate.evaluate,
    calibrate.calibrate,
):
    app.command()(command)
app.add_typer(review.review, name="review")


def main() -> None:
    """Exits 2 for a wrong set-up, and 1 for any other failure."""
    log_to_standard_error()
    try:
        app(prog_name="maskwire")
    except MaskwireError as error:
        report_failure(str(error))
        _exit(2 if isinstance(error, SetupError) else 1)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        _exit(1)
    except OSError as error:
        report_failure(f"{error.filename or 'system'}: {error.strerror}")
        _exit(1)
    except Exception as error:
        # Where it happened, but not its message, which may quote an event.
        frames = "".join(traceback.format_tb(error.__traceback__))
        report_failure(f"unexpected {type(error).__name__}; please report it\n{frames}")
        _exit(1)


def _exit(status: int) -> NoReturn:
    """A tagger that returns while the interpreter shuts down aborts the process, and a core dump holds raw text."""
    if any(thread.name == TAGGER_THREAD for thread in threading.enumerate()):
        sys.stderr.flush()
        os._exit(status)
    sys.exit(status)
