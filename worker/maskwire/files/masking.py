"""Masks the lines of a file, and keeps count."""

import logging
from collections import Counter
from collections.abc import Iterator

from rich.console import Console

from maskwire.errors import BadInputError
from maskwire.files.explain import explain
from maskwire.files.lines import Line
from maskwire.policy.masker import Masker, event_risk
from maskwire.policy.plan import Plan
from maskwire.policy.render import render
from maskwire.values import Event

log = logging.getLogger(__name__)


class FileMasker:
    def __init__(self, masker: Masker, explain_on: Console | None = None) -> None:
        self.masker = masker
        self.counts: Counter[str] = Counter()
        self._console = explain_on

    def examine(self, planned: list[tuple[Line, Plan | BadInputError]]) -> Iterator[tuple[Line, Plan]]:
        """The good lines. A bad one is reported by its number."""
        failures = iter(self.masker.examine([plan for _, plan in planned if isinstance(plan, Plan)]))
        for line, plan in planned:
            outcome = (next(failures) or plan) if isinstance(plan, Plan) else plan
            if isinstance(outcome, Plan):
                yield line, outcome
            else:
                self.counts["bad"] += 1
                log.error("line %d is left out: %s", line.number, outcome.detail)

    def mask(self, lines: list[Line]) -> Iterator[tuple[Line, Event]]:
        """A file has no reviewer, so in an unsure event every doubtful word is masked."""
        for line, plan in self.examine([(line, self._plan(line)) for line in lines]):
            risk = event_risk(plan)
            unsure = risk > self.masker.threshold
            self.counts["unsure" if unsure else "sure"] += 1
            if self._console:
                explain(self._console, line.number, plan, risk, unsure)
            yield line, render(plan.root, self.masker.rewriter(None), unsure)

    def _plan(self, line: Line) -> Plan | BadInputError:
        try:
            return line.event if isinstance(line.event, BadInputError) else self.masker.plan(line.event)
        except BadInputError as error:
            return error
