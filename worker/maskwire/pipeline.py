"""From records to outcomes. Knows nothing of Kafka."""

import hashlib
import time
from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import orjson

from maskwire.codecs.choose import codec_for
from maskwire.codecs.protocol import Codec, Decoded, Headers
from maskwire.detect.taggers.protocol import Tagger
from maskwire.errors import BadInputError, MaskwireError
from maskwire.policy.keys import output_key
from maskwire.policy.masker import Masker, event_risk
from maskwire.policy.plan import Kind, Plan
from maskwire.policy.render import render
from maskwire.policy.wordings import Lesson, Wordings
from maskwire.records import (
    ENTITIES,
    PREFIX,
    RISK,
    Outcome,
    Record,
    Route,
    Send,
    Topic,
    dead_letter,
    origin_headers,
    own_headers,
    review_item,
)
from maskwire.settings.model import Settings
from maskwire.values import Event

_RECORDS_BEFORE_WARNING = 1000


@dataclass(frozen=True)
class Topics:
    """Every topic that the settings name, by name."""

    by_name: Mapping[str, Topic]

    def __getitem__(self, name: str | None) -> Topic:
        return self.by_name.get(name or "") or Topic(name or "")


@dataclass
class _Lane:
    """How the records of one input topic are treated."""

    name: str
    codec: Codec
    masker: Masker
    output: Topic
    compacted: bool
    versions: Headers
    seen: int = 0


class _Opened(NamedTuple):
    record: Record
    decoded: Decoded | None
    plan: Plan


class Pipeline:
    """Not safe for two threads at once."""

    def __init__(
        self,
        settings: Settings,
        tagger: Tagger,
        secret: bytes,
        topics: Topics,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._limits = settings.limits
        self._audit_share = settings.queue.audit_share
        self._wordings = Wordings()
        self.model = tagger.version
        self._review, self._dead_letters = topics[settings.review], topics[settings.dead_letter]
        self._clock = clock
        self._held_at: OrderedDict[str, float] = OrderedDict()
        self._lanes = {}
        for name in settings.input:
            policy, output = settings.policy_for(name), topics[settings.output_for(name)]
            masker = Masker(settings, policy, tagger, secret)
            compacted = topics[name].compacted or output.compacted
            versions = own_headers(model=tagger.version, policy=masker.version, key_id=masker.pseudonyms.key_id)
            self._lanes[name] = _Lane(name, codec_for(policy, settings), masker, output, compacted, versions)

    def learn(self, lessons: Sequence[Lesson]) -> None:
        for lesson in lessons:
            self._wordings.learn(*lesson)

    def process(self, records: Sequence[Record]) -> list[Outcome]:
        """One outcome for each record, in order. Raises UnavailableError or WorkerError if no record is to blame."""
        outcomes = {
            index: self._refuse(record, not_an_input(record))
            for index, record in enumerate(records)
            if record.topic not in self._lanes
        }
        for lane in self._lanes.values():
            opened: dict[int, _Opened] = {}
            for index, record in enumerate(records):
                if record.topic == lane.name:
                    try:
                        opened[index] = self._open(lane, record)
                    except Exception as error:
                        outcomes[index] = self._refuse(record, error)
            failures = lane.masker.examine([event.plan for event in opened.values()])
            for (index, event), failure in zip(opened.items(), failures, strict=True):
                try:
                    outcomes[index] = self._refuse(event.record, failure) if failure else self._decide(lane, event)
                except Exception as error:
                    outcomes[index] = self._refuse(event.record, error)
            if lane.seen < _RECORDS_BEFORE_WARNING <= lane.seen + len(opened):
                lane.masker.fields.warn_of_unmatched(lane.name)
            lane.seen += len(opened)
        return [outcomes[index] for index in range(len(records))]

    def preview(self, record: Record) -> Event:
        """The event that releasing the record would publish. Raises BadInputError."""
        if not (lane := self._lanes.get(record.topic)):
            raise not_an_input(record)
        event = self._open(lane, record)
        for failure in filter(None, lane.masker.examine([event.plan])):
            raise failure
        unsure = self._weigh(lane, event) > lane.masker.threshold
        return render(event.plan.root, lane.masker.rewriter(record.key), mask_doubtful=unsure)

    def warn_of_unmatched_paths(self) -> None:
        """For a run that ends before the warning is due."""
        for lane in self._lanes.values():
            if 0 < lane.seen < _RECORDS_BEFORE_WARNING:
                lane.masker.fields.warn_of_unmatched(lane.name)

    def _open(self, lane: _Lane, record: Record) -> _Opened:
        if record.value is None:
            return _Opened(record, None, lane.masker.plan(None))
        if len(record.value) > self._limits.max_bytes:
            raise BadInputError("too-large", f"the value is over limits.max_bytes ({self._limits.max_bytes})")
        decoded = lane.codec.decode(record.value, record.headers)
        return _Opened(record, decoded, lane.masker.plan(decoded.event))

    def _weigh(self, lane: _Lane, event: _Opened) -> float:
        """The risk that is left after what reviewers have decided."""
        self._wordings.apply(lane.name, event.plan)
        if event.record.ruling:
            lane.masker.follow(event.record.ruling, event.plan)
        return event_risk(event.plan)

    def _decide(self, lane: _Lane, event: _Opened) -> Outcome:
        risk, ruling = self._weigh(lane, event), event.record.ruling
        sure = risk <= lane.masker.threshold
        if lane.compacted and (ruling or event.record.replayed):
            raise BadInputError("compacted", "publishing it late could bring back overwritten or deleted data")
        if ruling:
            return self._output(lane, event, risk, "" if sure and ruling.action != "expire" else "unreviewed")
        if event.record.needs_review:
            return self._hold(lane, event, risk)
        if sure:
            published = self._output(lane, event, risk, "")
            return self._with_item(published, lane, event, "audit") if self._is_audited(event) else published
        if lane.masker.policy.unsure.action == "mask-and-review":
            return self._with_item(self._output(lane, event, risk, "copied"), lane, event, "copy")
        if note := "compacted" if lane.compacted else "over-cap" if self._is_over_cap(event.record) else "":
            return self._output(lane, event, risk, note)
        return self._hold(lane, event, risk)

    def _hold(self, lane: _Lane, event: _Opened, risk: float) -> Outcome:
        held = self._review_item(lane, event, risk, "held")
        if not held.fits():
            raise BadInputError("too-large-for-review", f"its review record is over the limit of {held.topic.name}")
        self._held_at.setdefault(event.record.source, self._clock())
        return Outcome(Route.HELD, [held], risk=risk)

    def _with_item(self, published: Outcome, lane: _Lane, event: _Opened, kind: str) -> Outcome:
        if (item := self._review_item(lane, event, published.risk or 0, kind)).fits():
            published.sends.append(item)
        return published

    def _is_audited(self, event: _Opened) -> bool:
        """By a hash of the record's place, so that reading it again gives the same answer."""
        if not self._audit_share or not any(text.kind is Kind.PROSE for text in event.plan.texts):
            return False
        return int.from_bytes(hashlib.sha256(event.record.source.encode()).digest()[:6]) < self._audit_share * 2**48

    def _is_over_cap(self, record: Record) -> bool:
        """A record that is read again, after an abort, counts once."""
        while self._held_at and next(iter(self._held_at.values())) <= self._clock() - 60:
            self._held_at.popitem(last=False)
        return len(self._held_at) >= self._limits.max_held_per_minute and record.source not in self._held_at

    def _output(self, lane: _Lane, event: _Opened, risk: float, unsure: str) -> Outcome:
        record, decoded, plan = event
        masker = lane.masker
        key, key_headers = output_key(record.key, record.headers, lane.codec, masker, lane.compacted)
        if key is None and lane.output.compacted:
            raise BadInputError("no-key", f"{lane.output.name} is compacted, and takes no record without a key")
        rewriter = masker.rewriter(record.key)
        value = decoded.encode(render(plan.root, rewriter, mask_doubtful=bool(unsure))) if decoded else None
        entities = orjson.dumps(rewriter.entities, option=orjson.OPT_SORT_KEYS)
        headers = [*origin_headers(record), *lane.versions, (ENTITIES, entities), (RISK, b"%.4f" % risk)]
        if unsure:
            headers += own_headers(unsure=unsure)
        if record.ruling:
            headers += own_headers(released=record.ruling.action)
        if record.replayed:
            headers += own_headers(replayed="true")
        framing = [*key_headers, *(decoded.headers if decoded else ())]
        send = Send(lane.output, key, value, [*headers, *framing, *_kept(record.headers, masker, framing)])
        if not send.fits():
            raise BadInputError("too-large-once-masked", f"the masked record is over the limit of {lane.output.name}")
        return Outcome(Route.PUBLISHED, [send], unsure, risk, rewriter.entities)

    def _review_item(self, lane: _Lane, event: _Opened, risk: float, kind: str) -> Send:
        masker = lane.masker
        facts = {"risk": round(risk, 4), "threshold": masker.threshold, "model": self.model, "policy": masker.version}
        return review_item(event.record, event.plan, kind, facts, self._review)

    def _refuse(self, record: Record, error: Exception) -> Outcome:
        if not isinstance(error, BadInputError):
            if isinstance(error, MaskwireError | MemoryError):
                raise error
            # A fault of ours that one record brings out must not stop its partition.
            error = BadInputError("internal-error", f"Maskwire raised {type(error).__name__} on this record")
        return dead_letter(record, error, self._dead_letters)


def not_an_input(record: Record) -> BadInputError:
    return BadInputError("not-an-input", f"these settings have no input topic {record.topic}")


def _kept(headers: Headers, masker: Masker, framing: Headers) -> Headers:
    keep = masker.policy.headers.keep
    return [h for h in headers if h[0] in keep and not h[0].startswith(PREFIX) and h not in framing] if keep else ()
