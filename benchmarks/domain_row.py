"""Trains the best domain row on message data, and puts it beside the shipped model. See docs/published-taggers.md."""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path

from workloads import labelled

from maskwire.detect.taggers.loading import FLAIR_FILE
from maskwire.evaluation.figures import judge_all, shares
from maskwire.pipeline.masker import Masker
from maskwire.settings.model import Settings, TaggerSettings
from maskwire.training.flair.vectors import write_vectors

COMMONEST_VECTORS = 50_000


def spacy_vectors(path):
    if not path.exists():
        import spacy

        vocabulary = spacy.load(os.environ.get("SPACY_MODEL") or "en_core_web_lg").vocab
        table = vocabulary.vectors
        rows = {vocabulary.strings[key]: row for key, row in table.key2row.items() if row < COMMONEST_VECTORS}
        write_vectors({word: table.data[row] for word, row in rows.items() if word.split() == [word]}, path)
    return path


def train(data, work):
    work.mkdir(parents=True, exist_ok=True)
    weights = f"glove={spacy_vectors(work / 'en_core_web_lg.vec')}"
    arguments = [Path(__file__).with_suffix(".toml"), "--data", data, "--weights", weights, "--output", work / "model"]
    subprocess.run([sys.executable, "-m", "maskwire", "train", *arguments], check=True)


def measure(model, examples):
    """Rules included, on one thread. No figure depends on the review threshold, which Flair's models lack."""
    masker = Masker.load(Settings(model=model, device="cpu", tagger=TaggerSettings(threads=1)))
    judge_all(masker, examples[:1])
    began = time.process_time()
    judged = judge_all(masker, examples)
    rate = len(examples) / (time.process_time() - began)
    found = shares(judged, masker.threshold)
    return {name: round(found[name].value, 3) for name in ("f1", "covered", "over_masked")} | {
        "messages_per_core_second": round(rate)
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with eval/, unlabelled/ and lists/")
    parser.add_argument("--work", type=Path, default=Path("runs/domain-row"))
    parser.add_argument("--train-only", action="store_true")
    options = parser.parse_args()
    work = options.work.resolve()
    if not (work / "model" / FLAIR_FILE).exists():
        train(options.data, work)
    if not options.train_only:
        examples = labelled(options.data)
        models = {"shipped": "default", "bilstm-crf-glove-domain": str(work / "model")}
        print(json.dumps({name: measure(model, examples) for name, model in models.items()}, indent=2))
