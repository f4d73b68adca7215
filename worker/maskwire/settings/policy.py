"""The settings that decide what happens to an event. Each input topic can have its own."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import phonenumbers
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from maskwire.core.labels import LABELS, SENSITIVE
from maskwire.settings.toml import Section


def _as_list(value: Any) -> Any:
    return [item.strip() for item in value.split(",") if item.strip()] if isinstance(value, str) else value


def _label(name: str) -> str:
    if not re.fullmatch(r"[A-Z][A-Z0-9_]{0,39}", name):
        raise ValueError("a label is written in capitals, such as PERSON")
    return name


def _path(path: str) -> str:
    if not path or "" in path.split("."):
        raise ValueError('a path is keys joined by dots, such as "device.ip"')
    return path


Names = Annotated[tuple[str, ...], BeforeValidator(_as_list)]
Label = Annotated[str, AfterValidator(_label)]
FieldPath = Annotated[str, AfterValidator(_path)]
FieldPaths = Annotated[tuple[FieldPath, ...], BeforeValidator(_as_list)]
Category = Annotated[str, Field(coerce_numbers_to_str=True)]
Probability = Annotated[float, Field(ge=0, le=1)]


class Operator(Section):
    """Written as its kind alone, or as a table with options."""

    kind: Literal[
        "placeholder",
        "numbered",
        "pseudonym",
        "partial",
        "generalize",
        "shift",
        "surrogate",
        "encrypt",
        "remove",
        "keep",
    ] = "placeholder"
    text: str | None = None
    last: PositiveInt = 4
    days: int = Field(default=90, ge=1, le=3650)
    day_first: bool | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_kind(cls, value: Any) -> Any:
        return {"kind": value} if isinstance(value, str) else value


class Fields(Section):
    keep: FieldPaths = ()
    pseudonymize: FieldPaths = ()
    drop: FieldPaths = ()
    text: FieldPaths = ()
    labels: dict[FieldPath, Label] = Field(default_factory=dict)
    operators: dict[FieldPath, Operator] = Field(default_factory=dict)
    categories: dict[FieldPath, tuple[Category, ...]] = Field(default_factory=dict)
    measures: dict[FieldPath, PositiveFloat] = Field(default_factory=dict)

    def paths(self) -> list[str]:
        actions = (self.keep, self.pseudonymize, self.drop, self.text, self.operators)
        return [path for paths in (*actions, self.labels, self.categories, self.measures) for path in paths]

    @model_validator(mode="after")
    def _one_action_each(self) -> Self:
        actions = [set(self.keep), set(self.pseudonymize), set(self.drop), set(self.text), set(self.operators)]
        for path in self.paths():
            if sum(path in action for action in actions) > 1:
                raise ValueError(f"{path} is listed under two actions")
        return self


class Keys(Section):
    action: Literal["pseudonymize", "keep", "drop"] = "pseudonymize"


class Headers(Section):
    """Each is a list of names, in which `*` stands for anything."""

    keep: Names = ()
    examine: Names = ()
    pseudonymize: Names = ()


class Conversations(Section):
    field: FieldPath | None = None
    look_back: int = Field(default=20_000, ge=0)


class Pattern(Section):
    label: Label
    pattern: str
    cues: Names = ()
    within: int = Field(default=40, ge=1, le=500)


class Detect(Section):
    allow: tuple[str, ...] = ()
    allow_file: Path | None = None
    deny: dict[Label, tuple[str, ...]] = Field(default_factory=dict)
    deny_files: dict[Label, Path] = Field(default_factory=dict)
    patterns: tuple[Pattern, ...] = ()
    phone_regions: Names = ()
    scripts: Names = ()
    mask_threshold: Probability | None = None

    @field_validator("phone_regions")
    @classmethod
    def _known_regions(cls, regions: tuple[str, ...]) -> tuple[str, ...]:
        if unknown := [region for region in regions if region not in phonenumbers.SUPPORTED_REGIONS]:
            raise ValueError(f"{', '.join(unknown)} is no region; use two-letter codes such as GB, IN or US")
        return regions


class Unsure(Section):
    action: Literal["hold", "mask-and-review"] = "hold"
    threshold: Probability | None = None


class Policy(Section):
    format: Literal["json", "text"] = "json"
    fields: Fields = Fields()
    keys: Keys = Keys()
    headers: Headers = Headers()
    conversations: Conversations = Conversations()
    operators: dict[Label, Operator] = Field(default_factory=dict)
    detect: Detect = Detect()
    unsure: Unsure = Unsure()

    @model_validator(mode="after")
    def _known_labels(self) -> Self:
        own = {*self.detect.deny, *self.detect.deny_files, *(pattern.label for pattern in self.detect.patterns)}
        if unknown := sorted(set(self.operators) - {*LABELS, SENSITIVE, *own, *self.fields.labels.values()}):
            raise ValueError(f"[operators] names {', '.join(unknown)}, which is no label")
        return self
