import json

from helpers import UNSURE, make_pipeline, record
from maskwire.service.hold_cap import HoldCap


def test_past_the_cap_unsure_events_are_published_masked_until_the_minute_is_over():
    now = [0]
    capped = HoldCap(make_pipeline().process, 2, lambda: now[0])
    outcomes = capped.handle(
        [record({"text": text}, offset=offset) for offset, text in enumerate((UNSURE, UNSURE, "Ola, Γεια"))]
    )
    assert [(outcome.route, outcome.note) for outcome in outcomes] == [
        ("held", ""),
        ("held", ""),
        ("published", "over-cap"),
    ]
    assert json.loads(outcomes[2].sends[0].value) == {"text": "<UNREADABLE>"}
    assert capped.handle([record({"text": UNSURE}, offset=1)])[0].route == "held"
    now[0] = 61
    assert capped.handle([record({"text": UNSURE}, offset=3)])[0].route == "held"
