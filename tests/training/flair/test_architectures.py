"""The Flair recipes, shrunk, on invented messages and with tiny stand-ins for their embeddings."""

import json
import random
import runpy
from itertools import product
from pathlib import Path

import numpy as np
import pytest
import torch
from flair.data import Sentence
from flair.embeddings import FlairEmbeddings, PooledFlairEmbeddings
from flair.models import LanguageModel, SequenceTagger
from transformers import BertConfig, BertModel, BertTokenizerFast

from helpers import FIXTURES
from maskwire.cli import app
from maskwire.core.errors import SetupError
from maskwire.core.labels import CLASSES
from maskwire.detect.taggers.flair_parts import RecipeTagger, RecurrentLayers
from maskwire.detect.taggers.loading import FLAIR_FILE, load_tagger
from maskwire.detect.words import WORD
from maskwire.evaluation.conlleval import Scores
from maskwire.settings.model import Settings, TaggerSettings
from maskwire.training.flair import sentences, trainer
from maskwire.training.flair.domain import domain_file
from maskwire.training.flair.embeddings import dictionary_of
from maskwire.training.flair.history import History
from maskwire.training.flair.network import predict
from maskwire.training.flair.passages import Passage
from maskwire.training.flair.sentences import PassageSentence
from maskwire.training.flair.vectors import learn_vectors, read_vectors, write_vectors
from maskwire.training.recipe import Domain, FlairNetwork, load_recipe
from maskwire.training.train import train

BENCHMARK = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks" / "conll2003.py"))
NAMES, VERBS, ENDINGS = ("Ola", "Kim", "Ravi", "Zara"), ("ask", "tell", "ring"), ("now", "today", "please")
# Here `blorp` is a secret, which no rule could know.
MESSAGES = [f"{verb} {name} the blorp {ending}" for verb, name, ending in product(VERBS, NAMES, ENDINGS)]
WORDS = sorted({word for message in MESSAGES for word in message.lower().split()})
TINY_DOMAIN = Domain(units=8, epochs=4, dimensions=8)


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def write_labelled(path, messages):
    with path.open("w") as file:
        for text in messages:
            labels = dict.fromkeys(NAMES, "PERSON") | {"blorp": "SECRET"}
            spans = [[*word.span(), labels[word[0]]] for word in WORD.finditer(text) if word[0] in labels]
            print(json.dumps({"text": text, "spans": spans}), file=file)
    return path


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stand-ins")
    write_labelled(folder / "labelled.jsonl", MESSAGES)
    (folder / "unlabelled.txt").write_text("\n".join(MESSAGES))
    write_vectors(dict(zip(WORDS, np.eye(len(WORDS)).repeat(2, axis=1) * 2, strict=True)), folder / "words.vec")
    torch.manual_seed(0)
    for name in ("news-forward", "news-backward"):
        LanguageModel(dictionary_of("".join(MESSAGES)), name == "news-forward", 8, 1, 8).save(folder / name)
    (folder / "vocab.txt").write_text("\n".join(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]))
    BertTokenizerFast(str(folder / "vocab.txt"), model_max_length=512).save_pretrained(folder / "bert")
    BertModel(BertConfig(len(WORDS) + 5, 32, 1, 2, 32)).save_pretrained(folder / "bert")
    return folder


def shrunk(name, files, **changes):
    recipe = load_recipe(name)
    stand_ins = {"glove": "words.vec", "crawl": "words.vec", "google-bert/bert-base-cased": "bert"}
    wanted = set(recipe.flair.names()) - set(recipe.flair.domain_names())
    settings = recipe.flair.with_weights({name: str(files / stand_ins.get(name, name)) for name in wanted})
    rate = 0.3 if settings.optimizer == "sgd" else 0.02
    small = {"units": 24, "dropout": 0.1, "batch_size": 6, "epochs": 8, "patience": 8, "learning_rate": rate}
    settings = FlairNetwork(**dict(settings) | small | changes)
    return recipe.model_copy(update={"flair": settings, "domain": TINY_DOMAIN})


def trained(recipe, files, output, data=None):
    data = data or files / "labelled.jsonl"
    unlabelled = files / "unlabelled.txt" if recipe.flair.domain_names() else None
    train(recipe, data, output, "cpu", validation=data, unlabelled=unlabelled)
    return output


def served(model):
    return load_tagger(Settings(model=str(model), device="cpu", tagger=TaggerSettings(threads=1)))


def weights_of(model):
    return dict(RecipeTagger.load(model / FLAIR_FILE).named_parameters())


def same_weights(first, second):
    first, second = weights_of(first), weights_of(second)
    return all(torch.equal(first[name], second[name]) for name in first)


@pytest.fixture
def tagged(tmp_path, capsysbinary, monkeypatch):
    """What `maskwire tag` finds in each text."""
    monkeypatch.setenv("MASKWIRE_TAGGER__THREADS", "1")

    def run(model, *texts):
        (tmp_path / "texts.jsonl").write_text("\n".join(json.dumps({"text": text}) for text in texts))
        capsysbinary.readouterr()
        with pytest.raises(SystemExit) as raised:
            app(["tag", str(tmp_path / "texts.jsonl"), f"--model={model}", "--device=cpu"])
        assert raised.value.code == 0
        lines = map(json.loads, capsysbinary.readouterr().out.splitlines())
        return [
            [(text[start:end], label) for start, end, label, score in line["spans"] if score > 0.5]
            for text, line in zip(texts, lines, strict=True)
        ]

    return run


def found(name):
    return [(name, "PERSON"), ("blorp", "SECRET")]


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        *(pytest.param(name, {}, id=name) for name in (*BENCHMARK["SYSTEMS"], "bilstm-crf")),
        pytest.param("bilstm-crf-pooled", {"projection": 32}, id="projection"),
        pytest.param("bert", {"crf": True}, id="bert-crf"),
        pytest.param("bert", {"crf": True, "layers": ["bilstm"]}, id="bert-bilstm-crf"),
        pytest.param("bert", {"crf": True, "layers": ["bilstm"], "mixed_precision": True}, id="mixed-precision"),
    ],
)
def test_a_recipe_trains_saves_loads_and_tags(files, tmp_path, tagged, name, changes):
    model = trained(shrunk(name, files, **changes), files, tmp_path / "model")
    texts = ("ring Zara the blorp now", " ", "tell Kim the blorp today please")
    assert tagged(model, *texts) == [found("Zara"), [], found("Kim")]


@pytest.fixture(scope="module")
def every_part(files, tmp_path_factory):
    """A recipe with every class of our own, its data, and its model."""
    folder = tmp_path_factory.mktemp("every-part")
    openings = ("Don't", "I'm sure you'll", "Do not")
    data = write_labelled(folder / "data.jsonl", [f"{openings[i % 3]} {text}" for i, text in enumerate(MESSAGES)])
    parts = [f"vectors:{files / 'words.vec'}", "vectors:domain", "pooled:domain-forward", "character-cnn"]
    options = {"lowercase": True, "expand_contractions": True, "layers": ["bigru"]}
    options |= {"norms": [2, 1, 1, 1], "embedding_dropout": 0.1}
    recipe = shrunk("bilstm-cnn-crf", files, embeddings=parts, **options)
    return recipe, data, trained(recipe, files, folder / "model", data)


def test_a_model_that_the_first_release_saved_still_tags():
    [scores] = served(FIXTURES / "flair-1.pt").tag(["ask Ravi the blorp now"])
    assert [CLASSES[word.likeliest] for word in scores.words if word.personal > 0.5] == ["PERSON", "SECRET"]


def test_simplified_text_keeps_its_offsets(every_part, tagged):
    model = every_part[2]
    texts = ("I’M SURE YOU'LL ask KIM the blorp now", "Don't tell Ola the blorp now", "Do not ring Ravi the blorp now")
    assert tagged(model, *texts) == [found("KIM"), found("Ola"), found("Ravi")]
    short, long = served(model).tag(["DON'T tell Kim", "do not tell kim"])
    assert (short.words[-1].start, long.words[-1].start) == (11, 12)
    assert short.words[-1].scores == pytest.approx(long.words[-1].scores, abs=1e-6)
    tagger = RecipeTagger.load(model / FLAIR_FILE)
    sentence = PassageSentence(Passage(WORD.findall(texts[1]), []), tagger)
    assert predict(tagger, [sentence]) == [[(4, 5, "PERSON"), (6, 7, "SECRET")]]


def test_the_worker_serves_a_trained_model(every_part, stage):
    stage.create(stage.input)
    stage.produce({"text": "Don't tell Kim the blorp now"})
    stage.drain("--model", every_part[2], "--threshold", 1)
    assert [json.loads(m.value()) for m in stage.read(stage.output)] == [
        {"text": "Don't tell <PERSON> the <SECRET> now"}
    ]


def scores_of(tagger, *texts):
    return np.array([word.scores for word in tagger.tag(texts)[-1].words])


def assert_forgetful(tagger):
    text, others = "ask Noor the blorp now", ["Noor please the Noor now ring extraordinarily", "blorp Noor"]
    first = scores_of(tagger, text)
    assert first.size
    tagger.tag(others)
    assert np.array_equal(scores_of(tagger, text), first)
    assert np.allclose(scores_of(tagger, *others, text), first, atol=1e-5)


def test_pooled_embeddings_keep_the_memory_of_training_and_add_nothing(every_part):
    tagger = served(every_part[2])
    assert_forgetful(tagger)
    [pooled] = [part for part in tagger._model.modules() if isinstance(part, PooledFlairEmbeddings)]
    assert "kim" in pooled.word_embeddings
    assert "noor" not in pooled.word_embeddings


@pytest.mark.parametrize("pooling", ["min", "mean"])
def test_the_pooled_embeddings_of_a_plain_flair_model_are_frozen_too(files, tmp_path, pooling):
    pooled = PooledFlairEmbeddings(FlairEmbeddings(str(files / "news-forward")), pooling)
    SequenceTagger(pooled, dictionary_of(["O", "S-PER"], False), "ner", hidden_size=4).save(tmp_path / "plain.pt")
    assert_forgetful(served(tmp_path / "plain.pt"))


@pytest.mark.parametrize("step", [0, 2], ids=["between-epochs", "within-an-epoch"])
def test_an_interrupted_run_resumes_to_the_very_same_model(every_part, files, tmp_path, monkeypatch, step):
    recipe, data, whole = every_part
    save, saved = trainer.Run._save, []

    def save_then_stop(run):
        save(run)
        saved.append((len(run.history.scores), run.history.step))
        if saved[-1] == (1, step):
            raise KeyboardInterrupt

    monkeypatch.setattr(trainer, "_SECONDS_BETWEEN_CHECKPOINTS", -1)
    monkeypatch.setattr(trainer.Run, "_save", save_then_stop)
    with pytest.raises(KeyboardInterrupt):
        trained(recipe, files, tmp_path / "resumed", data)
    resumed = trained(recipe, files, tmp_path / "resumed", data)
    assert saved == sorted(set(saved))
    assert same_weights(resumed, whole)
    assert np.array_equal(scores_of(served(resumed), MESSAGES[0]), scores_of(served(whole), MESSAGES[0]))
    assert list(tmp_path.iterdir()) == [resumed]


def test_training_slows_then_stops_when_validation_stalls_and_keeps_the_best_epoch(files, tmp_path, monkeypatch):
    def run(name, scores, **changes):
        left = iter(scores)
        monkeypatch.setattr(trainer, "score", lambda *_: Scores(0, 0, next(left)))
        trained(shrunk("rnn", files, optimizer="sgd", batch_size=100, **changes), files, tmp_path / name)
        assert list(left) == []
        return tmp_path / name

    step, rates = torch.optim.SGD.step, []
    monkeypatch.setattr(torch.optim.SGD, "step", lambda sgd: (rates.append(sgd.param_groups[0]["lr"]), step(sgd)))
    stopped = run("stopped", [0, 0, 50, 40, 50, 45, 30, 49], epochs=100, patience=5)
    assert rates == [0.02] * 7 + [0.01]
    assert same_weights(stopped, run("best", [0, 0, 50, 40, 50], epochs=5))
    assert not same_weights(stopped, run("later", [0, 0, 50, 40, 50, 60], epochs=6))


def test_adam_can_halve_its_rate_when_validation_stalls():
    settings = FlairNetwork(embeddings=["words"], halve_after=1)
    shares = [History(scores).share_of_rate(settings, 100) for scores in ([], [50, 60], [50, 40, 60, 55, 58])]
    assert shares == pytest.approx([0.025, 1, 0.125])


def test_frozen_embeddings_are_worked_out_once_if_they_fit_in_the_cache(files, tmp_path, monkeypatch):
    embed, embedded = FlairEmbeddings._add_embeddings_internal, []
    monkeypatch.setattr(FlairEmbeddings, "_add_embeddings_internal", lambda e, s: (embedded.extend(s), embed(e, s)))

    def run(name):
        embedded.clear()
        model = trained(shrunk("bilstm-pooled", files, epochs=3), files, tmp_path / name)
        return len(embedded), scores_of(served(model), MESSAGES[0])

    cached, scores = run("cached")
    monkeypatch.setattr(sentences, "_CACHE_BYTES", 0)
    uncached, same_scores = run("uncached")
    # Building each of the two character models embeds one word.
    assert uncached - 2 == 3 * (cached - 2)
    assert np.allclose(scores, same_scores, atol=1e-3)


def test_training_leaves_no_message_in_a_file_and_no_path_in_the_model(files, tmp_path):
    train(shrunk("rnn", files), files / "labelled.jsonl", tmp_path / "model", "cpu", keep_checkpoints=True)
    [checkpoint] = (tmp_path / "model.checkpoints").iterdir()
    assert b"blorp" not in checkpoint.read_bytes()
    assert bytes(tmp_path) not in (tmp_path / "model" / FLAIR_FILE).read_bytes()


@pytest.mark.parametrize("direction", ["forward", "backward"])
def test_a_character_model_learns_the_messages_in_its_direction(tmp_path, direction):
    texts = [message.split() for message in MESSAGES]
    path = domain_file(f"domain-{direction}", texts, Domain(units=32, epochs=200), 1, tmp_path)
    model = LanguageModel.load_language_model(path)
    assert model.calculate_perplexity(MESSAGES[0]) * 1.5 < model.calculate_perplexity(MESSAGES[0][::-1])
    assert FlairEmbeddings(str(path)).embed(Sentence(["Kim"]))[0][0].embedding.shape == (32,)


def test_learnt_vectors_put_words_with_like_neighbours_together():
    dice = random.Random(0)
    texts = [["ask", dice.choice(NAMES), "now"] for _ in range(50)]
    texts += [["code", "is", str(dice.randint(1000, 9999)), dice.choice(["thanks", "bye"])] for _ in range(50)]
    vectors = learn_vectors(texts, 6, seed=1)
    assert "0000" in vectors
    assert vectors["kim"] @ vectors["ola"] > vectors["kim"] @ vectors["bye"] + 1


@pytest.mark.parametrize("header", ["", "2 2\n"], ids=["glove", "fasttext"])
def test_files_of_vectors(tmp_path, header):
    (tmp_path / "vectors").write_text(f"{header}the 0.5 -1 \n. . 2 1e1\n")
    assert {w: v.tolist() for w, v in read_vectors(tmp_path / "vectors").items()} == {"the": [0.5, -1], ". .": [2, 10]}
    (tmp_path / "vectors").write_text(f"{header}the 0.5 -1\nKim 2\n")
    with pytest.raises(SetupError, match=r"vectors:\d: expected a word"):
        read_vectors(tmp_path / "vectors")


def test_the_command_takes_local_weights_and_explains_what_is_missing(files, tmp_path):
    def command(recipe, **options):
        options = {"output": tmp_path / "model", "data": files / "labelled.jsonl", "device": "cpu"} | options
        flags = [f"--{name}={value[0] if name == 'weights' else value}" for name, value in options.items()]
        app(["train", recipe, *flags], standalone_mode=False)

    recipe = tmp_path / "recipe.toml"
    recipe.write_text('sources = [{ name = "a", held_out = 0.2 }]\n[flair]\nembeddings = ["vectors:glove"]\nepochs = 1')
    command(str(recipe), weights=[f"glove={files / 'words.vec'}"])
    assert served(tmp_path / "model")._model.embeddings.embedding_length == 2 * len(WORDS)
    for name, options, message in (
        ("rnn", {"weights": ["crawl=x"]}, "this recipe names glove"),
        ("rnn", {"weights": [f"glove={tmp_path / 'nothing'}"]}, "there is nothing at"),
        ("rnn", {"unlabelled": recipe}, "recipes with domain embeddings"),
        ("finetune", {"validation": recipe}, r"\[flair\] section"),
        ("bilstm-crf-glove-domain", {}, "needs --unlabelled"),
        ("bilstm-crf-glove-domain", {"unlabelled": recipe}, "too few unlabelled"),
    ):
        with pytest.raises(SetupError, match=message):
            command(name, **options)
    recipe.write_text('sources = [{ name = "a" }]\n[flair]\nembeddings = ["glove"]')
    with pytest.raises(SetupError, match="vectors:NAME"):
        command(str(recipe))


def test_the_comparison_scores_all_four_classes_and_resumes(files, tmp_path, monkeypatch):
    tags = dict.fromkeys(NAMES, "I-PER") | {"blorp": "I-MISC"}
    columns = "".join("".join(f"{w} X {tags.get(w, 'O')}\n" for w in text.split()) + "\n" for text in MESSAGES)
    (tmp_path / "eng.train").write_text("-DOCSTART- X O\n\n" + columns * 8)
    (tmp_path / "eng.testa").write_text(columns)
    # One entity in three is of a class that training never saw.
    (tmp_path / "eng.testb").write_text(columns.replace("the X O", "the X I-LOC"))
    monkeypatch.setitem(BENCHMARK["main"].__globals__, "RESULTS", tmp_path / "results")
    monkeypatch.setitem(BENCHMARK["SYSTEMS"], "rnn", BENCHMARK["System"](67.29, 20))
    arguments = [str(tmp_path), "--glove", str(files / "words.vec"), "--work", str(tmp_path / "work"), "--only"]
    BENCHMARK["main"]([*arguments, "rnn", "--train-only"])
    first = json.loads((tmp_path / "results" / "conll2003.json").read_text())["rnn"]
    assert (first["f1"], max(first["validation_f1"]), first["embeddings"]) == (80, 100, "words.vec")
    assert first["epochs"] == first["validation_f1"].index(100) + 1 + 5
    BENCHMARK["main"]([*arguments, "rnn", "birnn"])
    results = json.loads((tmp_path / "results" / "conll2003.json").read_text())
    assert all(row.pop("sentences_per_core_second") > 0 for row in results.values())
    assert (list(results), results["rnn"]) == (["rnn", "birnn"], first)
    assert "birnn" in (tmp_path / "results" / "conll2003.svg").read_text()


@pytest.mark.parametrize("kind", ["rnn", "gru", "lstm", "birnn", "bigru", "bilstm"])
def test_padding_does_not_reach_the_words_in_either_direction(kind):
    torch.manual_seed(0)
    stack = RecurrentLayers([kind, kind], width=5, units=4, dropout=0.0)
    packed = torch.nn.utils.rnn.pack_sequence([torch.randn(length, 5) for length in (6, 3, 3, 1)])
    expected = stack.layers[1](stack.layers[0](packed)[0])[0]
    torch.testing.assert_close(stack(packed)[0].data, expected.data)
