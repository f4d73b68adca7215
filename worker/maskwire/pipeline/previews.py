"""An event of any format, as text for a reviewer."""

from maskwire.codecs.json_values import dump_json
from maskwire.core.records import Headers
from maskwire.core.values import Event, ExactNumber


def as_text(event: Event) -> str:
    return dump_json(_plain(event)).decode()


def describe_record(key: bytes | None, headers: Headers, event: Event) -> str:
    """Gives all that a record publishes, but for Maskwire's own headers."""
    parts = {"key": _readable(key), "headers": [[name, _readable(value)] for name, value in headers]}
    return as_text({name: part for name, part in parts.items() if part} | {"value": event})


def _readable(value: bytes | None) -> str | None:
    return None if value is None else value.decode(errors="backslashreplace")


def _plain(value: Event) -> Event:
    """Schemas have types that JSON lacks."""
    if isinstance(value, dict):
        return {str(key): _plain(member) for key, member in value.items()}
    if isinstance(value, list):
        return [_plain(element) for element in value]
    if isinstance(value, bytes):
        return value.hex()
    return value if value is None or isinstance(value, int | float | ExactNumber) else str(value)
