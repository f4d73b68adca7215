"""The word lists that values are drawn from."""

import csv
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from maskwire.core.errors import SetupError
from maskwire.support.resources import MODELS
from maskwire.support.textfiles import open_text

Row = dict[str, str]
_NAME_LISTS = ("given_names", "surnames", "cities", "brands")
# Lists that are used where a folder has them: the file, and the column that holds the value.
_FURTHER_LISTS = {
    "nicknames": ("nicknames", "nickname"),
    "airport_codes": ("airports", "iata"),
    "station_codes": ("stations_india", "code"),
    "stations": ("stations_india", "name"),
    "regions": ("regions", "name"),
}
# The locales of the lists of names whose people write each language, beside those that begin with its code.
_FURTHER_LOCALES = {"hi-Latn": ("en_IN", "IN", "en_PK")}


class Lists:
    """Our own short lists of common values, and long public ones from the folders that are given.

    A public list is a sequence of groups, such as countries. Large groups come more than once, but not in proportion.
    """

    def __init__(self, public_folders: Sequence[Path] = ()) -> None:
        self.own = {
            path.stem: [value for line in path.read_text("utf-8").splitlines() for value in line.split(" | ") if value]
            for path in sorted((MODELS / "values").glob("*.txt"))
        }
        self.regions = [name.removeprefix("given-") for name in self.own if name.startswith("given-")]
        self._by_group = {name: _grouped(_rows(public_folders, name)) for name in _NAME_LISTS}
        if public_folders and (missing := [name for name, groups in self._by_group.items() if not groups]):
            raise SetupError(f"generator.lists: no folder has {missing[0]}.tsv.gz")
        self.public = {name: _weighted(_in_latin(groups)) for name, groups in self._by_group.items()}
        for name, (file, column) in _FURTHER_LISTS.items():
            values = [row[column] for row in _rows(public_folders, file) if row[column]]
            self.public[name] = [values] if values else []
        by_country: dict[str, list[Row]] = defaultdict(list)
        for row in _rows(public_folders, "addresses"):
            by_country[row["country"]].append(row)
        self.addresses = [rows for rows in by_country.values() for _ in range(round(len(rows) ** 0.6))]

    def local(self, name: str, language: str) -> list[str]:
        """Gives the values of a public list of names that belong to one language."""
        further = _FURTHER_LOCALES.get(language, ())
        groups = self._by_group[name].items()
        return [
            v for group, values in groups if group.partition("_")[0] == language or group in further for v in values
        ]

    def every(self, name: str) -> set[str]:
        """Gives all the values of a public list of names, in any script."""
        return {value for values in self._by_group[name].values() for value in values}


def _rows(folders: Sequence[Path], name: str) -> Iterator[Row]:
    for path in (folder / f"{name}.tsv.gz" for folder in folders):
        if path.exists():
            with open_text(path) as lines:
                yield from csv.DictReader(lines, dialect="excel-tab", quoting=csv.QUOTE_NONE)


def _grouped(rows: Iterable[Row]) -> dict[str, list[str]]:
    """Values by their second column, which is a locale, a country, a language or a category."""
    groups: dict[str, list[str]] = defaultdict(list)
    for row in rows:
        value, group, *_ = row.values()
        groups[group].append(value)
    return groups


def _in_latin(groups: dict[str, list[str]]) -> list[list[str]]:
    return [values for group, values in groups.items() if group not in ("ru", "ar", "hi")]


def _weighted(groups: list[list[str]]) -> list[list[str]]:
    return [values for values in groups for _ in range(round(len(values) ** 0.5))]
