"""The messages and events that the benchmarks send."""

import random
import re
import uuid
from pathlib import Path

from maskwire.evaluation.corpus import Example, read_corpus, read_texts
from maskwire.support.resources import MODELS
from maskwire.training.generator.dice import Dice
from maskwire.training.generator.lists import Lists
from maskwire.training.generator.messages import Generator, read_wordings

LANGUAGES = ("es", "pt", "fr", "de", "it", "nl", "sv", "pl", "tr", "id", "ru", "ar", "hi", "hi-Latn")
_NETWORKS = [("EE", "GB", "234", "30"), ("Verizon", "US", "311", "480"), ("Airtel", "IN", "404", "10")]


def generated(count, languages=("en",), seed=0):
    """Distinct messages from the training generator."""
    dice, texts = Dice(seed), {}
    generator = Generator(dice, Lists())
    wordings = [read_wordings(MODELS / "wordings" / language, language) for language in languages]
    while len(texts) < count:
        texts[generator.fill(dice.choice(dice.choice(wordings))).text] = None
    return list(texts)


def english(data: Path | None):
    """Real ones are every business message there is, and as many personal ones, shuffled."""
    if data is None:
        return generated(5000)
    files = (data / "unlabelled" / "business-sms.jsonl.gz", data / "eval" / "business-sms.dev.jsonl")
    business = list(dict.fromkeys(text for file in files for text in read_texts(file).values()))
    held_back = read_texts(data / "eval" / "personal-sms.dev.jsonl").values()
    personal = list(dict.fromkeys([*held_back, *read_texts(data / "unlabelled" / "personal-sms.jsonl.gz").values()]))
    messages = business + personal[: len(business)]
    random.Random(0).shuffle(messages)
    return messages


def warm_up(data: Path | None):
    """Other messages than those, so that the caches of words stand as in a worker that has run for a minute."""
    timed = set(english(data))
    texts = generated(25_000, seed=1)
    if data:
        texts[12_000:] = list(read_texts(data / "unlabelled" / "personal-sms-nus.jsonl.gz").values())[::4]
        random.Random(0).shuffle(texts)
    return [text for text in texts if text not in timed]


def templated(templates, count):
    """As senders repeat their messages: with other digits in each number of three or more."""
    dice = random.Random(0)

    def other_number(match):
        return str(dice.randrange(10 ** (len(match[0]) - 1), 10 ** len(match[0])))

    return [re.sub(r"\d{3,}", other_number, dice.choice(templates)) for _ in range(count)]


def labelled(data: Path | None) -> list[Example]:
    """Without real messages, those that were written apart from the training data."""
    if data is None:
        generator = Generator(Dice(0), Lists())
        return [generator.fill(wording, noisy=False) for wording in read_wordings(MODELS / "held-out", "en", "en.txt")]
    names = ("business-sms.dev", "personal-sms.dev")
    return [example for name in names for example in read_corpus(data / "eval" / f"{name}.jsonl")]


def bare_event(text, dice):
    return {"text": text}


def provider_event(text, dice):
    """Thirty fields, as in a provider's delivery log. Its ids, times and recipient are new in every event."""
    carrier, country, mcc, mnc = dice.choice(_NETWORKS)
    sent, segments = 1_772_529_304 + dice.randrange(10**6), 1 + len(text) // 160
    time = f"2026-03-{dice.randint(10, 28)}T{dice.randint(10, 23)}:{dice.randint(10, 59)}:{dice.randint(10, 59)}Z"
    return {
        "event_id": str(uuid.UUID(int=dice.getrandbits(128), version=4)),
        "event_type": "message.finalized",
        "api_version": "2010-04-01",
        "account_sid": f"AC{dice.randrange(50):032x}",
        "message": {
            "sid": f"SM{dice.getrandbits(128):032x}",
            "direction": dice.choice(["inbound", "outbound-api"]),
            "channel": dice.choice(["sms", "whatsapp"]),
            "from": f"+1415555{dice.randrange(20):04}",
            "to": f"+447700{dice.randrange(10**6):06}",
            "body": text,
            "encoding": "GSM-7",
            "num_segments": segments,
            "num_media": 0,
            "status": dice.choice(["delivered", "sent", "undelivered"]),
            "error_code": dice.choice([None, None, 30003]),
            "date_created": time,
            "date_sent": time,
        },
        "carrier": {"name": carrier, "country": country, "mcc": mcc, "mnc": mnc, "type": "mobile"},
        "price": {"amount": round(0.0079 * segments, 4), "currency": "USD"},
        "campaign": dice.choice(["login-codes", "order-updates", "support"]),
        "timestamp": sent,
        "latency_ms": dice.randrange(40, 9000),
        "attempt": 1,
        "is_test": False,
        "region": "eu-west-1",
    }
