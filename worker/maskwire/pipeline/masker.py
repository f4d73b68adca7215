"""The one route from events to results. The worker, the Python API and every command go through `Masker.mask`."""

import hashlib
import json
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self, TypeVar

from maskwire.codecs.json_values import dump_json
from maskwire.codecs.protocol import Codec, Decoded
from maskwire.core.edits import ReviewEdits
from maskwire.core.errors import BadInputError, MaskwireError
from maskwire.core.labels import UNDETERMINED
from maskwire.core.records import Headers, Record
from maskwire.core.values import Event, Prose
from maskwire.detect.detector import Detection, Detector
from maskwire.detect.taggers.loading import load_tagger
from maskwire.detect.taggers.protocol import Tagger
from maskwire.policy.edits import apply_edits
from maskwire.policy.examiner import Examiner
from maskwire.policy.fields import FieldTree
from maskwire.policy.operators import Rewriter
from maskwire.policy.plan import Plan
from maskwire.policy.pseudonyms import Pseudonyms
from maskwire.policy.render import render
from maskwire.policy.wordings import Wordings
from maskwire.settings.loading import any_secret
from maskwire.settings.model import Limits, Settings
from maskwire.settings.policy import Policy

Result = TypeVar("Result")


@dataclass(slots=True, repr=False)
class Input:
    """One event: its bytes if there is a `codec`, else the event itself. `key` decides how far its dates shift."""

    value: Event
    codec: Codec | None = None
    headers: Headers = ()
    key: bytes | None = None
    edits: ReviewEdits | None = None

    @classmethod
    def of_record(cls, record: Record, codec: Codec) -> Self:
        return cls(record.value, None if record.value is None else codec, record.headers, record.key, record.edits)


@dataclass(slots=True)
class Masked:
    """An anonymized event. If it is `unsure`, every doubtful word in it is masked too.

    `doubts` counts the spans masked on doubt alone, which are not among the `entities`.
    `plan` holds the raw texts with their spans, and `decoded` the way back to bytes.
    """

    event: Event = field(repr=False)
    risk: float
    unsure: bool
    entities: Mapping[str, int]
    doubts: int
    plan: Plan = field(repr=False)
    decoded: Decoded = field(repr=False)

    @property
    def language(self) -> str:
        """The language of the event's longest message."""
        messages = (text for text in self.plan.texts if text.detection.language != UNDETERMINED)
        longest = max(messages, key=lambda text: len(text.text), default=None)
        return longest.detection.language if longest else UNDETERMINED


class Masker:
    """Applies the policy of one input topic, or the general one. It serves one thread at a time."""

    def __init__(
        self, settings: Settings, tagger: Tagger, secret: bytes, topic: str = "", wordings: Wordings | None = None
    ) -> None:
        self.policy = policy = settings.policy_for(topic)
        self.limits = settings.limits
        self.fields = FieldTree(policy.fields)
        self.pseudonyms = Pseudonyms(secret, settings.key_id, policy.detect.phone_regions)
        threshold = policy.unsure.threshold
        self.threshold = tagger.calibration.review_threshold if threshold is None else threshold
        self._topic = topic
        self._wordings = wordings or Wordings()
        self._kept = frozenset(label for label, operator in policy.operators.items() if operator.kind == "keep")
        self._detector = Detector(policy.detect, tagger.calibration, self._kept)
        harmless = Plan(Prose("Your parcel is on its way"), self.fields, self._kept, Limits())
        self._examiner = Examiner(self._detector, tagger, harmless)

    @classmethod
    def load(cls, settings: Settings, topic: str = "") -> Self:
        """Loads the model that the settings name. Without a secret it makes a random one. Raises SetupError."""
        secret = any_secret(settings)
        return cls(settings, load_tagger(settings), secret, topic)

    def mask(self, inputs: Sequence[Input]) -> list[Masked | BadInputError]:
        """Gives each input's result, or the reason why it has none. Blocks while the tagger runs.

        If no input is to blame it raises: UnavailableError or SetupError for the registry, WorkerError for the tagger.
        """
        results: dict[int, Masked | BadInputError] = {}
        planned: dict[int, tuple[Decoded, Plan]] = {}
        for index, item in enumerate(inputs):
            if isinstance(made := blaming_the_input(self._plan, item), BadInputError):
                results[index] = made
            else:
                planned[index] = made
        failures = self._examiner.examine([plan for _, plan in planned.values()])
        for index, failure in zip(planned, failures, strict=True):
            results[index] = failure or blaming_the_input(self._rewrite, inputs[index], *planned[index])
        return [results[index] for index in range(len(inputs))]

    def mask_or_raise(self, inputs: Sequence[Input]) -> list[Masked]:
        """Does as `mask`, but raises the first BadInputError."""
        results = []
        for result in self.mask(inputs):
            if isinstance(result, BadInputError):
                raise result
            results.append(result)
        return results

    def detect(self, texts: Sequence[str]) -> list[Detection]:
        """Gives the spans and the risk of each text, read as a message of its own. Raises as `mask_or_raise` does."""
        return [result.plan.texts[0].detection for result in self.mask_or_raise([Input(Prose(t)) for t in texts])]

    def decode(self, item: Input) -> Decoded:
        """Is the first step of `mask`: gives the input's event. Raises BadInputError if it is too large or broken."""
        if (len(item.value) if item.codec else _json_size(item.value)) > self.limits.max_bytes:
            raise BadInputError("too-large", f"the value is over limits.max_bytes ({self.limits.max_bytes})")
        return item.codec.decode(item.value, item.headers) if item.codec else Decoded(item.value, dump_json)

    def render(self, plan: Plan, mask_doubtful: bool, key: bytes | None = None) -> tuple[Event, Rewriter]:
        """Is the last step of `mask`: gives the masked event of an examined plan, and what counted its entities."""
        rewriter = Rewriter(self.policy.operators, self.pseudonyms, self.policy.detect.phone_regions, key or b"")
        return render(plan.root, rewriter, mask_doubtful), rewriter

    def _plan(self, item: Input) -> tuple[Decoded, Plan]:
        decoded = self.decode(item)
        return decoded, Plan(decoded.event, self.fields, self._kept, self.limits)

    def _rewrite(self, item: Input, decoded: Decoded, plan: Plan) -> Masked:
        self._wordings.apply(self._topic, plan)
        if item.edits:
            apply_edits(item.edits, plan, self._kept, lambda marked: self._detector.mentions((), marked))
        risk = 1 - math.prod(1 - text.detection.risk for text in plan.texts)
        expired = item.edits is not None and item.edits.action == "expire"
        unsure = risk > self.threshold or expired
        event, counted = self.render(plan, unsure, item.key)
        return Masked(event, risk, unsure, counted.entities, counted.doubts, plan, decoded)


def blaming_the_input(step: Callable[..., Result], *arguments: object) -> Result | BadInputError:
    """Runs one step on one input, and gives its error in place of a result unless every input would meet it."""
    try:
        return step(*arguments)
    except BadInputError as error:
        return error
    except (MaskwireError, MemoryError):
        raise
    except Exception as error:
        # A fault of ours that one record brings out must not stop its partition. Its message may quote the event.
        return BadInputError("internal-error", f"Maskwire raised {type(error).__name__} on this record")


def policy_version(policy: Policy) -> str:
    """Gives a digest of the settings that differ from the defaults and of the lists that they name."""
    lists = [policy.detect.allow_file, *policy.detect.deny_files.values()]
    paths = {"detect": {"allow_file", "deny_files"}}
    written = policy.model_dump_json(include=set(Policy.model_fields), exclude=paths, exclude_defaults=True)
    digest = hashlib.sha256(written.encode())
    for path in lists:
        digest.update(path.read_bytes() if path and path.is_file() else b"")
    return digest.hexdigest()[:12]


def _json_size(event: Event) -> int:
    try:
        written = json.dumps(event, ensure_ascii=False, separators=(",", ":"), default=str, skipkeys=True)
    except (RecursionError, ValueError):
        raise BadInputError("too-deep", "the value is nested too deeply") from None
    return len(written.encode(errors="replace"))
