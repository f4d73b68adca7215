"""Approved wordings, and the grouping that proposes them."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import UNSURE, ScriptedTagger, make_pipeline, record
from maskwire.codecs.json_values import parse_json
from maskwire.pipeline.formats.wordings import from_parts
from maskwire.policy.wordings import Wording, Wordings
from maskwire.review.page.backlog import Backlog
from reviewing import held_item, item_of, messages

GREETING = Wording("in", "text", ("Hello ", f", {UNSURE} later"), ("PERSON",))


def outcome_under(wording, event, topic="in", **settings):
    pipeline = make_pipeline(**settings)
    pipeline.update_wordings([(wording.id, wording)])
    return pipeline.process([record(event, topic=topic)])[0]


def published_under(wording, event, **settings):
    outcome = outcome_under(wording, event, **settings)
    assert outcome.route == "published"
    return parse_json(outcome.sends[0].value.decode())


PIECES = st.lists(
    st.sampled_from(["an", "Sus", "a", "ö", "7", "42", " ", ", ", "\n", "\u200b", "🙂", "Ola"]), max_size=5
)
TEXT = PIECES.map("".join)


@given(st.lists(TEXT.filter(bool), min_size=1, max_size=4), st.data(), st.sampled_from(["placeholder", "keep"]))
def test_a_match_leaves_only_approved_text_readable(fixed, data, operator):
    fixed = [f"{UNSURE} {fixed[0]}", *fixed[1:], data.draw(TEXT)]
    wording = Wording("in", "text", tuple(fixed), ("DATE",) * (len(fixed) - 1))
    text = fixed[0] + "".join(data.draw(TEXT) + piece for piece in fixed[1:])
    cut = data.draw(st.integers(len(UNSURE) + 1, len(text)))
    text = data.draw(st.sampled_from([text, text[:cut] + data.draw(TEXT) + text[cut:], text[:cut] + text[cut + 1 :]]))
    outcome = outcome_under(wording, {"text": text}, operators={"DATE": operator})
    slots = wording.match(text)
    assert (outcome.route == "published") == (slots is not None)
    if slots is None:
        return
    hidden = {index for slot in slots for index in range(slot.start, slot.end)}
    assert "".join(letter for index, letter in enumerate(text) if index not in hidden) == "".join(fixed)
    approved = set(re.findall(r"[^\W\d_]+|\d+", "\0".join(fixed)))
    for word in re.finditer(r"[^\W\d_]+|\d+", text):
        assert hidden.issuperset(range(*word.span())) or word[0] in approved
    readable = iter("".join(fixed))
    shown = re.sub("<[A-Z]+>", "", parse_json(outcome.sends[0].value.decode())["text"])
    assert all(letter in readable for letter in shown)


def test_a_slot_is_masked_though_nothing_was_found_in_it():
    assert published_under(GREETING, {"text": f"Hello dear sunny, {UNSURE} later"}) == {
        "text": f"Hello <PERSON>, {UNSURE} later"
    }


@pytest.mark.parametrize(
    "text",
    [
        f"hello sunny, {UNSURE} later",
        f"Hello sunny,  {UNSURE} later",
        f"Hello sunny, {UNSURE} later, love sam",
        f"Hello {'sunny ' * 30}, {UNSURE} later",
    ],
)
def test_any_other_text_is_still_held(text):
    assert outcome_under(GREETING, {"text": text}).route == "held"


def test_an_approval_holds_for_one_topic_and_field_and_clears_no_other():
    text = f"Hello sunny, {UNSURE} later"
    assert outcome_under(GREETING, {"body": text}).route == "held"
    assert outcome_under(GREETING, {"text": text}, topic="other", input="in,other").route == "held"
    assert outcome_under(GREETING, {"text": text, "note": UNSURE}).route == "held"


def test_rules_and_deny_lists_still_run_on_the_fixed_text():
    wording = Wording("in", "text", (f"{UNSURE} mail a@b.example about Bluebird",), ())
    event = published_under(wording, {"text": wording.fixed[0]}, detect={"deny": {"PROJECT": ["bluebird"]}})
    assert event == {"text": f"{UNSURE} mail <EMAIL> about <PROJECT>"}


def test_an_operator_shows_nothing_of_a_slot_that_holds_more_than_its_entity():
    partial = {"operators": {"CARD": "partial"}}
    card = "4111 1111 1111 1111"
    assert "****1111" in published_under(GREETING, {"text": f"Hello {card}, {UNSURE} later"}, **partial)["text"]
    event = published_under(GREETING, {"text": f"Hello {card} sunny, {UNSURE} later"}, **partial)
    assert re.fullmatch(f"Hello <[A-Z]+>, {UNSURE} later", event["text"])


def test_no_label_of_a_slot_unmasks_the_rest():
    wording = Wording("in", "text", ("Hi ", f" {UNSURE} Ola ", ""), ("UNREADABLE", "SECRET"))
    event = published_under(wording, {"text": f"Hi you {UNSURE} Ola tulip"})
    assert event == {"text": f"Hi <UNREADABLE> {UNSURE} <PERSON> <SECRET>"}


def test_a_withdrawn_wording_matches_no_more():
    wordings = Wordings()
    wordings.update(GREETING.id, GREETING)
    assert wordings.match("in", "text", f"Hello x, {UNSURE} later")
    wordings.update(GREETING.id, None)
    assert wordings.match("in", "text", f"Hello x, {UNSURE} later") is None


@pytest.mark.parametrize("parts", [[], [{"slot": "A"}], [{"text": "hi there "}, {"slot": "A"}], [{"slot": "a b"}], [7]])
def test_a_wording_that_would_match_too_much_is_refused(parts):
    with pytest.raises(ValueError, match=r"fixed words|each part"):
        from_parts("in", "text", parts, "me", 0)


def proposals(backlog, items):
    groups = backlog.index.groups(50)
    return [backlog.propose([items[offset] for _, offset in group.examples], group.pattern)[0] for group in groups]


def test_two_forms_of_a_wording_stay_apart_and_a_third_makes_a_slot():
    texts = [
        f"Your account was {verb} with 1{n}0 today, {UNSURE}" for verb in ("paid", "charged", "fined") for n in (1, 2)
    ]
    items = [held_item({"text": text}, offset=offset) for offset, text in enumerate(texts)]
    backlog = Backlog()
    backlog.add(items[:4])
    assert {wording.fixed[0] for wording in proposals(backlog, items)} == {
        "Your account was paid with ",
        "Your account was charged with ",
    }
    backlog.add(items[4:])
    assert [wording.fixed for wording in proposals(backlog, items)] == [
        ("Your account was ", " with ", f" today, {UNSURE}")
    ]


def test_an_item_with_two_unsure_fields_needs_both_wordings():
    event = {"subject": f"about it, {UNSURE} {UNSURE}", "text": f"Hello 12, {UNSURE} later"}
    items = [held_item(event, offset=offset) for offset in range(2)]
    backlog = Backlog()
    backlog.add(items)
    for path, settled in (("subject", 0), ("text", 2)):
        [wording] = proposals(backlog, items)
        backlog.update_wordings([(wording.id, wording)])
        assert (wording.path, len(backlog.index.flagged(9)), len(backlog.recheck(items))) == (path, 2, settled)


def test_twenty_wordings_are_found_though_the_tagger_misses_every_name():
    blind = ScriptedTagger(**{word: {"PERSON": 0.1} for text in messages(20) for word in re.findall(r"\w+", text)})
    pipeline = make_pipeline(blind, unsure={"threshold": 0})
    outcomes = pipeline.process([record({"text": text}, offset=n) for n, text in enumerate(messages(600))])
    items = [item_of(outcome.sends[0], offset) for offset, outcome in enumerate(outcomes)]
    backlog = Backlog()
    backlog.add(items)
    wordings = proposals(backlog, items)
    assert 20 <= len(wordings) <= 40
    assert not [word for wording in wordings for word in wording.words if word in ("Amara", "tom", "Boateng", "Deli")]
    backlog.update_wordings((wording.id, wording) for wording in wordings)
    assert len(backlog.recheck(items)) == 600


@pytest.mark.parametrize(
    ("template", "values", "fixed"),
    [
        ("प्रिय {} आपका पार्सल आज पहुंचेगा", ("सुनीता", "विनीता", "अनीता"), ("प्रिय ", " आपका पार्सल आज पहुंचेगा")),
        ("Ваш код: {}", (482900, 771204, 90355), ("Ваш код: ", "")),
        ("您的验证码是{}请勿泄露", (482900, 771204, 90355), ("您的验证码是", "请勿泄露")),
        (
            "Track your parcel at {}",
            [f"https://t.example/{c * 7}{'a1b2c3d4e5' * 30}" for c in "xyz"],
            ("Track your parcel at ", ""),
        ),
    ],
)
def test_short_unspaced_and_linked_templates_group_and_a_slot_takes_whole_words(template, values, fixed):
    texts = [template.format(value) for value in values]
    items = [held_item({"text": text}, offset=n, unsure={"threshold": 0}) for n, text in enumerate(texts)]
    backlog = Backlog()
    backlog.add(items)
    [wording] = proposals(backlog, items)
    assert wording.fixed == fixed and wording.is_specific
    assert [text[slot.start : slot.end] for text in texts for slot in wording.match(text)] == list(map(str, values))


def test_a_slot_never_ends_before_a_vowel_sign():
    assert (
        Wording("in", "text", ("प्रिय ग्राहक ", "ीता आपका पार्सल"), ("VALUE",)).match("प्रिय ग्राहक सुनीता आपका पार्सल")
        is None
    )


def test_a_short_wording_takes_no_prose_in_its_slot():
    assert Wording("in", "text", ("Ваш код: ", ""), ("SECRET",)).match("Ваш код: спросите у Ольги") is None
