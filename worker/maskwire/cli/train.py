"""`maskwire train`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from maskwire.cli import options
from maskwire.detect.taggers.devices import choose_device
from maskwire.errors import SetupError
from maskwire.extras import needs_extra
from maskwire.settings.model import Settings
from maskwire.tomlfiles import validate


def train(
    recipe: Annotated[str, Argument(help="A TOML file, or a shipped recipe: finetune, bilstm-crf, bert...")],
    output: Annotated[Path, Option(help="The folder for the model.")],
    data: Annotated[Path | None, Option(help=f"{options.Labelled} For default, the folder of corpora.")] = None,
    validation: Annotated[Path | None, Option(help="Labelled messages to stop early on. Default: held out.")] = None,
    unlabelled: Annotated[Path | None, Option(help="Messages to learn domain embeddings from, one a line.")] = None,
    weights: Annotated[list[str] | None, Option(help="NAME=PATH, for embeddings in the recipe. Repeatable.")] = None,
    without: Annotated[list[str] | None, Option(help="Leave out the recipe's source of this name. Repeatable.")] = None,
    labels: options.LabelMap = None,
    seed: Annotated[int | None, Option(min=0, max=2**31, help="In place of the recipe's.")] = None,
    device: options.Device = None,
    keep_checkpoints: Annotated[
        bool, Option("--keep-checkpoints", help="Keep OUTPUT.checkpoints after the run.")
    ] = False,
) -> None:
    """Train a model. After an interruption, the same command resumes."""
    from maskwire.training.recipe import Recipe, load_recipe

    chosen = load_recipe(recipe)
    if unknown := set(without or ()) - {source.name for source in chosen.sources}:
        raise SetupError(f"the recipe has no source named {', '.join(sorted(unknown))}")
    changes: dict[str, object] = {
        "seed": chosen.seed if seed is None else seed,
        "sources": [source for source in chosen.sources if source.name not in (without or ())],
        "label_map": chosen.label_map | options.label_map(labels),
    }
    if weights:
        if not chosen.flair:
            raise SetupError("--weights is for recipes with a [flair] section")
        changes["flair"] = chosen.flair.with_weights(dict(pair.partition("=")[::2] for pair in weights))
    chosen = validate(Recipe, dict(chosen) | changes, "recipe key")
    where = choose_device(validate(Settings, {"device": device or "auto"}).device)
    with needs_extra("flair", "training"):
        from maskwire.training.train import train as run_recipe

        run_recipe(chosen, data, output, where, keep_checkpoints, validation=validation, unlabelled=unlabelled)
    print(f"The model is in {output}. Measure it with: maskwire evaluate FILE --model {output}")
