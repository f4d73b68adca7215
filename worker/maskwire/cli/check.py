"""`maskwire check`."""

import logging
from collections import Counter

from typer import Exit

from maskwire.cli.worker_flags import with_worker_flags
from maskwire.operations.check import run_checks
from maskwire.operations.findings import Level
from maskwire.settings.model import Settings


@with_worker_flags
def check(settings: Settings) -> None:
    """Test what `run` would need with the same flags, and warn of unsafe set-ups. Changes nothing."""
    # The findings say what the log would.
    logging.getLogger("maskwire").setLevel(logging.ERROR)
    counts: Counter[Level] = Counter()
    for finding in run_checks(settings):
        print(finding, flush=True)
        counts[finding.level] += 1
    print(f"\nfailures: {counts[Level.FAIL]}, warnings: {counts[Level.WARN]}")
    if counts[Level.FAIL]:
        raise Exit(2)
