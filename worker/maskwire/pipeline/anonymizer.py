"""The Python API: the worker's policy, without Kafka."""

import json
import os
import threading
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from maskwire.codecs.json_values import dump_json
from maskwire.codecs.protocol import JsonCodec
from maskwire.core.errors import BadInputError
from maskwire.core.labels import UNDETERMINED
from maskwire.core.records import Record
from maskwire.core.spans import Span
from maskwire.core.values import Prose
from maskwire.pipeline.masker import Input, Masked, Masker, blaming_the_input
from maskwire.settings.loading import load_settings


@dataclass(frozen=True)
class Tagged:
    """The spans that the worker would mask, and whether it would send the message to review."""

    spans: list[Span]
    risk: float
    unsure: bool
    language: str


@dataclass(frozen=True)
class Anonymized:
    """An anonymized event. If it is unsure, every doubtful word in it is masked too."""

    event: Any = field(repr=False)
    risk: float
    unsure: bool
    entities: dict[str, int]
    doubts: int = 0
    language: str = UNDETERMINED


class Anonymizer:
    """Anonymizes texts and events. Threads may share it, and take turns.

    Settings come from `config`, `MASKWIRE_*` variables and the arguments, later ones winning. Without a secret,
    pseudonyms match only within this object. Making one loads the model, and raises SetupError for a wrong setting.
    Its methods block while the model runs, and raise BadInputError for what cannot be examined.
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
        self._masker = Masker.load(settings)
        self._lock = threading.Lock()

    def mask(self, text: str) -> str:
        """Gives one message with its personal data replaced."""
        return str(self.anonymize({"text": text}).event.get("text", ""))

    def tag(self, text: str) -> Tagged:
        """Gives what would be masked in one message."""
        with self._lock:
            [result] = self._masker.mask_or_raise([Input(Prose(text))])
        return Tagged(result.plan.texts[0].detection.spans, result.risk, result.unsure, result.language)

    def anonymize(self, event: Any) -> Anonymized:
        """Gives a masked copy of any JSON value."""
        return self.anonymize_many([event])[0]

    def anonymize_many(self, events: Iterable[Any]) -> list[Anonymized]:
        """Does the same as `anonymize` on each, but faster."""
        with self._lock:
            results = self._masker.mask_or_raise([Input(event) for event in events])
        return [_public(result, result.event) for result in results]

    def anonymize_records(self, records: Iterable[Record]) -> list[Anonymized | BadInputError]:
        """Serves the Faust agent, and is not public: gives the result or the error of each record's JSON value."""
        with self._lock:
            results = self._masker.mask([Input.of_record(record, JsonCodec()) for record in records])
        return [blaming_the_input(_plain, result) if isinstance(result, Masked) else result for result in results]


def _public(result: Masked, event: Any) -> Anonymized:
    return Anonymized(event, result.risk, result.unsure, dict(result.entities), result.doubts, result.language)


def _plain(result: Masked) -> Anonymized:
    """With Python's own numbers, which an app's serializers know."""
    return _public(result, json.loads(dump_json(result.event)))
