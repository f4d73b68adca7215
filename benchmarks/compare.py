"""Maskwire beside other taggers and a pass-through, on real Kafka. Linux only. See docs/performance.md."""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from functools import partial
from importlib.util import find_spec
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import numpy as np
from rig import CORES, ENVIRONMENT, PARTITIONS, Rig, command_of
from workloads import LANGUAGES, bare_event, english, generated, labelled, provider_event, templated, warm_up

from maskwire import Anonymizer
from maskwire.core.spans import Span
from maskwire.detect.detector import Detection
from maskwire.evaluation.figures import judge, shares

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from brokers import broker_address

CONTENDERS = ("default", "fast", "accurate", "presidio", "flair", "privacy-filter", "pass-through")
PARTS = ("speed", "workloads", "cores", "length", "memory")
# How many messages each warms up on, and how many it is timed on at most.
SIZES = {"default": (5000, 3000), "accurate": (1000, 1500), "presidio": (200, 1500)}
SLOW = ("flair", "privacy-filter")
SIZES |= dict.fromkeys(SLOW, (8, 64))
USUAL_SIZES = (20_000, 10_000)
TEMPLATES = 200
PACED_SECONDS = 10
MOST_PACED = 5000


def speed(address, name, messages, warm_up, paced=False, **set_up):
    """Each message is seen once, by a fresh worker that has warmed up on others."""
    warming, timed = SIZES.get(name, USUAL_SIZES)
    messages = messages[:timed]
    with Rig(address, name, **set_up) as rig:
        figures = {"start_s": rig.start()}
        rig.send(warm_up[:warming])
        rig.drain()
        cpu, began = rig.cpu_seconds(), time.monotonic()
        rig.send(messages)
        rig.drain()
        figures["per_s"] = len(messages) / (time.monotonic() - began)
        figures["per_core_s"] = len(messages) / (rig.cpu_seconds() - cpu)
        if paced:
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
    examples = labelled(data)
    lines = "\n".join(json.dumps({"text": example.text}) for example in examples)
    tagged = subprocess.run(
        command_of(name, "tag"), input=lines, env=ENVIRONMENT, capture_output=True, text=True, check=True
    )
    answers = map(json.loads, tagged.stdout.splitlines())
    found = [Detection([Span(*span[:3]) for span in a["spans"]], float(a["route"] == "review"), []) for a in answers]
    figures = shares(list(map(judge, examples, found)), threshold=0.5)
    return {figure: figures[figure].value for figure in ("f1", "covered", "over_masked", "review", "leak")}


def compare(address, data, names, repeats):
    runs, messages, others = {name: [] for name in names}, english(data), warm_up(data)
    for repeat in range(repeats):
        for name in names:
            if repeat == 0 or name not in SLOW:
                runs[name].append(speed(address, name, messages, others, paced=True))
    results = {name: {key: median(run[key] for run in own) for key in own[0]} for name, own in runs.items()}
    for name, figures in results.items():
        if "presidio" in results:
            figures["x_presidio"] = figures["per_core_s"] / results["presidio"]["per_core_s"]
        if name not in ("flair", "pass-through"):
            figures |= quality(name, data)
    return results


def workloads(address, data, names):
    """The default on other languages against Presidio, providers' events against bare texts, and its cache."""
    foreign = generated(26_000, LANGUAGES)
    ours = speed(address, "default", foreign[20_000:], foreign)["per_core_s"]
    theirs = "presidio" in names and speed(address, "presidio", foreign[20_000:], foreign)["per_core_s"]
    messages, others = english(data), warm_up(data)
    bare, full = (
        speed(address, "default", messages, others, event=e)["per_core_s"] for e in (bare_event, provider_event)
    )
    repeated = templated(messages[:TEMPLATES], 8000)
    plain, cached = (
        speed(address, "default", repeated[5000:], repeated, cached=on)["per_core_s"] for on in (False, True)
    )
    return {
        "templates": {"per_core_s": cached, "x_without_cache": cached / plain},
        "other_languages": {"per_core_s": ours, "x_presidio": ours / theirs if theirs else None},
        "provider_events": {"per_core_s": full, "share_of_bare_texts": full / bare},
    }


def cores(address):
    """Where the machine has no third core, the broker and the reader share the worker's."""
    messages = generated(30_000)
    one, two = (speed(address, "default", messages[20_000:], messages, processes=count) for count in (1, 2))
    return {"x_per_s": two["per_s"] / one["per_s"], "x_per_core_s": two["per_core_s"] / one["per_core_s"]}


def length(data):
    """How much longer an event takes that is ten times as large: messages joined, many fields, and worst cases."""
    os.environ["MASKWIRE_TAGGER__CACHED_TEXTS"] = "0"
    anonymizer, dice = Anonymizer(device="cpu"), random.Random(0)
    alphabets = {
        "digits": "0123456789 -.",
        "mail": "ab.@-",
        "links": ["a", ".", "co", "/", "www.", " "],
        "ibans": ["DE", "12", " ", "345"],
        "html": ["<b>", "</b>", "<a href='x'>", "Ann ", "is ", "<", "&amp;"],
        "messages": [text + " " for text in english(data)],
    }

    def text_of(parts, size):
        return {"text": "".join(dice.choices(list(parts), k=size))[:size]}

    makers = {name: partial(text_of, parts) for name, parts in alphabets.items()} | {
        "xml": lambda size: {
            "body": "<r>" + "".join(f"<a n='{dice.random()}'>x</a>" for _ in range(size // 30)) + "</r>"
        },
        "fields": lambda size: [provider_event("see you soon", dice) for _ in range(size // 1000)],
        "words": lambda size: {"words": dice.choices(["ask", "Ann", "to", "call"], k=size // 5)},
    }

    def seconds(make, size, count):
        events, began = [make(size) for _ in range(count)], time.process_time()
        for event in events:
            anonymizer.anonymize(event)
        return (time.process_time() - began) / count

    return {
        name: min(seconds(make, 40_000, 1) for _ in range(3)) / min(seconds(make, 4000, 10) for _ in range(3))
        for name, make in makers.items()
    }


def memory(address, name, data, backlog, partitions):
    """Resident megabytes at each tenth of a backlog. A number makes each event's text new."""
    with Rig(address, name, cached=True, partitions=partitions) as rig:
        rig.send(f"{text} {number}" for number, text in zip(range(backlog), cycle(warm_up(data))))
        rig.start()
        tenths = []
        while rig.received < backlog:
            rig.receive(0.2)
            if rig.received >= backlog * (len(tenths) + 1) / 10:
                tenths.append(round(rig.megabytes()))
        return {"of": name, "backlog": backlog, "mb_at_each_tenth": tenths, "peak_mb": rig.peak_megabytes()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data", type=Path, nargs="?", help="real messages, in eval/ and unlabelled/. Default: generated"
    )
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--contenders", nargs="+", choices=CONTENDERS, default=CONTENDERS, help="memory: the first")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--backlog", type=int, default=1_000_000)
    parser.add_argument("--partitions", type=int, default=PARTITIONS, help="of the backlog")
    options = parser.parse_args()
    if "presidio" in options.contenders and not (os.environ.get("SPACY_MODEL") or find_spec("en_core_web_lg")):
        print("Presidio is left out. To add it: .venv/bin/python -m spacy download en_core_web_lg", file=sys.stderr)
        options.contenders = [name for name in options.contenders if name != "presidio"]
    if "privacy-filter" in options.contenders and not os.environ.get("PRIVACY_FILTER_PYTHON"):
        print("Privacy Filter is left out. To add it, see docs/performance.md", file=sys.stderr)
        options.contenders = [name for name in options.contenders if name != "privacy-filter"]
    # The broker, which this process starts, stays off the worker's core too.
    os.sched_setaffinity(0, CORES[:-2] or CORES[:1])
    print(json.dumps({"messages": "real" if options.data else "generated"}), flush=True)
    with tempfile.TemporaryDirectory() as scratch, broker_address(Path(scratch, "kafka.log")) as address:
        parts = {
            "speed": lambda: compare(address, options.data, options.contenders, options.repeats),
            "workloads": lambda: workloads(address, options.data, options.contenders),
            "cores": lambda: cores(address),
            "length": lambda: length(options.data),
            "memory": lambda: memory(address, options.contenders[0], options.data, options.backlog, options.partitions),
        }
        for part in options.parts:
            rounded = json.loads(json.dumps(parts[part]()), parse_float=lambda number: float(f"{float(number):.4g}"))
            print(json.dumps({part: rounded}, indent=2), flush=True)


if __name__ == "__main__":
    main()
