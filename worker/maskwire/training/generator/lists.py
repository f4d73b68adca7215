"""The word lists that values are drawn from."""

import csv
from collections import defaultdict
from pathlib import Path

from maskwire.support.resources import MODELS
from maskwire.support.textfiles import open_text

PUBLIC_LISTS = ("given_names", "surnames", "cities", "brands")


class Lists:
    """Our own short lists of common values, and, where a folder of them is given, long public ones."""

    def __init__(self, public_folder: Path | None = None) -> None:
        self.own = {
            path.stem: [value for line in path.read_text("utf-8").splitlines() for value in line.split(" | ") if value]
            for path in sorted((MODELS / "values").glob("*.txt"))
        }
        self.regions = [name.removeprefix("given-") for name in self.own if name.startswith("given-")]
        self.public: dict[str, list[list[str]]] = {}
        if public_folder:
            self.public = {name: _read_groups(public_folder / f"{name}.tsv.gz") for name in PUBLIC_LISTS}


def _read_groups(path: Path) -> list[list[str]]:
    """Names by locale, country or category. Large groups come more than once, but not in proportion."""
    groups: dict[str, list[str]] = defaultdict(list)
    with open_text(path) as lines:
        for name, group, *_ in list(csv.reader(lines, "excel-tab", quoting=csv.QUOTE_NONE))[1:]:
            groups[group].append(name)
    return [names for names in groups.values() for _ in range(round(len(names) ** 0.5))]
