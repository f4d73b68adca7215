"""Training on tiny data and a tiny encoder."""

import json
import string
from itertools import product
from pathlib import Path

import pytest
from transformers import BertConfig, BertModel, BertTokenizerFast

from helpers import maskwire
from maskwire import Anonymizer
from maskwire.core.errors import SetupError
from maskwire.training import loop
from maskwire.training.recipe import Recipe, load_recipe
from maskwire.training.train import train

NAMES = ["Ola", "Kim", "Ravi", "Zara", "Noor", "Ivo"]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Here `blorp` is a secret, which no model could know."""
    path = tmp_path_factory.mktemp("data") / "labelled.jsonl"
    with path.open("w") as file:
        for name, greeting, ending in product(NAMES, ("hi", "ask", "tell"), ("now", "today", "please")):
            start, text = len(greeting) + 1, f"{greeting} {name} the blorp {ending}"
            spans = [[start, start + len(name), "PERSON"], [text.index("blorp"), text.index("blorp") + 5, "SECRET"]]
            print(json.dumps({"text": text, "spans": spans}), file=file)
    return path


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    folder = tmp_path_factory.mktemp("encoder")
    letters = [prefix + letter for prefix in ("", "##") for letter in string.ascii_lowercase]
    (folder / "vocab.txt").write_text("\n".join(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "000", *letters]))
    BertTokenizerFast(str(folder / "vocab.txt")).save_pretrained(folder)
    BertModel(BertConfig(58, 32, 1, 2, 64)).save_pretrained(folder)
    schedule = {"examples": 900, "learning_rate": 5e-3, "batch_tokens": 200}
    small = schedule | {"width": 64, "units": 32, "distilled": 100, "learning_rate": 2e-2}
    return Recipe(
        start_from=str(folder),
        sources=[{"name": "tiny", "vary": False}],
        large=schedule,
        small=small,
    )


def masked_by(folder):
    return Anonymizer(model=str(folder), device="cpu").mask("tell Kim the blorp now")


@pytest.mark.parametrize("interrupted_in", ["large", "small"])
def test_an_interrupted_run_resumes_to_the_very_same_model(data, tiny, tmp_path, monkeypatch, interrupted_in):
    monkeypatch.setattr(loop, "ROUND", 300)
    monkeypatch.setattr(loop, "_SECONDS_BETWEEN_CHECKPOINTS", -1)
    train(tiny, data, tmp_path / "whole", "cpu")
    save, saved = loop._save, []

    def save_then_stop(stage, path, rounds):
        save(stage, path, rounds)
        saved.append((stage.name, rounds))
        if saved[-1] == (interrupted_in, 1):
            raise KeyboardInterrupt

    monkeypatch.setattr(loop, "_save", save_then_stop)
    with pytest.raises(KeyboardInterrupt):
        train(tiny, data, tmp_path / "resumed", "cpu")
    train(tiny, data, tmp_path / "resumed", "cpu")

    assert saved == list(product(("large", "small"), (1, 2, 3)))
    whole, resumed = (json.loads((tmp_path / name / "manifest.json").read_text()) for name in ("whole", "resumed"))
    assert whole["sha256"] == resumed["sha256"]
    assert masked_by(tmp_path / "resumed") == "tell <PERSON> the <SECRET> now"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["resumed", "whole"]


def test_fine_tuning_teaches_the_shipped_model_and_keeps_what_it_knew(data, tmp_path):
    recipe = load_recipe("finetune")
    short = {
        stage: getattr(recipe, stage).model_copy(update={"examples": n})
        for stage, n in (("large", 600), ("small", 3000))
    }
    short["small"] = short["small"].model_copy(update={"distilled": 0})
    train(recipe.model_copy(update=short), data, tmp_path / "tuned", "cpu")
    assert "<SECRET>" not in masked_by("default")
    assert masked_by(tmp_path / "tuned") == "tell <PERSON> the <SECRET> now"
    assert Anonymizer(model=str(tmp_path / "tuned")).mask("I live in Nairobi") == "I live in <LOCATION>"


def test_a_trained_identifier_tells_the_recipes_language_from_others(data, tiny, tmp_path):
    short = {stage: getattr(tiny, stage).model_copy(update={"examples": 10}) for stage in ("large", "small")}
    recipe = Recipe(**dict(tiny) | short | {"identifier": {"examples": 12_000}})
    train(recipe, data, tmp_path / "model", "cpu")
    tag = Anonymizer(model=str(tmp_path / "model"), device="cpu").tag
    assert [tag(text).language for text in ("tell Kim the blorp now", "kan du hente mig i morgen")] == ["en", "other"]


def test_a_language_that_no_identifier_would_know_is_refused_before_training(tiny, tmp_path):
    (tmp_path / "data.jsonl").write_text(json.dumps({"text": "hi there", "spans": [], "lang": "en-US"}))
    with pytest.raises(SetupError, match="does not know the language en-US"):
        train(tiny, tmp_path / "data.jsonl", tmp_path / "model", "cpu")


def test_a_folder_of_format_1_still_tags_and_can_be_fine_tuned(data, tiny, tmp_path):
    released = Path(__file__).parents[2] / "fixtures" / "model-1"
    assert masked_by(released) == "tell <PERSON> the <SECRET> now"
    assert Anonymizer(model=str(released)).tag("Bitte fragen Sie am Empfang nach dem Schlüssel").unsure
    relabelled = tmp_path / "relabelled.jsonl"
    relabelled.write_text(data.read_text().replace("SECRET", "LOCATION"))
    train(tiny.model_copy(update={"start_from": str(released)}), relabelled, tmp_path / "tuned", "cpu")
    assert masked_by(tmp_path / "tuned") == "tell <PERSON> the <LOCATION> now"
    assert json.loads((tmp_path / "tuned" / "manifest.json").read_text())["format"] == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["nothing"], "default, finetune, gru"), (["default", "--without", "x"], "no source named x")],
)
def test_a_wrong_call_is_explained(tmp_path, arguments, message):
    result = maskwire("train", *arguments, "--output", tmp_path)
    assert (result.returncode, message in result.stderr) == (2, True)
