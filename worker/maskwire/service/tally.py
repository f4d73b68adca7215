"""Counts outcomes, and holds the brake on dead letters."""

import logging
import time
from collections import Counter, deque
from collections.abc import Mapping

from maskwire.core.errors import WorkerError
from maskwire.core.records import Results, Route
from maskwire.stream.handler import Observer

log = logging.getLogger(__name__)
BRAKE_WINDOW = 10_000
_BRAKE_SHARE = 0.9
_ROUTINE = ("copied", "unreviewed", "kept", "discarded")
_SECONDS_BETWEEN_REPORTS = 30


class Tally(Observer):
    """Counts what a loop commits, and logs it now and then."""

    def __init__(self, brake: bool, noun: str = "record") -> None:
        self.routes: Counter[Route] = Counter()
        self.notes: Counter[tuple[Route, str]] = Counter()
        self._brake = brake
        self._noun = noun
        self._recent: deque[bool] = deque(maxlen=BRAKE_WINDOW)
        self._reported = time.monotonic()

    def committed(self, results: Results, seconds_by_stage: Mapping[str, float]) -> None:
        self.add(results)

    def add(self, results: Results) -> None:
        """Raises WorkerError once nearly everything is a dead letter."""
        for record, outcome in results:
            self.routes[outcome.route] += 1
            self._recent.append(outcome.route is Route.DEAD_LETTER)
            if outcome.note:
                self.notes[outcome.route, outcome.note] += 1
                if self.notes[outcome.route, outcome.note] == 1 and outcome.note not in _ROUTINE:
                    log.warning(
                        "%s is the first %s with the outcome %s (%s)",
                        *(record.source, self._noun, outcome.route, outcome.note),
                    )
        if time.monotonic() - self._reported >= _SECONDS_BETWEEN_REPORTS:
            self._reported = time.monotonic()
            log.info("%ss so far: %s", self._noun, self.summary())
        if self._brake and len(self._recent) == BRAKE_WINDOW and self._recent.count(True) > _BRAKE_SHARE * BRAKE_WINDOW:
            raise WorkerError(
                f"over {_BRAKE_SHARE:.0%} of the last {BRAKE_WINDOW:,} records were dead letters, so the set-up is "
                f"likely wrong: {self.summary()}. To go on regardless, set limits.dead_letter_brake = false"
            )

    def summary(self) -> str:
        parts = []
        for route in dict.fromkeys((Route.PUBLISHED, Route.HELD, Route.DEAD_LETTER, *self.routes)):
            notes = ", ".join(f"{count} {note}" for (own, note), count in sorted(self.notes.items()) if own is route)
            parts.append(f"{self.routes[route]} {route}" + f" ({notes})" * bool(notes))
        return ", ".join(parts)
