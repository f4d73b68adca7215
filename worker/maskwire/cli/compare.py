"""`maskwire compare`."""

import logging
import secrets
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from click import IntRange, argument, command, option

from maskwire.cli import flags
from maskwire.cli.files import LAYOUT, kind_of
from maskwire.cli.flags import settings_from, taking
from maskwire.codecs.choose import codec_for
from maskwire.core.errors import BadInputError, MaskwireError, SetupError
from maskwire.detect.taggers.loading import load_tagger
from maskwire.files.reading import read_batches
from maskwire.kafka.clients import Clients
from maskwire.kafka.cluster import Cluster
from maskwire.operations.comparison import Comparison, Side
from maskwire.operations.comparison_page import show_comparison
from maskwire.operations.sampling import newest_records
from maskwire.pipeline.masker import Input, Masker
from maskwire.settings.loading import read_secret
from maskwire.settings.model import Settings
from maskwire.support.terminal import plain_console
from maskwire.support.textfiles import STANDARD_INPUT

log = logging.getLogger(__name__)
_OF_BOTH = [flag for flag in flags.WORKER if flag is not flags.value_format]


class _Pair:
    """The old and the new settings, with their models. Without a secret, both get the same random one."""

    def __init__(self, old: Settings, new: Settings) -> None:
        self.old, self.new = old, new
        secret = read_secret(old) or read_secret(new) or secrets.token_bytes(32)
        self._loaded = [(settings, load_tagger(settings), read_secret(settings) or secret) for settings in (old, new)]

    def comparison(self, topic: str, is_live: bool) -> Comparison:
        sides = []
        for settings, tagger, secret in self._loaded:
            masker = Masker(settings, tagger, secret, topic)
            sides.append(Side(masker, codec_for(masker.policy.format, settings.registry, topic) if is_live else None))
        return Comparison(*sides)


@command()
@argument("file", type=Path, required=False)
@option("--against", type=Path, required=True, help="The new settings. --config has the old, or else the defaults do.")
@option(
    "--sample", type=IntRange(1), default=1000, help="Without FILE: how many of each input's newest records to read."
)
@option("--topic", default="", help="With FILE: use this input topic's policy.")
@option("--show-values", is_flag=True, help="Print the examples' values. They may be personal data.")
@taking(*LAYOUT, *_OF_BOTH)
def compare(file: Path | None, against: Path, sample: int, topic: str, show_values: bool, **chosen: Any) -> None:
    """Say by field what new settings would change, on FILE or on the live input. Exits 1 if anything would."""
    kind, header = chosen.pop("kind"), chosen.pop("header")
    pair, differs = _Pair(settings_from(chosen), settings_from(chosen | {"config": against})), False
    is_live = file is None and bool(pair.old.bootstrap_servers and pair.old.input)
    if file is None and not is_live and sys.stdin.isatty():
        raise SetupError("give a FILE, or --bootstrap-servers and --input for a sample of the live topic")
    if topic and not any(topic in (*settings.topics, *settings.input) for settings in (pair.old, pair.new)):
        raise SetupError(f"the settings name no input topic {topic}")
    try:
        results = _on_topics(pair, sample) if is_live else _on_file(pair, file or STANDARD_INPUT, kind, header, topic)
        for title, comparison in results:
            if not comparison.routes.keys() - {("dead letter", "dead letter")}:
                raise SetupError(f"{title} has no event that either settings can read, so nothing was compared")
            show_comparison(title, comparison, show_values, plain_console())
            differs |= comparison.differs
    except (MaskwireError, OSError) as error:
        # Exit status 1 is taken.
        raise SetupError(str(error)) from None
    sys.exit(int(differs))


def _on_topics(pair: _Pair, sample: int) -> Iterator[tuple[str, Comparison]]:
    cluster = Cluster(Clients.of(pair.old))
    for topic in pair.old.input:
        comparison, codec = pair.comparison(topic, is_live=True), codec_for("json", {}, topic)
        for records in newest_records(cluster, topic, sample):
            comparison.add([record.source for record in records], [Input.of_record(r, codec) for r in records])
        yield topic, comparison


def _on_file(pair: _Pair, file: Path, kind: str | None, header: bool, topic: str) -> Iterator[tuple[str, Comparison]]:
    """Settings with one input mean that topic's policy."""
    topic = topic or (pair.old.input[0] if len(pair.old.input) == 1 else "")
    comparison, max_bytes = (
        pair.comparison(topic, is_live=False),
        max(pair.old.limits.max_bytes, pair.new.limits.max_bytes),
    )
    for lines in read_batches(file, kind_of(file, kind, pair.old.policy_for(topic).format), header, max_bytes):
        for line in lines:
            if isinstance(line.input, BadInputError):
                log.error("line %d is left out: %s", line.number, line.input.detail)
        good = {f"line {line.number}": line.input for line in lines if isinstance(line.input, Input)}
        comparison.add(list(good), list(good.values()))
    yield "standard input" if file == STANDARD_INPUT else str(file), comparison
