import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from playwright.sync_api import sync_playwright

from brokers import broker_address
from helpers import unavailable
from local_registry import LocalRegistry
from maskwire.detect.taggers.loading import load_tagger
from maskwire.settings.model import Settings, TaggerSettings
from real_kafka import Stage

# On a busy machine, torch's threads spend their time waiting for each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")
settings.register_profile(
    "seeded", derandomize=True, max_examples=200, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "shared" in item.fixturenames:
            item.add_marker(pytest.mark.evaluation_data)


@pytest.fixture(autouse=True)
def no_settings_from_outside(monkeypatch):
    for name in list(os.environ):
        if name.startswith("MASKWIRE_") and not name.startswith("MASKWIRE_TEST_"):
            monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def shipped():
    return load_tagger(Settings(model="default", device="cpu", tagger=TaggerSettings(threads=1)))


@pytest.fixture(scope="session")
def shared():
    folder = os.environ.get("MASKWIRE_TEST_SHARED")
    if not folder or not Path(folder, "data", "eval").is_dir():
        unavailable("set MASKWIRE_TEST_SHARED to the folder that holds the evaluation data")
    return Path(folder)


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    with broker_address(tmp_path_factory.mktemp("kafka") / "log") as address:
        yield address


@pytest.fixture
def stage(kafka, tmp_path):
    """Fresh topic and group names on the real broker."""
    with Stage(kafka, tmp_path) as made:
        yield made


@pytest.fixture
def registry():
    with LocalRegistry() as server:
        yield server


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        unavailable("the tests of pages need chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)
