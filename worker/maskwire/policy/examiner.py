"""Runs the tagger and the rules over the texts of planned events."""

from collections.abc import Sequence

from maskwire.core.errors import BadInputError, WorkerError
from maskwire.core.labels import CONTEXT
from maskwire.core.spans import MODEL, Span
from maskwire.detect.detector import Detection, Detector, Draft
from maskwire.detect.normalize import Normalized
from maskwire.detect.rules.digits import NET
from maskwire.detect.rules.rule import CERTAIN, POSSIBLE
from maskwire.detect.rules.vocabulary import MONTHS
from maskwire.detect.taggers.protocol import Tagger
from maskwire.detect.terms import term_parts
from maskwire.policy.names import is_listed_name, is_nobodys
from maskwire.policy.nodes import Kind, Text
from maskwire.policy.plan import Plan

_MOST_REMEMBERED = 20_000
_LONGEST_KNOWN_VALUE = 200
# Field names of JSON-LD and of log shippers, which look like handles.
_RESERVED_NAMES = ("@id", "@type", "@context", "@class", "@timestamp", "@version", "@metadata", "@value", "@graph")
# `com.example.orders` is no link, and neither a version nor a user agent holds an address or a phone number.
_NOT_IN_WORDS = ("bare-link", "domain")
_NOT_IN_STANDARDS = (*_NOT_IN_WORDS, NET, "ipv4", "long-token", "coordinates", "code")


class Examiner:
    """Finds the spans and the risk of every text in a batch of plans. It serves one thread at a time."""

    def __init__(self, detector: Detector, tagger: Tagger, harmless: Plan) -> None:
        self._detector = detector
        self._tagger = tagger
        self._harmless = harmless
        self._words: dict[tuple[Kind, str], Detection] = {}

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
        prose = [(text.normalized, text.question) for text in texts if text.normalized]
        wanted = [(Normalized(word), None) for _, word in words] + prose
        scored = self._tagger.tag([normalized.text for normalized, _ in wanted]) if wanted else []
        drafts = (
            self._detector.draft(text, tokens, asked) for (text, asked), tokens in zip(wanted, scored, strict=True)
        )
        for word in words:
            self._words[word] = Detection(_sure_spans(next(drafts), word[0]), 0, [])
        for plan in plans:
            self._finish(plan, [(text, next(drafts)) for text in plan.texts if text.kind is Kind.PROSE])

    def _finish(self, plan: Plan, prose: list[tuple[Text, Draft]]) -> None:
        mentions = self._detector.mentions((draft for _, draft in prose), _known_values(plan))
        for text in plan.texts:
            if text.kind is not Kind.PROSE:
                text.detection = self._words[text.kind, text.text]
                is_open = text.kind is not Kind.STANDARD and not text.detection.spans
                if is_open and (mention := mentions.as_a_whole(text.text, POSSIBLE)):
                    text.detection = Detection([mention], 0, [])
        originals = [(text, draft) for text, draft in prose if not text.is_copy]
        for text, draft in originals:
            text.detection = self._detector.finish(draft, mentions)
        if len(originals) < len(prose):
            # A copy hides every word that another text does.
            for text, _ in originals:
                for span in text.detection.spans:
                    for word in term_parts(Normalized(text.text[span.start : span.end]).text):
                        mentions.add(word, span.label)
            for text, draft in prose:
                if text.is_copy:
                    text.detection = self._detector.finish(draft, mentions)


def _known_values(plan: Plan) -> list[tuple[str, str]]:
    """What the event's own fields give away, such as `customer.name`."""
    known = []
    for whole in plan.wholes:
        value, label = str(whole.value), whole.label or "IDENTIFIER"
        # A short id, such as 12, is also every count of 12.
        shortest = 6 if label == "IDENTIFIER" else 1
        if whole.spreads and shortest <= len(value) <= _LONGEST_KNOWN_VALUE:
            known.append((value, label))
    return known


def _sure_spans(draft: Draft, kind: Kind) -> list[Span]:
    """Masking a field's name or a category breaks its readers, so it takes more than in prose."""
    text = draft.normalized.text
    spans = [span for span in draft.spans if span.label not in CONTEXT and text not in _RESERVED_NAMES]
    return [
        draft.normalized.restore(span)
        for span in spans
        if (_is_surely_personal(span, text, kind) if span.source == MODEL else _rule_applies(span, text, kind))
    ]


def _is_surely_personal(span: Span, text: str, kind: Kind) -> bool:
    found = text[span.start : span.end]
    if kind is Kind.TOKEN:
        return span.label in ("PERSON", "LOCATION", "USERNAME") and span.score >= 0.6 and len(found) >= 3
    if len(found) < 3 or is_nobodys(found):
        return False
    if kind is Kind.STANDARD:
        # `Elisa` is a carrier and `claude-3` a model, but `Maria Lopez` and `Maria's phone` are neither.
        is_whole_name = " " in found or text.startswith("'s", span.end)
        return span.label == "PERSON" and span.score >= 0.9 and is_whole_name
    if kind is Kind.ENUM and " " in text:
        # A business names things after towns, but not after street addresses.
        is_town = span.label == "LOCATION" and not any(map(str.isdigit, found))
        # And after months, some of which are given names too.
        return span.score >= (0.9 if found.lower() in MONTHS else 0.6) and not is_town
    if not (found.istitle() and found == text) and not is_listed_name(found):
        # To the tagger any odd word may be a name, and most of those here are products.
        return False
    is_part = kind is Kind.ENUM and found != text
    return span.label == "PERSON" and span.score >= (0.6 if is_part else 0.9)


def _rule_applies(span: Span, text: str, kind: Kind) -> bool:
    if kind is not Kind.STANDARD:
        return span.source not in _NOT_IN_WORDS
    if span.source == "link":
        return "?" in text or not any(word in text.lower() for word in ("schema", "xmlns", "w3.org"))
    return span.source not in _NOT_IN_STANDARDS and (span.source != "phone" or span.score == CERTAIN)
