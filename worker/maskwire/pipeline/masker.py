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
from maskwire.core.records import Headers, Question, Record, Turn
from maskwire.core.values import Event, Prose
from maskwire.detect.detector import Detection, Detector
from maskwire.detect.taggers.loading import load_tagger
from maskwire.detect.taggers.protocol import Tagger
from maskwire.pipeline.conversations import conversation_of
from maskwire.policy.edits import apply_edits, text_digest
from maskwire.policy.encryption import Cipher
from maskwire.policy.examiner import Examiner
from maskwire.policy.fields import FieldTree
from maskwire.policy.headers import output_headers, to_examine
from maskwire.policy.leaves import Planning
from maskwire.policy.operators import Rewriter
from maskwire.policy.plan import Plan
from maskwire.policy.pseudonyms import Pseudonyms
from maskwire.policy.render import Renderer
from maskwire.policy.wordings import Wordings
from maskwire.settings.loading import any_secret
from maskwire.settings.model import Limits, Settings
from maskwire.settings.policy import Policy

Result = TypeVar("Result")


@dataclass(slots=True, repr=False)
class Input:
    """One event: its bytes if there is a `codec`, else the event itself.

    `key` decides its conversation and how far its dates shift. `question` is what the turn before it asked.
    """

    value: Event
    codec: Codec | None = None
    headers: Headers = ()
    key: bytes | None = None
    edits: ReviewEdits | None = None
    question: Question | None = None

    @classmethod
    def of_record(cls, record: Record, codec: Codec) -> Self:
        own_codec = None if record.value is None else codec
        return cls(record.value, own_codec, record.headers, record.key, record.edits, record.question)

    def decode(self, max_bytes: int) -> Decoded:
        """Gives its event. Raises BadInputError if it is too large or broken."""
        if (len(self.value) if self.codec else _json_size(self.value)) > max_bytes:
            raise BadInputError("too-large", f"the value is over limits.max_bytes ({max_bytes})")
        return self.codec.decode(self.value, self.headers) if self.codec else Decoded(self.value, dump_json)


@dataclass(slots=True)
class Masked:
    """An anonymized event. If it is `unsure`, every doubtful word in it is masked too.

    `doubts` counts the spans masked on doubt alone, which are not among the `entities`.
    `plan` holds the raw texts with their spans, and `decoded` the way back to bytes. `headers` are those of the
    input that may be published.
    """

    event: Event = field(repr=False)
    risk: float
    unsure: bool
    entities: Mapping[str, int]
    doubts: int
    plan: Plan = field(repr=False)
    decoded: Decoded = field(repr=False)
    headers: Headers = field(repr=False)
    language: str
    turn: Turn | None


class Masker:
    """Applies the policy of one input topic, or the general one. It serves one thread at a time."""

    def __init__(
        self, settings: Settings, tagger: Tagger, secret: bytes, topic: str = "", wordings: Wordings | None = None
    ) -> None:
        self.policy = policy = settings.policy_for(topic)
        self.limits = settings.limits
        self.fields = FieldTree(policy.fields)
        self.pseudonyms = Pseudonyms(secret, settings.key_id, policy.detect.phone_regions)
        operators = (*policy.operators.values(), *policy.fields.operators.values())
        self._cipher = Cipher.of(settings) if any(operator.kind == "encrypt" for operator in operators) else None
        threshold = policy.unsure.threshold
        self.threshold = tagger.calibration.review_threshold if threshold is None else threshold
        self._topic = topic
        self._wordings = wordings or Wordings()
        self._kept = frozenset(label for label, operator in policy.operators.items() if operator.kind == "keep")
        self._detector = Detector(policy.detect, tagger.calibration, self._kept)
        self.can_read = self._detector.can_read
        self._planning = Planning(self.fields, self._kept, self.limits, self.can_read)
        harmless = Plan(Prose("Your parcel is on its way"), self._planning._replace(limits=Limits()))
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
            if isinstance(made := blaming_the_input(self.plan, item), BadInputError):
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

    def turn(self, item: Input) -> Turn | None:
        """Gives the `turn` that `mask` would, without the tagger. Raises as `plan` does."""
        decoded = item.decode(self.limits.max_bytes)
        conversation = self._conversation(item, decoded)
        return _turn(conversation, Plan(decoded.event, self._planning)) if conversation else None

    def renderer(self, mask_doubtful: bool, key: bytes | None = None, has_schema: bool = True) -> Renderer:
        """Gives what takes the last step of `mask`, from an examined plan to the masked event."""
        operators, regions = self.policy.operators, self.policy.detect.phone_regions
        rewriter = Rewriter(operators, self.pseudonyms, regions, key or b"", self._cipher, has_schema)
        return Renderer(rewriter, mask_doubtful)

    def plan(self, item: Input) -> tuple[Decoded, Plan]:
        """Takes the first two steps of `mask`, which need no tagger. Raises BadInputError."""
        decoded, headers = item.decode(self.limits.max_bytes), to_examine(item.headers, self.policy.headers)
        seen = {marks.digest for marks in item.edits.texts} if item.edits else set()

        def was_reviewed(path: str, text: str) -> bool:
            path = path.removeprefix(".")
            return (bool(seen) and text_digest(path, text) in seen) or bool(
                self._wordings.match(self._topic, path, text)
            )

        reviewed = was_reviewed if seen or self._wordings.by_id else None
        return decoded, Plan(decoded.event, self._planning, headers, item.question, reviewed)

    def _conversation(self, item: Input, decoded: Decoded) -> bytes | None:
        settings = self.policy.conversations
        return conversation_of(decoded.event, item.key, settings.field) if settings.look_back else None

    def _rewrite(self, item: Input, decoded: Decoded, plan: Plan) -> Masked:
        self._wordings.apply(self._topic, plan)
        if item.edits:
            apply_edits(item.edits, plan, self._kept, lambda marked: self._detector.mentions((), marked))
        risk = 1 - math.prod([1 - text.detection.risk for text in plan.texts])
        expired = item.edits is not None and item.edits.action == "expire"
        unsure = risk > self.threshold or expired
        renderer = self.renderer(unsure, item.key, has_schema=decoded.encode is not dump_json)
        event, counted = renderer.render(plan.root), renderer.rewriter
        headers = item.headers and output_headers(
            item.headers, renderer.render(plan.headers), self.policy.headers, self.pseudonyms
        )
        conversation = self._conversation(item, decoded)
        turn = _turn(conversation, plan) if conversation else None
        return Masked(
            event, risk, unsure, counted.entities, counted.doubts, plan, decoded, headers, _language(plan), turn
        )


def _turn(conversation: bytes, plan: Plan) -> Turn:
    return Turn(conversation, plan.turns.says_something, plan.turns.may_reply, plan.turns.requests())


def _language(plan: Plan) -> str:
    """That of the event's longest message."""
    messages = (text for text in plan.texts if text.detection.language != UNDETERMINED)
    longest = max(messages, key=lambda text: len(text.text), default=None)
    return longest.detection.language if longest else UNDETERMINED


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
