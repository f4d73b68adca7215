"""Removes personal data from message events.

The public API is the names here, and `maskwire.stats.anonymize_stream`. Everything else is internal.
"""

from maskwire.core.errors import BadInputError, MaskwireError, SetupError
from maskwire.core.spans import Span
from maskwire.pipeline.anonymizer import Anonymized, Anonymizer, Tagged

__all__ = ["Anonymized", "Anonymizer", "BadInputError", "MaskwireError", "SetupError", "Span", "Tagged"]
