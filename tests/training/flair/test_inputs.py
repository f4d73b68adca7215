import numpy as np
import pytest
import torch
from flair.models import LanguageModel
from pydantic import ValidationError

from maskwire.detect.taggers.flair_inputs import EmbeddingDropout, Normalizer
from maskwire.detect.taggers.flair_parts import RecipeTagger
from maskwire.detect.taggers.loading import FLAIR_FILE
from maskwire.training.flair.embeddings import dictionary_of
from maskwire.training.flair.network import build_tagger, save_tagger, use_device
from maskwire.training.flair.passages import Passage
from maskwire.training.flair.sentences import PassageSentence
from maskwire.training.flair.vectors import write_vectors
from maskwire.training.recipe import FlairNetwork


@pytest.mark.parametrize("order", [1, -1], ids=["as-flair-joins-them", "reversed"])
def test_a_saved_model_centres_each_embedding_and_gives_it_its_norm(tmp_path, order):
    use_device("cpu")
    words, dice = ["ask", "Kim", "now"], np.random.default_rng(0)
    write_vectors({word: dice.normal(50, 20, 4) for word in words}, tmp_path / "words.vec")
    entries = [f"vectors:{tmp_path / 'words.vec'}", "words"]
    settings = FlairNetwork(embeddings=entries[::order], norms=[5, 2][::order], units=4)
    passage = Passage(words * 2, [])
    save_tagger(build_tagger(settings, ["PERSON"], [passage], seed=1), tmp_path)
    tagger = RecipeTagger.load(tmp_path / FLAIR_FILE).eval()
    read = []
    tagger.rnn.register_forward_pre_hook(lambda _, inputs: read.append(inputs[0].data.detach()))
    tagger.forward_loss([PassageSentence(passage, tagger)])
    assert read[0].mean(0).abs().max() < 1e-4
    norms = [part.square().sum(1).mean().sqrt().item() for part in read[0].split([4, 100], 1)]
    assert norms == pytest.approx([5, 2], rel=1e-4)


def test_an_embedding_that_never_varies_becomes_zeros():
    normalizer, words = Normalizer([1, 1]), torch.tensor([[7.0, 1.0], [7.0, 5.0]])
    normalizer.fit(words, [3, 3])
    assert normalizer(words).tolist() == [[0, -3], [0, 3]]


def test_embeddings_are_dropped_whole_and_apart_and_in_training_only():
    torch.manual_seed(0)
    dropout, ones = EmbeddingDropout([2, 3], 0.25), torch.ones(40, 50, 5)
    rows, counts = dropout(ones).flatten(0, 1).unique(dim=0, return_counts=True)
    assert rows.tolist() == [[0, 0, 0, 0, 0], [0, 0, 1, 1, 1], [1, 1, 0, 0, 0], [1, 1, 1, 1, 1]]
    assert (counts / 2000).tolist() == pytest.approx([1 / 16, 3 / 16, 3 / 16, 9 / 16], abs=0.03)
    assert torch.equal(dropout.eval()(ones), ones)


def test_norms_must_match_the_embeddings():
    with pytest.raises(ValidationError, match="one number for each embedding"):
        FlairNetwork(embeddings=["words", "characters"], norms=[1])


@pytest.mark.parametrize(
    ("kind", "locked", "rates"),
    [("words", None, (0.5, 0)), ("words", 0.2, (0.5, 0.2)), ("flair", None, (0, 0.5)), ("flair", 0.2, (0.5, 0.2))],
)
def test_dropout_is_locked_beside_character_models_unless_both_rates_are_given(tmp_path, kind, locked, rates):
    LanguageModel(dictionary_of("Kim"), True, 4, 1, 4).save(tmp_path / "lm")
    entry = f"flair:{tmp_path / 'lm'}" if kind == "flair" else kind
    settings = FlairNetwork(embeddings=[entry], dropout=0.5, locked_dropout=locked, units=4)
    tagger = build_tagger(settings, ["PERSON"], [Passage(["Kim"], [])], seed=1)
    assert (tagger.use_dropout, tagger.use_locked_dropout) == rates
