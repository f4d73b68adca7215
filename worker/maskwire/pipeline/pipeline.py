"""From Kafka's records to their outcomes: published, held for review, or dead letter."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import orjson

from maskwire.codecs.choose import codec_for
from maskwire.codecs.protocol import Codec
from maskwire.core.errors import BadInputError
from maskwire.core.labels import UNDETERMINED
from maskwire.core.records import Headers, Outcome, Record, Route, Send, Topic, Topics, Turn
from maskwire.core.values import Event
from maskwire.detect.taggers.protocol import Tagger
from maskwire.pipeline.conversations import conversation_of
from maskwire.pipeline.formats.dead_letters import dead_letter
from maskwire.pipeline.formats.headers import DOUBTS, ENTITIES, LANGUAGE, PREFIX, RISK, origin_headers, own_headers
from maskwire.pipeline.formats.items import review_item
from maskwire.pipeline.masker import Input, Masked, Masker, blaming_the_input, policy_version
from maskwire.pipeline.previews import describe_record
from maskwire.policy.keys import output_key
from maskwire.policy.wordings import Wordings, WordingUpdate
from maskwire.settings.model import Settings

_RECORDS_BEFORE_WARNING = 1000


@dataclass
class _InputTopic:
    """How the records of one input topic are treated."""

    codec: Codec
    masker: Masker
    output: Topic
    compacted: bool
    policy_version: str
    versions: Headers
    seen: int = 0


class Pipeline:
    """Decides what to write for each record of the input topics. It serves one thread at a time."""

    def __init__(self, settings: Settings, tagger: Tagger, secret: bytes, topics: Topics) -> None:
        self.model = tagger.version
        self._audit_share = settings.queue.audit_share
        self._wordings = Wordings()
        self._review, self._dead_letters = topics[settings.review], topics[settings.dead_letter]
        self._inputs = {}
        for name in settings.input:
            masker, output = Masker(settings, tagger, secret, name, self._wordings), topics[settings.output_for(name)]
            codec, version = codec_for(masker.policy.format, settings.registry, name), policy_version(masker.policy)
            versions = own_headers(model=tagger.version, policy=version, key_id=masker.pseudonyms.key_id)
            compacted = topics[name].compacted or output.compacted
            self._inputs[name] = _InputTopic(codec, masker, output, compacted, version, versions)

    def update_wordings(self, updates: Sequence[WordingUpdate]) -> None:
        """Takes in approvals and withdrawals, for the batches that follow."""
        for update in updates:
            self._wordings.update(*update)

    def process(self, records: Sequence[Record]) -> list[Outcome]:
        """Gives one outcome for each record, in order. Blocks and raises as `Masker.mask` does."""
        outcomes: dict[int, Outcome] = {}
        for name, topic in self._inputs.items():
            own = {index: record for index, record in enumerate(records) if record.topic == name}
            results = topic.masker.mask([Input.of_record(record, topic.codec) for record in own.values()])
            for (index, record), result in zip(own.items(), results, strict=True):
                outcome = blaming_the_input(self._decide, topic, record, result)
                outcomes[index] = outcome if isinstance(outcome, Outcome) else self._refuse(record, outcome)
                outcomes[index].turn = result.turn if isinstance(result, Masked) else _unread_turn(record)
            # What is released or replayed is no sample of its topic.
            fresh = sum(not (record.edits or record.replayed) for record in own.values())
            if topic.seen < _RECORDS_BEFORE_WARNING <= topic.seen + fresh:
                topic.masker.fields.warn_of_unmatched(name)
            topic.seen += fresh
        return [outcomes.get(i) or self._refuse(record, not_an_input(record)) for i, record in enumerate(records)]

    def turns(self, records: Sequence[Record]) -> list[Turn | None]:
        """Gives the `turn` of each input record's outcome, without the tagger. Raises as `process` does."""
        inputs = [(self._inputs[record.topic], record) for record in records]
        found = (blaming_the_input(topic.masker.turn, Input.of_record(record, topic.codec)) for topic, record in inputs)
        return [None if isinstance(turn, BadInputError) else turn for turn in found]

    def preview(self, record: Record) -> Event:
        """Gives the event that releasing the record would publish. Raises BadInputError if there would be none."""
        if not (topic := self._inputs.get(record.topic)):
            raise not_an_input(record)
        return topic.masker.mask_or_raise([Input.of_record(record, topic.codec)])[0].event

    def warn_of_unmatched_paths(self) -> None:
        """Logs the paths under `[fields]` that matched nothing, for a run that ends before that warning is due."""
        for name, topic in self._inputs.items():
            if 0 < topic.seen < _RECORDS_BEFORE_WARNING:
                topic.masker.fields.warn_of_unmatched(name)

    def _decide(self, topic: _InputTopic, record: Record, masked: Masked | BadInputError) -> Outcome | BadInputError:
        if isinstance(masked, BadInputError):
            return masked
        if topic.compacted and (record.edits or record.replayed):
            return BadInputError("compacted", "publishing it late could bring back overwritten or deleted data")
        if record.edits:
            return self._publish(topic, record, masked, "unreviewed" if masked.unsure else "")
        if record.needs_review:
            return self._hold(topic, record, masked)
        if not masked.unsure:
            return self._publish(topic, record, masked, queue_as="audit" if self._is_audited(record) else "")
        if topic.masker.policy.unsure.action == "mask-and-review":
            return self._publish(topic, record, masked, "copied", queue_as="copy")
        if topic.compacted:
            return self._publish(topic, record, masked, "compacted")
        if record.over_cap:
            return self._publish(topic, record, masked, "over-cap")
        return self._hold(topic, record, masked)

    def _hold(self, topic: _InputTopic, record: Record, masked: Masked) -> Outcome:
        held = self._review_item(topic, record, masked, "held")
        if not held.fits():
            raise BadInputError("too-large-for-review", f"its review record is over the limit of {held.topic.name}")
        return Outcome(Route.HELD, [held], risk=masked.risk, language=masked.language)

    def _publish(
        self, topic: _InputTopic, record: Record, masked: Masked, why_unheld: str = "", queue_as: str = ""
    ) -> Outcome:
        sends = [_output_record(topic, record, masked, why_unheld)]
        if queue_as and (item := self._review_item(topic, record, masked, queue_as, sends[0])).fits():
            sends.append(item)
        return Outcome(
            Route.PUBLISHED,
            sends,
            why_unheld,
            masked.risk,
            masked.entities,
            doubts=masked.doubts,
            language=masked.language,
        )

    def _is_audited(self, record: Record) -> bool:
        """By a hash of the record's place, so that reading it again gives the same answer."""
        if not self._audit_share or record.value is None:
            return False
        return int.from_bytes(hashlib.sha256(record.source.encode()).digest()[:6]) < self._audit_share * 2**48

    def _review_item(
        self, topic: _InputTopic, record: Record, masked: Masked, kind: str, sent: Send | None = None
    ) -> Send:
        facts: dict[str, object] = {"risk": round(masked.risk, 4), "threshold": topic.masker.threshold}
        facts |= {"model": self.model, "policy": topic.policy_version}
        if masked.language != UNDETERMINED:
            facts["language"] = masked.language
        if sent and kind == "audit":
            facts["published"] = describe_record(sent.key, masked.headers, masked.event)
        return review_item(record, masked.plan, kind, facts, self._review)

    def _refuse(self, record: Record, error: BadInputError) -> Outcome:
        return dead_letter(record, error, self._dead_letters)


def not_an_input(record: Record) -> BadInputError:
    """Gives the error for a released or replayed record whose topic these settings do not read."""
    return BadInputError("not-an-input", f"these settings have no input topic {record.topic}")


def _unread_turn(record: Record) -> Turn | None:
    """A dead letter says nothing, but remembers for its replay what it was asked."""
    conversation = conversation_of(None, record.key, None)
    return Turn(conversation) if conversation else None


def _output_record(topic: _InputTopic, record: Record, masked: Masked, why_unheld: str) -> Send:
    policy, output, decoded = topic.masker.policy, topic.output, masked.decoded
    key, key_framing = output_key(
        record.key, record.headers, topic.codec, policy.keys.action, topic.masker.pseudonyms, topic.compacted
    )
    if key is None and output.compacted:
        raise BadInputError("no-key", f"{output.name} is compacted, and takes no record without a key")
    entities = orjson.dumps(masked.entities, option=orjson.OPT_SORT_KEYS)
    headers = [*origin_headers(record), *topic.versions, (ENTITIES, entities), (RISK, b"%.4f" % masked.risk)]
    headers += [(DOUBTS, b"%d" % masked.doubts), (LANGUAGE, masked.language.encode())]
    if why_unheld:
        headers += own_headers(unsure=why_unheld)
    if record.edits:
        headers += own_headers(released=record.edits.action)
    if record.replayed:
        headers += own_headers(replayed="true")
    framing = dict([*key_framing, *decoded.headers])
    headers += [*framing.items(), *(h for h in masked.headers if h[0] not in framing and not h[0].startswith(PREFIX))]
    value = None if record.value is None else decoded.encode(masked.event)
    send = Send(output, key, value, headers, output.partition_for(key, record))
    if not send.fits():
        raise BadInputError("too-large-once-masked", f"the masked record is over the limit of {output.name}")
    return send
