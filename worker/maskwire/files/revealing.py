"""`maskwire reveal`: a file's events with their encrypted values restored."""

import re
from pathlib import Path
from typing import NamedTuple

from maskwire.codecs.protocol import Decoded
from maskwire.core.errors import BadInputError
from maskwire.core.values import Event
from maskwire.files.printing import FilePrinter
from maskwire.pipeline.masker import Input, blaming_the_input
from maskwire.policy.encryption import TOKEN, Cipher

# As it stands in a text, in markup or in a form, or bare.
_IN_A_TEXT = re.compile(
    rf"(?:<|&lt;)[A-Z][A-Z0-9_]{{0,39}}(?::|%3A)({TOKEN.pattern})(?:>|&gt;)|({TOKEN.pattern})", re.ASCII
)


class Revealed(NamedTuple):
    event: Event
    decoded: Decoded


class FileRevealer(FilePrinter[Revealed]):
    def __init__(self, cipher: Cipher, path: Path, max_bytes: int) -> None:
        # Tokens are longer than what they hide.
        super().__init__(path, 8 * max_bytes)
        self._cipher = cipher

    def rewrite(self, inputs: list[Input]) -> list[Revealed | BadInputError]:
        return [blaming_the_input(self._reveal, item) for item in inputs]

    def _reveal(self, item: Input) -> Revealed:
        decoded = item.decode(self.max_bytes)
        return Revealed(self._restored(decoded.event), decoded)

    def _restored(self, value: Event) -> Event:
        if isinstance(value, dict):
            return {str(self._restored(key)): self._restored(member) for key, member in value.items()}
        if isinstance(value, list):
            return [self._restored(element) for element in value]
        if not isinstance(value, str):
            return value
        if TOKEN.fullmatch(value):
            return self._decrypt(value)
        return _IN_A_TEXT.sub(lambda found: str(self._decrypt(found[1] or found[2])), value)

    def _decrypt(self, token: str) -> Event:
        value = self._cipher.decrypt(token)
        self.counts["values"] += 1
        return value
