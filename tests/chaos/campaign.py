"""Run a seeded campaign of faults against workers on three local brokers. docs/faults.md gives the method."""

import argparse
import json
import os
import re
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from confluent_kafka import KafkaException

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from chaos import checker, report, tracing
from chaos.faults import KINDS, schedule
from chaos.fleet import DEAD, OUTPUT, REVIEW, SECRET
from chaos.rig import Rig
from chaos.traffic import INPUT

_LEAST_RATE = 50
_TRACEBACK = re.compile(rb'File \\?".*", line \d')
_SETBACKS = (TimeoutError, ChildProcessError, AssertionError, KafkaException)


def positive(text):
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--seed", type=int, default=1, help="decides the events and the order of faults (default: 1)")
    add("--events", type=positive, default=200_000, help="at least this many are sent (default: 200000)")
    add("--rate", type=positive, help="events a second (default: enough to spread --events over the faults)")
    add("--faults", type=positive, default=50, help="how many faults (default: 50)")
    add("--kinds", nargs="+", choices=KINDS, default=list(KINDS), metavar="KIND", help=f"from: {', '.join(KINDS)}")
    add("--outage", type=positive, default=60, help="seconds with all brokers down (default: 60)")
    add("--protocol", choices=["classic", "consumer"], default="classic", help="the group protocol (default: classic)")
    add("--tagger-timeout", type=positive, default=8, help="seconds; raise it on a busy machine (default: 8)")
    add("--late-wakeups", action="store_true", help="have workers wake late from waits (Linux, with a C compiler)")
    add("--patience", type=positive, default=180, help="seconds after which any wait fails (default: 180)")
    add("--folder", type=Path, help="a new folder for the logs and report.json (default: a temporary one, kept)")
    options = parser.parse_args()
    if options.folder and options.folder.exists():
        parser.error(f"{options.folder} exists already")
    return options


def inflict(rig, name):
    rig.reader.longest_delay = 0
    began = time.monotonic()
    rig.strike()
    KINDS[name].inflict(rig)
    rig.settle()
    return {
        "kind": name,
        "recovery_seconds": round(max(0, rig.reader.last_late_at - rig.struck_at), 2),
        "longest_delay_seconds": round(rig.reader.longest_delay, 2),
        "seconds": round(time.monotonic() - began, 2),
    }


def finish(rig):
    while (missing := rig.options.events - rig.traffic.sent) > 0:
        rig.traffic.send(min(missing, 5000))
        rig.catch_up()
    rig.traffic.flow(0)
    rig.catch_up()
    rig.wait(lambda: rig.reader.held <= rig.reader.released, "the held events to be released")
    rig.scale(0)


def gather(rig):
    topics = (checker.read_topic(rig.cluster.address, name) for name in (INPUT, OUTPUT, REVIEW, DEAD))
    logs = {worker.log.name: worker.log.read_bytes() for worker in rig.fleet.everyone}
    return checker.Evidence(*topics, [*rig.traffic.planted(), SECRET], logs, rig.resizes, held_are_released=True)


def judge(rig, evidence):
    findings = checker.check(evidence)
    # A worker may give up with a message, or be killed. Anything else is a fault of its own.
    crashes = [
        worker.log.name
        for worker in rig.fleet.everyone
        if worker.process.poll() not in (None, 0, 1, 2, -signal.SIGKILL)
        or _TRACEBACK.search(evidence.logs[worker.log.name])
    ]
    failures = report.failures(findings, rig.stops, crashes)
    if missing := checker.not_stored(rig.traffic.places, evidence.inputs):
        failures.append(f"the brokers acknowledged {len(missing)} events that the input topic lacks")
    search = checker.searcher(evidence.planted)
    released = sum(record.header("maskwire.released") is not None for record in evidence.output)
    return {
        "events": len(evidence.inputs),
        "counts": {name: len(places) for name, places in findings._asdict().items()},
        "planted_in_input": sum(len(search(record.everything())) for record in evidence.inputs),
        "outcomes": {
            "published": len(evidence.output) - released,
            "held": len(evidence.review),
            "released": released,
            "dead letters": len(evidence.dead),
        },
        "models": Counter(record.header("maskwire.model") for record in evidence.output),
        "sigterms": [stop._asdict() for stop in rig.stops],
        "restarts_by_exit_status": Counter(worker.process.returncode for worker in rig.fleet.restarted),
        "failures": failures,
        "stories": {place: tracing.story(rig.folder, place) for place in (findings.duplicated + findings.lost)[:10]},
    }


def run(options, folder):
    began = time.monotonic()
    names = schedule(options.kinds, options.faults, options.seed)
    rate = options.rate or max(_LEAST_RATE, options.events / sum(KINDS[name].seconds for name in names))
    faults, setbacks = [], []
    with Rig(options, folder) as rig:
        rig.start()
        rig.traffic.flow(rate)
        try:
            rig.settle()
            for name in names:
                print(f"{time.strftime('%H:%M:%S')} {len(faults) + 1}/{len(names)} {name}", file=sys.stderr)
                faults.append(inflict(rig, name))
            finish(rig)
        except _SETBACKS as error:
            # What has been written is judged all the same: a lost event first shows as a wait without end.
            setbacks.append(f"stopped after {len(faults)} faults: {error}")
            print(setbacks[-1], file=sys.stderr)
            rig.fleet.close()
        judged = judge(rig, gather(rig))
    return judged | {
        "failures": setbacks + judged["failures"],
        "recovery": report.summarize(faults),
        "faults": faults,
        "seed": options.seed,
        "protocol": options.protocol,
        "events_a_second": round(rate, 1),
        "seconds": round(time.monotonic() - began, 1),
        "cores": os.cpu_count(),
    }


def main():
    options = parse_options()
    folder = (options.folder or Path(tempfile.mkdtemp(prefix="maskwire-chaos-"))).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    print(f"logs and report.json go to {folder}", file=sys.stderr)
    for stop in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, lambda *_: sys.exit("stopped"))
    try:
        figures = run(options, folder)
    except _SETBACKS as error:
        sys.exit(f"FAILED: {error}")
    finally:
        shutil.rmtree(folder / "brokers", ignore_errors=True)
    (folder / "report.json").write_text(json.dumps(figures, indent=2) + "\n")
    print(report.markdown(figures))
    return 1 if figures["failures"] else 0


if __name__ == "__main__":
    sys.exit(main())
