"""`maskwire mask`, `tag` and `reveal`."""

import logging
import sys
from pathlib import Path
from typing import Any

from click import Choice, argument, command, option
from rich.console import Console

from maskwire.cli import flags
from maskwire.cli.flags import settings_from, taking
from maskwire.core.errors import SetupError
from maskwire.files.masking import FileMasker
from maskwire.files.revealing import FileRevealer
from maskwire.pipeline.masker import Masker
from maskwire.policy.encryption import Cipher
from maskwire.settings.loading import HOW_TO_MAKE_A_SECRET, read_secret
from maskwire.support.access import local_user, log_access

log = logging.getLogger(__name__)
_ENDINGS = {"json": ("json", "jsonl", "ndjson"), "csv": ("csv", "tsv"), "text": ("text", "txt")}
_FORMATS = {ending: kind for kind, endings in _ENDINGS.items() for ending in endings}
_file = argument("file", type=Path, default="-")
LAYOUT = (
    option("--format", "kind", type=Choice([*_FORMATS]), help="Default: by the file's name, else json."),
    option("--header/--no-header", default=True, help="Whether a CSV file has a header row."),
)


@command()
@_file
@taking(*LAYOUT)
@option("--explain", is_flag=True, help="Show on standard error what made each span. This prints raw text.")
@option("--topic", default="", help="Use this input topic's policy.")
@taking(*flags.TAGGING, flags.threshold, flags.secret_file)
def mask(file: Path, kind: str | None, header: bool, explain: bool, topic: str, **chosen: Any) -> None:
    """Print FILE, or standard input, with the policy applied. Exits 1 if a line was bad and left out."""
    settings = settings_from(chosen)
    if topic and topic not in settings.topics and topic not in settings.input:
        raise SetupError(f"the settings name no input topic {topic}")
    if not read_secret(settings):
        log.warning("without a secret, pseudonyms match in this run only; for lasting ones: %s", HOW_TO_MAKE_A_SECRET)
    masker = Masker.load(settings, topic)
    work = FileMasker(masker, file, Console(stderr=True) if explain else None)
    work.print_as(kind_of(file, kind, masker.policy.format), header)
    masker.fields.warn_of_unmatched(str(file))
    sure, unsure, bad = (work.counts[name] for name in ("sure", "unsure", "bad"))
    log.info("%d masked, of which %d unsure with every doubtful word masked; %d bad", sure + unsure, unsure, bad)
    sys.exit(1 if bad else 0)


@command()
@_file
@taking(*flags.TAGGING, flags.threshold)
def tag(file: Path, **chosen: Any) -> None:
    """Print the spans, risk and route of each {"id", "text"} in FILE, or standard input. Exits 1 if one was bad."""
    work = FileMasker(Masker.load(settings_from(chosen)), file)
    work.print_tags()
    sys.exit(1 if work.counts["bad"] else 0)


@command()
@_file
@taking(*LAYOUT, flags.config)
def reveal(file: Path, kind: str | None, header: bool, **chosen: Any) -> None:
    """Print FILE, or standard input, with what `encrypt` masked restored. Exits 1 if a line was bad and left out."""
    settings = settings_from(chosen)
    work = FileRevealer(Cipher.of(settings), file, settings.limits.max_bytes)
    try:
        work.print_as(kind_of(file, kind, settings.format), header)
    finally:
        log_access("reveal", local_user(), values=work.counts["values"])
    sys.exit(1 if work.counts["bad"] else 0)


def kind_of(file: Path, named: str | None, otherwise: str) -> str:
    return _FORMATS.get(named or file.name.lower().removesuffix(".gz").rpartition(".")[2], otherwise)
