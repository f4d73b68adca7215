"""Wording records: the approvals and withdrawals of wordings."""

import json
import logging
import re
from typing import Any

from maskwire.codecs.json_values import dump_json
from maskwire.core.records import Record, Send, Topic
from maskwire.pipeline.formats.headers import FORMAT, own_headers
from maskwire.policy.wordings import FEWEST_FIXED_WORDS, Wording, WordingUpdate

log = logging.getLogger(__name__)
_LABEL = re.compile(r"[A-Z][A-Z0-9_]{0,39}")
Parts = list[dict[str, str]]


def from_parts(topic: Any, path: Any, parts: Any, by: str, at: int) -> Wording:
    """Makes a wording of what the API or a record holds. Raises ValueError with a sentence for the reviewer."""
    if not (isinstance(topic, str) and isinstance(path, str) and isinstance(parts, list)):
        raise ValueError("a wording needs a topic, a path and a list of parts")
    fixed: list[str] = [""]
    slots: list[str] = []
    for part in parts:
        match part:
            case {"text": str(text)} if len(part) == 1:
                fixed[-1] += text
            case {"slot": str(label)} if len(part) == 1 and _LABEL.fullmatch(label):
                if fixed[-1] or not slots:
                    slots.append(label)
                    fixed.append("")
            case _:
                raise ValueError('each part is {"text": "fixed text"} or {"slot": "LABEL"}')
    wording = Wording(topic, path, tuple(fixed), tuple(slots), by, at)
    if not wording.is_specific:
        raise ValueError(
            f"a wording needs {FEWEST_FIXED_WORDS} fixed words, or one if its slots are all for codes, numbers or "
            "links. This one would match too much"
        )
    return wording


def to_parts(wording: Wording) -> Parts:
    parts = [{"text": wording.fixed[0]}]
    for label, text in zip(wording.slots, wording.fixed[1:], strict=True):
        parts += [{"slot": label}, {"text": text}]
    return [part for part in parts if part.get("text") != ""]


def describe(wording: Wording) -> dict[str, Any]:
    where = {"id": wording.id, "topic": wording.topic, "path": wording.path}
    return where | {"parts": to_parts(wording), "by": wording.by, "at": wording.at}


def approval(wording: Wording, topic: Topic) -> Send:
    value = dump_json({"format": FORMAT} | describe(wording))
    return Send(topic, wording.id.encode(), value, own_headers(format=FORMAT, by=wording.by), partition=0)


def withdrawal(wording_id: str, by: str, topic: Topic) -> Send:
    return Send(topic, wording_id.encode(), None, own_headers(format=FORMAT, by=by), partition=0)


def read_wording_update(record: Record) -> WordingUpdate:
    """Gives the approval or the withdrawal in a record. One that cannot be read approves nothing."""
    wording_id = (record.key or b"").decode(errors="replace")
    if record.value is None:
        return wording_id, None
    try:
        stored = json.loads(record.value)
        wording = from_parts(stored["topic"], stored["path"], stored["parts"], str(stored["by"]), int(stored["at"]))
        if stored["format"] == FORMAT and wording.id == wording_id:
            return wording_id, wording
    except (ValueError, TypeError, KeyError, RecursionError):
        pass
    log.warning("%s is no wording of a format that this release knows", record.source)
    return wording_id, None
