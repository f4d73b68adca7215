"""The image, built and run. `make image-test` runs this file, whose name keeps it out of `make test`."""

import json
import os

import pytest

from helpers import SECRET, environment
from image.engines import build_image, output
from real_kafka import Running
from schemas import AVRO_EVENT, MASKED_TEXT, Serde

TARGET = os.environ.get("MASKWIRE_TEST_IMAGE", "cpu")
pytestmark = pytest.mark.timeout(3600)


@pytest.fixture(scope="module")
def image():
    with build_image(TARGET) as built:
        yield built


def test_it_runs_as_its_own_user(image):
    assert output(*image.command(entrypoint="id")).startswith("uid=10001(maskwire) gid=10001(maskwire)")


def test_its_worker_masks_json_and_avro_and_stops_on_sigterm(image, stage, registry):
    avro = Serde(registry.url, "avro")
    stage.create(stage.input)
    stage.produce({"text": "Please ask Maria Santos to write to ola@example.org"}, avro.write(AVRO_EVENT))
    flags = stage.flags("--create-topics", "--registry-url", registry.url, "--threshold", 1, "--device", "cpu")
    worker = stage.keep(Running(image.command(*flags, MASKWIRE_SECRET=SECRET), stage.folder / "log", environment()))
    stage.workers.append(worker)
    try:
        stage.wait_until_drained()
    finally:
        if worker.process.poll() is None:
            image.terminate(worker.process)
    assert worker.process.wait(30) == 0
    assert stage.members() == []
    plain, framed = (message.value() for message in stage.read(stage.output))
    assert json.loads(plain) == {"text": "Please ask <PERSON> to write to <EMAIL>"}
    assert avro.read(framed)["text"] == MASKED_TEXT
    assert stage.read(stage.dead) == []


def test_it_has_the_signer_for_amazon_msk(image):
    script = "from aws_msk_iam_sasl_signer.MSKAuthTokenProvider import generate_auth_token as f; print(f.__name__)"
    assert output(*image.command("-c", script, entrypoint="python")) == "generate_auth_token"


if TARGET == "gpu":

    def test_torch_has_cuda_and_looks_for_the_driver_where_gke_mounts_it(image):
        script = "import os, torch; print(torch.backends.cuda.is_built(), *os.environ['LD_LIBRARY_PATH'].split(':'))"
        built, *folders = output(*image.command("-c", script, entrypoint="python")).split()
        assert built == "True"
        assert "/usr/local/nvidia/lib64" in folders
