"""How quick the review API is with a short queue and a long one, on real Kafka. See docs/performance.md."""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import psutil
from confluent_kafka import Producer

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from brokers import broker_address
from helpers import UNSURE, make_pipeline, record
from real_kafka import Stage, wait_for
from reviewing import Api, messages


def fill(stage, count):
    """Held items of 20 wordings, from a scripted tagger, since only the queue is measured."""
    stage.create(stage.input, stage.review, partitions=6)
    pipeline = make_pipeline(input=stage.input, limits={"max_held_per_minute": count})
    producer = Producer(stage.client)
    for offset, text in enumerate(messages(count)):
        [outcome] = pipeline.process([record({"text": f"{text} {UNSURE}"}, topic=stage.input, offset=offset)])
        producer.produce(stage.review, outcome.sends[0].value, outcome.sends[0].key, headers=outcome.sends[0].headers)
    producer.flush()


def milliseconds(call):
    began = time.monotonic()
    call()
    return round(1000 * (time.monotonic() - began))


def measure(stage, count):
    fill(stage, count)
    service = stage.serve_review()
    api = Api(service)
    figures = {"load_ms": milliseconds(lambda: wait_for(lambda: api.waiting() == count, "the index", 600))}
    pages = [{"next": ""}]

    def turn_page():
        pages.append(api.get(f"/api/items?after={pages[-1]['next']}"))

    calls = {
        "page_ms": turn_page,
        "summary_ms": lambda: api.get("/api/summary"),
        "groups_ms": lambda: api.get("/api/groups"),
        "verdict_ms": lambda: api.decide(pages[1]["items"].pop()),
    }
    figures |= {name: median(milliseconds(call) for _ in range(9)) for name, call in calls.items()}
    largest = api.get("/api/groups")["groups"][0]
    figures["wording_ms"] = milliseconds(lambda: api.call("POST", "/api/wordings", largest))
    figures["mb"] = round(psutil.Process(service.process.pid).memory_info().rss / 1e6)
    return figures | {"wording_items": largest["count"]}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[1000, 100_000])
    sizes = parser.parse_args().sizes
    with tempfile.TemporaryDirectory() as scratch, broker_address(Path(scratch, "kafka.log")) as address:
        for count in sizes:
            with Stage(address, Path(scratch)) as stage:
                print(json.dumps({"waiting": count} | measure(stage, count)), flush=True)


if __name__ == "__main__":
    main()
