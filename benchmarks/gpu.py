"""The GPU path with --profile accurate, on generated messages, without a broker, Flair or a download.

It sweeps batch sizes and feeders, says where the time goes, and compares the output with the CPU's.
"""

import argparse
import json
import random
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from statistics import mean

import orjson
from loky import cpu_count
from workloads import generated

from maskwire.core.errors import MaskwireError
from maskwire.core.records import Record, Topics
from maskwire.detect.taggers.devices import choose_device
from maskwire.service.pool import PipelinePool
from maskwire.service.processes import DeviceOwner, open_pipelines
from maskwire.settings.model import Batching, Settings

SETTINGS = Settings(
    input="in", device="cpu", profile="accurate", tagger={"cached_texts": 0}, unsure={"action": "mask-and-review"}
)
SECRET = b"benchmark"
WHOLE_BATCHES = Batching(max_records=10**9, max_tokens=10**9)


def values_of(pipeline, records):
    return [outcome.sends[0].value for outcome in pipeline.process(records)]


def timed(pipelines, owner, records, size, seconds):
    """Keeps each feeder busy for that long."""
    pool, batches = (
        PipelinePool(pipelines, WHOLE_BATCHES, 600),
        [records[s : s + size] for s in range(0, len(records), size)],
    )

    def feed(seed):
        done, own = 0, cycle(random.Random(seed).sample(batches, len(batches)))
        while not done or time.monotonic() - began < seconds:
            done += len(pool.process(next(own)))
        return done

    before, began, own_cpu = owner.work_done(), time.monotonic(), time.process_time()
    with ThreadPoolExecutor(len(pipelines)) as threads:
        messages = sum(threads.map(feed, range(len(pipelines))))
    elapsed, work = time.monotonic() - began, owner.work_done() - before
    return {
        "feeders": len(pipelines),
        "batch": size,
        "messages_per_s": round(messages / elapsed),
        "windows_per_run": round(work["windows"] / work["runs"]),
        "share_of_time": {
            "owner_in_the_networks": round(work["network_ms"] / 1000 / elapsed, 2),
            "owner_passing_data": round((work["busy_ms"] - work["network_ms"]) / 1000 / elapsed, 2),
            "owner_waiting_for_feeders": round(1 - work["busy_ms"] / 1000 / elapsed, 2),
            "main_process_busy": round((time.process_time() - own_cpu) / elapsed, 2),
        },
    }


def main():
    most = max(2, cpu_count() - 2)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda", help="cpu only checks the arrangement")
    parser.add_argument("--messages", type=int, default=40_000)
    parser.add_argument("--compared", type=int, default=4000, help="how many of them the CPU reads too")
    parser.add_argument("--feeders", type=int, nargs="+", default=sorted({1, most // 2, most}))
    parser.add_argument("--batches", type=int, nargs="+", default=[128, 256, 1024])
    parser.add_argument("--seconds", type=float, default=8, help="for each pair of those")
    options = parser.parse_args()
    device, texts = choose_device(options.device), generated(options.messages)
    records = [Record("in", 0, n, 0, b"user-%d" % n, orjson.dumps({"text": text})) for n, text in enumerate(texts)]
    compared, owner = records[: options.compared], DeviceOwner(SETTINGS, device)
    with open_pipelines(SETTINGS, max(options.feeders), SECRET, Topics({}), owner) as pipelines:
        on_device = values_of(pipelines[0], compared)
        timed(pipelines, owner, records, max(options.batches), options.seconds)
        sweep = [
            timed(pipelines[:feeders], owner, records, size, options.seconds)
            for feeders in options.feeders
            for size in options.batches
        ]
    with open_pipelines(SETTINGS, 1, SECRET, Topics({})) as [pipeline]:
        same = mean(ours == theirs for ours, theirs in zip(on_device, values_of(pipeline, compared), strict=True))
    best = max(sweep, key=lambda row: row["messages_per_s"])
    print(json.dumps({"device": device, "sweep": sweep, "best": best, "same_output_as_cpu": same}, indent=2))


if __name__ == "__main__":
    try:
        main()
    except MaskwireError as error:
        raise SystemExit(f"error: {error}") from None
