"""`maskwire evaluate`."""

import json
from pathlib import Path
from typing import Annotated

from rich import box
from rich.console import Console
from rich.table import Table
from typer import Argument, Option

from maskwire.cli import options
from maskwire.settings.loading import load_settings


def evaluate(
    file: Annotated[Path, Argument(help=options.Labelled)],
    report: Annotated[
        Path | None, Option("--report", "--html", help="Write an HTML report here. It holds raw text.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
    labels: options.LabelMap = None,
    config: options.Config = None,
    model: options.Model = None,
    profile: options.Profile = None,
    device: options.Device = None,
    threshold: options.Threshold = None,
) -> None:
    """Measure a model and its settings on labelled messages."""
    from maskwire.training.corpus import read_corpus
    from maskwire.training.evaluation import judge_all, summary
    from maskwire.training.report import html_report
    from maskwire.training.tables import tables

    settings = load_settings(
        config, {"model": model, "profile": profile, "device": device, "unsure__threshold": threshold}
    )
    examples = read_corpus(file, options.label_map(labels))
    masker = options.make_masker(settings)
    judged = judge_all(masker, examples)
    figures = summary(judged, masker.threshold)
    if as_json:
        print(json.dumps(figures))
    else:
        for title, header, rows in tables(figures):
            table = Table(
                *header, title=title, title_justify="left", box=box.SIMPLE_HEAD, padding=0, min_width=len(title)
            )
            for row in rows:
                table.add_row(*row)
            Console(markup=False, highlight=False).print(table)
    if report:
        report.write_text(html_report(settings.model, judged, figures), "utf-8", "replace")
