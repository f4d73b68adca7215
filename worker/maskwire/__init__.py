"""Removes personal data from message events. The names here are the public API; every submodule is internal."""

from maskwire.anonymizer import Anonymized, Anonymizer, Tagged
from maskwire.detect.spans import Span
from maskwire.errors import BadInputError, MaskwireError, SetupError

__all__ = ["Anonymized", "Anonymizer", "BadInputError", "MaskwireError", "SetupError", "Span", "Tagged"]
