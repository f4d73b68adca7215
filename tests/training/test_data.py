import json
import re
from pathlib import Path

import pytest

from maskwire.core.errors import SetupError
from maskwire.core.labels import CLASSES, LABELS
from maskwire.detect.normalize import Normalized
from maskwire.detect.words import word_bounds
from maskwire.evaluation.corpus import Example, read_corpus
from maskwire.support.resources import MODELS
from maskwire.training.generator.dice import Dice
from maskwire.training.generator.lists import Lists
from maskwire.training.generator.messages import Generator, Wording, read_wordings
from maskwire.training.mixture import Mixture
from maskwire.training.recipe import Recipe, load_recipe
from maskwire.training.targets import word_targets

TEXT = "Ola Berg met Kim in Leeds"
SPANS = ((0, 8, "PERSON"), (13, 16, "PERSON"), (20, 25, "LOCATION"))


def columns(tags):
    return "-DOCSTART- O\n\n" + "".join(f"{w}\tX\t{t}\r\n" for w, t in zip(TEXT.split(), tags.split(), strict=True))


@pytest.mark.parametrize(
    "content",
    [
        json.dumps({"id": "a", "text": TEXT, "spans": SPANS}),
        json.dumps({"text": TEXT, "label": [[20, 25, "LOC"], [0, 8, "PER"], [13, 16, "Friend"]]}),
        json.dumps({"text": TEXT, "entities": [{"start_offset": s, "end_offset": e, "label": n} for s, e, n in SPANS]}),
        columns("I-PER I-PER O I-PER O I-LOC"),
        columns("B-PER I-PER O B-PER O B-LOC"),
        columns("B-PER E-PER O S-PER O S-LOC"),
    ],
    ids=["ours", "doccano", "doccano-relations", "iob1", "iob2", "bioes"],
)
def test_every_format_gives_the_same_example(tmp_path, content):
    (tmp_path / "data").write_text(content, "utf-8-sig")
    [example] = read_corpus(tmp_path / "data", {"Friend": "PERSON"})
    assert (example.text, example.spans) == (TEXT, SPANS)


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({"text": TEXT}, 'no list of "spans"'),
        ({"text": TEXT, "spans": [[0, 99, "PERSON"]]}, "within its text"),
        ({"text": TEXT, "spans": [[0, 3, "PATIENT"]]}, "unknown label PATIENT"),
        ({"text": TEXT, "spans": [[0, 3, "PERSON"], [2, 5, "PERSON"]]}, "overlap"),
        ({"text": TEXT, "spans": [[0]]}, "start, end, label"),
    ],
)
def test_a_bad_record_is_named_by_its_line(tmp_path, record, message):
    (tmp_path / "data.jsonl").write_text("\n" + json.dumps(record))
    with pytest.raises(SetupError, match=f"data.jsonl:2: .*{message}") as raised:
        read_corpus(tmp_path / "data.jsonl")
    assert "Ola" not in str(raised.value)


def test_a_word_is_no_negative_for_a_label_that_was_not_labelled():
    example = Example("a", "O\u200bla Berg in x", ((0, 9, "PERSON"),), frozenset(LABELS) - {"DATE"}, ((13, 14),))
    normalized = Normalized(example.text)
    targets = word_targets(example, normalized, word_bounds(normalized.text))
    allowed = [[name for bit, name in enumerate(CLASSES) if bits >> bit & 1] for bits, _ in targets]
    assert allowed == [["PERSON"], ["PERSON"], ["O", "DATE"], list(CLASSES)]
    assert [begins for _, begins in targets] == [1, 0, -1, -1]


def test_the_wordings_are_many_distinct_and_all_fill_repeatably():
    wordings = read_wordings(MODELS / "wordings" / "en")
    assert len({re.sub(r"\{.*?\}|\W", "", wording.template.lower()) for wording in wordings}) >= 1500
    assert sum(wording.typed for wording in wordings) >= len(wordings) / 3
    first, second = (list(map(Generator(Dice(7), Lists()).fill, wordings)) for _ in range(2))
    assert first == second
    assert {label for example in first for _, _, label in example.spans} == set(LABELS)
    assert not [example.id for example in first if re.search("[{}]", example.text)]


LANGUAGES = ["es", "pt", "fr", "de", "it", "nl", "sv", "pl", "tr", "id", "ru", "ar", "hi", "hi-Latn"]


@pytest.mark.parametrize("language", ["en", *LANGUAGES])
def test_each_language_has_wordings_that_fill_and_messages_held_out_from_them(language):
    generator, wordings = Generator(Dice(7), Lists()), read_wordings(MODELS / "wordings" / language, language)
    filled = [generator.fill(wording, noisy=False) for wording in wordings * 3]
    assert len({wording.template for wording in wordings}) >= 500
    assert not [example.id for example in filled if re.search("[{}]|<[#%^~&]{2}", example.text)]
    assert {label for example in filled for _, _, label in example.spans} == set(LABELS)
    if language != "en":
        assert sum(not example.spans for example in filled) >= 0.3 * len(filled)
    held_out = [generator.fill(m, noisy=False) for m in read_wordings(MODELS / "held-out", files=f"{language}.txt")]
    assert len(held_out) >= 200
    assert not {example.text for example in held_out if example.spans} & {example.text for example in filled}


def test_a_wording_is_filled_with_its_languages_values():
    generator = Generator(Dice(7), Lists())
    filled = [generator.fill(Wording("any", "{given}, {otp}", "ru"), noisy=False) for _ in range(20)]
    assert all([label for _, _, label in example.spans] == ["PERSON", "SECRET"] for example in filled)
    assert sum(bool(re.match("[А-Я]", example.text)) for example in filled) > 10


def test_stored_labels_hold_no_text():
    records = [
        json.loads(line) for file in (MODELS / "labels").glob("*.jsonl") for line in file.read_text().splitlines()
    ]
    assert len(records) >= 2000
    assert {key for record in records for key in record} == {"id", "spans", "ignore"}


def test_the_shipped_recipes_sources_are_permissive_except_the_nus_corpus_which_has_no_formal_licence(shared):
    rows = [row for name in ("labelled", "languages") for row in (shared / "data" / name / "SOURCES.md").open()]
    cleared = [row for row in rows if re.search(r"\| permissive( as stated)? \|", row)]
    permissive = {name for row in cleared for name in re.findall(r"`(\w+)\.(?:train|LANG\.SPLIT)`", row)}
    # CC BY 4.0 and MIT; then the folders whose every file is cleared.
    permissive |= {"personal-sms", "business-sms"}
    paths = [Path(source.path) for source in load_recipe("default").sources]
    names = {path.name.partition(".")[0] for path in paths if str(path.parent) not in ("more", "languages/unlabelled")}
    assert names - permissive == {"personal-sms-nus"}


def test_the_shipped_recipe_never_draws_its_held_out_slice(shared):
    recipe = load_recipe("default")
    mixture = Mixture(recipe, shared / "data")
    held_out = {(e.id, e.language) for examples in mixture.held_out.values() for e in examples}
    assert len(held_out) > 5000
    assert not held_out & {(example.id, example.language) for example in mixture.texts()}


def test_a_source_without_labels_is_left_to_the_large_network_and_capitals_mark_what_is_unknown(tmp_path):
    for name in ("plain.sv", "cased.sv"):
        (tmp_path / name).write_text(json.dumps({"text": f"vi ses hos Ola {name[:5]}"}))
    sources = [
        {"name": "a", "path": "plain.{language}", "labels": "none", "languages": ["sv"]},
        {
            "name": "b",
            "path": "cased.{language}",
            "labels": "capitals",
            "languages": ["sv"],
            "distilled": 0,
            "vary": False,
        },
    ]
    mixture = Mixture(Recipe(sources=sources, large={"learning_rate": 1}, small={"learning_rate": 1}), tmp_path)
    [drawn] = {example for example in mixture.draw("any", 20) if example.id != "joined"}
    assert (drawn.text, drawn.ignore, drawn.language) == ("vi ses hos Ola cased", ((11, 14),), "sv")
    assert {(e.text, e.labelled) for e in mixture.draw_incomplete("any", 20)} == {("vi ses hos Ola plain", frozenset())}


def test_an_epoch_holds_each_message_of_a_lone_source_once(tmp_path):
    texts = [f"message {number}" for number in range(100)]
    (tmp_path / "data.jsonl").write_text("\n".join(json.dumps({"text": text, "spans": []}) for text in texts))
    recipe = Recipe(sources=[{"name": "yours", "vary": False}], flair={"embeddings": ["words"]})
    epoch = Mixture(recipe, tmp_path / "data.jsonl").epoch()
    assert sorted(example.text for example in epoch if example.id != "joined") == sorted(texts)
