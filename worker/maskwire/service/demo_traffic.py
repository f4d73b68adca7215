"""The demo's sample events. Every detail is invented."""

import random
from collections.abc import Iterator
from itertools import count

import orjson

_TEXTS = (
    "Hi Amara, 482913 is your Northbank code. Never share it.",
    "Card XX4417 was charged $84.20 at CORNER DELI on 03-Mar at 18:42. Not you? Call +1 202 555 0143",
    "Rs.2,500 sent from a/c **7731 to RAVI KULKARNI (ravi.k@okaxis). Ref 406318220914",
    "Your parcel for 14 Alder Road, Leeds LS6 2QT arrives Friday. Track: parcels.example/t/8HqZ2",
    "hi its tom okafor, my email is tom.okafor@example.com and i cant log in",
    "tell priya and wei ling im running late, see u at 7",
    "my card is ４１１１ １１１１ １１１１ １１１１ and the password is Tulip#88",
    "50% off everything this weekend. Reply STOP to opt out",
    "Hola Lucía, tu pedido 58213907 llega el 14 de marzo a Calle Olmo 12, Sevilla",
    "main rahul bol raha hu, kal pune aa jaunga",
    "Здравствуйте, это Ольга, перезвоните мне",
    "رمز التحقق الخاص بك هو 731904. لا تشاركه مع أحد",
    "Γεια σας, είμαι η Ελένη, καλέστε με αργότερα",
)
# Some are in languages that the model does not know, so that wordings pile up for review.
_WORDINGS = (
    "Hi {name}, {code} is your Northbank code. Never share it.",
    "Your order {code} is packed, {name}. It leaves our store at {hour}:30",
    "Hei {name}! Pakettisi {code} on noudettavissa, ota henkilöllisyystodistus mukaan.",
    "Szia {name}, az időpontod holnap {hour} órakor lesz. Kérjük, hozd magaddal a kártyádat.",
    "Hallo {name}, Ihr Termin ist morgen um {hour} Uhr. Bitte bringen Sie Ihre Karte mit.",
    "Ваш код подтверждения {code}. Никому его не сообщайте.",
    "Ο κωδικός επιβεβαίωσης είναι {code}. Μην τον πείτε σε κανέναν.",
    "ok {chat} {nickname} at {hour} 🎉",
    "{nickname} {remark}",
)
_SLOTS = {
    "name": ("Amara", "Tom", "Priya", "Wei Ling", "Lars", "Noor", "Kwame", "Sofia", "Diego", "Hana"),
    "nickname": ("sunny", "will", "bee", "mo", "dusty", "kit", "rae", "jelly", "pip", "ash"),
    "chat": ("meet", "lunch with", "pick up", "ring", "dont forget", "cinema w"),
    "remark": ("says no", "is late again", "has the keys", "coming too?", "wants pizza", "left already"),
}


def sample_records() -> list[tuple[bytes, bytes]]:
    """Keys and values. The last is not JSON."""
    records = [_record(number, text) for number, text in enumerate(_TEXTS)]
    return [*records, (b"+447700900999", b'{"id": "msg-7340199", "text": "cut off in mid')]


def endless_records() -> Iterator[tuple[bytes, bytes]]:
    dice = random.Random(1)
    for number in count(100):
        slots = {name: dice.choice(values) for name, values in _SLOTS.items()}
        text = dice.choice(_WORDINGS).format(code=dice.randrange(100_000, 999_999), hour=dice.randrange(8, 20), **slots)
        yield _record(number, text)


def _record(number: int, text: str) -> tuple[bytes, bytes]:
    phone = f"+447700900{number % 1000:03}"
    event = {"id": f"msg-{7_340_100 + number}", "to": phone, "status": "delivered", "text": text}
    return phone.encode(), orjson.dumps(event)
