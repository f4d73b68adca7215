"""Seeded mutations of good input, fed to the decoders and the normalizer for a bounded time.

MASKWIRE_TEST_FUZZ_SECONDS is the time for all targets together, and MASKWIRE_TEST_FUZZ_SEED picks other cases.
"""

import io
import json
import os
import random
import time
import uuid
from collections import Counter
from contextlib import contextmanager
from itertools import count, pairwise

import pytest
from confluent_kafka.schema_registry import header_schema_id_serializer
from confluent_kafka.schema_registry.serde import SchemaId

from helpers import make_pipeline, record
from maskwire.core.spans import Span
from maskwire.detect.normalize import Normalized
from schemas import AVRO_EVENT, JSON_EVENT, PROTO_EVENT, Serde, Sms

TARGETS = 7
SECONDS = float(os.environ.get("MASKWIRE_TEST_FUZZ_SECONDS", "5")) / TARGETS
SEED = os.environ.get("MASKWIRE_TEST_FUZZ_SEED", "1")
LEAST_CASES = 100
pytestmark = pytest.mark.timeout(SECONDS + 300)

# The scripted tagger never fails, so `tagger-failed` means that the normalizer or a rule did.
OUR_FAULTS = ("internal-error", "unknown-type", "tagger-failed")
CANARY = b"canary@example.org"
TEXT = f"Ola, write to {CANARY.decode()} or call +44 7700 900123"
EVENTS = {
    "avro": AVRO_EVENT | {"text": TEXT},
    "json": JSON_EVENT | {"text": TEXT},
    "protobuf": Sms.FromString(PROTO_EVENT.SerializeToString() + Sms(text=TEXT).SerializeToString()),
}
BYTES = [
    *(bytes([byte]) for byte in b'\0\1\2\x7f\x80\xff"\\[]{},:-.e0'),
    *(b"\xff" * 9 + b"\1", b"\xfe\xff\xff\xff\x0f", b"\xef\xbb\xbf", b"\xed\xa0\x80", b"\xf0\x9f\x98\x80"),
    *(b"\\ud83d", b"\\u0000", b"1e999", b"9" * 40, b"null", b"NaN", b"\0\0\0\0\0\0\xf8\x7f"),
]
WORDS = [
    *("&amp;", "&#0;", "&#x110000;", "&#55357;", "&nGt;", "%40", "%2540", "%C3", "%ED%A0%80", "\\u0301", "\\ud83d"),
    *("\\n", "\x1b[0m", "\0", "\u200b", "\u202e", "\u0301", "\ufe0f\u20e3", "\ufdfa", "\ufb01", "İ", "ß", "²", "½"),
    *("٣", "０", "\ud83d", "😀", "Jоhn", "谢", " ", "\n", "-", ".", "@", "(", ")", "ha-" * 90, "7 " * 120, "9" * 30),
    *("Ola", "perhaps", "code is ", "password: ", "https://", "www.", "a@b.co", " at ", " dot ", "+44", "0", "12:61"),
    *("31/02/2026", "4 March", "4111 1111 1111 1111", "GB82WEST12345698765432", "::1", "51.5,-0.12", '{"a":', "}"),
]
NAMES = ["id", "user_id", "text", "first_name", "dob", "lat", "pin", "phone", "amount", "status", "sent_at", "to", ""]
SCALARS = [None, True, 0, -1, 2**31, -(2**63), 10**30, 1e308, -0.0, 51.50722, "", "0001-01-01T00:00:00Z", "QUJD" * 20]


def cases():
    """A seeded generator for each case, so that a case does not depend on those before it."""
    deadline = time.monotonic() + SECONDS
    for number in count():
        if number >= LEAST_CASES and time.monotonic() > deadline:
            print(f"{number} cases")
            return
        yield random.Random(f"{SEED}:{number}")


@contextmanager
def showing(case):
    try:
        yield
    except Exception as error:
        error.add_note(f"seed {SEED}, input {case!a}")
        raise


def mutated(dice, data):
    data = bytearray(data)
    for _ in range(dice.choice((1, 1, 1, 2, 4, 16))):
        at, length = dice.randint(0, len(data)), dice.choice((0, 1, 1, 2, 8, 64))
        other = dice.randint(0, len(data))
        data[at : at + length] = dice.choice(
            (
                dice.randbytes(length),
                dice.choice(BYTES),
                dice.choice(BYTES) * dice.choice((2, 50, 2000)),
                bytes(byte ^ 1 << dice.randrange(8) for byte in data[at : at + length]),
                data[other : other + 2 * length],
                b"",
            )
        )
    return bytes(data)


def odd_text(dice):
    def piece():
        return dice.choice(WORDS) if dice.random() < 0.8 else chr(dice.randrange(dice.choice((0x80, 0x3000, 0x110000))))

    return "".join(piece() for _ in range(dice.choice((1, 2, 4, 12, 40))))


def odd_value(dice, depth=0):
    """Valid JSON, which gets past the parser to what lies behind it."""
    size = range(dice.randrange(4))
    match dice.randrange(6 if depth < 3 else 3):
        case 0 | 1:
            return dice.choice(SCALARS)
        case 2:
            return odd_text(dice)
        case 3:
            return [odd_value(dice, depth + 1) for _ in size]
        case 4:
            return json.dumps(odd_value(dice, depth + 1))
    return {dice.choice([*NAMES, odd_text(dice)]): odd_value(dice, depth + 1) for _ in size}


def odd_json(dice, names):
    value = json.dumps(EVENTS["json"] | {dice.choice(names): odd_value(dice) for _ in range(2)}).encode()
    return mutated(dice, value) if dice.random() < 0.5 else value


def fuzz(make_record, read_back, **settings):
    """Each record has an outcome that is no fault of ours, what is published can be read, and nothing leaks."""
    pipeline = make_pipeline(unsure={"action": "mask-and-review"}, **settings)
    routes = Counter()
    for dice in cases():
        made = make_record(dice)
        with showing((made.key, made.value, made.headers)):
            [outcome] = pipeline.process([made])
            routes[outcome.route] += 1
            send = outcome.sends[0]
            if outcome.route == "dead-letter":
                detail = dict(send.headers)["maskwire.detail"]
                assert outcome.note not in OUR_FAULTS, detail
                assert CANARY not in detail
            else:
                read_back(send)
                # A mutation right beside the address can make it something else.
                assert b" %s " % CANARY not in send.value + (send.key or b"")
    assert set(routes) == {"published", "dead-letter"}


def test_json():
    def make(dice):
        return record(odd_json(dice, NAMES), dice.choice((None, odd_json(dice, NAMES))))

    fuzz(make, lambda send: json.loads(send.value, parse_int=str))


def test_text():
    def make(dice):
        value = f"{odd_text(dice)} {TEXT} {odd_text(dice)}".encode(errors="surrogatepass")
        return record(mutated(dice, value) if dice.random() < 0.3 else value, dice.randbytes(dice.randrange(9)))

    fuzz(make, lambda send: send.value.decode(), format="text")


@pytest.mark.parametrize("kind", ["avro", "protobuf"])
def test_a_binary_format(registry, kind):
    serde = Serde(registry.url, kind)
    good = serde.write(EVENTS[kind])
    frame = good[: 7 if kind == "protobuf" else 5]

    def make(dice):
        return record(frame + mutated(dice, good[len(frame) :]))

    fuzz(make, lambda send: serde.read(send.value), registry={"url": registry.url})


def test_json_schema(registry):
    frame = Serde(registry.url, "json").write(EVENTS["json"])[:5]

    def make(dice):
        return record(frame + odd_json(dice, list(JSON_EVENT)))

    fuzz(make, lambda send: json.loads(send.value[5:], parse_int=str), registry={"url": registry.url})


def test_framing(registry):
    """Ids, GUIDs and message indexes, before a value or a key or in a header."""
    parts = []
    for kind, event in EVENTS.items():
        in_header = Serde(registry.url, kind, **{"schema.id.serializer": header_schema_id_serializer})
        payload, prefixed = in_header.write(event), Serde(registry.url, kind).write(event)
        parts += [(in_header.context.headers[-1][1], payload), (prefixed.removesuffix(payload), payload)]

    def framed(dice, part):
        frame, payload = dice.choice(parts)
        last_changed = frame[:-1] + bytes([dice.randrange(6)])
        frame = dice.choice((frame, last_changed, mutated(dice, frame), dice.choice(parts)[0]))
        if dice.random() < 0.5:
            return frame + payload, []
        return payload, [(f"__{part}_schema_id", frame if dice.random() < 0.9 else None)]

    def make(dice):
        value, headers = framed(dice, "value")
        key, key_headers = framed(dice, "key") if dice.random() < 0.3 else (None, [])
        return record(value, key, headers + key_headers)

    def names_a_known_type(send):
        frame = dict(send.headers).get("__value_schema_id") or send.value
        if frame[0] == 0:
            schema, rest = registry.find(id=str(int.from_bytes(frame[1:5]))), frame[5:]
        else:
            schema, rest = registry.find(guid=str(uuid.UUID(bytes=frame[1:17]))), frame[17:]
        if schema.get("schemaType") == "PROTOBUF":
            indexes = SchemaId("PROTOBUF")
            indexes.from_bytes(io.BytesIO(bytes(5) + rest))
            assert indexes.message_indexes in ([0], [1], [1, 0])

    def read_back(send):
        if send.value[:1] == b"{" and "__value_schema_id" not in dict(send.headers):
            json.loads(send.value)
        else:
            names_a_known_type(send)

    fuzz(make, read_back, registry={"url": registry.url})


def test_the_normalizer():
    for dice in cases():
        original = f"{odd_text(dice)} Ann {odd_text(dice)}"
        with showing(original):
            normalized = Normalized(original)
            normalized.text.encode()
            ranges = [normalized.restore(Span(at, at + 1, ""))[:2] for at in range(len(normalized.text))]
            assert all(0 <= start < end <= len(original) for start, end in ranges)
            assert all(a <= b for a, b in pairwise(ranges))
            at = normalized.text.index("Ann")
            assert original[ranges[at][0] : ranges[at + 2][1]] == "Ann"
