"""JSON, with every number and string written back as it came."""

import json
from typing import Any, NoReturn

import orjson

from maskwire.core.errors import BadInputError
from maskwire.core.values import Event, ExactNumber


def _integer(text: str) -> int | ExactNumber:
    return int(text) if len(text) < 19 and text != "-0" else ExactNumber(text)


def _no_constant(_: str) -> NoReturn:
    raise ValueError


# orjson would read large integers and long decimals as floats, and refuses half an emoji.
_DECODER = json.JSONDecoder(parse_float=ExactNumber, parse_int=_integer, parse_constant=_no_constant)


def decode_text(value: bytes) -> str:
    try:
        return value.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        position = error.start
    raise BadInputError("not-utf8", f"byte {position} is not valid UTF-8")


def parse_json(text: str) -> Event:
    """Errors are raised outside the handler, since the decoder's own hold the whole text."""
    try:
        return _DECODER.decode(text)
    except RecursionError:
        problem = BadInputError("too-deep", "the value is nested too deeply")
    except ValueError as error:
        where = f" at character {error.pos}" if isinstance(error, json.JSONDecodeError) else ""
        problem = BadInputError("not-json", f"the value is not valid JSON{where}")
    raise problem


def dump_json(event: Event) -> bytes:
    """Writes an event as compact UTF-8 JSON, with each number as it came."""
    try:
        return orjson.dumps(event, default=_exact, option=orjson.OPT_PASSTHROUGH_DATACLASS)
    except orjson.JSONEncodeError:
        return _dump_escaped(event).encode()


def _exact(value: Any) -> orjson.Fragment:
    if not isinstance(value, ExactNumber):
        raise TypeError
    return orjson.Fragment(value.text)


def _dump_escaped(event: Event) -> str:
    """Gateways cut long messages in the middle of an emoji, and such a half can only be written as an escape."""
    if isinstance(event, dict):
        return "{" + ",".join(f"{json.dumps(key)}:{_dump_escaped(value)}" for key, value in event.items()) + "}"
    if isinstance(event, list):
        return "[" + ",".join(map(_dump_escaped, event)) + "]"
    return event.text if isinstance(event, ExactNumber) else json.dumps(event)
