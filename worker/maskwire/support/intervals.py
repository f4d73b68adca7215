"""A measured share, and how sure it is."""

import math
from typing import NamedTuple

Z = 1.96


class Share(NamedTuple):
    part: int
    whole: int

    @property
    def value(self) -> float | None:
        return self.part / self.whole if self.whole else None

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's, at 95%."""
        if not self.whole:
            return 0.0, 1.0
        centre = (self.part + Z**2 / 2) / (self.whole + Z**2)
        reach = Z / (self.whole + Z**2) * math.sqrt(self.part * (1 - self.part / self.whole) + Z**2 / 4)
        return max(0.0, centre - reach), min(1.0, centre + reach)
