"""`maskwire inspect`."""

import math
import threading
from collections import Counter, defaultdict
from contextlib import closing
from typing import Annotated

from rich.console import Console
from rich.table import Table
from typer import Option

from maskwire.cli import options
from maskwire.codecs.choose import codec_for
from maskwire.errors import SetupError
from maskwire.files.explain import printable
from maskwire.progress import progress_bar
from maskwire.records import Topic
from maskwire.settings.loading import load_settings
from maskwire.settings.model import Settings
from maskwire.stream.clients import consumer_client
from maskwire.stream.offsets import bounds, places
from maskwire.stream.reader import read_ranges
from maskwire.stream.topics import Cluster
from maskwire.survey import Survey

_SECONDS_A_DAY = 86_400


def inspect(
    bootstrap_servers: options.BootstrapServers = None,
    input_topics: options.Input = None,
    sample: Annotated[int, Option(min=1, help="How many of the newest records to read.")] = 1000,
    config: options.Config = None,
    model: options.Model = None,
    profile: options.Profile = None,
    device: options.Device = None,
    threshold: options.Threshold = None,
    value_format: options.Format = None,
    registry_url: options.RegistryUrl = None,
) -> None:
    """Report which fields of a live topic hold what, and draft its settings. Commits and writes nothing."""
    flags = {
        "bootstrap_servers": bootstrap_servers,
        "input": options.joined(input_topics),
        "model": model,
        "profile": profile,
        "device": device,
        "unsure__threshold": threshold,
        "format": value_format,
        "registry__url": registry_url,
    }
    settings = load_settings(config, flags)
    if not settings.bootstrap_servers or not settings.input:
        raise SetupError("inspect needs --bootstrap-servers and --input")
    topics = Cluster(settings).describe(settings.input)
    for name in settings.input:
        if name not in topics:
            raise SetupError(f"the input topic {name} does not exist on {settings.bootstrap_servers}")
        codec = codec_for(settings.policy_for(name), settings)
        survey = Survey(options.make_masker(settings, name), codec, settings.limits.max_bytes)
        _report(name, survey, _sample(settings, topics[name], sample, survey))


def _sample(settings: Settings, topic: Topic, size: int, survey: Survey) -> tuple[float, float]:
    """Fills the survey. Returns the records a second, and the seconds that the sample spans."""
    times: defaultdict[int, list[int]] = defaultdict(list)
    with closing(consumer_client(settings)) as consumer, progress_bar("sampling", size) as advance:
        edges = {place: bounds(consumer, place) for place in places([topic])}
        share = size / max(1, sum(high - low for low, high in edges.values()))
        ranges = {p: range(max(low, high - math.ceil((high - low) * share)), high) for p, (low, high) in edges.items()}
        for records in read_ranges(consumer, ranges, settings.batch.max_records, threading.Event()):
            survey.add(records)
            advance(len(records))
            for record in records:
                times[record.partition].append(record.timestamp)
    spans = {partition: (max(stamps) - min(stamps)) / 1000 for partition, stamps in times.items()}
    rate = sum((len(times[partition]) - 1) / seconds for partition, seconds in spans.items() if seconds)
    return rate, max(spans.values(), default=0)


def _report(name: str, survey: Survey, pace: tuple[float, float]) -> None:
    if not survey.sampled:
        print(f"{name} is empty")
        return
    table = Table("field", "values", "labels", "unsure", title=f"{name}: {survey.sampled} records")
    for column in table.columns:
        column.overflow = "fold"
    shown = survey.usual_fields()
    for path, report in shown.items():
        table.add_row(
            printable(path or "(value)"),
            _counted(report.treatments, "\n"),
            _counted(report.labels, "\n"),
            str(report.unsure),
        )
    Console(markup=False, highlight=False).print(table)
    if rare := len(survey.fields) - len(shown):
        print(f"rare fields, not shown: {rare}")
    print(f"dead letters: {_counted(survey.bad) or 'none'}")
    share, (rate, seconds) = survey.unsure / survey.sampled, pace
    print(f"unsure: {survey.unsure} of {survey.sampled} ({share:.1%})")
    if rate:
        daily = rate * _SECONDS_A_DAY
        print(
            f"forecast: {share * daily:,.0f} held a day before any cap, of {daily:,.0f}, at the pace "
            f"of {seconds:,.0f} s of traffic"
        )
    else:
        print("forecast: none, since the sample's timestamps give no pace")
    print(f"\n# A draft for {name}. Every other value is examined.\n{survey.draft()}")


def _counted(counts: Counter[str], separator: str = ", ") -> str:
    return separator.join(f"{count} {name}" for name, count in counts.most_common())
