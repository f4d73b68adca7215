"""Trains and scores the published architectures on CoNLL-2003. Resumable. See docs/published-taggers.md."""

import argparse
import json
import logging
import platform
import shutil
import sys
import time
from pathlib import Path
from typing import NamedTuple

import torch
from filelock import FileLock
from matplotlib.figure import Figure
from stand_ins import english_text, spacy_vocabulary

from maskwire.core.errors import SetupError
from maskwire.detect.taggers.loading import load_tagger
from maskwire.evaluation.conlleval import score
from maskwire.settings.model import Settings, TaggerSettings
from maskwire.training.flair.domain import domain_file
from maskwire.training.flair.network import build_tagger, predict, save_tagger, use_device
from maskwire.training.flair.passages import read_columns
from maskwire.training.flair.sentences import PassageSentence
from maskwire.training.flair.trainer import fit_tagger
from maskwire.training.flair.vectors import write_vectors
from maskwire.training.recipe import Domain, load_recipe

log = logging.getLogger("conll2003")


class System(NamedTuple):
    published_f1: float
    most_epochs: int
    changes: dict = {}  # noqa: RUF012 (never changed)


# The published settings take about a hundred epochs, and most of each goes to mapping the embeddings to as many again.
QUICKER = {"optimizer": "adam", "learning_rate": 1e-3, "halve_after": 2, "patience": 5, "projection": 256}
# Small character models generalize less well than word vectors, so the network is kept from leaning on them.
BALANCED = {"norms": (5, 2.5, 2.5), "embedding_dropout": 0.15, "dropout": 0.15, "locked_dropout": 0.25}

SYSTEMS = {
    "rnn": System(67.29, 6),
    "gru": System(74.26, 30),
    "lstm": System(73.91, 12),
    "birnn": System(73.02, 6),
    "birnn-gru-gru": System(81.98, 6),
    "birnn-lstm-lstm": System(84.04, 14),
    "bilstm-pooled": System(90.95, 150, QUICKER | BALANCED),
    "bilstm-crf-pooled": System(92.41, 150, QUICKER | BALANCED),
    "bilstm-crf-fasttext-domain": System(91.09, 150, QUICKER | BALANCED),
    "bilstm-crf-glove-domain": System(91.55, 150, QUICKER | BALANCED),
    "bilstm-cnn-crf": System(90.76, 12),
    "bert": System(90.55, 1),
}
CLASSES = ("PER", "LOC", "ORG", "MISC")
RESULTS = Path(__file__).parent / "results"
CHARACTERS = Domain(units=512, epochs=1)
# CoNLL's train split is the only news, and would otherwise be a fourteenth of the character models' text.
NEWS_REPEATS = 6
SEED = 1
TIMED_SENTENCES = 512
TIMED_BATCH = 64


class Splits(NamedTuple):
    train: list
    validation: list
    test: list


def read_splits(data, trial):
    """A trial scores on the validation split, so that trying things out never sees the test split."""
    folder = data / "conll2003" if (data / "conll2003").is_dir() else data
    paths = [folder / f"eng.{name}" for name in ("train", "testa", "testa" if trial else "testb")]
    return Splits(*(read_columns(path if path.exists() else Path(f"{path}.gz"))[:trial] for path in paths))


def spacy_vectors(model, splits, work):
    """Only the corpus's words, to save memory. The vectors are frozen, so no others would be read."""
    vocabulary, name = spacy_vocabulary(model)
    path = work / f"{name}.vec"
    if not path.exists():
        words = {form for split in splits for passage in split for w in passage.words for form in (w, w.lower())}
        vectors = {word: vocabulary.get_vector(word) for word in sorted(words) if vocabulary.has_vector(word)}
        write_vectors(vectors, path)
    return path, f"{name} vectors"


def stand_in(name, splits, options):
    """The weights that stand in for a recipe's, and their description. None is trained on the other two splits."""
    if name in ("glove", "crawl"):
        source = options.glove if name == "glove" else options.fasttext
        if source and source.is_file():
            return source.resolve(), source.name
        return spacy_vectors(source, splits, options.work)
    if (direction := name.rpartition("-")[2]) in ("forward", "backward"):
        news = [passage.words for passage in splits.train]
        texts = news if options.trial else english_text(options.data) + news * NEWS_REPEATS
        path = domain_file(f"domain-{direction}", texts, CHARACTERS, SEED, options.work)
        return path, f"{CHARACTERS.units}-unit character models"
    return name, name


def run(name, splits, options):
    use_device(options.device)
    settings = load_recipe(name).flair
    weights = {wanted: stand_in(wanted, splits, options) for wanted in settings.names()}
    epochs = 1 if options.trial else min(settings.epochs, SYSTEMS[name].most_epochs)
    settings = settings.with_weights({wanted: str(path) for wanted, (path, _) in weights.items()})
    changes = {"epochs": epochs, "mixed_precision": options.mixed_precision} | SYSTEMS[name].changes
    settings = settings.model_copy(update=changes)
    tagger = build_tagger(settings, CLASSES, splits.train, SEED)
    history = fit_tagger(tagger, settings, splits.train, splits.validation, SEED, checkpoints(name, options))
    save_tagger(tagger, options.work / name)
    # The only use of the test split's tags, after the epoch has been chosen.
    found = predict(tagger, [PassageSentence(passage, tagger) for passage in splits.test])
    scores = score([passage.entities for passage in splits.test], found)
    return {
        "f1": round(scores.f1, 2),
        "precision": round(scores.precision, 2),
        "recall": round(scores.recall, 2),
        "published_f1": SYSTEMS[name].published_f1,
        "epochs": len(history.scores),
        "best_epoch": history.best_epoch,
        "validation_f1": [round(f1, 2) for f1 in history.scores],
        "embeddings": " + ".join(dict.fromkeys(description for _, description in weights.values())),
        "training_cpu_minutes": round(history.cpu_seconds / 60, 2),
        "training_device": options.device,
        "mixed_precision": options.mixed_precision,
        "processor": processor(),
    }


def checkpoints(name, options):
    return options.work / f"{name}.checkpoints"


def speed(folder, passages):
    """Of the saved model as the worker loads and calls it, on one thread of the CPU."""
    tagger = load_tagger(Settings(model=str(folder), device="cpu", tagger=TaggerSettings(threads=1)))
    tagger.tag([" ".join(passages[-1].words)])
    texts = [" ".join(passage.words) for passage in passages[:: max(1, len(passages) // TIMED_SENTENCES)]]
    started = time.process_time()
    for first in range(0, len(texts), TIMED_BATCH):
        tagger.tag(texts[first : first + TIMED_BATCH])
    return len(texts) / (time.process_time() - started)


def processor():
    listing = Path("/proc/cpuinfo")
    lines = listing.read_text().splitlines() if listing.exists() else []
    return next((line.partition(": ")[2] for line in lines if line.startswith("model name")), platform.machine())


def read_results(path):
    return json.loads(path.read_text()) if path.exists() else {}


def record(path, name, figures, work):
    with FileLock(work / "results.lock"):
        results = read_results(path)
        results[name] = results.get(name, {}) | figures
        ordered = {name: results[name] for name in SYSTEMS if name in results}
        path.with_suffix(".part").write_text(json.dumps(ordered, indent=2) + "\n")
        path.with_suffix(".part").replace(path)


def plot(results, path):
    names = [name for name, row in results.items() if "sentences_per_core_second" in row]
    figure = Figure((10, 1.5 + 0.35 * len(names)), layout="constrained")
    quality, cost = figure.subplots(1, 2, sharey=True)
    quality.scatter([results[n]["published_f1"] for n in names], names, marker="|", s=150, c="k", label="published")
    quality.scatter([results[n]["f1"] for n in names], names, label="measured, with stand-ins")
    quality.set_xlabel("F1 on CoNLL-2003 (%)")
    quality.grid(axis="y", alpha=0.3)
    cost.bar_label(cost.barh(names, [results[n]["sentences_per_core_second"] for n in names]), fmt=" %.0f")
    cost.set_xlabel("sentences per core-second")
    cost.margins(x=0.15)
    cost.invert_yaxis()
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    figure.savefig(path, metadata={"Date": None})


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds eng.train, eng.testa and eng.testb, or conll2003/ with them")
    parser.add_argument("--only", nargs="+", choices=SYSTEMS, metavar="RECIPE", default=list(SYSTEMS))
    parser.add_argument(
        "--glove", type=Path, help="a text file of vectors or a spaCy model's folder; else en_core_web_lg"
    )
    parser.add_argument("--fasttext", type=Path, help="the same, for the fastText row")
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu", help="for training")
    parser.add_argument("--mixed-precision", action="store_true", help="train in bfloat16")
    parser.add_argument("--work", type=Path, default=Path("runs/conll2003"), help="for models and checkpoints")
    parser.add_argument("--train-only", action="store_true", help="time nothing, so that runs can go side by side")
    parser.add_argument("--trial", type=int, metavar="N", help="one epoch on N sentences, with results under --work")
    options = parser.parse_args(arguments)
    if options.trial is not None and options.trial < 1:
        parser.error("--trial takes a number of sentences")
    options.work = (options.work / f"trial-{options.trial}" if options.trial else options.work).resolve()
    output = (options.work if options.trial else RESULTS) / "conll2003.json"
    splits = read_splits(options.data, options.trial)
    for folder in (options.work, output.parent):
        folder.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    for name in options.only:
        if name not in read_results(output):
            if "crawl" in load_recipe(name).flair.names() and not options.fasttext:
                log.warning("%s is left out, since it needs --fasttext", name)
                continue
            log.info("training %s", name)
            record(output, name, run(name, splits, options), options.work)
            shutil.rmtree(checkpoints(name, options))
        log.info("%s: F1 %.2f", name, read_results(output)[name]["f1"])
    if not options.train_only:
        # In one go, so that the speeds can be compared.
        for name in read_results(output):
            if (options.work / name).exists():
                rate = round(speed(options.work / name, splits.validation), 1)
                record(output, name, {"sentences_per_core_second": rate}, options.work)
        plot(read_results(output), output.with_suffix(".svg"))
    log.info("the results are in %s", output)


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    try:
        main()
    except SetupError as error:
        sys.exit(str(error))
