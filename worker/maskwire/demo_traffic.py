"""The demo's sample events. Every detail is invented."""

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
    "Здравствуйте, это Ольга, перезвоните мне",
)


def sample_records() -> list[tuple[bytes, bytes]]:
    """Keys and values. The last is not JSON."""
    records = []
    for number, text in enumerate(_TEXTS):
        phone = f"+44770090{number:04}"
        event = {"id": f"msg-{7_340_100 + number}", "to": phone, "status": "delivered", "text": text}
        records.append((phone.encode(), orjson.dumps(event)))
    return [*records, (b"+447700900999", b'{"id": "msg-7340199", "text": "cut off in mid')]
