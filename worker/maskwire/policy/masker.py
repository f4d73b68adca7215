"""One policy, applied to decoded events: plan, examine, then rewrite."""

import hashlib
import math
from collections.abc import Sequence

from maskwire.detect.detector import Detection, Detector, Draft
from maskwire.detect.normalize import Normalized
from maskwire.detect.rules.rule import POSSIBLE
from maskwire.detect.spans import MODEL, Span
from maskwire.detect.taggers.protocol import Reading, Tagger
from maskwire.detect.terms import Terms
from maskwire.errors import BadInputError, WorkerError
from maskwire.labels import CONTEXT
from maskwire.policy.cues import SCHEMA_WORDS, name_words
from maskwire.policy.fields import FieldTree
from maskwire.policy.operators import Rewriter
from maskwire.policy.plan import BLOB, Kind, Plan, Text
from maskwire.policy.pseudonyms import Pseudonyms
from maskwire.policy.rulings import Ruling, apply_ruling
from maskwire.settings.model import Settings
from maskwire.settings.policy import Policy
from maskwire.values import Event

_MOST_REMEMBERED = 20_000
# For what is no sentence: the labels that the tagger may give, its least score, and the shortest span.
_TAGGER_BARS = {
    Kind.KEY: (("PERSON",), 0.9, 4),
    Kind.ENUM: (("PERSON", "LOCATION"), 0.9, 4),
    Kind.TOKEN: (("PERSON", "LOCATION", "USERNAME"), 0.6, 3),
}
_LONGEST_KNOWN_VALUE = 200
# Field names of JSON-LD and of log shippers, which look like handles.
_RESERVED_NAMES = ("@id", "@type", "@context", "@class", "@timestamp", "@version", "@metadata", "@value", "@graph")


class Masker:
    def __init__(self, settings: Settings, policy: Policy, tagger: Tagger, secret: bytes) -> None:
        self.policy = policy
        self.version = policy_version(policy)
        self.fields = FieldTree(policy.fields)
        self.pseudonyms = Pseudonyms(secret, settings.key_id, policy.detect.phone_regions)
        threshold = policy.unsure.threshold
        self.threshold = tagger.calibration.review_threshold if threshold is None else threshold
        self._tagger = tagger
        self._max_depth = settings.limits.max_depth
        self._kept = frozenset(label for label, operator in policy.operators.items() if operator.kind == "keep")
        self._detector = Detector(policy.detect, tagger.calibration, self._kept)
        self._known_good = self.plan_message("Your parcel is on its way")
        self._words: dict[tuple[Kind, str], list[Span]] = {}

    def plan(self, event: Event) -> Plan:
        return Plan(event, self.fields, self._kept, self._max_depth)

    def plan_message(self, text: str) -> Plan:
        """A plan that examines one text as prose, whatever its form and the field settings."""
        plan = self.plan(None)
        plan.root = Text(text, Kind.PROSE, "")
        plan.texts.append(plan.root)
        return plan

    def detect(self, texts: Sequence[str]) -> list[Detection]:
        """Each text as a message of its own."""
        plans = [self.plan_message(text) for text in texts]
        for failure in filter(None, self.examine(plans)):
            raise failure
        return [plan.texts[0].detection for plan in plans]

    def examine(self, plans: Sequence[Plan]) -> list[BadInputError | None]:
        """Fill in every text's detection, and say which events cannot be examined.

        Raises WorkerError if the tagger fails on a harmless text too, since then no event is to blame.
        """
        if self._try(plans) is None:
            return [None] * len(plans)
        if len(plans) <= 2:
            return [self._examine_alone(plan) for plan in plans]
        # By halves, since one by one a large batch could miss its deadline.
        middle = len(plans) // 2
        return self.examine(plans[:middle]) + self.examine(plans[middle:])

    def follow(self, ruling: Ruling, plan: Plan) -> None:
        apply_ruling(ruling, plan, self._kept, lambda marked: self._detector.mentions((), marked))

    def rewriter(self, subject: bytes | None) -> Rewriter:
        return Rewriter(self.policy.operators, self.pseudonyms, self.policy.detect.phone_regions, subject or b"")

    def _examine_alone(self, plan: Plan) -> BadInputError | None:
        # Twice, so that a passing fault is not blamed on the event.
        for _ in range(2):
            if (failure := self._try([plan])) is None:
                return None
            if self._try([self._known_good]):
                raise WorkerError(f"the tagger fails on every text ({failure})")
        return BadInputError("tagger-failed", f"the tagger raised {failure} on this event alone")

    def _try(self, plans: Sequence[Plan]) -> str | None:
        """The type of the error, if any. Its message may quote the text."""
        try:
            self._examine_together(plans)
        except Exception as error:
            return type(error).__name__
        return None

    def _examine_together(self, plans: Sequence[Plan]) -> None:
        if len(self._words) > _MOST_REMEMBERED:
            self._words.clear()
        texts = [text for plan in plans for text in plan.texts]
        words = list({(text.kind, text.text) for text in texts if text.kind is not Kind.PROSE} - self._words.keys())
        drafts = iter(self._draft([word for _, word in words] + [t.text for t in texts if t.kind is Kind.PROSE]))
        for word in words:
            self._words[word] = _sure_spans(next(drafts), word[0])
        for plan in plans:
            prose = [(text, next(drafts)) for text in plan.texts if text.kind is Kind.PROSE]
            mentions = self._detector.mentions((draft for _, draft in prose), _known_values(plan))
            for text, draft in prose:
                text.detection = self._detector.finish(draft, mentions)
            for text in plan.texts:
                if text.kind is not Kind.PROSE:
                    text.detection = Detection(
                        self._words[text.kind, text.text] or _whole_mention(text, mentions), 0, []
                    )

    def _draft(self, texts: Sequence[str]) -> list[Draft]:
        normalized = [Normalized(text) for text in texts]
        readings: list[Reading] = self._tagger.tag([text.text for text in normalized]) if texts else []
        return [self._detector.draft(text, reading) for text, reading in zip(normalized, readings, strict=True)]


def event_risk(plan: Plan) -> float:
    return 1 - math.prod(1 - text.detection.risk for text in plan.texts)


def _known_values(plan: Plan) -> list[tuple[str, str]]:
    """What the event's own fields give away, such as `customer.name`."""
    known = []
    for whole in plan.wholes:
        value, label = str(whole.value), whole.label or "IDENTIFIER"
        # A short id, such as 12, is also every count of 12, and a name like `message.sent` is nobody's.
        too_common = len(value) <= 5 if label == "IDENTIFIER" else _is_schema_word(value)
        if label != BLOB and len(value) <= _LONGEST_KNOWN_VALUE and not too_common:
            known.append((value, label))
    return known


def _is_schema_word(text: str) -> bool:
    words = name_words(text)
    return len(words) > 1 and " " not in text and SCHEMA_WORDS.issuperset(words)


def _sure_spans(draft: Draft, kind: Kind) -> list[Span]:
    """Masking a field's name or an enum value breaks its readers, so the tagger must be sure of a name."""
    labels, least_score, shortest = _TAGGER_BARS[kind]
    return [
        span
        for span in draft.spans
        if span.label not in CONTEXT
        and (
            (span.label in labels and span.score >= least_score and span.end - span.start >= shortest)
            if span.source == MODEL
            else span.source not in ("bare-link", "domain") and draft.normalized.text not in _RESERVED_NAMES
        )
    ]


def _whole_mention(text: Text, mentions: Terms) -> list[Span]:
    return [span for span in mentions.find(text.text, POSSIBLE) if span[:2] == (0, len(text.text))] if mentions else []


def policy_version(policy: Policy) -> str:
    """Of the settings that differ from the defaults and the lists that they name, wherever those lie."""
    lists = [policy.detect.allow_file, *policy.detect.deny_files.values()]
    paths = {"detect": {"allow_file", "deny_files"}}
    written = policy.model_dump_json(include=set(Policy.model_fields), exclude=paths, exclude_defaults=True)
    digest = hashlib.sha256(written.encode())
    for path in lists:
        digest.update(path.read_bytes() if path and path.is_file() else b"")
    return digest.hexdigest()[:12]
