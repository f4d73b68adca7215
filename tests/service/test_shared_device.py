"""Several processes that feed one owner of the device, here the CPU."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from helpers import NAMES, SECRET, record
from maskwire.core.errors import WorkerError
from maskwire.core.records import Topics
from maskwire.detect.taggers import torch_runner
from maskwire.detect.taggers.folder import shipped_model
from maskwire.detect.taggers.loading import native_tagger
from maskwire.pipeline.pipeline import Pipeline
from maskwire.service.processes import DeviceOwner, open_pipelines
from maskwire.settings.model import Settings
from reviewing import messages

SETTINGS = Settings(**NAMES, device="cpu", profile="accurate", unsure={"action": "mask-and-review"})
RECORDS = [record({"text": text}, offset=offset) for offset, text in enumerate(messages(60))]


def in_torch():
    return native_tagger(shipped_model(), SETTINGS, "cpu", partial(torch_runner.TorchRunner, device="cpu"))


def values_of(pipeline, records):
    return [outcome.sends[0].value for outcome in pipeline.process(records)]


def test_feeders_give_the_results_of_one_process_and_stop_if_the_owner_dies():
    expected = values_of(Pipeline(SETTINGS, in_torch(), SECRET.encode(), Topics({})), RECORDS)
    owner = DeviceOwner(SETTINGS, "cpu")
    [owners_process] = multiprocessing.active_children()
    with open_pipelines(SETTINGS, 3, SECRET.encode(), Topics({}), owner) as feeders, ThreadPoolExecutor(3) as threads:
        parts = threads.map(values_of, feeders, (RECORDS[:20], RECORDS[20:40], RECORDS[40:]))
        assert [value for part in parts for value in part] == expected
        assert owner.work_done()["windows"] >= 2 * len(RECORDS)
        owners_process.kill()
        with pytest.raises(WorkerError, match="fails on every text"):
            feeders[0].process(RECORDS[:2])


def test_a_gpu_sees_few_shapes_whatever_the_batches(monkeypatch):
    shapes, budget_for = set(), torch_runner.budget_for
    monkeypatch.setattr(torch_runner, "budget_for", lambda _: budget_for("cuda"))
    tagger = native_tagger(
        shipped_model(), Settings(profile="fast"), "cpu", partial(torch_runner.TorchRunner, device="cpu")
    )
    to_device = torch_runner.to_device
    monkeypatch.setattr(
        torch_runner, "to_device", lambda array, device: shapes.add(array.shape[:2]) or to_device(array, device)
    )
    for count in range(1, 200, 7):
        tagger.tag(["word " * (1 + (count * number) % 150) for number in range(count)])
    assert 4 < len({shape for shape in shapes if len(shape) == 2}) <= 12
