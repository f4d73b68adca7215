"""Held items, and a client of the review API."""

import json
import random
import urllib.error
import urllib.request

from helpers import make_pipeline, record
from maskwire.core.records import Record
from maskwire.pipeline.formats.items import read_item
from real_kafka import wait_for

NAMES = ["Amara", "tom", "Wei Ling", "PRIYA N", "Lars-Olof", "Noor al Din", "o'Neil", "Zoë", "Kwame Boateng", "bee"]
SHOPS = ["Corner Deli", "FUELSTOP 24", "www.shoes.example", "The Little Green Grocer", "A&B Ltd.", "kiosk"]
WORDINGS = [
    "Hi {name}, {code} is your Northbank code. Never share it.",
    "Your card ending {four} was charged ${amount} at {shop}. Not you? Reply NO",
    "Rs.{amount} debited from a/c XX{four} towards {name}. Avl bal Rs.{amount}",
    "{name}, your parcel {ref} is out for delivery and will arrive before {time}",
    "Reminder: you have an appointment with Dr {name} tomorrow at {time}. Reply C to cancel",
    "Flight ZX{four} boards at gate {small}. Have your boarding pass ready, {name}",
    "Your bill of EUR {amount} is due on {small} March. Pay at pay.example/{ref}",
    "{name} sent you {amount} credits. Open the app to accept them",
    "Thanks for shopping at {shop}! You earned {small} points today",
    "Driver {name} is {small} minutes away in a white van, plate {ref}",
    "We could not collect your payment of {amount}. Please update your details by Friday",
    "Welcome to Lakeside Inn, {name}. Room {small} is ready, and the door PIN is {four}",
    "Ticket #{code} has been resolved by {name}. How did we do? Rate us from 1 to 5",
    "Hej {name}! Ditt paket {ref} finns nu att hämta hos {shop}, ta med legitimation.",
    "Ο κωδικός επιβεβαίωσης είναι {code}. Μην τον πείτε σε κανέναν.",
    "Prescription {ref} for {name} can be picked up from {shop} after {time}",
    "You have used {small}% of your data allowance. Top up now to avoid extra charges",
    "New login to your account from {shop} near {name} Street. If this was not you, reset your password",
    "🎉 Congratulations {name}, voucher {ref} gives {small}% off until Sunday. Text STOP to opt out",
    "School notice: {name} was marked absent in period {small}. Call the office on {code}",
]


def messages(count, seed=1):
    dice = random.Random(seed)
    for number in range(count):
        yield WORDINGS[number % len(WORDINGS)].format(
            name=dice.choice(NAMES),
            shop=dice.choice(SHOPS),
            code=dice.randrange(10**5, 10**6),
            four=dice.randrange(1000, 10_000),
            small=dice.randrange(1, 99),
            amount=dice.choice(["{:,.2f}", "{:.0f}"]).format(dice.uniform(1, 5000)),
            ref="".join(dice.choices("ABCDEFGHJK23456789", k=7)),
            time=f"{dice.randrange(24)}:{dice.randrange(60):02}",
        )


def item_of(send, offset=0):
    return read_item(Record("review", 0, offset, 1_700_000_000_500, send.key, send.value, send.headers))


def held_item(event, key=None, input_headers=(), offset=0, **settings):
    [outcome] = make_pipeline(**settings).process([record(event, key, input_headers, offset=offset)])
    return item_of(outcome.sends[-1], offset)


class Api:
    def __init__(self, service, **headers):
        self._url = service.url
        self._headers = headers or {"Authorization": f"Bearer {service.token}"}

    def call(self, method, path, body=None):
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        request = urllib.request.Request(self._url + path, data, self._headers, method=method)
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=90) as response:
                return response.status, json.load(response)
        except urllib.error.HTTPError as error:
            return error.code, json.load(error)

    def get(self, path):
        status, answer = self.call("GET", path)
        assert status == 200, answer
        return answer

    def decide(self, item, action="approve", **more):
        return self.call("POST", f"/api/items/{item['id']}/verdict", {"action": action, **more})

    def waiting(self):
        summary = self.get("/api/summary")
        return None if summary["loading"] else sum(summary["waiting"].values())

    def wait_for_items(self, count, seconds=60):
        wait_for(lambda: self.waiting() == count, f"{count} items", seconds)
        return self.get("/api/items?limit=500")["items"]
