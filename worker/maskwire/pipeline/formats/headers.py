"""The headers that Maskwire gives its records."""

from maskwire.core.records import Record

FORMAT = 1
PREFIX = "maskwire."
SOURCE, TIMESTAMP, ENTITIES, RISK = (PREFIX + name for name in ("source", "timestamp", "entities", "risk"))
DOUBTS, LANGUAGE = PREFIX + "doubts", PREFIX + "language"
_FORMAT_HEADER = (f"{PREFIX}format", b"%d" % FORMAT)


def own_headers(**values: object) -> list[tuple[str, bytes | None]]:
    """Gives a header for each keyword: `key_id=7` becomes `maskwire.key-id`."""
    return [(PREFIX + name.replace("_", "-"), str(value).encode()) for name, value in values.items()]


def origin_headers(record: Record) -> list[tuple[str, bytes | None]]:
    """Gives the headers that say which input record this one stands for."""
    return [(SOURCE, record.source.encode()), (TIMESTAMP, b"%d" % record.timestamp), _FORMAT_HEADER]


def own_header(record: Record, name: str) -> str | None:
    """Gives the value of the header `maskwire.NAME`, if the record has it."""
    return next(((v or b"").decode(errors="replace") for k, v in record.headers if k == PREFIX + name), None)


def parse_source(source: str) -> tuple[str, int, int]:
    """Splits `topic:partition:offset`. Raises ValueError."""
    topic, partition, offset = source.split(":")
    return topic, int(partition), int(offset)
