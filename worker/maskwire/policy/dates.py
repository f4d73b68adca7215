"""Dates as operators need them: read without guessing, then cut to the month or shifted."""

import re
import warnings
from datetime import UTC, date, datetime, timedelta

from dateutil import parser

# Two leap years, so that 29 February reads; a part that differs between the readings was not written.
_DEFAULTS = datetime(2000, 1, 1), datetime(2004, 3, 9)
_ISO_START = re.compile(r"\d{4}([-/.])\d\d?\1\d\d?")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_SECONDS_A_DAY = 86_400


def read_date(text: str, day_first: bool | None) -> tuple[int | None, int | None, int | None]:
    """Year, month and day. A part is None if it is not written, or if 01/02 leaves it open."""
    orders = [False] if _ISO_START.match(text) else [False, True] if day_first is None else [day_first]
    try:
        with warnings.catch_warnings(action="ignore"):
            readings = [parser.parse(text[:64], default=d, dayfirst=order) for d in _DEFAULTS for order in orders]
    except (ValueError, ArithmeticError):
        return None, None, None
    year, month, day = (
        parts[0] if len(set(parts)) == 1 else None for parts in zip(*(r.timetuple()[:3] for r in readings), strict=True)
    )
    return year, month, day


def month_of(text: str, day_first: bool | None) -> str | None:
    year, month, day = read_date(text, day_first)
    if not month or not day:
        return None
    return f"{year:04}-{month:02}" if year else f"{date(2000, month, 1):%B}"


def shifted(text: str, days: int, day_first: bool | None) -> str | None:
    """An ISO timestamp keeps its form and its time of day. Any other date becomes an ISO one."""
    year, month, day = read_date(text, day_first)
    if not month or not day:
        return None
    try:
        moved = date(year or 2000, month, day) + timedelta(days)
    except (ValueError, OverflowError):
        return None
    if not year:
        return f"{moved.day} {moved:%B}"
    return moved.isoformat() + (text[10:] if _ISO_DATE.match(text) else "")


def epoch_unit(epoch: int) -> int:
    """How many of its units make a second."""
    return int(1000 ** max(0, min(3, (len(str(abs(epoch))) - 9) // 3)))


def shifted_epoch(epoch: int, days: int) -> int:
    return epoch + days * _SECONDS_A_DAY * epoch_unit(epoch)


def month_of_epoch(epoch: int) -> int:
    unit = epoch_unit(epoch)
    try:
        moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=epoch // unit)
    except OverflowError:
        return 0
    return int(datetime(moment.year, moment.month, 1, tzinfo=UTC).timestamp()) * unit
