"""What is built on Faust. `anonymize_stream` is public; every submodule is internal."""

from maskwire.stats.agent import anonymize_stream

__all__ = ["anonymize_stream"]
