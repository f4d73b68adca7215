"""What a training has reached so far, and the learning rate that follows from it."""

from dataclasses import dataclass, field

from maskwire.training.recipe import FlairNetwork

_WARM_UP_EPOCHS = 0.2
# As in Flair's own annealing.
_STALE_EPOCHS_PER_HALVING_OF_SGD = 4


@dataclass
class History:
    """`scores` has the validation F1 of each finished epoch, and `step` counts the next one's finished batches."""

    scores: list[float] = field(default_factory=list)
    step: int = 0
    cpu_seconds: float = 0.0

    def staleness(self) -> list[int]:
        """For each epoch, how long ago the score last rose. None is stale until something has been found."""
        ages: list[int] = []
        best = 0.0
        for f1 in self.scores:
            ages.append(0 if f1 > best or not best else ages[-1] + 1)
            best = max(best, f1)
        return ages

    @property
    def stale(self) -> int:
        return self.staleness()[-1] if self.scores else 0

    @property
    def best_epoch(self) -> int:
        """From 1. Of equals the latest, whose probabilities are better trained."""
        return max((f1, epoch) for epoch, f1 in enumerate(self.scores, 1))[1]

    def share_of_rate(self, settings: FlairNetwork, batches: int) -> float:
        """Gives the share of the recipe's rate for the next of an epoch's `batches`."""
        done = len(self.scores) + (self.step + 0.5) / batches
        sgd = settings.optimizer == "sgd"
        warm_up = 1.0 if sgd else done / _WARM_UP_EPOCHS
        if halve_after := settings.halve_after or (sgd and _STALE_EPOCHS_PER_HALVING_OF_SGD):
            return min(warm_up, 0.5 ** sum(age > 0 and age % halve_after == 0 for age in self.staleness()))
        return min(warm_up, 1 - done / settings.epochs)
