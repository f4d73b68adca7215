"""Seeded events with planted personal data, sent at a steady rate."""

import json
import random
import time
from typing import NamedTuple

from confluent_kafka import Producer
from stdnum import luhn

from chaos.checker import POISON, SEQ

INPUT = "events"
FATAL_WORD = "taggerbane"
_PEOPLE = 500
_POISON_SHARE, _TOMBSTONE_SHARE, _KEYLESS_SHARE, _UNREADABLE_SHARE = 0.002, 0.002, 0.02, 0.02
# Rules find the addresses and numbers, and the event's fields give the names away. No model needs to be right.
_TEXTS = (
    "Hi {given}, your parcel is on its way. If you are not at home, call {phone} today",
    "Thanks {given} {family}, we have sent the receipt to {email} as you asked",
    "We could not take the payment from your card {card} so please try again, {given}",
    "running late, can you ring me on {phone} or write to {email} when you are free",
    "Dear {given} {family}, your appointment is confirmed. Reply STOP to opt out",
)
# No model knows this script, so the event is held, and released when it expires.
_UNREADABLE = "Καλημέρα, {given}, καλέστε {phone}"


class Person(NamedTuple):
    given: str
    family: str
    mailbox: str
    line: str
    card: str
    key: str
    token: str

    def planted(self):
        return [*self._replace(line=f"7700 {self.line}"), f"447700{self.line}"]

    def say(self, text):
        return text.format(email=f"{self.mailbox}@example.org", phone=f"+44 7700 {self.line}", **self._asdict())


def make_people(seed):
    dice = random.Random(seed)

    def word():
        return "".join(dice.choice("bdkmnrstvz") + dice.choice("aeiou") for _ in range(4)) + "sk"

    def card():
        digits = f"4{dice.randrange(10**14):014}"
        return digits + luhn.calc_check_digit(digits)

    return [
        Person(word().title(), word().title(), word(), f"900{n:03}", card(), word(), word()) for n in range(_PEOPLE)
    ]


def poisons(event):
    """The event, spoilt in each way that must make it a dead letter."""
    whole = json.dumps(event).encode()
    return [
        whole[:-1],
        whole.replace(b'"text"', b'"\xff\xfe"'),
        b"\0\0\0\0\7" + whole,
        b"[" * 5000 + whole + b"]" * 5000,
        json.dumps(event | {"padding": "word " * 60_000}).encode(),
        json.dumps(event | {"text": f"{event['text']} {FATAL_WORD}"}).encode(),
    ]


class Traffic:
    """`places` maps the number of each event that the brokers have acknowledged to where it lies."""

    def __init__(self, client, seed):
        self.people = make_people(seed)
        self.sent = 0
        self.places = {}
        self._seed = seed
        self._rate, self._paced_until = 0, 0.0
        # Through an outage it keeps its events, and delivers each once when the brokers are back.
        patient = {"enable.idempotence": True, "message.timeout.ms": 0, "queue.buffering.max.messages": 0}
        self._producer = Producer(client | patient | {"linger.ms": 20, "compression.type": "lz4"})

    def planted(self):
        return [value for person in self.people for value in person.planted()]

    def flow(self, rate):
        self._rate, self._paced_until = rate, time.monotonic()

    def pump(self):
        if due := int((time.monotonic() - self._paced_until) * self._rate):
            self._paced_until += due / self._rate
            self.send(due)
        self._producer.poll(0)

    def send(self, count, poison_share=_POISON_SHARE):
        for seq in range(self.sent, self.sent + count):
            key, value, headers = self._make(seq, poison_share)
            self._producer.produce(INPUT, value, key, headers=headers, on_delivery=self._receipt(seq))
        self.sent += count

    def _make(self, seq, poison_share):
        dice = random.Random(f"{self._seed}:{seq}")
        person = dice.choice(self.people)
        text = person.say(_UNREADABLE if dice.random() < _UNREADABLE_SHARE else dice.choice(_TEXTS))
        event = {"seq": seq, "first_name": person.given, "last_name": person.family, "text": text}
        key, headers = (
            None if dice.random() < _KEYLESS_SHARE else person.key,
            [("session", person.token), (SEQ, str(seq))],
        )
        if dice.random() < poison_share:
            return key, dice.choice(poisons(event)), [*headers, (POISON, "yes")]
        return key, None if dice.random() < _TOMBSTONE_SHARE else json.dumps(event).encode(), headers

    def _receipt(self, seq):
        def delivered(error, message):
            if error is None:
                # The receipt of a retried request can lack its offset. The checker then finds the event by its number.
                known = (message.offset() is not None) and message.offset() >= 0
                self.places[seq] = f"{INPUT}:{message.partition()}:{message.offset()}" if known else None

        return delivered
