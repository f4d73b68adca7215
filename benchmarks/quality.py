"""The model card's tables, as Markdown."""

import argparse
import random
import tomllib
from collections import defaultdict
from pathlib import Path

from maskwire.detect.taggers.encoding import GIVEN_NAME, SURNAME, fold
from maskwire.detect.taggers.folder import ModelFolder
from maskwire.evaluation.corpus import Example, read_corpus
from maskwire.evaluation.figures import Share, f1_interval, judge_all, shares, span_shares
from maskwire.pipeline.masker import Masker
from maskwire.settings.model import Settings
from maskwire.support.resources import MODELS, SHIPPED_MODEL
from maskwire.training.generator.dice import Dice
from maskwire.training.generator.lists import Lists
from maskwire.training.generator.messages import Generator, read_wordings

SMS = ("eval/business-sms.dev.jsonl", "eval/personal-sms.dev.jsonl")
OTHERS = (
    "eval/reported-faults.jsonl",
    "labelled/wnut17.test.jsonl.gz",
    "labelled/uner_ewt.test.jsonl.gz",
    "labelled/presidio_synth.eval.jsonl.gz",
)
FIGURES = ("f1", "covered", "over_masked", "review", "leak")
CASES = {"As written": str, "lower case": str.lower, "CAPITALS": str.upper}
MESSAGES_PER_NAME = 4


def cell(share, interval=None):
    low, high = interval or share.interval
    return f"{share.value:.3f} ({low:.3f}–{high:.3f})"


def table(header, rows):
    print("\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows)), end="\n\n")


def sets(masker, data):
    judged = {name: judge_all(masker, read_corpus(data / name)) for name in (*SMS, *OTHERS)}
    rows = []
    for name, messages in judged.items():
        found = shares(messages, masker.threshold)
        cells = [cell(found[figure], f1_interval(messages) if figure == "f1" else None) for figure in FIGURES]
        rows.append([f"`{Path(name).name.partition('.jsonl')[0]}`", str(len(messages)), *cells])
    table(["set", "messages", *FIGURES], rows)
    both = [message for name in SMS for message in judged[name]]
    found = shares(both, masker.threshold) | {"PERSON covered": span_shares(both, ["PERSON"])["covered"]}
    figures = ("PERSON covered", "risk_capture", "leak", "leak_kept")
    table(figures, [[cell(found[figure]) for figure in figures]])


def names(masker):
    """Each name takes the place of the one name in typed messages that training never saw."""
    generator, dice = Generator(Dice(0), Lists()), random.Random(0)
    written = [generator.fill(w, noisy=False) for w in read_wordings(MODELS / "wordings" / "held-out") if w.typed]
    frames = [example for example in written if [span[2] for span in example.spans].count("PERSON") == 1]
    lexicon = ModelFolder(SHIPPED_MODEL).encoder().lexicon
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
    parser.add_argument("data", type=Path, help="the folder with eval/ and labelled/")
    data = parser.parse_args().data
    default = Masker.load(Settings(device="cpu"))
    sets(default, data)
    names(default)
