"""Seeded randomness, with the shorthands that the value makers share."""

import random
import re
import string

_ALPHABETS = {
    "#": string.digits,
    "%": "123456789",
    "^": string.ascii_uppercase,
    "~": string.ascii_lowercase,
    "&": string.ascii_uppercase + string.digits,
    "?": string.ascii_letters + string.digits,
    "!": "0123456789abcdef",
}
_SIGN = re.compile(r"([#%^~&?!])(?:\{(\d+)(?:,(\d+))?\})?")


class Dice(random.Random):
    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def one(self, choices: str) -> str:
        """One of `a|b|c`. Repeat a choice to make it likelier."""
        return self.choice(choices.split("|"))

    def form(self, forms: str) -> str:
        """One of `a|b|c`, with each sign of `_ALPHABETS` drawn: `%#{2,4}` is a number of 3 to 5 digits."""
        return _SIGN.sub(self._draw, self.one(forms))

    def _draw(self, sign: re.Match[str]) -> str:
        fewest = int(sign[2] or 1)
        return "".join(self.choices(_ALPHABETS[sign[1]], k=self.randint(fewest, int(sign[3] or fewest))))
