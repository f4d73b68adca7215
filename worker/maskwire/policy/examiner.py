"""Runs the tagger and the rules over the texts of planned events."""

from collections.abc import Sequence

from maskwire.core.errors import BadInputError, WorkerError
from maskwire.core.labels import CONTEXT
from maskwire.core.spans import MODEL, Span
from maskwire.detect.detector import Detection, Detector, Draft
from maskwire.detect.normalize import Normalized
from maskwire.detect.rules.rule import POSSIBLE
from maskwire.detect.taggers.protocol import Tagger, TokenScores
from maskwire.detect.terms import Terms
from maskwire.policy.cues import SCHEMA_WORDS, name_words
from maskwire.policy.plan import BLOB, Kind, Plan, Text

_MOST_REMEMBERED = 20_000
# For what is no sentence: the labels that the tagger may give, its least score, and the shortest span.
_TAGGER_BARS = {
    Kind.KEY: (("PERSON",), 0.9, 4),
    Kind.ENUM: (("PERSON", "LOCATION"), 0.9, 4),
    Kind.TOKEN: (("PERSON", "LOCATION", "USERNAME"), 0.6, 3),
}
# Most field names are in lower case, and some look like a name to a tagger that knows many languages.
_LOWER_CASE_KEY_BAR = 0.95
_LONGEST_KNOWN_VALUE = 200
# Field names of JSON-LD and of log shippers, which look like handles.
_RESERVED_NAMES = ("@id", "@type", "@context", "@class", "@timestamp", "@version", "@metadata", "@value", "@graph")


class Examiner:
    """Finds the spans and the risk of every text in a batch of plans. It serves one thread at a time."""

    def __init__(self, detector: Detector, tagger: Tagger, harmless: Plan) -> None:
        self._detector = detector
        self._tagger = tagger
        self._harmless = harmless
        self._words: dict[tuple[Kind, str], list[Span]] = {}

    def examine(self, plans: Sequence[Plan]) -> list[BadInputError | None]:
        """Fills in every text's detection, and says which events cannot be examined. Blocks while the tagger runs.

        Raises WorkerError if the tagger fails on a harmless text too, since then no event is to blame.
        """
        if self._try(plans) is None:
            return [None] * len(plans)
        if len(plans) <= 2:
            return [self._examine_alone(plan) for plan in plans]
        # By halves, since one by one a large batch could miss its deadline.
        middle = len(plans) // 2
        return self.examine(plans[:middle]) + self.examine(plans[middle:])

    def _examine_alone(self, plan: Plan) -> BadInputError | None:
        # Twice, so that a passing fault is not blamed on the event.
        for _ in range(2):
            if (failure := self._try([plan])) is None:
                return None
            if self._try([self._harmless]):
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
        drafts = iter(
            self._draft([Normalized(word) for _, word in words] + [t.normalized for t in texts if t.normalized])
        )
        for word in words:
            self._words[word] = _sure_spans(next(drafts), word[0])
        for plan in plans:
            prose = [(text, next(drafts)) for text in plan.texts if text.kind is Kind.PROSE]
            mentions = self._detector.mentions((draft for _, draft in prose), _known_values(plan))
            for text, draft in prose:
                text.detection = self._detector.finish(draft, mentions, text.names_field)
            for text in plan.texts:
                if text.kind is not Kind.PROSE:
                    text.detection = Detection(
                        self._words[text.kind, text.text] or _whole_mention(text, mentions), 0, []
                    )

    def _draft(self, normalized: Sequence[Normalized]) -> list[Draft]:
        scored: list[TokenScores] = self._tagger.tag([text.text for text in normalized]) if normalized else []
        return [self._detector.draft(text, tokens) for text, tokens in zip(normalized, scored, strict=True)]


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
    if kind is Kind.KEY and draft.normalized.text.islower():
        least_score = _LOWER_CASE_KEY_BAR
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
