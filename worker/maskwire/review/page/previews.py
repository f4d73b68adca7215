"""An event of any format, as text for a reviewer."""

from maskwire.codecs.json_values import dump_json
from maskwire.core.values import Event, ExactNumber


def as_text(event: Event) -> str:
    return dump_json(_plain(event)).decode()


def _plain(value: Event) -> Event:
    """Schemas have types that JSON lacks."""
    if isinstance(value, dict):
        return {str(key): _plain(member) for key, member in value.items()}
    if isinstance(value, list):
        return [_plain(element) for element in value]
    if isinstance(value, bytes):
        return value.hex()
    return value if value is None or isinstance(value, int | float | ExactNumber) else str(value)
