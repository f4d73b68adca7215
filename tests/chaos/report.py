"""A campaign's figures: what counts as a failure, and how they are printed."""

from statistics import median

from chaos.faults import KINDS

SIGTERM_SECONDS = 10


def summarize(faults):
    """The timings of each kind."""
    kinds = {}
    for name in KINDS:
        if own := [fault for fault in faults if fault["kind"] == name]:
            recoveries = [fault["recovery_seconds"] for fault in own]
            kinds[name] = {
                "count": len(own),
                "median_seconds": round(median(recoveries), 2),
                "worst_seconds": max(recoveries),
                "longest_delay_seconds": max(fault["longest_delay_seconds"] for fault in own),
            }
    return kinds


def failures(findings, stops, crashes):
    found = [
        f"{len(places)} {name.replace('_', ' ')}, such as {', '.join(places[:3])}"
        for name, places in findings._asdict().items()
        if places
    ]
    found += [
        f"SIGTERM gave exit status {stop.status} after {stop.seconds} s"
        for stop in stops
        if stop.status != 0 or stop.seconds > SIGTERM_SECONDS
    ]
    return found + [f"a worker crashed; see {log}" for log in crashes]


def markdown(report):
    counts, stops = report["counts"], report["sigterms"]
    totals = {
        "events": f"{report['events']:,}",
        "faults": len(report["faults"]),
        "lost": counts["lost"],
        "duplicated": counts["duplicated"],
        "out of order": counts["out_of_order"],
        "planted values found": f"{counts['planted']} of {report['planted_in_input']:,}",
        "wrong outcomes": counts["wrong"],
        "SIGTERM exits with 0": f"{sum(stop['status'] == 0 for stop in stops)} of {len(stops)}",
        "slowest SIGTERM exit": f"{max((stop['seconds'] for stop in stops), default=0):.1f} s",
    }
    timings = [
        [KINDS[name].title, count, *(f"{seconds:.1f} s" for seconds in times)]
        for name, (count, *times) in ((name, kind.values()) for name, kind in report["recovery"].items())
    ]
    outcomes = ", ".join(f"{count:,} {name}" for name, count in report["outcomes"].items())
    parts = [
        _table(totals, [totals.values()]),
        _table(["fault", "times", "median recovery", "worst recovery", "longest delay of an event"], timings),
        f"Seed {report['seed']}, {report['protocol']} group protocol, {report['events_a_second']:.0f} events a second, "
        f"{report['seconds']:.0f} s on {report['cores']} cores. Outcomes: {outcomes}.",
        "\n".join(f"FAILED: {failure}" for failure in report["failures"]) or "Passed.",
    ]
    return "\n\n".join(parts)


def _table(names, rows):
    lines = [f"| {' | '.join(map(str, row))} |" for row in (names, *rows)]
    return "\n".join([lines[0], "|---" * len(names) + "|", *lines[1:]])
