"""`maskwire calibrate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from maskwire.cli import options
from maskwire.errors import SetupError
from maskwire.settings.loading import load_settings


def calibrate(
    file: Annotated[Path, Argument(help=options.Labelled)],
    leak_rate: Annotated[float | None, Option(help="The most published messages that may leak, such as 0.01.")] = None,
    review_budget: Annotated[float | None, Option(help="The most messages that may be held, such as 0.05.")] = None,
    labels: options.LabelMap = None,
    config: options.Config = None,
    model: options.Model = None,
    profile: options.Profile = None,
    device: options.Device = None,
) -> None:
    """Print the threshold for a leak rate or a review budget. Exits 1 if the sample cannot support it."""
    from maskwire.training.calibration import for_leak_rate, for_review_budget
    from maskwire.training.corpus import read_corpus
    from maskwire.training.evaluation import judge_all

    given = [share for share in (leak_rate, review_budget) if share is not None]
    if len(given) != 1 or not 0 < given[0] < 1:
        raise SetupError("give either --leak-rate or --review-budget, as a share between 0 and 1")
    examples = read_corpus(file, options.label_map(labels))
    judged = judge_all(
        options.make_masker(load_settings(config, {"model": model, "profile": profile, "device": device})), examples
    )
    point = (for_leak_rate if leak_rate else for_review_budget)(judged, given[0])
    print(f"# On {len(judged)} messages, with 95% intervals:")
    for name, share in (("held", point.review), ("published that leak", point.leak)):
        print(f"#   {name}: {share.value:.2%} ({share.interval[0]:.2%} to {share.interval[1]:.2%})")
    print(f"[unsure]\nthreshold = {point.threshold!r}")
