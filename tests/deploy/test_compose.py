"""The compose file, as Compose reads it, and the Dockerfile that it builds."""

import re
import shutil
import tomllib
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import yaml

from brokers import IMAGE
from deploy.rendering import CHART, COMPOSE, ROOT, Launch, compose, parse_command, tool
from helpers import SECRET

SECRETS = {"MASKWIRE_SECRET": SECRET, "MASKWIRE_REVIEW_TOKEN": "a-token-for-the-tests", "GRAFANA_PASSWORD": "hush"}
DOCKERFILE = (ROOT / "deploy" / "Dockerfile").read_text()
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())


@pytest.fixture(scope="module")
def services():
    return compose(**SECRETS)


def mounts(service):
    return {mount["target"]: Path(mount["source"]) for mount in service.get("volumes", ()) if mount["type"] == "bind"}


@pytest.mark.parametrize("missing", SECRETS)
def test_no_secret_has_a_default(missing):
    assert missing in compose(fails=True, **{name: value for name, value in SECRETS.items() if name != missing})


def test_ports_are_published_on_loopback_alone(services):
    ports = {name: [port.get("host_ip") for port in service.get("ports", ())] for name, service in services.items()}
    assert {name: hosts for name, hosts in ports.items() if hosts} == {
        name: ["127.0.0.1"] for name in ("kafka", "review", "prometheus", "grafana")
    }


def test_every_mounted_file_exists(services):
    assert [path for service in services.values() for path in mounts(service).values() if not path.is_file()] == []


@pytest.mark.parametrize(("name", "port_option"), [("worker", "http_port"), ("review", "port")])
def test_the_commands_take_their_settings(services, name, port_option, monkeypatch, caplog):
    service = services[name]
    variables = {key: str(mounts(service).get(value, value)) for key, value in service["environment"].items()}
    settings = Launch(service["command"], variables).settings(monkeypatch, caplog)
    options = parse_command(service["command"])
    assert f"//{settings.bootstrap_servers}," in services["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"]
    assert f"--topic={','.join(settings.input)}" in services["input-topic"]["command"]
    assert f"//127.0.0.1:{options[port_option]}/" in service["healthcheck"]["test"][-1]
    assert (settings.review_token is not None) == (name == "review")
    assert not settings.instance and not options.get("instance"), "replicas that share a name fence each other"
    assert service["read_only"] and service["tmpfs"] == ["/tmp"]


def test_kafka_is_the_tested_version(services):
    assert services["kafka"]["image"] == services["input-topic"]["image"] == IMAGE


def test_prometheus_finds_the_workers_and_the_rules(services, tmp_path):
    for target, source in mounts(services["prometheus"]).items():
        shutil.copy(source, tmp_path / Path(target).relative_to("/etc/prometheus"))
    assert "1 rule files found" in tool("promtool", "check", "config", tmp_path / "prometheus.yml")
    [job] = yaml.safe_load((tmp_path / "prometheus.yml").read_text())["scrape_configs"]
    [lookup] = job["dns_sd_configs"]
    assert f"--http-port={lookup['port']}" in services[lookup["names"][0]]["command"]
    assert set(re.findall(r'job="(.*?)"', (tmp_path / "alerts.yml").read_text())) == {job["job_name"]}


def test_grafana_finds_prometheus_and_the_dashboard(services):
    [source] = yaml.safe_load((COMPOSE / "grafana" / "datasources.yml").read_text())["datasources"]
    url = urlsplit(source["url"])
    assert services[url.hostname]["ports"][0]["target"] == url.port
    [provider] = yaml.safe_load((COMPOSE / "grafana" / "dashboards.yml").read_text())["providers"]
    dashboard = mounts(services["grafana"])[f"{provider['options']['path']}/maskwire.json"]
    assert dashboard.samefile(CHART / "files" / "dashboard.json")


def test_the_gpu_file_changes_the_worker_alone(services):
    changed = compose("compose.gpu.yaml", **SECRETS)
    assert [name for name in services if changed[name] != services[name]] == ["worker"]
    assert changed["worker"]["deploy"]["resources"]["reservations"]["devices"][0]["capabilities"] == ["gpu"]
    for build, target in ((services["worker"]["build"], "cpu"), (changed["worker"]["build"], "gpu")):
        assert build["target"] == target
        assert f" AS {target}\n" in Path(build["context"], build["dockerfile"]).read_text()


def test_the_build_is_sent_what_the_wheel_needs_and_no_more():
    wheel = PROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]
    needed = [*wheel["packages"], *wheel["force-include"], PROJECT["project"]["readme"]]
    patterns = [line for line in (ROOT / ".dockerignore").read_text().splitlines() if not line.startswith("#")]
    assert patterns[0] == "*"
    assert {pattern[1:] for pattern in patterns if pattern.startswith("!")} == {
        *(Path(path).parts[0] for path in needed),
        *("pyproject.toml", "constraints.txt", "LICENSE"),
    }


def test_the_images_install_known_extras_at_pinned_versions():
    extras = {extra for names in re.findall(r"EXTRAS=(.*)", DOCKERFILE) for extra in names.split(",")}
    assert {"gpu"} <= extras <= PROJECT["project"]["optional-dependencies"].keys()
    assert DOCKERFILE.count("pip install") == DOCKERFILE.count("pip install --constraint /opt/constraints.txt")
