"""What a worker tells Prometheus. No label's value comes from a message."""

from collections import Counter as Counts
from collections.abc import Mapping, Sequence
from time import monotonic, time

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from maskwire.core.labels import LABELS
from maskwire.core.records import Partition, Results, Route
from maskwire.service.tally import Tally
from maskwire.stream.handler import Observer

_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800)
_RISKS = (0.001, 0.003, 0.01, 0.03, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9, 1)
_SIZES = (1, 4, 16, 32, 64, 128, 256, 512, 1024, 4096)


class Metrics:
    def __init__(self, inputs: Sequence[str] = ()) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self._events = self._counter("events", "Input records by their first outcome.", "topic", "outcome")
        self._dead_letters = self._counter("dead_letters", "Dead letters by reason.", "reason")
        self._unsure = self._counter("unsure_published", "Events published with doubtful words masked.", "reason")
        self._verdicts = self._counter("verdicts", "Verdicts carried out.", "action", "outcome")
        self._entities = self._counter("entities", "Entities masked in published events.", "label")
        self._doubts = self._counter("doubts", "Spans masked on doubt alone in published events.")
        self._languages = self._counter("languages", "Examined events by the language read.", "language")
        self.aborts = self._counter("aborts", "Batches that were not committed, and are read again.")
        self.rebalances = self._counter("rebalances", "Times that partitions were gained or given up.")
        self._risk = self._histogram("risk", "The risk of examined events.", _RISKS)
        self._latency = self._histogram("latency_seconds", "From a record's timestamp to its commit.", _SECONDS)
        self.batch_records = self._histogram("batch_records", "Records in a batch.", _SIZES)
        self.stage_seconds = self._histogram("stage_seconds", "A batch's time in each stage.", _SECONDS, "stage")
        self.lag = self._gauge("partition_lag", "Offsets not yet committed.", "topic", "partition")
        self.progress = self._gauge(
            "partition_last_progress_timestamp_seconds", "The last commit, or the assignment.", "topic", "partition"
        )
        self.tagger_busy = self._gauge("tagger_busy_seconds", "How long the tagger has been at its present batch.")
        # The other gauges stand still while a commit waits for the brokers.
        self.committing_since: dict[Observer, float] = {}
        self._gauge("commit_busy_seconds", "How long the present commit has taken.").set_function(
            lambda: max((monotonic() - since for since in self.committing_since.copy().values()), default=0)
        )
        self.wordings = self._gauge("wordings", "Approved wordings in force.")
        self.info = self._gauge("info", "Always 1.", "version", "model", "policy", "device")
        # A series that appears with its first event hides that event from `rate`.
        for topic in inputs:
            for route in (Route.PUBLISHED, Route.HELD, Route.DEAD_LETTER):
                self._events.labels(topic, route.value)
        for label in LABELS:
            self._entities.labels(label)

    def count_events(self, results: Results) -> None:
        now = time()
        for (topic, route), count in Counts((record.topic, outcome.route) for record, outcome in results).items():
            self._events.labels(topic, route.value).inc(count)
        for language, count in Counts(outcome.language for _, outcome in results if outcome.language).items():
            self._languages.labels(language).inc(count)
        for record, outcome in results:
            if outcome.risk is not None:
                self._risk.observe(outcome.risk)
            if record.timestamp > 0:
                self._latency.observe(max(0.0, now - record.timestamp / 1000))
            if outcome.note and outcome.route is Route.PUBLISHED:
                self._unsure.labels(outcome.note).inc()
        self._count_written(results)

    def count_verdicts(self, results: Results) -> None:
        for (action, route), count in Counts((outcome.action, outcome.route) for _, outcome in results).items():
            self._verdicts.labels(action, route.value).inc(count)
        self._count_written(results)

    def _count_written(self, results: Results) -> None:
        entities: Counts[str] = Counts()
        for _, outcome in results:
            if outcome.route is Route.DEAD_LETTER:
                self._dead_letters.labels(outcome.note).inc()
            elif outcome.entities:
                entities.update(outcome.entities)
        for label, count in entities.items():
            self._entities.labels(label).inc(count)
        self._doubts.inc(sum(outcome.doubts for _, outcome in results))

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(name, meaning, labels, "maskwire", registry=self.registry)

    def _gauge(self, name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(name, meaning, labels, "maskwire", registry=self.registry)

    def _histogram(self, name: str, meaning: str, buckets: Sequence[float], *labels: str) -> Histogram:
        return Histogram(name, meaning, labels, "maskwire", registry=self.registry, buckets=buckets)


class _LoopObserver(Observer):
    def __init__(self, metrics: Metrics, tally: Tally) -> None:
        self._metrics = metrics
        self._tally = tally
        self._owned: set[Partition] = set()

    def committing(self, busy: bool) -> None:
        if busy:
            self._metrics.committing_since[self] = monotonic()
        else:
            del self._metrics.committing_since[self]

    def aborted(self) -> None:
        self._metrics.aborts.inc()

    def owns(self, progress: Mapping[Partition, tuple[int, float]]) -> None:
        for partition in self._owned - progress.keys():
            self._metrics.lag.remove(*partition)
            self._metrics.progress.remove(*partition)
        for partition, (lag, progressed) in progress.items():
            self._metrics.lag.labels(*partition).set(lag)
            self._metrics.progress.labels(*partition).set(progressed)
        self._owned = set(progress)


class InputObserver(_LoopObserver):
    """Counts the work of the input's loop. The figures of batches and rebalances are of that loop alone."""

    def rebalanced(self) -> None:
        self._metrics.rebalances.inc()

    def committed(self, results: Results, seconds_by_stage: Mapping[str, float]) -> None:
        if results:
            self._metrics.batch_records.observe(len(results))
            for stage, seconds in seconds_by_stage.items():
                self._metrics.stage_seconds.labels(stage).observe(seconds)
        self._metrics.count_events(results)
        self._tally.add(results)


class VerdictObserver(_LoopObserver):
    """Counts the work of the loop that releases."""

    def committed(self, results: Results, seconds_by_stage: Mapping[str, float]) -> None:
        self._metrics.count_verdicts(results)
        self._tally.add(results)
