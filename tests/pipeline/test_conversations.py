import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import UNSURE, make_pipeline, masked, maskwire, record
from maskwire.core.records import Question, Turn
from maskwire.pipeline.conversations import OpenQuestions
from maskwire.pipeline.formats.dead_letters import read_letter
from maskwire.pipeline.formats.verdicts import Verdict
from reviewing import item_of

ASKED = Question("What is the PIN?", "SECRET")


def chat(*texts, key="content"):
    return [turn[key] for turn in masked({"turns": [{"who": "x", key: text} for text in texts]})["turns"]]


@pytest.mark.parametrize(
    ("question", "reply", "expected"),
    [
        ("Thanks. And your first name, please? I will look it up.", "mark", "<PERSON>"),
        ("Enter your passphrase", "right pony staple", "<SECRET>"),
        ("Can you give me the order number?", "sure, 58", "sure, <IDENTIFIER>"),
        ("Can you give me the order number?", 58, 0),
        ("When were you born?", "1985-03-12", "<DATE>"),
        ("¿Cuál es su apellido?", "mesa", "<PERSON>"),
        ("Podaj swoje hasło", "stokrotka", "<SECRET>"),
        ("What is your address?", "I'd rather not say", None),
        ("What is your password?", "I forgot it", None),
        ("Your password has been changed.", "lovely", None),
        ("How many bags are you taking?", "2", None),
        ("What size do you need?", "large", None),
    ],
)
@pytest.mark.parametrize("key", ["content", "zzq"])
def test_a_short_reply_is_read_with_the_turn_before_it(question, reply, expected, key):
    assert chat(question, reply, "lovely", key=key) == [question, reply if expected is None else expected, "lovely"]


def test_an_answer_finds_its_question_in_any_order():
    event = {"answer": "tulip", "question": "What was the name of your first pet?"}
    assert masked(event)["answer"] in ("<SECRET>", "<PERSON>")


@given(st.lists(st.tuples(st.sampled_from([b"a", b"b"]), st.booleans(), st.booleans()), max_size=30), st.data())
def test_reading_again_from_the_look_back_gives_the_same_questions(events, data):
    turns = [Turn(name, says, requests=(ASKED.text,) * (says and asks)) for name, says, asks in events]
    start = data.draw(st.integers(0, len(turns)))
    unbroken, restarted = OpenQuestions(5), OpenQuestions(5)
    expected = [unbroken.take(position, turn) for position, turn in enumerate(turns)]
    first = max(0, start - 5)
    found = [restarted.take(position, turn) for position, turn in enumerate(turns[first:], first)]
    assert found[start - first :] == expected[start:]
    assert [unbroken.take(position, turn) for position, turn in enumerate(turns)] == expected


@given(st.lists(st.tuples(st.sampled_from([b"a", b"b"]), st.booleans(), st.sets(st.integers(0, 2))), max_size=30))
def test_working_questions_out_at_once_gives_the_same_ones(events):
    texts = (ASKED.text, "How are you?", "What is your name?")
    turns = [Turn(name, says, requests=tuple(texts[index] for index in chosen)) for name, says, chosen in events]
    lazy, eager = OpenQuestions(5), OpenQuestions(5, eager=True)
    assert [eager.take(*turn) for turn in enumerate(turns)] == [lazy.take(*turn) for turn in enumerate(turns)]


def test_working_questions_out_at_once_keeps_only_those_for_personal_data():
    questions = OpenQuestions(10, eager=True)
    for position, text in enumerate(["How are you?", ASKED.text]):
        questions.take(position, Turn(b"%d" % position, True, requests=(text,)))
    assert list(questions._turns) == [b"1"]


def test_only_recent_questions_are_remembered():
    questions = OpenQuestions(10)
    for position in range(20_000):
        questions.take(position, Turn(b"%d" % position, True, requests=(ASKED.text,)))
    assert len(questions._turns) < 5100


def test_a_held_reply_shows_its_question_and_is_released_and_replayed_with_it():
    pipeline, reply = make_pipeline(), record({"text": "tulip", "body": 731, "note": f"{UNSURE} and so on, on and on"})
    reply.question = ASKED
    item = item_of(pipeline.process([reply])[0].sends[0])
    assert item.fields[0].question == ASKED.text
    released = pipeline.preview(item.input_record(Verdict.on(item, "approve", "me").edits(item)))
    assert (released["text"], released["body"]) == ("<SECRET>", 0)
    [letter] = make_pipeline(limits={"max_bytes": 9}).process([reply])[0].sends
    assert read_letter(record(letter.value, headers=letter.headers)).question.label == "SECRET"


def test_files_are_read_in_order():
    texts = [("a", "What is your password?"), ("b", "table"), ("a", "table"), ("a", "table")]
    lines = "".join(json.dumps({"conversation": name, "text": text}) + "\n" for name, text in texts).encode()
    events, tags = (
        [json.loads(line) for line in maskwire(c, stdin=lines).stdout.splitlines()] for c in ("mask", "tag")
    )
    assert [event["text"] for event in events[1:]] == ["table", "<SECRET>", "table"]
    assert [len(answer["spans"]) for answer in tags] == [0, 0, 1, 0]
