"""`maskwire inspect`: samples live topics, and prints what their fields hold."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

import tomli_w
from rich.console import Console
from rich.table import Table

from maskwire.codecs.choose import codec_for
from maskwire.core.errors import SetupError
from maskwire.core.records import Record
from maskwire.kafka.clients import Clients
from maskwire.kafka.cluster import Cluster
from maskwire.operations.draft import draft_fields
from maskwire.operations.sampling import newest_records
from maskwire.operations.survey import Survey
from maskwire.pipeline.masker import Masker
from maskwire.settings.model import Settings
from maskwire.support.terminal import printable

_SECONDS_A_DAY = 86_400
_DRAFT_HEADING = (
    "# A draft. A value that is not listed here is treated as before. Check that no category is a person.\n"
)


def inspect_topics(settings: Settings, sample: int, console: Console, save: Path | None) -> None:
    """Reads the newest `sample` records of each input, and prints a report and a draft. Raises SetupError."""
    if save and save.exists():
        raise SetupError(f"{save} exists; name a new file for the draft")
    drafts = {}
    cluster = Cluster(Clients.of(settings))
    for name in settings.input:
        masker = Masker.load(settings, name)
        survey = Survey(masker, codec_for(masker.policy.format, settings.registry, name))
        _report(name, survey, _sample(newest_records(cluster, name, sample), survey), console)
        drafts[name] = {"fields": draft_fields(survey)}
    draft = _DRAFT_HEADING + tomli_w.dumps({"topics": drafts} if len(drafts) > 1 else drafts[settings.input[0]])
    print(f"\n{draft}", end="")
    if save:
        save.write_text(draft, "utf-8")


def _sample(batches: Iterable[list[Record]], survey: Survey) -> tuple[float, float]:
    """Fills the survey. Returns the records a second, and the seconds that the sample spans."""
    times: defaultdict[int, list[int]] = defaultdict(list)
    for records in batches:
        survey.add(records)
        for record in records:
            times[record.partition].append(record.timestamp)
    spans = {partition: (max(stamps) - min(stamps)) / 1000 for partition, stamps in times.items()}
    rate = sum((len(times[partition]) - 1) / seconds for partition, seconds in spans.items() if seconds)
    return rate, max(spans.values(), default=0)


def _report(name: str, survey: Survey, pace: tuple[float, float], console: Console) -> None:
    if not survey.sampled:
        print(f"{name} is empty")
        return
    table = Table(
        "field", "values", "distinct in", "distinct out", "labels", "holds", title=f"{name}: {survey.sampled} records"
    )
    for column in table.columns:
        column.overflow = "fold"
    shown = survey.usual_fields()
    for path, report in shown.items():
        table.add_row(
            printable(path or "(value)"),
            _counted(report.treatments, "\n"),
            str(len(report.distinct_in)),
            str(len(report.distinct_out)),
            _counted(report.labels, "\n"),
            str(report.holds),
        )
    console.print(table)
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


def _counted(counts: Counter[str], separator: str = ", ") -> str:
    return separator.join(f"{count} {name}" for name, count in counts.most_common())
