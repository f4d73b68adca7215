"""`maskwire mask`."""

import logging
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from rich.console import Console
from typer import Argument, Exit, Option

from maskwire.cli import options
from maskwire.codecs.json_values import dump_json
from maskwire.errors import SetupError
from maskwire.files.lines import batches, json_lines, text_lines
from maskwire.files.masking import FileMasker
from maskwire.files.table import Table, csv_line
from maskwire.policy.render import render
from maskwire.settings.loading import load_settings
from maskwire.textfiles import STANDARD_INPUT, open_text

log = logging.getLogger(__name__)
_FORMATS = {
    "json": "json",
    "jsonl": "json",
    "ndjson": "json",
    "csv": "csv",
    "tsv": "csv",
    "text": "text",
    "txt": "text",
}


def mask(
    file: Annotated[Path, Argument(help="JSON Lines, CSV or plain text. Default: standard input.")] = STANDARD_INPUT,
    file_format: Annotated[
        str | None, Option("--format", help="json, csv or text. Default: by the file's name, else json.")
    ] = None,
    header: Annotated[bool, Option(help="Whether a CSV file has a header row.")] = True,
    explain: Annotated[
        bool, Option("--explain", help="Show on standard error what made each span. This prints raw text.")
    ] = False,
    topic: Annotated[str | None, Option(help="Use this input topic's policy.")] = None,
    config: options.Config = None,
    model: options.Model = None,
    profile: options.Profile = None,
    device: options.Device = None,
    threshold: options.Threshold = None,
    secret_file: options.SecretFile = None,
) -> None:
    """Apply the policy to a file, and print the result. Exits 1 if a line was bad and left out."""
    if file_format and file_format not in _FORMATS:
        raise SetupError("--format takes json, csv or text")
    flags = {
        "model": model,
        "profile": profile,
        "device": device,
        "unsure__threshold": threshold,
        "secret_file": secret_file,
    }
    settings = load_settings(config, flags)
    work = FileMasker(
        options.make_masker(settings, topic, warn_of_no_secret=True), Console(stderr=True) if explain else None
    )
    ending = file.name.lower().removesuffix(".gz").rpartition(".")[2]
    kind = _FORMATS.get(file_format or ending, work.masker.policy.format)
    limit = settings.limits.max_bytes
    for lines in _csv(file, work, header, limit) if kind == "csv" else _lines(file, work, kind, limit):
        sys.stdout.buffer.write(b"".join(line + b"\n" for line in lines))
        sys.stdout.buffer.flush()
    work.masker.fields.warn_of_unmatched(str(file))
    sure, unsure, bad = (work.counts[name] for name in ("sure", "unsure", "bad"))
    log.info("%d masked, of which %d unsure with every doubtful word masked; %d bad", sure + unsure, unsure, bad)
    raise Exit(1 if bad else 0)


def _lines(file: Path, work: FileMasker, kind: str, limit: int) -> Iterator[list[bytes]]:
    for batch in batches(file, (json_lines if kind == "json" else text_lines)(file, limit), "masking"):
        yield [dump_json(event) if kind == "json" else event.get("text", "").encode() for _, event in work.mask(batch)]


def _csv(file: Path, work: FileMasker, has_header: bool, limit: int) -> Iterator[list[bytes]]:
    with open_text(file) as text:
        table = Table(file, text, has_header, limit)
        fields = work.masker.fields
        columns = [name for name in table.columns if not fields.child(fields.root, name).drop]
        if has_header and columns:
            # The first row may be data after all, so it is examined as an object's keys are.
            plan = work.masker.plan(dict.fromkeys(columns))
            for failure in filter(None, work.masker.examine([plan])):
                raise failure
            names = list(render(plan.root, work.masker.rewriter(None), mask_doubtful=False))
            if names != columns:
                log.warning("the header held personal data, and is masked; if the file has none, pass --no-header")
            yield [csv_line(names, columns).encode()]
        for batch in batches(file, table, "masking"):
            yield [
                csv_line([row[c] for c in columns], [line.event[c] for c in columns]).encode()
                for line, row in work.mask(batch)
            ]
