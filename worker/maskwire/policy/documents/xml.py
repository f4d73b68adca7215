"""XML, as nested objects: an element's attributes and children by name, and its own text under `value`."""

import re
from collections.abc import Iterator
from typing import Any
from xml.dom import expatbuilder
from xml.dom.minidom import CharacterData, Element
from xml.parsers.expat import ExpatError

from maskwire.core.values import Event, Struct
from maskwire.policy.documents.document import Document

_PROLOG = re.compile(r"""\s*(?:<\?xml(?: (?:version|encoding|standalone)=["'][\w.-]{1,20}["']){1,3} ?\?>\s*)?""")
_DEEPEST = 12
# The names of elements and attributes are examined as an object's keys are, under this key.
_NAMES = "(names)"


def read_xml(text: str) -> Document | None:
    """Gives None for what is not well formed. That includes a DTD, so no entity is ever expanded."""
    prolog = match[0] if (match := _PROLOG.match(text)) else ""
    body = text.removeprefix(prolog)
    if not (body.startswith("<") and body.rstrip().endswith(">")):
        return None
    try:
        root = _parse(body)
        event = _to_event(root, 0)
    except (ExpatError, ValueError):
        return None
    if not isinstance(event, dict):
        return None
    names = sorted({name for element in _elements(root) for name in (element.tagName, *element.attributes.keys())})
    event = Struct({**event, _NAMES: [{name: None} for name in names]})

    def write(masked: Event) -> str:
        if masked == event:
            return text
        fresh = _parse(body)
        _fill(fresh, masked)
        _rename(fresh, dict(zip(names, masked.get(_NAMES, ()), strict=False)))
        return prolog + "".join(node.toxml() for node in fresh.childNodes)

    return Document(event, write)


def _parse(body: str) -> Any:
    """Inside an element of its own, so that a fragment with several roots reads too."""
    return expatbuilder.parseString(f"<fragment>{body}</fragment>", namespaces=False).documentElement


def _elements(root: Element) -> list[Element]:
    return list(root.getElementsByTagName("*"))


def _parts(element: Element) -> Iterator[tuple[str, Any]]:
    """Each attribute, child and text, with its key. A comment or an instruction counts as a text."""
    yield from ((attribute.name, attribute) for attribute in element.attributes.values())
    for node in element.childNodes:
        if isinstance(node, Element):
            yield node.tagName.rpartition(":")[2], node
        elif node.nodeValue and node.nodeValue.strip():
            yield "value", node


def _grouped(element: Element) -> dict[str, list[Any]]:
    groups: dict[str, list[Any]] = {}
    for key, node in _parts(element):
        groups.setdefault(key, []).append(node)
    return groups


def _to_event(node: Any, depth: int) -> Event:
    if not isinstance(node, Element):
        return node.nodeValue.strip()
    if depth > _DEEPEST:
        raise ValueError
    members = Struct()
    for key, nodes in _grouped(node).items():
        values = [_to_event(part, depth + 1) for part in nodes]
        members[key] = values[0] if len(values) == 1 else values
    return members["value"] if _is_only_text(node) else members


def _is_only_text(element: Element) -> bool:
    return [isinstance(node, CharacterData) for _, node in _parts(element)] == [True]


def _fill(node: Any, masked: Event) -> None:
    """What the policy has dropped becomes empty."""
    if not isinstance(node, Element):
        if masked != node.nodeValue.strip():
            node.nodeValue = masked or ""
        return
    members = {"value": masked} if _is_only_text(node) else masked or {}
    for key, nodes in _grouped(node).items():
        values = [members.get(key)] if len(nodes) == 1 else members.get(key) or [None] * len(nodes)
        for part, value in zip(nodes, values, strict=True):
            _fill(part, value)


def _rename(root: Element, masked_names: dict[str, dict[str, None]]) -> None:
    renamed = {name: re.sub(r"\W", "", new) for name, masked in masked_names.items() for new in masked if new != name}
    for element in _elements(root) if renamed else ():
        element.tagName = renamed.get(element.tagName, element.tagName)
        for name in renamed.keys() & element.attributes.keys():
            element.setAttribute(renamed[name], element.getAttribute(name))
            element.removeAttribute(name)
