import json
import shutil
import subprocess
import sys
from functools import partial
from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from helpers import downloaded
from maskwire.core.errors import SetupError
from maskwire.detect.decode import decode
from maskwire.detect.taggers import devices
from maskwire.detect.taggers.folder import ModelFolder
from maskwire.detect.taggers.loading import language_identifier, load_tagger
from maskwire.detect.taggers.native import NativeTagger
from maskwire.detect.taggers.onnx_runner import LargeRunner
from maskwire.detect.taggers.tag_map import TagMap
from maskwire.detect.taggers.torch_runner import TorchRunner
from maskwire.detect.taggers.windows import TokenBudget, text_windows, windows
from maskwire.settings.model import Settings, TaggerSettings
from maskwire.support.resources import MODELS, SHIPPED_MODEL
from maskwire.training.generator.dice import Dice
from maskwire.training.generator.lists import Lists
from maskwire.training.generator.messages import Generator, read_wordings

FILLER = "The engineer could not find any fault with the line, and we were told to wait for another visit. "


@pytest.fixture(scope="module")
def messages():
    generator = Generator(Dice(1), Lists())
    return [generator.fill(wording, noisy=False).text for wording in read_wordings(MODELS / "wordings" / "held-out")]


def spans_of(tagger, texts):
    return [[span[:3] for span in decode(text, r.words, 0.2)] for text, r in zip(texts, tagger.tag(texts), strict=True)]


def named(tagger, text):
    return [(text[start:end], label) for start, end, label in spans_of(tagger, [text, ""])[0]]


@given(st.integers(0, 2000), st.integers(8, 200))
def test_windows_tile_a_text_with_context_on_both_sides(length, size):
    found = windows(5, 5 + length, size)
    assert [row for w in found for row in range(w.keep_start, w.keep_end)] == list(range(5, 5 + length))
    for window in found:
        assert window.end - window.start <= size
        assert window.start == 5 or window.keep_start - window.start >= size // 8
        assert window.end == 5 + length or window.end - window.keep_end >= size // 8


def test_batches_shrink_after_running_out_of_memory_and_lose_nothing():
    def run(batch):
        if len(batch) * (batch[-1].end - batch[-1].start) > 100:
            raise MemoryError
        return [np.arange(window.start, window.end)[:, None] for window in batch]

    budget, scores = TokenBudget(4000), np.zeros((820, 1))
    budget.score(text_windows(range(40, 0, -1), 32), run, scores)
    assert (scores[:, 0] == np.arange(820)).all()
    assert budget.tokens < 200
    with pytest.raises(MemoryError):
        budget.score(text_windows([200], 200), run, scores)


def test_a_result_does_not_depend_on_its_neighbours(shipped, messages):
    alone = [spans_of(shipped, [text])[0] for text in messages]
    assert spans_of(shipped, messages) == alone


@pytest.mark.parametrize("escalate", [0, 1e9], ids=["both", "small"])
@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_torch_and_onnx_agree_on_the_same_weights(messages, escalate, device):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    in_onnx = load_tagger(
        Settings(model="default", device="cpu", tagger=TaggerSettings(escalate_threshold=escalate, threads=1))
    )
    folder = ModelFolder(SHIPPED_MODEL)
    languages = language_identifier(folder, folder.languages)
    in_torch = NativeTagger(folder, device, partial(TorchRunner, device=device), escalate, languages)
    ours, theirs = (
        {(w.position, w.personal) for r in t.tag(messages[::3]) for w in r.words} for t in (in_onnx, in_torch)
    )
    ours, theirs = dict(ours), dict(theirs)
    gaps = np.array([abs(ours.get(word, 0) - theirs.get(word, 0)) for word in ours.keys() | theirs.keys()])
    assert len(gaps) > 1000
    assert gaps.mean() < 0.005
    assert np.quantile(gaps, 0.99) < 0.08


def test_the_large_network_reads_no_text_the_doubtful_ones_or_all_by_profile(messages):
    settings = {"device": "cpu", "tagger": TaggerSettings(escalate_threshold=0.25)}
    fast, some, accurate = (load_tagger(Settings(profile=name, **settings)) for name in ("fast", "default", "accurate"))
    for tagger in (fast, some, accurate):
        assert named(tagger, "Please ask for Maria Santos.") == [("Maria Santos", "PERSON")]
        tagger.tag(messages[::5])
    assert 0 == fast.windows_read["large"] < some.windows_read["large"] < some.windows_read["small"] / 2
    assert accurate.windows_read["large"] >= accurate.windows_read["small"]
    assert (fast.version, accurate.version) == (f"{some.version}-fast", f"{some.version}-accurate")


def test_the_end_of_a_long_text_is_read(shipped):
    assert named(shipped, FILLER * 60 + "Please ask for Maria Santos.") == [("Maria Santos", "PERSON")]


def test_the_default_model_is_small_and_needs_neither_torch_nor_training_code():
    assert sum(file.stat().st_size for file in SHIPPED_MODEL.iterdir()) <= 50_000_000
    script = "import sys, maskwire.cli; maskwire.Anonymizer(device='cpu').mask('hi Ann'); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "onnxruntime" in modules
    assert not {"torch", "flair", "transformers", "maskwire.training"} & set(modules)


def test_a_damaged_or_newer_model_is_refused(tmp_path):
    folder = shutil.copytree(SHIPPED_MODEL, tmp_path / "model")
    (folder / "small.safetensors").write_bytes(b"damaged")
    with pytest.raises(SetupError, match="checksum"):
        load_tagger(Settings(model=str(folder), device="cpu"))
    (folder / "manifest.json").write_text(json.dumps({"format": 3}))
    with pytest.raises(SetupError, match="model format 3"):
        load_tagger(Settings(model=str(folder), device="cpu"))
    with pytest.raises(SetupError, match="no model at"):
        load_tagger(Settings(model=str(tmp_path / "nothing"), device="cpu"))


def test_a_hugging_face_model_reads_long_texts_and_follows_the_label_map():
    tagger = load_tagger(
        Settings(
            model=downloaded("dslim/distilbert-NER"),
            device="auto",
            tagger=TaggerSettings(label_map={"LOC": "O"}, threads=1),
        )
    )
    assert named(tagger, FILLER * 30 + "Please ask for Maria Santos in Lisbon.") == [("Maria Santos", "PERSON")]
    english, german = tagger.tag(["Please ask at the desk", "Bitte fragen Sie am Empfang nach dem Schlüssel"])
    assert (english.language, german.language) == ("en", "other")


def test_an_encoder_without_a_trained_head_is_refused():
    with pytest.raises(SetupError, match="not a trained token-classification model"):
        load_tagger(Settings(model=downloaded("sentence-transformers/all-MiniLM-L6-v2"), device="cpu"))


def test_unknown_labels_must_be_mapped():
    with pytest.raises(SetupError, match="PATIENT"):
        TagMap(["O", "B-PATIENT"], {})
    scores = TagMap(["O", "B-PATIENT", "I-PER"], {"PATIENT": "PERSON"}).scores(np.array([[0.2, 0.6, 0.2]], np.float32))
    assert scores[0, [0, 1, -1]] == pytest.approx([0.2, 0.8, 0.75])


def test_crf_marginals_equal_the_sum_over_all_paths():
    from flair.data import Dictionary

    from maskwire.detect.taggers.flair_tagger import marginals

    tags = Dictionary(add_unk=False)
    for tag in ("O", "S-PER", "<START>", "<STOP>"):
        tags.add_item(tag)
    torch.manual_seed(0)
    emissions, transitions = torch.randn(2, 3, 4), torch.randn(4, 4)
    found = marginals(emissions[..., None] + transitions, torch.tensor([3, 2]), tags)
    for text, length in enumerate((3, 2)):
        expected = torch.zeros(length, 4)
        for path in product(range(4), repeat=length):
            moves = sum(transitions[to, origin] for origin, to in zip((2, *path), (*path, 3), strict=True))
            expected[range(length), path] += (moves + emissions[text, range(length), path].sum()).exp()
        assert torch.allclose(found[text, :length], expected / expected.sum(1, keepdim=True), atol=1e-5)


@pytest.mark.parametrize(("driver", "gpu"), [(False, False), (True, False), (True, True)])
def test_the_choice_of_device(monkeypatch, driver, gpu):
    monkeypatch.setattr(devices, "_driver_installed", lambda: driver)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: gpu)
    assert (devices.choose_device("auto"), devices.choose_device("cpu")) == ("cuda" if gpu else "cpu", "cpu")
    if not gpu:
        with pytest.raises(SetupError, match="set to cuda, but"):
            devices.choose_device("cuda")


@pytest.mark.parametrize(("cores", "threads"), [(1, 1), (3, 3), (64, 4)])
def test_threads_follow_the_usable_cores_up_to_four(monkeypatch, cores, threads):
    monkeypatch.setattr(devices, "cpu_count", lambda: cores)
    assert devices.usable_threads() == threads


def test_the_large_network_reads_a_template_once_and_scores_it_the_same(monkeypatch):
    texts = [f"Ravi, your code is {code}" for code in ("482911", "937264", "05")] + ["ravi, your code is 482911"]
    read, runs = LargeRunner._scores, []
    monkeypatch.setattr(LargeRunner, "_scores", lambda *arguments: (runs.append(1), read(*arguments))[1])

    def tag(**tagger):
        runs.clear()
        return load_tagger(Settings(device="cpu", profile="accurate", tagger=tagger)).tag(texts), len(runs)

    (cached, cached_runs), (plain, plain_runs) = tag(), tag(cached_texts=0)
    assert cached == plain
    assert (cached_runs, plain_runs) == (3, 4)
