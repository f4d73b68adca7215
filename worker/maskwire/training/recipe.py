"""A recipe says what to train, and on which data."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from maskwire.errors import SetupError
from maskwire.resources import MODELS
from maskwire.tomlfiles import Section, read_toml, validate

RECIPES = MODELS / "recipes"


class Source(Section):
    """A file of messages. `path` starts from `--data`; `spans` names a file in `models/labels` that labels it."""

    name: str
    path: str = "."
    spans: str | None = None
    share: PositiveFloat = 1.0
    held_out: float = Field(default=0.0, ge=0, lt=1)
    entity_weight: PositiveInt = 1
    vary: bool = True


class Generated(Section):
    share: PositiveFloat
    held_out: float = Field(default=0.0, ge=0, lt=1)
    lists: str | None = None


class Schedule(Section):
    """A stage sees `examples` messages, or `epochs` passes over the sources if that is more."""

    examples: PositiveInt = 1
    epochs: float = Field(default=0.0, ge=0)
    learning_rate: PositiveFloat
    batch_tokens: PositiveInt = 800


class SmallSchedule(Schedule):
    width: PositiveInt = 96
    units: PositiveInt = 128
    distilled: int = Field(default=0, ge=0)


class FlairNetwork(Schedule):
    """A Flair `SequenceTagger`. Each embedding is `kind` or `kind:name`."""

    embeddings: tuple[str, ...] = Field(min_length=1)
    rnn: Literal["LSTM", "GRU"] = "LSTM"
    units: PositiveInt = 256
    crf: bool = True


class Decisions(Section):
    """`review_budget` is the share of held-out messages that the fitted threshold sends to review."""

    mask_threshold: float = Field(default=0.2, gt=0, lt=1)
    escalate_threshold: float = Field(default=0.02, ge=0)
    review_budget: float = Field(default=0.05, gt=0, lt=1)


class Recipe(Section):
    seed: int = 1
    start_from: str = "default"
    sources: tuple[Source, ...] = ()
    generator: Generated | None = None
    label_map: dict[str, str] = Field(default_factory=dict)
    large: Schedule | None = None
    small: SmallSchedule | None = None
    flair: FlairNetwork | None = None
    decisions: Decisions = Decisions()

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if not self.sources and not self.generator:
            raise ValueError("a recipe needs [[sources]] or [generator]")
        if bool(self.flair) == bool(self.large) or bool(self.large) != bool(self.small):
            raise ValueError("a recipe needs either [flair], or both [large] and [small]")
        return self


def load_recipe(name: str) -> Recipe:
    """A recipe from a TOML file, or a shipped one by name."""
    path = Path(name) if Path(name).is_file() else RECIPES / f"{name}.toml"
    if not path.is_file():
        shipped = ", ".join(sorted(recipe.stem for recipe in RECIPES.glob("*.toml")))
        raise SetupError(f"{name} is neither a file nor a shipped recipe ({shipped})")
    return validate(Recipe, read_toml(path), "recipe key")
