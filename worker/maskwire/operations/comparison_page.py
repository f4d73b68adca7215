"""A comparison for someone who is about to roll the new settings out: what becomes readable comes first."""

from rich.console import Console
from rich.table import Table

from maskwire.operations.comparison import Change, Comparison
from maskwire.support.terminal import printable

_MOST_FIELDS, _LONGEST_VALUE = 40, 300


def show_comparison(title: str, comparison: Comparison, with_values: bool, console: Console) -> None:
    """Without `with_values` it prints no value, and only such keys as one of the two would publish."""
    routes = comparison.routes
    console.print(f"{title}: {routes.total():,} events" + ("" if comparison.differs else ", and nothing changes"))
    for change in Change:
        found = [(path, finding) for (kind, path), finding in comparison.findings.items() if kind is change]
        if not found:
            continue
        table = Table(change.upper(), "events", "for example", box=None, pad_edge=False)
        for path, finding in sorted(found, key=lambda item: (-item[1].events, item[0]))[:_MOST_FIELDS]:
            names = [name for name, _, _ in finding.examples]
            values = [f"{name}\n  old: {_shown(old)}\n  new: {_shown(new)}" for name, old, new in finding.examples]
            table.add_row(
                printable(path), f"{finding.events:,}", "\n".join(values) if with_values else ", ".join(names)
            )
        console.print("", table)
        if len(found) > _MOST_FIELDS:
            console.print(f"and {len(found) - _MOST_FIELDS} more fields")
    console.print()
    for route in ("held", "dead letter"):
        old, new = (sum(count for pair, count in routes.items() if pair[side] == route) for side in (0, 1))
        console.print(f"{route}: {old:,} before, {new:,} after")
    for (old_route, new_route), count in sorted(routes.items()):
        if old_route != new_route:
            console.print(f"{count:,} go from {old_route} to {new_route}")


def _shown(value: str) -> str:
    return printable(value[:_LONGEST_VALUE]) + "…" * (len(value) > _LONGEST_VALUE) if value else "(nothing)"
