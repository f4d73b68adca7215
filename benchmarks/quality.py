"""The model card's tables, as Markdown."""

import argparse
import random
import tomllib
from collections import defaultdict
from pathlib import Path

from maskwire.detect.taggers.folder import ModelFolder
from maskwire.detect.taggers.lexicon import GIVEN_NAME, SURNAME
from maskwire.detect.words import fold
from maskwire.evaluation.corpus import Example, read_corpus, read_unlabelled
from maskwire.evaluation.figures import Share, f1_interval, judge_all, shares, sure_f1
from maskwire.pipeline.masker import Masker
from maskwire.settings.model import Settings
from maskwire.support.resources import MODELS, SHIPPED_MODEL
from maskwire.training.generator.dice import Dice
from maskwire.training.generator.lists import Lists
from maskwire.training.generator.messages import Generator, read_wordings
from maskwire.training.mixture import is_held_out
from maskwire.training.recipe import load_recipe

SMS = ("eval/business-sms.dev.jsonl", "eval/personal-sms.dev.jsonl")
LANGUAGES = "eval/languages.dev.jsonl"
SETS = {
    "the two SMS sets": SMS,
    "`conversations.dev`": ["eval/conversations.dev.jsonl"],
    "`languages.dev`": [LANGUAGES],
    "`reported-faults`": ["eval/reported-faults.jsonl"],
    "`wnut17.test`": ["labelled/wnut17.test.jsonl.gz"],
    "`uner_ewt.test`": ["labelled/uner_ewt.test.jsonl.gz"],
    "`presidio_synth.eval`": ["labelled/presidio_synth.eval.jsonl.gz"],
}
FIGURES = ("f1_sure", "covered", "over_masked", "review", "leak", "leak_kept")
CASES = {"As written": str, "lower case": str.lower, "CAPITALS": str.upper}
MESSAGES_PER_NAME = 4


def cell(share, interval=None):
    low, high = interval or share.interval
    return f"{share.value:.3f} ({low:.3f}–{high:.3f})"


def table(header, rows):
    print("\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows)), end="\n\n")


def row(masker, examples, figures=FIGURES):
    judged = judge_all(masker, examples)
    found = shares(judged, masker.threshold)
    interval = f1_interval([sure_f1([message]) for message in judged])
    return [f"{len(judged):,}", *(cell(found[name], interval if name == "f1_sure" else None) for name in figures)]


def read_all(data, names):
    return [example for name in names for example in read_corpus(data / name)]


def sets(masker, data, names=SETS):
    table(["set", "messages", *FIGURES], [[name, *row(masker, read_all(data, SETS[name]))] for name in names])


def languages(masker, data):
    """The evaluation set has some twenty messages a language, so the counts come from the corpora's test splits."""
    tests = defaultdict(list)
    for path in sorted((data / "languages" / "labelled").glob("*.test.jsonl.gz")):
        tests[path.name.split(".")[1]] += read_corpus(path)
    figures = ("covered", "over_masked", "review", "leak")
    table(["language", "messages", *figures], [[name, *row(masker, tests[name], figures)] for name in sorted(tests)])


def other_languages(masker, data):
    identifier = load_recipe("default").identifier
    unseen = [e for e in read_unlabelled(data / identifier.other) if is_held_out(e.text, identifier.held_out)]
    unsure = defaultdict(list)
    for message in judge_all(masker, unseen):
        for group in ("all", message.example.language):
            unsure[group].append(message.risk > masker.threshold)
    lowest = sorted(unsure, key=lambda group: (group != "all", sum(unsure[group]) / len(unsure[group])))[:6]
    table(["held", *lowest], [["", *(cell(Share(sum(unsure[group]), len(unsure[group]))) for group in lowest)]])


def names(masker):
    """Each name takes the place of the one name in typed messages that training never saw."""
    generator, dice = Generator(Dice(0), Lists()), random.Random(0)
    written = [generator.fill(w, noisy=False) for w in read_wordings(MODELS / "wordings" / "held-out") if w.typed]
    frames = [example for example in written if [span[2] for span in example.spans].count("PERSON") == 1]
    lexicon = ModelFolder(SHIPPED_MODEL).lexicon
    hidden = defaultdict(list)
    for region, lists in tomllib.loads(Path(__file__).with_name("names.toml").read_text("utf-8")).items():
        given, surnames = lists["given"].split(", "), lists["surnames"].split(", ")
        for name in (*given, *(f"{dice.choice(given)} {surname}" for surname in surnames)):
            listed = any(lexicon.entry(fold(part)) & (GIVEN_NAME | SURNAME) for part in name.split())
            chosen = dice.sample(frames, MESSAGES_PER_NAME)
            for case, change in CASES.items():
                swapped = ([(change(name) if k == "PERSON" else text, k) for text, k in f.parts()] for f in chosen)
                for message in judge_all(masker, [Example.from_parts(name, parts) for parts in swapped]):
                    for group in (region, "All", *["Names in no word list"] * (not listed)):
                        hidden[group, case].append(all(span[2] != "PERSON" for span in message.readable))
    groups = sorted({group for group, _ in hidden}, key=lambda group: (group == "All", "list" in group, group))
    table(
        ["origin", *CASES], [[g, *(cell(Share(sum(hidden[g, c]), len(hidden[g, c]))) for c in CASES)] for g in groups]
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with eval/, labelled/ and languages/")
    data = parser.parse_args().data
    default = Masker.load(Settings(device="cpu"))
    sets(default, data)
    sets(Masker.load(Settings(device="cpu", profile="accurate")), data, list(SETS)[:3])
    languages(default, data)
    other_languages(default, data)
    names(default)
