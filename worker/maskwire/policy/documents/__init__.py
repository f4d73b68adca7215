"""Documents inside strings. Each is read as an event of its own, so that its names are cues and its keys survive."""

from maskwire.codecs.json_values import dump_json, parse_json
from maskwire.core.errors import BadInputError
from maskwire.policy.cues import Role
from maskwire.policy.documents import html, lines, xml
from maskwire.policy.documents.document import Document


def read_document(text: str, role: Role) -> Document | html.Page | None:
    """Gives the document that a string is, if it is one."""
    if document := _read_json(text) or lines.read_vcard(text) or lines.read_form(text):
        return document
    if "<" in text:
        return (None if html.starts_as_html(text) else xml.read_xml(text)) or html.read_html(text)
    if role in (Role.PARTY, Role.ACTOR):
        return lines.read_address(text)
    return None if role in (Role.TEXT, Role.ID) else lines.read_path(text)


def _read_json(text: str) -> Document | None:
    """It is written anew even if unchanged: the original may hold a repeated key whose first value went unseen."""
    if text.lstrip()[:1] not in ("{", "["):
        return None
    try:
        return Document(parse_json(text), lambda event: dump_json(event).decode())
    except BadInputError:
        return None
