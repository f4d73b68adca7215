"""The GPU path, without a broker, Flair or a download: throughput, how busy the GPU is, and agreement with the CPU.

The large network reads every message. The messages come from the generator.
"""

import argparse
import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from statistics import mean

import orjson

from maskwire.core.errors import MaskwireError
from maskwire.core.records import Record, Topics
from maskwire.detect.taggers.devices import choose_device
from maskwire.service.pool import PipelinePool
from maskwire.service.processes import open_pipelines, process_count
from maskwire.settings.model import Batching, Settings
from maskwire.support.resources import MODELS
from maskwire.training.generator.dice import Dice
from maskwire.training.generator.lists import Lists
from maskwire.training.generator.messages import Generator, read_wordings

COMPARED = 2000


def make_records(count):
    dice, wordings = Dice(0), read_wordings(MODELS / "wordings" / "en")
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


def run(pool, records, size):
    with ThreadPoolExecutor(pool.size) as threads:
        batches = threads.map(pool.process, (records[start : start + size] for start in range(0, len(records), size)))
        return [outcome.sends[0].value for batch in batches for outcome in batch]


@contextmanager
def pool_for(settings):
    count = process_count(settings.processes, settings.device)
    with open_pipelines(settings, count, b"benchmark", Topics({})) as pipelines:
        yield PipelinePool(pipelines, Batching(max_records=10**9, max_tokens=10**9), 600)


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
    with pool_for(settings) as pool:
        run(pool, records[: 2 * options.batch * pool.size], options.batch)
        with utilization(options.device) as samples:
            began = time.monotonic()
            values = run(pool, records, options.batch)
            seconds = time.monotonic() - began
        width = pool.size
    with pool_for(settings_for("cpu", 1)) as pool:
        on_cpu = run(pool, records[:COMPARED], options.batch)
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
