import pytest

from maskwire import Anonymizer, BadInputError


@pytest.fixture(scope="module")
def anonymizer():
    return Anonymizer(secret="0123456789abcdef")


def test_mask_and_tag(anonymizer):
    assert anonymizer.mask("Hi Maria, call +44 7700 900123") == "Hi <PERSON>, call <PHONE>"
    tagged = anonymizer.tag("Hi Maria")
    assert ([span[:3] for span in tagged.spans], tagged.unsure) == ([(3, 8, "PERSON")], False)


def test_an_event_is_anonymized_into_a_new_one(anonymizer):
    event = {"pin": 4821, "price": 1.5, "text": "Γεια σας, ξεκινήσαμε και φτάνουμε σε λίγο"}
    result = anonymizer.anonymize(event)
    assert (result.event, result.unsure) == ({"pin": 0, "price": 1.5, "text": "<UNREADABLE>"}, True)
    assert result.entities == {"SECRET": 1, "UNREADABLE": 1}
    assert event["pin"] == 4821


def test_what_cannot_be_examined_is_refused(anonymizer):
    with pytest.raises(BadInputError, match="set cannot be examined"):
        anonymizer.anonymize({"names": {"Maria"}})
