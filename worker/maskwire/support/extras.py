"""Optional dependencies."""

from collections.abc import Iterator
from contextlib import contextmanager

from maskwire.core.errors import SetupError


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turns a package that the block cannot import into a SetupError that says what to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise SetupError(
            f"{purpose} needs the package {error.name}. Install Maskwire's {extra} extra: pip install '.[{extra}]'"
        ) from None
