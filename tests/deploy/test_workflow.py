"""The GitHub workflow, and the script that it runs Compose with. A stand-in takes Docker's place."""

import subprocess
import sys

import pytest
import yaml

from deploy.rendering import ROOT, compose, tool
from helpers import environment

WORKFLOW = ROOT / ".github" / "workflows" / "checks.yml"
DOCKER = """#!/bin/sh
echo "$*" >> "$0.calls"
case "$*" in
  info) exit "$INFO_STATUS" ;;
  *" up "*) env > "$0.variables" ;;
  *producer*) cat > /dev/null ;;
  *consumer*) echo "$PUBLISHED" ;;
esac
"""


def test_actionlint_finds_nothing():
    assert tool("actionlint", WORKFLOW) == ""


def test_the_workflow_leaves_out_only_the_tests_that_need_the_evaluation_data():
    def collected(**variables):
        command = [sys.executable, "-m", "pytest", "--collect-only", "-q", "tests/service/test_worker.py"]
        env = environment(**{"PYTEST_ADDOPTS": ""} | variables)
        listed = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True, check=True).stdout
        return {line.partition("::")[2] for line in listed.splitlines()}

    left_out = collected() - collected(**yaml.safe_load(WORKFLOW.read_text())["env"])
    assert left_out == {"test_real_messages_get_the_routes_that_tag_prints"}


@pytest.fixture
def script(tmp_path):
    """Runs deploy/test-compose, and gives its result and the calls of Compose."""
    for name, text in {"docker": DOCKER, "curl": "#!/bin/sh\n"}.items():
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)

    def run(*arguments, **variables):
        env = environment(**{"PATH": f"{tmp_path}:{environment()['PATH']}", "INFO_STATUS": "0"} | variables)
        done = subprocess.run([ROOT / "deploy" / "test-compose", *arguments], env=env, capture_output=True, text=True)
        return done, (tmp_path / "docker.calls").read_text().splitlines()[1:]

    return run


@pytest.mark.parametrize("status", [0, 3])
def test_a_command_gets_composes_kafka_which_is_removed_afterwards(script, tmp_path, status):
    done, calls = script("kafka", "sh", "-c", f"echo $MASKWIRE_TEST_KAFKA; exit {status}")
    variables = (line.partition("=") for line in (tmp_path / "docker.variables").read_text().splitlines())
    services = compose(**{name: value for name, _, value in variables if name.startswith(("MASKWIRE_", "GRAFANA_"))})
    [port] = services["kafka"]["ports"]
    assert (done.returncode, done.stdout) == (status, f"{port['host_ip']}:{port['published']}\n")
    assert calls[0].endswith(" up --detach --wait kafka")
    assert calls[-1].endswith(" down --volumes")
    assert all("--project-name maskwire-test " in call for call in calls), "a user's own volumes would be deleted"


@pytest.mark.parametrize(("text", "status"), [("write to <EMAIL>", 0), ("write to ola@example.org", 1)])
def test_the_smoke_test_passes_only_on_a_masked_event(script, text, status):
    done, calls = script("smoke", PUBLISHED=f'{{"text":"{text}"}}')
    assert done.returncode == status
    assert calls[-1].endswith(" down --volumes")


def test_without_an_engine_it_says_so(script):
    done, calls = script("smoke", INFO_STATUS="1")
    assert (done.returncode, calls) == (2, [])
    assert "needs a Docker engine" in done.stderr
