"""The Python API: the worker's policy, without Kafka."""

import os
import secrets
import threading
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from maskwire.detect.spans import Span
from maskwire.detect.taggers.loading import load_tagger
from maskwire.policy.masker import Masker, event_risk
from maskwire.policy.render import render
from maskwire.settings.loading import load_settings, read_secret


@dataclass(frozen=True)
class Tagged:
    """The spans that the worker would mask, and whether it would send the message to review."""

    spans: list[Span]
    risk: float
    unsure: bool


@dataclass(frozen=True)
class Anonymized:
    """If the event is unsure, every doubtful word in it is masked too."""

    event: Any = field(repr=False)
    risk: float
    unsure: bool
    entities: dict[str, int]


class Anonymizer:
    """Settings come from `config`, `MASKWIRE_*` variables and the arguments, later ones winning.

    Without a secret, pseudonyms match only within this object. Threads may share it, and take turns.
    """

    def __init__(
        self,
        config: str | os.PathLike[str] | None = None,
        *,
        model: str | None = None,
        device: str | None = None,
        secret: str | None = None,
    ) -> None:
        settings = load_settings(Path(config) if config else None, {"model": model, "device": device, "secret": secret})
        tagger = load_tagger(settings)
        self._masker = Masker(settings, settings, tagger, read_secret(settings) or secrets.token_bytes(32))
        self._lock = threading.Lock()

    def mask(self, text: str) -> str:
        """One message with its personal data replaced."""
        return str(self.anonymize({"text": text}).event.get("text", ""))

    def tag(self, text: str) -> Tagged:
        with self._lock:
            spans, risk, _ = self._masker.detect([text])[0]
        return Tagged(spans, risk, risk > self._masker.threshold)

    def anonymize(self, event: Any) -> Anonymized:
        """`event` is any JSON value, and is left unchanged. Raises BadInputError if it cannot be examined."""
        return self.anonymize_many([event])[0]

    def anonymize_many(self, events: Iterable[Any]) -> list[Anonymized]:
        """The same as `anonymize` on each, but faster."""
        with self._lock:
            plans = [self._masker.plan(event) for event in events]
            for failure in filter(None, self._masker.examine(plans)):
                raise failure
        results = []
        for plan in plans:
            risk = event_risk(plan)
            unsure, rewriter = risk > self._masker.threshold, self._masker.rewriter(None)
            results.append(Anonymized(render(plan.root, rewriter, unsure), risk, unsure, dict(rewriter.entities)))
        return results
