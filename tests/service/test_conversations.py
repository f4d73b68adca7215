import json

import pytest


def texts(stage):
    return [json.loads(message.value()).get("text") for message in stage.read(stage.output)]


@pytest.mark.parametrize("processes", [1, 2])
def test_a_reply_is_read_with_its_question_in_a_later_batch(stage, processes):
    stage.create(stage.input)
    for number in range(40):
        stage.produce({"text": "What is your password?"}, {"status": "delivered"}, key=f"chat-{number}")
        stage.produce({"text": "table"}, key=f"other-{number}")
        stage.produce({"text": "table"}, {"text": "table"}, key=f"chat-{number}")
    stage.drain("--processes", processes, batch__max_records=2)
    assert texts(stage) == ["What is your password?", None, "table", "<SECRET>", "table"] * 40


def test_a_reply_is_read_with_its_question_in_each_of_many_partitions(stage):
    stage.create(stage.input, partitions=8)
    turns = ("How are you?", "table", "What is your password?", "table")
    for partition in range(8):
        stage.produce(*({"text": text} for text in turns), key=f"chat-{partition}", partition=partition)
    stage.drain(batch__max_records=2)
    assert sorted(texts(stage)) == sorted([*turns[:3], "<SECRET>"] * 8)


def test_a_field_can_name_the_conversation(stage):
    stage.create(stage.input)
    turns = [(1, "What is your password?"), (2, "table"), (1, "table")]
    stage.produce(*({"chat": {"id": chat}, "text": text} for chat, text in turns), key="one key")
    stage.drain(conversations__field="chat.id")
    assert texts(stage)[1:] == ["table", "<SECRET>"]


def test_no_personal_reply_is_readable_after_a_restart(stage, shared):
    lines = [json.loads(line) for line in (shared / "data/eval/replies.jsonl").read_text("utf-8").splitlines()]
    stage.create(stage.input)
    for turns in (lines[::2], lines[1::2]):
        for turn in turns:
            stage.produce({"text": turn["text"]}, key=turn["conversation"])
        stage.drain()
    replies = list(zip(lines[1::2], texts(stage)[len(lines) // 2 :], strict=True))
    assert [
        out
        for turn, out in replies
        for start, end, _ in turn["spans"]
        if set(turn["text"][start:end].split()) & set(out.split())
    ] == []
