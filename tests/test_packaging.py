"""The package as users get it: from a git URL, in a new environment, away from the checkout."""

import json
import shutil
import subprocess
import sys

import pytest

from brokers import free_port
from helpers import FIXTURES, ROOT, downloaded, environment
from real_kafka import Running, wait_for
from schemas import AVRO_EVENT, JSON_EVENT, PROTO_EVENT, Serde

PINNED = ("--constraint", ROOT / "constraints.txt")


def run(*command, cwd, stdin=""):
    done = subprocess.run(command, cwd=cwd, env=environment(), input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    source = tmp_path_factory.mktemp("source")
    for name in run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).is_file():
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, source / name)
    run("git", "init", "-q", cwd=source)
    run("git", "add", "-A", cwd=source)
    run("git", "-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "-qm", "test", cwd=source)
    return f"git+file://localhost{source.as_posix()}"


@pytest.fixture
def install(url, tmp_path):
    """Installs the package with one extra into this test's environment, and gives a way to run its command."""

    def installed(extra="", *options):
        pip = [sys.executable, "-m", "pip", "--python", "env/bin/python"]
        run(*pip, "install", "-q", "--no-compile", *options, f"maskwire[{extra}] @ {url}", cwd=tmp_path)
        return lambda *arguments, stdin="": run("env/bin/maskwire", *arguments, cwd=tmp_path, stdin=stdin)

    run(sys.executable, "-m", "venv", "--without-pip", "env", cwd=tmp_path)
    yield installed
    shutil.rmtree(tmp_path / "env")


def test_the_base_install_runs_the_demo_without_torch(install, tmp_path):
    # Without the constraints, since users get the newest release of each dependency.
    assert "12 published" in install()("demo")
    assert not list(tmp_path.glob("env/lib/*/site-packages/torch"))


def test_the_registry_extra_alone_reads_every_format(install, stage, registry):
    events = {"avro": AVRO_EVENT, "json": JSON_EVENT, "protobuf": PROTO_EVENT}
    values = [Serde(registry.url, kind).write(event) for kind, event in events.items()]
    source = {"schemaType": "PROTOBUF", "schema": 'syntax = "proto3"; message Sms { string text = 1; }'}
    registry.has_compiler = False
    values.append(b"\0" + registry.register("source", source)["id"].to_bytes(4) + b"\0\n\2ok")
    stage.create(stage.input)
    stage.produce(*values)
    said = install("registry")(*stage.flags("--dry-run", "--registry-url", registry.url, "--threshold", 1))
    assert said == "dry run: 4 published, 0 held, 0 dead-letter\n"


def test_the_faust_extra_alone_counts_the_output(install, stage, tmp_path):
    install("faust")
    stage.create(stage.input)
    stage.produce({"text": "write to ola@example.org"})
    stage.drain(profile="fast")
    flags = [*stage.flags()[1:5], "--output", stage.output, "--port", str(port := free_port())]
    stats = stage.keep(Running([tmp_path / "env/bin/maskwire", "stats", *flags], tmp_path / "log", environment()))
    wait_for(lambda: '"EMAIL"' in stats.get(f"http://127.0.0.1:{port}/api/stats")[1], "the count")


@pytest.mark.timeout(1200)
def test_the_gpu_extra_alone_runs_a_torch_model_and_the_flair_extra_trains(install, tmp_path):
    """The second extra includes the first, so one environment serves both, and torch is installed once."""
    message = json.dumps({"text": "Please ask for Maria Santos", "spans": [[15, 27, "PERSON"]]}) + "\n"
    tagged = install("gpu", *PINNED)("tag", "--model", downloaded("dslim/distilbert-NER"), stdin=message)
    assert [span[:3] for span in json.loads(tagged)["spans"]] == [[15, 27, "PERSON"]]

    maskwire = install("flair", *PINNED)
    assert "PERSON" in maskwire("tag", "--model", FIXTURES / "flair-1.pt", stdin='{"text": "ask Ravi the blorp now"}')
    (tmp_path / "data.jsonl").write_text(message * 20)
    (tmp_path / "recipe.toml").write_text(
        'sources = [{ name = "own" }]\n'
        "large = { examples = 16, learning_rate = 1e-5 }\nsmall = { examples = 16, learning_rate = 1e-5 }"
    )
    maskwire("train", "recipe.toml", "--data", "data.jsonl", "--output", "model", "--device", "cpu")
    assert "PERSON" in maskwire("tag", "--model", "model", stdin=message)
