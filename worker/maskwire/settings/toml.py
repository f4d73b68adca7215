"""TOML files, checked against a pydantic model."""

import tomllib
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from maskwire.core.errors import SetupError
from maskwire.support.textfiles import open_text


class Section(BaseModel):
    """A frozen group of settings that refuses unknown keys, and never repeats a value in an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True, allow_inf_nan=False)


S = TypeVar("S", bound=Section)


def read_toml(path: Path) -> dict[str, Any]:
    """Reads a TOML file. Raises SetupError."""
    with open_text(path) as file:
        try:
            return tomllib.loads(file.read())
        except tomllib.TOMLDecodeError as error:
            raise SetupError(f"{path} is not valid TOML: {error}") from None


def validate(model: type[S], values: dict[str, Any], noun: str = "setting") -> S:
    """Gives the values as a `model`. Raises SetupError, which names each wrong key."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        problems = []
        for problem in error.errors():
            name = ".".join(str(step) for step in problem["loc"] if step != "[key]")
            message = problem["msg"].removeprefix("Value error, ")
            if problem["type"] == "extra_forbidden":
                problems.append(f"unknown {noun} {name}")
            else:
                problems.append(f"{noun} {name}: {message}" if name else message)
        raise SetupError("; ".join(problems)) from None
