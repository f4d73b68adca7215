"""Trains the best domain row on message data, and puts it beside the shipped model. See docs/published-taggers.md."""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path

from gensim.models import KeyedVectors
from stand_ins import spacy_vocabulary
from workloads import generated, labelled

from maskwire.detect.taggers.loading import FLAIR_FILE, load_tagger
from maskwire.evaluation.calibration import for_over_masking, sweep
from maskwire.evaluation.figures import shares
from maskwire.settings.model import Settings, TaggerSettings
from maskwire.training.mixture import Mixture
from maskwire.training.recipe import load_recipe

RECIPE = Path(__file__).with_suffix(".toml")
# The real unlabelled messages are nearly all personal, so the character models also read generated business ones.
GENERATED_UNLABELLED = 10_000
THRESHOLDS = [round(0.001 * 1.25**step, 4) for step in range(25)]
FIGURES = ("f1_sure", "covered", "over_masked", "leak_all")


def write_all_vectors(path):
    """Flair looks an unknown word up in lower case, so a form with the vector of its lower case is left out."""
    vocabulary, _ = spacy_vocabulary()
    rows = {vocabulary.strings[key]: row for key, row in vocabulary.vectors.key2row.items()}
    words = [
        word
        for word, row in rows.items()
        if word.split() == [word] and (word == word.lower() or rows.get(word.lower()) != row)
    ]
    table = KeyedVectors(vocabulary.vectors_length)
    table.add_vectors(words, vocabulary.vectors.data[[rows[word] for word in words]])
    table.save(str(path))


def train(data, work):
    work.mkdir(parents=True, exist_ok=True)
    write_all_vectors(work / "words.kv")
    texts = [example.text for example in Mixture(load_recipe(str(RECIPE)), data).texts() if example.labelled]
    texts += generated(GENERATED_UNLABELLED)
    (work / "unlabelled.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    inputs = ["--data", data, "--unlabelled", work / "unlabelled.jsonl", "--weights", f"glove={work / 'words.kv'}"]
    subprocess.run([sys.executable, "-m", "maskwire", "train", RECIPE, *inputs, "--output", work / "model"], check=True)


def real_held_out(data):
    recipe = load_recipe(str(RECIPE))
    held_out = Mixture(recipe, data).held_out
    return [example for source in recipe.sources for example in held_out[source.name]]


def measure(model, held_out, examples, over_masking):
    """Fits the mask threshold to the held-out messages, then scores the examples, rules included, on one thread."""
    settings = Settings(model=model, device="cpu", tagger=TaggerSettings(threads=1))
    tagger = load_tagger(settings)
    threshold = for_over_masking(sweep(settings, tagger, held_out, THRESHOLDS), over_masking)
    began = time.process_time()
    judged = sweep(settings, tagger, examples, [threshold])[threshold]
    rate = len(examples) / (time.process_time() - began)
    found = shares(judged, 1)
    figures = {name: round(found[name].value, 3) for name in FIGURES}
    return {"mask_threshold": threshold, **figures, "messages_per_core_second": round(rate)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with eval/, unlabelled/, lists/ and more/")
    parser.add_argument("--work", type=Path, default=Path("runs/domain-row"))
    parser.add_argument("--over-masking", type=float, default=0.03, help="of the held-out messages, for both models")
    parser.add_argument("--train-only", action="store_true")
    options = parser.parse_args()
    work = options.work.resolve()
    if not (work / "model" / FLAIR_FILE).exists():
        train(options.data, work)
    if not options.train_only:
        messages = real_held_out(options.data), labelled(options.data)
        models = {"shipped": "default", "bilstm-crf-glove-domain": str(work / "model")}
        results = {name: measure(model, *messages, options.over_masking) for name, model in models.items()}
        print(json.dumps(results, indent=2))
