"""A recipe says what to train, and on which data."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, field_validator, model_validator

from maskwire.core.errors import SetupError
from maskwire.settings.toml import Section, read_toml, validate
from maskwire.support.resources import MODELS

RECIPES = MODELS / "recipes"
_EMBEDDING = re.compile(r"words|characters|character-cnn|(vectors|flair|pooled|transformer):.+")
_DOMAIN_EMBEDDING = re.compile(r"vectors:domain|(flair|pooled):domain-(forward|backward)")


class Source(Section):
    """A file of messages. `path` starts from `--data`; `spans` names a file in `models/labels` that labels it.

    With several `languages`, `{language}` in those two stands for each, and they split the shares evenly.
    `labels` is "capitals" for unlabelled text in which every name has its capital, and "none" for other unlabelled
    text. `distilled` is its share of what the large network labels for the small one.
    """

    name: str
    path: str = "."
    spans: str | None = None
    labels: Literal["given", "capitals", "none"] = "given"
    languages: tuple[str, ...] = Field(default=("en",), min_length=1)
    share: PositiveFloat = 1.0
    distilled: float | None = Field(default=None, ge=0)
    held_out: float = Field(default=0.0, ge=0, lt=1)
    entity_weight: PositiveInt = 1
    vary: bool = True


class Generated(Section):
    """`languages` names the folders of `models/wordings` to use beside English, which gets the share `english`."""

    share: PositiveFloat
    held_out: float = Field(default=0.0, ge=0, lt=1)
    lists: str | tuple[str, ...] = ()
    languages: tuple[str, ...] = ()
    english: float = Field(default=0.5, gt=0, lt=1)


class Schedule(Section):
    """A stage sees `examples` messages, or `epochs` passes over the sources if that is more."""

    examples: PositiveInt = 1
    epochs: float = Field(default=0.0, ge=0)
    learning_rate: PositiveFloat
    batch_tokens: PositiveInt = 800


class LargeSchedule(Schedule):
    """A model from Hugging Face is cut to its first `layers`, and to `pieces` word pieces of `rank` numbers each."""

    layers: PositiveInt | None = None
    pieces: PositiveInt = 80_000
    rank: PositiveInt | None = None


class IdentifierSchedule(Section):
    """`other` is a file of messages with a `lang` key, in languages that the model does not read."""

    examples: PositiveInt
    other: str | None = None
    held_out: float = Field(default=0.0, ge=0, lt=1)


class SmallSchedule(Schedule):
    width: PositiveInt = 128
    units: PositiveInt = 128
    distilled: int = Field(default=0, ge=0)


class FlairNetwork(Section):
    """A Flair `SequenceTagger`. Each embedding is `kind` or `kind:name`."""

    embeddings: tuple[str, ...] = Field(min_length=1)
    norms: tuple[PositiveFloat, ...] = ()
    embedding_dropout: float = Field(default=0.0, ge=0, lt=1)
    layers: tuple[Literal["rnn", "gru", "lstm", "birnn", "bigru", "bilstm"], ...] = ("bilstm",)
    units: PositiveInt = 256
    projection: PositiveInt | None = None
    crf: bool = False
    dropout: float = Field(default=0.0, ge=0, lt=1)
    locked_dropout: float | None = Field(default=None, ge=0, lt=1)
    lowercase: bool = False
    expand_contractions: bool = False
    optimizer: Literal["adam", "sgd"] = "adam"
    learning_rate: PositiveFloat = 1e-3
    batch_size: PositiveInt = 32
    epochs: PositiveInt = 50
    patience: PositiveInt = 5
    halve_after: PositiveInt | None = None
    mixed_precision: bool = False

    @field_validator("embeddings")
    @classmethod
    def _known(cls, entries: tuple[str, ...]) -> tuple[str, ...]:
        if not all(map(_EMBEDDING.fullmatch, entries)) or len(set(entries)) < len(entries):
            raise ValueError(
                "use words, characters, character-cnn, vectors:NAME, flair:NAME, pooled:NAME or transformer:NAME, "
                "and none twice"
            )
        return entries

    @model_validator(mode="after")
    def _projection_feeds_a_layer(self) -> Self:
        if self.projection and not self.layers:
            raise ValueError("projection needs layers")
        return self

    @model_validator(mode="after")
    def _a_norm_for_each_embedding(self) -> Self:
        if self.norms and len(self.norms) != len(self.embeddings):
            raise ValueError("norms needs one number for each embedding")
        return self

    def names(self) -> list[str]:
        """Of the weights that the embeddings start from."""
        return [name for entry in self.embeddings if (name := entry.partition(":")[2])]

    def domain_names(self) -> list[str]:
        """Of those that are first trained on unlabelled messages."""
        return [entry.partition(":")[2] for entry in self.embeddings if _DOMAIN_EMBEDDING.fullmatch(entry)]

    def with_weights(self, replacements: Mapping[str, str]) -> Self:
        """With other names or files in place of some names."""
        if not set(replacements) <= set(self.names()) or not all(replacements.values()):
            raise SetupError(f"--weights takes NAME=PATH; this recipe names {', '.join(self.names()) or 'none'}")
        parts = [entry.partition(":") for entry in self.embeddings]
        entries = tuple(kind + colon + replacements.get(name, name) for kind, colon, name in parts)
        return self.model_copy(update={"embeddings": entries})


class Domain(Section):
    """What is trained on unlabelled messages: character models of `units`, and word vectors of `dimensions`."""

    units: PositiveInt = 1024
    epochs: PositiveFloat = 10
    dimensions: PositiveInt = 100


class Decisions(Section):
    """How the thresholds are fitted to the held-out messages.

    With an `over_masking_budget`, each language gets the lowest mask threshold that stays within it, or within its own
    in `over_masking_budgets`. `review_budget` is the share of messages that go to review.
    """

    mask_threshold: float | None = Field(default=None, gt=0, lt=1)
    over_masking_budget: float | None = Field(default=None, gt=0, lt=1)
    over_masking_budgets: dict[str, PositiveFloat] = Field(default_factory=dict)
    escalate_threshold: float | None = Field(default=None, ge=0)
    review_budget: float = Field(default=0.01, gt=0, lt=1)


class Recipe(Section):
    seed: int = 1
    start_from: str = "default"
    sources: tuple[Source, ...] = ()
    generator: Generated | None = None
    label_map: dict[str, str] = Field(default_factory=dict)
    large: LargeSchedule | None = None
    small: SmallSchedule | None = None
    identifier: IdentifierSchedule | None = None
    flair: FlairNetwork | None = None
    domain: Domain = Domain()
    decisions: Decisions = Decisions()

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if not self.sources and not self.generator:
            raise ValueError("a recipe needs [[sources]] or [generator]")
        if bool(self.flair) == bool(self.large) or bool(self.large) != bool(self.small):
            raise ValueError("a recipe needs either [flair], or both [large] and [small]")
        return self


def load_recipe(name: str) -> Recipe:
    """Reads a recipe from a TOML file, or a shipped one by name. Raises SetupError."""
    path = Path(name) if Path(name).is_file() else RECIPES / f"{name}.toml"
    if not path.is_file():
        shipped = ", ".join(sorted(recipe.stem for recipe in RECIPES.glob("*.toml")))
        raise SetupError(f"{name} is neither a file nor a shipped recipe ({shipped})")
    return validate(Recipe, read_toml(path), "recipe key")
