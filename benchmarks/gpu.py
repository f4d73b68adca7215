"""The GPU path, without a broker, Flair or a download: throughput, how busy the GPU is, and agreement with the CPU.

The large network reads every message. The messages come from the generator.
"""

import argparse
import json
import subprocess
import threading
import time
from contextlib import closing, contextmanager
from statistics import mean

import orjson

from maskwire.detect.taggers.devices import choose_device
from maskwire.errors import MaskwireError
from maskwire.pipeline import Topics
from maskwire.records import Record
from maskwire.resources import MODELS
from maskwire.settings.model import Settings
from maskwire.stream.pool import open_pipelines, process_count
from maskwire.stream.processor import Processor
from maskwire.training.generator.dice import Dice
from maskwire.training.generator.lists import Lists
from maskwire.training.generator.messages import Generator, read_wordings

COMPARED = 2000


def make_records(count):
    dice, wordings = Dice(0), read_wordings(MODELS / "wordings")
    generator = Generator(dice, Lists())
    texts = (generator.fill(dice.choice(wordings)).text for _ in range(count))
    return [Record("in", 0, n, 0, b"user-%d" % n, orjson.dumps({"text": text})) for n, text in enumerate(texts)]


def settings_for(device, processes):
    return Settings(
        input="in",
        device=device,
        processes=processes,
        tagger={"escalate_threshold": 0},
        unsure={"action": "mask-and-review"},
    )


def run(processor, records, size):
    batches = [processor.submit(records[start : start + size]) for start in range(0, len(records), size)]
    return [outcome.sends[0].value for batch in batches for outcome in batch.result()]


@contextmanager
def processor_for(settings):
    count = process_count(settings, settings.device)
    with (
        open_pipelines(settings, count, b"benchmark", Topics({})) as pipelines,
        closing(Processor(pipelines, 600, threading.Event())) as processor,
    ):
        yield processor


@contextmanager
def utilization(device):
    """Yields a list that, afterwards, holds the share of each 100 ms in which a kernel ran."""
    samples = []
    if device != "cuda":
        yield samples
        return
    query = ["nvidia-smi", "--id=0", "--query-gpu=utilization.gpu", "--format=csv,noheader,nounits", "--loop-ms=100"]
    with subprocess.Popen(query, stdout=subprocess.PIPE, text=True) as watcher:
        try:
            yield samples
        finally:
            watcher.terminate()
        samples += [int(line) / 100 for line in watcher.stdout if line.strip().isdigit()]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda", help="cpu only checks this script")
    parser.add_argument("--messages", type=int, default=200_000)
    parser.add_argument("--processes", type=int)
    parser.add_argument("--batch", type=int, default=256)
    options = parser.parse_args()
    settings = settings_for(choose_device(options.device), options.processes)
    records = make_records(options.messages)
    with processor_for(settings) as processor:
        run(processor, records[: 2 * options.batch * processor.width], options.batch)
        with utilization(options.device) as samples:
            began = time.monotonic()
            values = run(processor, records, options.batch)
            seconds = time.monotonic() - began
        width = processor.width
    with processor_for(settings_for("cpu", 1)) as processor:
        on_cpu = run(processor, records[:COMPARED], options.batch)
    figures = {
        "device": options.device,
        "processes": width,
        "messages_per_s": round(len(records) / seconds),
        "gpu_busy": round(mean(samples), 3) if samples else None,
        "same_output_as_cpu": mean(ours == theirs for ours, theirs in zip(values, on_cpu, strict=False)),
    }
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    try:
        main()
    except MaskwireError as error:
        raise SystemExit(f"error: {error}") from None
