"""The real messages that the benchmarks use."""

import random
from pathlib import Path

from maskwire.evaluation.corpus import Example, read_corpus, read_texts


def distinct_messages(data: Path) -> list[str]:
    """Every business message there is, and as many personal ones, shuffled."""
    files = (data / "unlabelled" / "business-sms.jsonl.gz", data / "eval" / "business-sms.dev.jsonl")
    business = list(dict.fromkeys(text for file in files for text in read_texts(file).values()))
    held_back = read_texts(data / "eval" / "personal-sms.dev.jsonl").values()
    personal = list(dict.fromkeys([*held_back, *read_texts(data / "unlabelled" / "personal-sms.jsonl.gz").values()]))
    messages = business + personal[: len(business)]
    random.Random(0).shuffle(messages)
    return messages


def other_messages(data: Path) -> list[str]:
    """For warming up, and for a long backlog."""
    return list(read_texts(data / "unlabelled" / "personal-sms-nus.jsonl.gz").values())


def labelled_messages(data: Path) -> list[Example]:
    return [
        e for name in ("business-sms.dev", "personal-sms.dev") for e in read_corpus(data / "eval" / f"{name}.jsonl")
    ]
