"""`maskwire tag`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit

from maskwire.cli import options
from maskwire.codecs.json_values import dump_json
from maskwire.errors import BadInputError
from maskwire.files.lines import Line, batches, json_lines
from maskwire.files.masking import FileMasker
from maskwire.policy.masker import Masker
from maskwire.policy.plan import Plan
from maskwire.records import span_rows
from maskwire.settings.loading import load_settings
from maskwire.textfiles import STANDARD_INPUT


def tag(
    file: Annotated[Path, Argument(help='Lines of {"id", "text"}. Default: standard input.')] = STANDARD_INPUT,
    config: options.Config = None,
    model: options.Model = None,
    profile: options.Profile = None,
    device: options.Device = None,
    threshold: options.Threshold = None,
) -> None:
    """Print each message's spans, risk and route. Exits 1 if a line was bad and left out."""
    settings = load_settings(
        config, {"model": model, "profile": profile, "device": device, "unsure__threshold": threshold}
    )
    masker = options.make_masker(settings)
    work = FileMasker(masker)
    for batch in batches(file, json_lines(file, settings.limits.max_bytes), "tagging"):
        for line, plan in work.examine([(line, _plan(masker, line)) for line in batch]):
            spans, risk, _ = plan.texts[0].detection
            route = "review" if risk > masker.threshold else "publish"
            answer = {"id": line.event.get("id", line.number), "spans": span_rows(spans), "risk": round(risk, 6)}
            sys.stdout.buffer.write(dump_json(answer | {"route": route}) + b"\n")
        sys.stdout.buffer.flush()
    raise Exit(1 if work.counts["bad"] else 0)


def _plan(masker: Masker, line: Line) -> Plan | BadInputError:
    if isinstance(line.event, BadInputError):
        return line.event
    if not isinstance(line.event, dict) or not isinstance(line.event.get("text"), str):
        return BadInputError("no-text", 'it is not an object with a string under "text"')
    return masker.plan_message(line.event["text"])
