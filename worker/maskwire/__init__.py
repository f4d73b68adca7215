"""Removes personal data from message events.

The public API is the names here, and `maskwire.stats.anonymize_stream`. Everything else is internal.
"""

from maskwire.anonymizer import Anonymized, Anonymizer, Tagged
from maskwire.detect.spans import Span
from maskwire.errors import BadInputError, MaskwireError, SetupError

__all__ = ["Anonymized", "Anonymizer", "BadInputError", "MaskwireError", "SetupError", "Span", "Tagged"]
