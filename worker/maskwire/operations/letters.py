"""`maskwire replay --list`: the dead letters that wait, by reason and without their content."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime

from rich.console import Console
from rich.table import Table

from maskwire.core.records import Record
from maskwire.pipeline.formats.dead_letters import read_letter
from maskwire.pipeline.formats.headers import own_header
from maskwire.support.terminal import printable


@dataclass
class Pile:
    """The letters of one reason, with the source and the time of the first and the last event."""

    count: int
    first: tuple[int, str]
    last: tuple[int, str]


def by_reason(letters: Iterable[Record]) -> dict[str, Pile]:
    """Largest first. A record that Maskwire did not write is left out, since its headers could hold anything."""
    piles: dict[str, Pile] = {}
    for letter in letters:
        if (record := read_letter(letter)) and re.fullmatch(
            r"[a-z0-9-]{1,40}", reason := own_header(letter, "reason") or ""
        ):
            event = record.timestamp, record.source
            pile = piles.setdefault(reason, Pile(0, event, event))
            piles[reason] = Pile(pile.count + 1, min(pile.first, event), max(pile.last, event))
    return dict(sorted(piles.items(), key=lambda item: -item[1].count))


def show_letters(piles: dict[str, Pile], console: Console) -> None:
    table = Table("reason", "letters", "first event", "last event", box=None, pad_edge=False)
    for reason, pile in piles.items():
        table.add_row(reason, f"{pile.count:,}", _described(*pile.first), _described(*pile.last))
    console.print(table if piles else "no dead letter waits")


def _described(timestamp: int, source: str) -> str:
    is_known = 0 < timestamp < 2**43
    return printable(source) + (
        f" {datetime.fromtimestamp(timestamp / 1000, UTC):%Y-%m-%dT%H:%M:%SZ}" if is_known else ""
    )
