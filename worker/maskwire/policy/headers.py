"""Record headers. One that no pattern under `[headers]` matches is dropped."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

from maskwire.core.records import Headers
from maskwire.core.values import Event, Struct
from maskwire.policy.pseudonyms import Pseudonyms
from maskwire.settings.policy import Headers as HeaderSettings


def to_examine(headers: Headers, settings: HeaderSettings) -> list[Event]:
    """Gives the headers that are examined, each as an object of one field. A value that is no text stays bytes."""
    if not settings.examine:
        return []
    return [Struct({name: _as_text(value)}) for name, value in headers if _action(name, settings) == "examine"]


def output_headers(
    headers: Headers, examined: Sequence[Event], settings: HeaderSettings, pseudonyms: Pseudonyms
) -> list[tuple[str, bytes | None]]:
    """Gives the headers to publish, in their order. `examined` is what `to_examine` gave, masked."""
    masked = iter(examined)
    published: list[tuple[str, bytes | None]] = []
    for name, value in headers:
        match _action(name, settings):
            case "pseudonymize":
                published.append((name, value and pseudonyms.of_bytes(value)))
            case "examine":
                new = dict(next(masked, ())).get(name)
                published.append((name, new.encode(errors="replace") if isinstance(new, str) else new))
            case "keep":
                published.append((name, value))
    return published


@lru_cache(maxsize=1024)
def _action(name: str, settings: HeaderSettings) -> str | None:
    """Of several that match, the most cautious."""
    for action in ("pseudonymize", "examine", "keep"):
        if any(fnmatchcase(name, pattern) for pattern in getattr(settings, action)):
            return action
    return None


def _as_text(value: bytes | None) -> str | bytes | None:
    text = (value or b"").decode(errors="replace")
    return text if value and text.isprintable() and "\ufffd" not in text else value
