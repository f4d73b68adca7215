"""Flat documents: form-encoded bodies, vCards, paths, and addresses with a channel before them."""

import re
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlencode

from maskwire.core.labels import BLOB
from maskwire.core.values import Event
from maskwire.policy.cues import Cue, Role, cue_of, is_of_people
from maskwire.policy.documents.document import Cued, Document
from maskwire.policy.names import is_nobodys
from maskwire.policy.shapes import is_timestamp

_PAIR = r"[\w.%\[\]-]{1,100}+=[^&\s]*+"
_FORM = re.compile(rf"{_PAIR}(?:&{_PAIR})++&?")
_PATH = re.compile(r"(?P<path>(?:/[^\s/?#]*+){1,30}+)(?:\?(?P<query>\S*+))?")
_CHANNEL = re.compile(r"(?i)(whatsapp|sms|mms|rcs|tel|sip|viber|messenger|telegram|signal|line|client|mailto):(\S+)")
_FOLD = re.compile(r"\r?\n[ \t]")
_CONTENT_LINE = re.compile(
    r"(?i)((?:item\d+\.)?([a-z-]{1,30})(?:;(?:(?:type|pref|value|charset|encoding)=[\w\",/-]{1,60}|cell|home|work|voice))*):(.*)"
)
_VCARD_CUES = {
    name: cue
    for cue, names in {
        Cue(Role.STANDARD): "begin end version prodid kind tz lang rev",
        Cue(Role.PERSONAL, "PERSON"): "n fn nickname",
        Cue(Role.PERSONAL, "PHONE"): "tel",
        Cue(Role.PERSONAL, "EMAIL"): "email",
        Cue(Role.PERSONAL, "LOCATION"): "adr label geo",
        Cue(Role.PERSONAL, BLOB): "photo logo sound key",
        Cue(Role.BIRTH, "DATE"): "bday anniversary",
        Cue(Role.TEXT): "note org title role url",
    }.items()
    for name in names.split()
}


def read_form(text: str) -> Document | None:
    if not _FORM.fullmatch(text):
        return None
    return _form(text)


def _form(text: str) -> Document:
    grouped: dict[str, list[str]] = {}
    for name, value in parse_qsl(text, keep_blank_values=True):
        grouped.setdefault(name, []).append(value)
    event = {name: values[0] if len(values) == 1 else values for name, values in grouped.items()}
    return Document(event, lambda masked: text if masked == event else urlencode(masked, doseq=True, safe="<>[]"))


def read_vcard(text: str) -> Document | None:
    """A property that is not known here is masked."""
    if text.lstrip()[:11].upper() != "BEGIN:VCARD":
        return None
    heads: list[str] = []
    values: list[Any] = []
    for line in _FOLD.sub("", text).splitlines():
        if content := _CONTENT_LINE.fullmatch(line.strip()):
            heads.append(content[1] + ":")
            values.append(Cued(content[3], _VCARD_CUES.get(content[2].lower(), Cue(Role.PERSONAL, "IDENTIFIER"))))
        else:
            heads.append("")
            values.append(Cued(line, Cue(Role.PERSONAL, BLOB)))
    line_end = "\r\n" if "\r\n" in text else "\n"
    last = line_end * text.endswith("\n")
    return Document(values, lambda masked: line_end.join(map("".join, zip(heads, masked, strict=False))) + last)


def read_path(text: str) -> Document | None:
    """Each step is named by the one before it, as in `/users/maria/orders/7`."""
    if not (parts := _PATH.fullmatch(text)):
        return None
    written = parts["path"].split("/")
    steps = [unquote(step) for step in written]
    query = _form(parts["query"] or "")
    event = [*map(_step, ["", *steps], steps), query.event]

    def write(masked: Event) -> str:
        changed = zip(written, steps, masked, strict=False)
        path = "/".join(raw if new == step else quote(new, safe="<>") for raw, step, new in changed)
        return f"{path}?{query.write(masked[-1])}" if masked and parts["query"] is not None else path

    return Document(event, write)


def _step(before: str, step: str) -> Cued:
    if is_nobodys(step) or is_timestamp(step):
        return Cued(step, Cue(Role.ENUM))
    if step.isdigit() or re.search(r"\d{3}", step) or is_of_people(before) or before.lower() in ("home", "u"):
        return Cued(step, Cue(Role.ID))
    if (named := cue_of(before, "")).label:
        return Cued(step, named)
    # As `eu-west-1` and `v2` do.
    return Cued(step, Cue(Role.ENUM if step[-1:].isdigit() else Role.UNKNOWN))


def read_address(text: str) -> Document | None:
    """Analytics counts by the channel in `whatsapp:+14155550132`."""
    if not (parts := _CHANNEL.fullmatch(text)):
        return None
    return Document(parts[2], lambda masked: f"{parts[1]}:{masked}")
