"""Maskwire beside Presidio, Flair and a pass-through, on real Kafka. Linux only. See docs/performance.md."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import numpy as np
from data import distinct_messages, labelled_messages, other_messages
from rig import ENVIRONMENT, WORKER_CORE, Rig, command_of

from maskwire import Anonymizer
from maskwire.core.spans import Span
from maskwire.detect.detector import Detection
from maskwire.evaluation.figures import judge, shares

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from brokers import broker_address

CONTENDERS = ("default", "fast", "accurate", "presidio", "flair", "pass-through")
PARTS = ("speed", "length", "memory")
WARM_UP = 500
FLAIR_MESSAGES = 64
PACED_SECONDS = 10
MOST_PACED = 5000


def speed(address, name, data, paced):
    """Each message is seen once, by a fresh worker that has warmed up on others."""
    slow = name == "flair"
    messages = distinct_messages(data)[: FLAIR_MESSAGES if slow else None]
    with Rig(address, name) as rig:
        figures = {"start_s": rig.start()}
        rig.send(other_messages(data)[: 8 if slow else WARM_UP])
        rig.drain()
        cpu, began = rig.cpu_seconds(), time.monotonic()
        rig.send(messages)
        rig.drain()
        figures["per_s"] = len(messages) / (time.monotonic() - began)
        figures["per_core_s"] = len(messages) / (rig.cpu_seconds() - cpu)
        if paced and not slow:
            figures |= latency(rig, messages, min(figures["per_core_s"] / 2, MOST_PACED))
        return figures | {"peak_mb": rig.peak_megabytes()}


def latency(rig, messages, rate):
    stream, delays, sent = cycle(messages), [], 0
    began = time.monotonic()
    while (elapsed := time.monotonic() - began) < PACED_SECONDS:
        due = int(elapsed * rate) - sent
        rig.send(islice(stream, due), flush=False)
        sent += due
        delays += rig.receive(0.003)
    p50, p99 = np.quantile(delays + rig.drain(), [0.5, 0.99]) * 1000
    return {"paced_per_s": rate, "p50_ms": p50, "p99_ms": p99}


def quality(name, data):
    examples = labelled_messages(data)
    lines = "\n".join(json.dumps({"text": example.text}) for example in examples)
    tagged = subprocess.run(
        command_of(name, "tag"), input=lines, env=ENVIRONMENT, capture_output=True, text=True, check=True
    )
    answers = map(json.loads, tagged.stdout.splitlines())
    found = [Detection([Span(*span[:3]) for span in a["spans"]], float(a["route"] == "review"), []) for a in answers]
    figures = shares(list(map(judge, examples, found)), threshold=0.5)
    return {figure: figures[figure].value for figure in ("f1", "covered", "over_masked", "review", "leak")}


def compare(address, data, names, repeats):
    runs = {name: [] for name in names}
    for repeat in range(repeats):
        for name in names:
            if repeat == 0 or name != "flair":
                runs[name].append(speed(address, name, data, paced=repeat == 0))
    results = {
        name: {key: median(run[key] for run in own if key in run) for key in own[0]} for name, own in runs.items()
    }
    for name, figures in results.items():
        if "presidio" in results:
            figures["x_presidio"] = figures["per_core_s"] / results["presidio"]["per_core_s"]
        if name in ("default", "fast", "accurate", "presidio"):
            figures |= quality(name, data)
    return results


def length(data):
    """How much longer a text takes that is ten times as long: real messages joined, and the rules' worst cases."""
    anonymizer = Anonymizer(device="cpu")
    dice = np.random.default_rng(0)
    alphabets = {
        "digits": "0123456789 -.",
        "mail": "ab.@-",
        "links": ["a", ".", "co", "/", "www.", " "],
        "ibans": ["DE", "12", " ", "345"],
    }
    texts = {name: "".join(dice.choice(list(parts), 20_000))[:20_000] for name, parts in alphabets.items()}
    texts["messages"] = " ".join(distinct_messages(data))[:20_000]

    def seconds(pieces):
        began = time.process_time()
        for piece in pieces:
            anonymizer.tag(piece)
        return time.process_time() - began

    ratios = {}
    for name, text in texts.items():
        tenths = [text[start : start + 2000] for start in range(0, len(text), 2000)]
        ratios[name] = min(seconds([text]) for _ in range(2)) / (min(seconds(tenths) for _ in range(2)) / 10)
    return ratios


def memory(address, name, data, backlog):
    """Resident megabytes at each tenth of a backlog. A number makes each event's text new."""
    with Rig(address, name) as rig:
        rig.send(f"{text} {number}" for number, text in zip(range(backlog), cycle(other_messages(data))))
        rig.start()
        tenths = []
        while rig.received < backlog:
            rig.receive(0.2)
            if rig.received >= backlog * (len(tenths) + 1) / 10:
                tenths.append(round(rig.megabytes()))
        return {"of": name, "backlog": backlog, "mb_at_each_tenth": tenths, "peak_mb": rig.peak_megabytes()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with eval/ and unlabelled/")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--contenders", nargs="+", choices=CONTENDERS, default=CONTENDERS, help="memory: the first")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--backlog", type=int, default=1_000_000)
    options = parser.parse_args()
    # The broker, which this process starts, stays off the worker's core too.
    os.sched_setaffinity(0, os.sched_getaffinity(0) - {WORKER_CORE} or {WORKER_CORE})
    with tempfile.TemporaryDirectory() as scratch, broker_address(Path(scratch, "kafka.log")) as address:
        parts = {
            "speed": lambda: compare(address, options.data, options.contenders, options.repeats),
            "length": lambda: length(options.data),
            "memory": lambda: memory(address, options.contenders[0], options.data, options.backlog),
        }
        for part in options.parts:
            rounded = json.loads(json.dumps(parts[part]()), parse_float=lambda number: float(f"{float(number):.4g}"))
            print(json.dumps({part: rounded}, indent=2), flush=True)


if __name__ == "__main__":
    main()
