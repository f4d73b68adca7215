"""An analyst's queries give the same answers on the masked topic, after `inspect`'s draft alone."""

import json
import random
import re
from collections import Counter

from helpers import maskwire
from provider_streams import STREAMS

EVENTS = 400


def at(event, path):
    for step in path.split("."):
        event = event[int(step)] if isinstance(event, list) else event[step]
    return event


def answers(events, stream):
    """Accounts and recipients may have pseudonyms, so those answers leave the names out."""
    found = {path: Counter(at(event, path) for event in events) for path in stream.group_by}
    for account, measure in stream.sums:
        totals = Counter()
        for event in events:
            totals[at(event, account)] += float(at(event, measure))
        found[f"{measure} by {account}"] = sorted(round(total, 6) for total in totals.values())
    return found | {f"distinct {path}": len({at(event, path) for event in events}) for path in stream.distinct}


def test_six_providers_after_the_draft(stage):
    topics = {f"{stage.input}-{name}": stream for name, stream in STREAMS.items()}
    dice, draft = random.Random(1), stage.folder / "draft.toml"
    stage.create(*topics)
    for topic, stream in topics.items():
        stage.produce(*(stream.make(dice) for _ in range(EVENTS)), topic=topic)
    inputs = [flag for topic in topics for flag in ("--input", topic)]
    inspected = maskwire("inspect", "--bootstrap-servers", stage.address, *inputs, "--save", draft)
    assert inspected.returncode == 0, inspected.stderr
    for topic, stream in topics.items():
        later = [stream.make(dice) for _ in range(EVENTS)]
        done = maskwire("mask", "--config", draft, "--topic", topic, stdin="\n".join(map(json.dumps, later)).encode())
        assert answers(list(map(json.loads, done.stdout.splitlines())), stream) == answers(later, stream)
        # The model does not read Swahili, so those messages must be held.
        swahili = sum(str(event.get("text")).startswith(("Nambari", "Habari")) for event in later)
        assert swahili <= int(re.search(r"of which (\d+) unsure", done.stderr)[1]) < swahili + 0.02 * EVENTS
