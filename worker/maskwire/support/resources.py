"""Where the shipped model, recipes and wordings lie."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
# A wheel holds them inside the package, a checkout beside the source root.
MODELS = _PACKAGE / "models" if (_PACKAGE / "models").is_dir() else _PACKAGE.parents[1] / "models"
SHIPPED_MODEL = MODELS / "default"
