"""Tells what a training will do and how far it is, in the log as well as on a terminal."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from maskwire.support.terminal import duration, progress_bar
from maskwire.training.recipe import Recipe

log = logging.getLogger(__name__)
_SECONDS_TO_FIRST_ESTIMATE, _SECONDS_BETWEEN_ESTIMATES = 3, 30


def plan(recipe: Recipe) -> list[str]:
    """Gives the steps that the recipe takes, in order."""
    steps = ["read the data"]
    if recipe.flair:
        steps += [f"train the embedding {name}" for name in recipe.flair.domain_names()]
        return [*steps, f"train the tagger for at most {recipe.flair.epochs} epochs"]
    steps += ["train the large network", "train the small network"]
    return [*steps, *(["train the language identifier"] if recipe.identifier else []), "calibrate"]


@contextmanager
def progress(
    name: str, total: float, done: float = 0, clock: Callable[[], float] = time.monotonic
) -> Iterator[Callable[[float], None]]:
    """Yields the function that counts work as done. What was `done` before an interruption does not set the pace."""
    started, done_before = clock(), done
    due = started + _SECONDS_TO_FIRST_ESTIMATE
    with progress_bar(name, total) as advance_bar:
        advance_bar(done)

        def advance(work: float) -> None:
            nonlocal done, due
            advance_bar(work)
            done += work
            if (now := clock()) >= due:
                left = (now - started) / (done - done_before) * (total - done)
                log.info("%s: %.0f%% done, about %s left", name, 100 * done / total, duration(left))
                due = now + _SECONDS_BETWEEN_ESTIMATES

        yield advance
