"""What is shown on a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from rich.console import Console

# Wide enough that no name is folded in a pipe or a log.
_WIDTH_OFF_A_TERMINAL = 1000


@contextmanager
def progress_bar(description: str, total: float | None, wanted: bool = True) -> Iterator[Callable[[float], None]]:
    """Yields the function that advances a bar on standard error. Off a terminal, there is none."""
    if not (wanted and sys.stderr.isatty()):
        yield lambda _: None
        return
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        yield partial(progress.advance, progress.add_task(description, total=total))


def plain_console() -> Console:
    """Gives standard output, on which text is printed as it is."""
    return Console(markup=False, highlight=False, width=None if sys.stdout.isatty() else _WIDTH_OFF_A_TERMINAL)


def printable(text: str) -> str:
    """Gives the text with a dot for each control character, so that it cannot steer the terminal."""
    return "".join(character if character.isprintable() else "·" for character in text)


def duration(seconds: float) -> str:
    """Gives a length of time in round seconds, minutes or hours."""
    if seconds < 120:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:,.1f} h"
