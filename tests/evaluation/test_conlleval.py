from collections import Counter
from itertools import product

import pytest

from maskwire.evaluation.conlleval import entities_of, score
from maskwire.training.flair.passages import read_columns


def scored(true, predicted):
    """Sentences are parted by a bar."""
    return score(*([entities_of(sentence.split()) for sentence in tags.split("|")] for tags in (true, predicted)))


@pytest.mark.parametrize(
    "tags",
    ["I-PER I-PER B-PER I-LOC O I-MISC", "B-PER I-PER B-PER B-LOC O B-MISC", "B-PER E-PER S-PER S-LOC O S-MISC"],
    ids=["iob1", "iob2", "bioes"],
)
def test_every_scheme_gives_the_same_entities(tags):
    assert entities_of(tags.split()) == [(0, 2, "PER"), (2, 3, "PER"), (3, 4, "LOC"), (5, 6, "MISC")]


@pytest.mark.parametrize(
    ("tags", "entities"),
    [
        ("O E-PER", [(1, 2, "PER")]),
        ("B-PER O", [(0, 1, "PER")]),
        ("B-PER E-LOC", [(0, 1, "PER"), (1, 2, "LOC")]),
        ("S-PER I-PER E-PER E-PER", [(0, 1, "PER"), (1, 3, "PER"), (3, 4, "PER")]),
        ("B-PER S-PER", [(0, 1, "PER"), (1, 2, "PER")]),
        ("B-creative-work I-creative-work", [(0, 2, "creative-work")]),
    ],
)
def test_an_ill_formed_sequence_still_holds_entities(tags, entities):
    assert entities_of(tags.split()) == entities


@pytest.mark.parametrize(
    ("true", "predicted", "expected"),
    [
        ("B-PER I-PER", "B-PER O", (0, 0, 0)),
        ("B-PER I-PER", "B-LOC I-LOC", (0, 0, 0)),
        ("I-PER B-PER", "I-PER I-PER", (0, 0, 0)),
        ("O O", "O O", (0, 0, 0)),
        ("O B-PER", "O I-PER", (100, 100, 100)),
        ("I-PER | I-PER", "I-PER | O", (100, 50, 66.67)),
        ("I-PER O | O O", "O O | I-PER O", (0, 0, 0)),
        ("I-MISC O I-PER", "O O I-PER", (100, 50, 66.67)),
        ("B-PER B-PER B-PER B-LOC O", "B-PER B-PER B-PER B-ORG B-ORG", (60, 75, 66.67)),
    ],
    ids=["part", "label", "merged", "nothing", "no-begin", "sentence-end", "other-sentence", "misc", "micro-average"],
)
def test_scores(true, predicted, expected):
    assert scored(true, predicted) == pytest.approx(expected, abs=0.005)


def counts_as_the_script_does(true, predicted):
    """The script never lists entities: it walks both rows of IOB tags at once, and keeps three counters."""

    def ends(last, tag):
        return last != "O" and (tag[0] in "BO" or last[2:] != tag[2:])

    def starts(last, tag):
        return tag != "O" and (tag[0] == "B" or last == "O" or last[2:] != tag[2:])

    right = wanted = found = 0
    matching, last_true, last_guess = False, "O", "O"
    for tag, guess in zip((*true, "O"), (*predicted, "O"), strict=True):
        if matching and ends(last_true, tag) and ends(last_guess, guess) and last_true[2:] == last_guess[2:]:
            matching, right = False, right + 1
        elif ends(last_true, tag) != ends(last_guess, guess) or tag[2:] != guess[2:]:
            matching = False
        matching |= starts(last_true, tag) and starts(last_guess, guess) and tag[2:] == guess[2:]
        wanted, found = wanted + starts(last_true, tag), found + starts(last_guess, guess)
        last_true, last_guess = tag, guess
    return right, wanted, found


def test_every_pair_of_short_sentences_scores_as_in_the_script():
    sentences = list(product(("O", "B-PER", "I-PER", "B-MISC", "I-MISC"), repeat=3))
    for true, predicted in product(sentences, repeat=2):
        right, wanted, found = counts_as_the_script_does(true, predicted)
        ours = score([entities_of(true)], [entities_of(predicted)])
        assert ours[:2] == (100 * right / max(found, 1), 100 * right / max(wanted, 1)), (true, predicted)


def test_the_corpus_has_the_entities_that_the_shared_task_counts(shared):
    passages = read_columns(shared / "data" / "conll2003" / "eng.testa.gz")
    counts = Counter(label for passage in passages for _, _, label in passage.entities)
    assert counts == {"LOC": 1837, "MISC": 922, "ORG": 1341, "PER": 1842}
