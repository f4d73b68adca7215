"""`maskwire evaluate`, `calibrate` and `train`."""

import json
import logging
from pathlib import Path
from typing import Any

from click import IntRange, argument, command, option
from rich import box
from rich.console import Console
from rich.table import Table

from maskwire.cli import flags
from maskwire.cli.flags import settings_from, taking
from maskwire.core.errors import SetupError
from maskwire.core.labels import CLASSES
from maskwire.detect.taggers.devices import choose_device
from maskwire.detect.taggers.loading import load_tagger
from maskwire.evaluation.calibration import (
    RememberingTagger,
    UnsupportedError,
    both_for_leak_rate,
    for_over_masking,
    for_review_budget,
    sweep,
)
from maskwire.evaluation.chart import HIGHEST_THRESHOLD
from maskwire.evaluation.corpus import read_corpus
from maskwire.evaluation.figures import judge_all, shares, summary
from maskwire.evaluation.report import REPORTED_THRESHOLDS, html_report
from maskwire.evaluation.tables import tables
from maskwire.pipeline.masker import Masker
from maskwire.settings.model import Settings
from maskwire.settings.toml import validate
from maskwire.support.extras import needs_extra

log = logging.getLogger(__name__)
Repeated = tuple[str, ...]
_REVIEW_BUDGET = 0.02
_label_map = option("--map", "labels", multiple=True, help="THEIRS=OURS, for a label in the data. Repeatable.")


@command()
@argument("file", type=Path)
@option("--report", "--html", type=Path, help="Write an HTML report here. It holds raw text.")
@option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@taking(_label_map, *flags.TAGGING, flags.threshold)
def evaluate(file: Path, report: Path | None, as_json: bool, labels: Repeated, **chosen: Any) -> None:
    """Measure a model and its settings on labelled messages: our JSON Lines, a Doccano export or CoNLL columns."""
    settings = settings_from(chosen)
    _protect(report, file, chosen["config"], settings.secret_file, Path(settings.model))
    examples = read_corpus(file, _mapping(labels))
    tagger = RememberingTagger(load_tagger(settings))
    masker = Masker(settings, tagger, b"")
    judged = judge_all(masker, examples)
    figures = summary(judged, masker.threshold)
    if as_json:
        print(json.dumps(figures))
    for title, header, rows in () if as_json else tables(figures):
        table = Table(*header, title=title, title_justify="left", box=box.SIMPLE_HEAD, padding=0, min_width=len(title))
        for row in rows:
            table.add_row(*row)
        Console(markup=False, highlight=False).print(table)
    if report:
        swept = sweep(settings, tagger, examples, REPORTED_THRESHOLDS)
        report.write_text(html_report(settings.model, judged, figures, swept), "utf-8", "replace")


@command()
@argument("file", type=Path)
@option("--leak-rate", type=float, help="The most published messages that may leak, such as 0.01.")
@option("--over-masking", type=float, help="The most plain words that may be masked, such as 0.02.")
@option("--review-budget", type=float, help="The most messages that may be held. Beside the others: 0.02 by default.")
@taking(_label_map, *flags.TAGGING)
def calibrate(
    file: Path,
    leak_rate: float | None,
    over_masking: float | None,
    review_budget: float | None,
    labels: Repeated,
    **chosen: Any,
) -> None:
    """Print the mask and review thresholds for a leak rate or an over-masking budget.

    --review-budget alone leaves the mask thresholds as they are. Exits 1 if the labelled FILE cannot support the aim.
    """
    wanted = [share for share in (leak_rate, over_masking, review_budget) if share is not None]
    if not wanted or not all(0 < share < 1 for share in wanted) or (leak_rate and over_masking):
        raise SetupError("give either --leak-rate or --over-masking, or --review-budget, as a share between 0 and 1")
    examples, settings = read_corpus(file, _mapping(labels)), settings_from(chosen)
    budget, mask_threshold = review_budget or _REVIEW_BUDGET, None
    if leak_rate:
        tried = sweep(settings, load_tagger(settings), examples)
        mask_threshold, point = both_for_leak_rate(tried, leak_rate, budget)
        judged = tried[mask_threshold]
        if review_budget and (point.review.value or 0) > review_budget:
            raise UnsupportedError(f"that leak rate needs {point.review.value:.2%} of the messages held")
    elif over_masking:
        tried = sweep(settings, load_tagger(settings), examples)
        mask_threshold = for_over_masking(tried, over_masking)
        judged = tried[mask_threshold]
        point = for_review_budget(judged, budget)
    else:
        judged = judge_all(Masker.load(settings), examples)
        point = for_review_budget(judged, budget)
    print(f"# On {len(judged)} messages, with 95% intervals:")
    threshold = min(point.threshold, HIGHEST_THRESHOLD)
    figures = shares(judged, threshold)
    for name, key in (("held", "review"), ("published that leak", "leak"), ("plain words masked", "over_masked")):
        low, high = figures[key].interval
        print(f"#   {name}: {figures[key].value or 0:.2%} ({low:.2%} to {high:.2%})")
    if mask_threshold:
        print(f"[detect]\nmask_threshold = {mask_threshold!r}\n")
    print(f"[unsure]\nthreshold = {threshold!r}")


@command()
@argument("recipe")
@option("--output", type=Path, required=True, help="The folder for the model.")
@option("--data", type=Path, help="Labelled messages, as for evaluate. For default, the folder of corpora.")
@option("--validation", type=Path, help="Labelled messages to stop early on. Default: held out.")
@option("--unlabelled", type=Path, help="Messages to learn domain embeddings from, one a line.")
@option("--weights", multiple=True, help="NAME=PATH, for embeddings in the recipe. Repeatable.")
@option("--without", multiple=True, help="Leave out the recipe's source of this name. Repeatable.")
@option("--seed", type=IntRange(0, 2**31), help="In place of the recipe's.")
@option("--keep-checkpoints", is_flag=True, help="Keep OUTPUT.checkpoints after the run.")
@taking(_label_map, flags.device)
def train(recipe: str, output: Path, weights: Repeated, without: Repeated, labels: Repeated, **given: Any) -> None:
    """Train a model by a RECIPE: a TOML file, or finetune, bilstm-crf, bert... The same command resumes."""
    from maskwire.training.progress import plan
    from maskwire.training.recipe import Recipe, load_recipe

    chosen = load_recipe(recipe)
    if unknown := set(without) - {source.name for source in chosen.sources}:
        raise SetupError(f"the recipe has no source named {', '.join(sorted(unknown))}")
    changes: dict[str, object] = {
        "seed": chosen.seed if given["seed"] is None else given["seed"],
        "sources": [source for source in chosen.sources if source.name not in without],
        "label_map": chosen.label_map | _mapping(labels),
    }
    if weights:
        if not chosen.flair:
            raise SetupError("--weights is for recipes with a [flair] section")
        changes["flair"] = chosen.flair.with_weights(dict(pair.partition("=")[::2] for pair in weights))
    chosen = validate(Recipe, dict(chosen) | changes, "recipe key")
    files = {name: given[name] for name in ("validation", "unlabelled")}
    _protect(output, Path(chosen.start_from))
    _protect(Path(f"{output.resolve()}.checkpoints"), given["data"], *files.values())
    log.info("plan: %s", ", ".join(plan(chosen)))
    where = choose_device(validate(Settings, {"device": given["device"] or "auto"}).device)
    with needs_extra("flair", "training"):
        from maskwire.training.train import train as run_recipe

        run_recipe(chosen, given["data"], output, where, given["keep_checkpoints"], **files)
    print(f"The model is in {output}. Measure it with: maskwire evaluate FILE --model {output}")


def _mapping(pairs: Repeated) -> dict[str, str]:
    mapping = {theirs: ours for theirs, _, ours in (pair.partition("=") for pair in pairs)}
    if not set(mapping.values()) <= set(CLASSES):
        raise SetupError(f"--map takes THEIRS=OURS, where OURS is one of {', '.join(CLASSES)}")
    return mapping


def _protect(output: Path | None, *inputs: Path | None) -> None:
    for path in (path for path in inputs if path and path.exists()):
        if output and output.exists() and any(map(output.samefile, (path, *path.resolve().parents))):
            raise SetupError(f"writing {output} would overwrite the input {path}; name another output")
