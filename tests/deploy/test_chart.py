"""The Helm chart, as Helm renders it and as the real settings loader reads the result."""

import re
import subprocess
import tomllib

import pytest
import yaml

from deploy.rendering import CHART, LEAST, MOST, ROOT, launch_pod, manifests, parse_command, tool
from helpers import SECRET
from maskwire.kafka.clients import Clients
from maskwire.review.page.login import Logins
from maskwire.settings.loading import read_secret

WORKER, REVIEW = ("StatefulSet", "maskwire"), ("Deployment", "maskwire-review")
ONE_TOKEN = ("--set=review.enabled=true,review.existingSecret=reviewers",)
TOKEN = "a-token-that-only-the-tests-use"


@pytest.fixture(scope="module")
def secrets(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls")
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -keyout key -out crt"
    subprocess.run(request.split(), cwd=folder, check=True, capture_output=True)
    certificate, key = (folder / "crt").read_text(), (folder / "key").read_text()
    return {
        "pseudonyms": {"secret": SECRET},
        "kafka-ca": {"ca.crt": certificate},
        "kafka-client": {"tls.crt": certificate, "tls.key": key},
        "kafka-user": {"username": "worker", "password": "hush"},
        "reviewers": {"token": TOKEN, "tokens": f"night shift:{TOKEN}\n"},
    }


def pod_of(objects, workload):
    return objects[workload]["spec"]["template"]["spec"]


@pytest.mark.parametrize("values", [LEAST, MOST], ids=["least", "most"])
def test_lint(values):
    assert "0 chart(s) failed" in tool("helm", "lint", "--strict", CHART, *values)


def test_the_chart_has_the_packages_version():
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
    assert chart["appVersion"] == tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]


def test_the_least_values_need_no_operator(secrets, tmp_path, monkeypatch, caplog):
    objects = manifests(*LEAST)
    assert {kind for kind, _ in objects} == {"ConfigMap", "PodDisruptionBudget", "Service", "StatefulSet"}
    settings = launch_pod(objects, WORKER, secrets, tmp_path).settings(monkeypatch, caplog)
    assert (settings.input, settings.dead_letter, settings.device, settings.kafka) == (("sms",), "sms.dead", "cpu", {})
    assert read_secret(settings) == SECRET.encode()
    assert pod_of(objects, WORKER)["containers"][0]["image"].endswith("-cpu")


def test_every_value_reaches_the_worker(secrets, tmp_path, monkeypatch, caplog):
    launch = launch_pod(manifests(*MOST), WORKER, secrets, tmp_path)
    settings, flags = launch.settings(monkeypatch, caplog), parse_command(launch.arguments)
    assert (settings.input, settings.device, settings.queue.on_expiry) == (("sms", "chat"), "cuda", "drop")
    assert settings.batch.max_tokens == 1_000_000
    assert settings.detect.allow_file.read_text() == "Maskwire\n"
    assert (flags["instance"], flags["processes"], flags["create_topics"]) == ("data.maskwire-0", 3, True)
    # A command run in the pod with the worker's instance name would fence the worker.
    assert (settings.instance, settings.http_port) == (None, None)
    assert (settings.kafka["security.protocol"], settings.kafka["sasl.password"]) == ("sasl_ssl", "hush")
    # librdkafka checks the properties and loads the certificates. It is given no broker to call.
    Clients("", settings.kafka).admin(print)


@pytest.mark.parametrize(
    ("values", "protocol"),
    [
        ("kafka.tls.enabled=true", "ssl"),
        ("kafka.sasl.mechanism=PLAIN,kafka.sasl.existingSecret=kafka-user", "sasl_plaintext"),
    ],
)
def test_tls_or_sasl_alone(secrets, tmp_path, values, protocol):
    launch = launch_pod(manifests(*LEAST, f"--set={values}"), WORKER, secrets, tmp_path)
    assert launch.variables["MASKWIRE_KAFKA__SECURITY_PROTOCOL"] == protocol


def test_the_review_page_with_one_token(secrets, tmp_path, monkeypatch, caplog):
    objects = manifests(*LEAST, *ONE_TOKEN)
    settings = launch_pod(objects, REVIEW, secrets, tmp_path).settings(monkeypatch, caplog)
    assert Logins(settings).by_token(f"Bearer {TOKEN}")
    assert "Ingress" not in {kind for kind, _ in objects}


def test_the_review_page_with_a_file_of_tokens_beside_gpu_workers(secrets, tmp_path, monkeypatch, caplog):
    objects = manifests(*MOST)
    settings = launch_pod(objects, REVIEW, secrets, tmp_path).settings(monkeypatch, caplog)
    assert Logins(settings).by_token(f"Bearer {TOKEN}") == "night shift"
    assert settings.device == "cpu"
    assert "nvidia.com/gpu" not in str(pod_of(objects, REVIEW))
    assert "reviewers" not in str(pod_of(objects, WORKER))
    assert pod_of(objects, WORKER)["containers"][0]["resources"]["limits"]["nvidia.com/gpu"] == 1
    [worker] = pod_of(objects, WORKER)["containers"]
    assert f"--processes={worker['resources']['requests']['cpu'] - 2}" in worker["args"]


@pytest.mark.parametrize(("workload", "port_flag"), [(WORKER, "--http-port"), (REVIEW, "--port")])
def test_a_pod_is_confined_and_probed(workload, port_flag):
    pod = pod_of(manifests(*MOST), workload)
    [container] = pod["containers"]
    [user] = set(re.findall(r"^USER (\d+)", (ROOT / "deploy" / "Dockerfile").read_text(), re.MULTILINE))
    assert pod["securityContext"]["runAsUser"] == int(user) != 0
    assert pod["enableServiceLinks"] is False
    assert container["securityContext"]["readOnlyRootFilesystem"]
    assert {"name": "tmp", "mountPath": "/tmp"} in container["volumeMounts"]
    [port] = container["ports"]
    assert f"{port_flag}={port['containerPort']}" in container["args"]
    assert {container[f"{kind}Probe"]["httpGet"]["port"] for kind in ("startup", "readiness", "liveness")} == {"http"}
    assert container["livenessProbe"]["httpGet"]["path"] == "/healthz"


def test_each_selector_finds_its_own_pods_alone():
    objects = manifests(*MOST)
    pods = {name: objects[kind, name]["spec"]["template"]["metadata"]["labels"] for kind, name in (WORKER, REVIEW)}
    selectors = {key: item["spec"]["selector"] for key, item in objects.items() if "selector" in item.get("spec", {})}
    assert {kind for kind, _ in selectors} >= {"PodDisruptionBudget", "PodMonitor", "Service"}
    for (_, name), selector in selectors.items():
        wanted = selector.get("matchLabels", selector).items()
        assert [owner for owner, labels in pods.items() if wanted <= labels.items()] == [name]


def test_keda_scales_on_each_input_up_to_the_partitions(secrets):
    objects = manifests(*MOST)
    scaled = objects["ScaledObject", "maskwire"]["spec"]
    assert (scaled["scaleTargetRef"]["kind"], scaled["scaleTargetRef"]["name"]) == WORKER
    assert "replicas" not in objects[WORKER]["spec"], "an upgrade would undo KEDA's choice"
    assert scaled["maxReplicaCount"] == 6
    assert [trigger["metadata"]["topic"] for trigger in scaled["triggers"]] == ["sms", "chat"]
    for trigger in scaled["triggers"]:
        expected = {"lagThreshold": "1000000", "activationLagThreshold": "0", "sasl": "scram_sha512", "tls": "enable"}
        assert trigger["metadata"].items() >= expected.items()
        references = objects["TriggerAuthentication", trigger["authenticationRef"]["name"]]["spec"]["secretTargetRef"]
        given = {reference["parameter"] for reference in references if reference["key"] in secrets[reference["name"]]}
        assert given == {"username", "password", "ca", "cert", "key"}


def test_a_new_policy_rolls_the_pods():
    before, after = (manifests(*LEAST, *more)[WORKER] for more in ((), ("--set=config=format = 'text'",)))
    assert before["spec"]["template"]["metadata"]["annotations"] != after["spec"]["template"]["metadata"]["annotations"]


def test_a_release_watches_its_own_job(tmp_path):
    objects = manifests(*MOST)
    [endpoint] = objects["PodMonitor", "maskwire"]["spec"]["podMetricsEndpoints"]
    assert {"targetLabel": "job", "replacement": "data/maskwire"} in endpoint["relabelings"]
    groups = objects["PrometheusRule", "maskwire"]["spec"]
    for rule in (rule for group in groups["groups"] for rule in group["rules"]):
        assert set(re.findall(r'job="(.*?)"', rule["expr"])) == {"data/maskwire"}
        assert "record" in rule or rule["annotations"]["runbook_url"].startswith("https://example.org/runbook#")
    (tmp_path / "rules.yml").write_text(yaml.safe_dump(groups))
    assert "SUCCESS" in tool("promtool", "check", "rules", tmp_path / "rules.yml")
    dashboard = objects["ConfigMap", "maskwire-dashboard"]["data"]["maskwire.json"]
    assert dashboard == (CHART / "files" / "dashboard.json").read_text()


def test_the_longest_release_name_fits():
    assert max(len(name) for _, name in manifests(*MOST, release="x" * 53)) <= 63


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ("existingSecret=", "existingSecret"),
        ("worker.replica=3", "replica"),
        ("kafka.tls.caSecret=kafka-ca", "kafka.tls.enabled"),
        ("kafka.sasl.mechanism=PLAIN", "kafka.sasl.existingSecret"),
        ("autoscaling.enabled=true", "autoscaling.partitions"),
        ("autoscaling.enabled=true,autoscaling.partitions=2,autoscaling.minReplicas=3", "autoscaling.minReplicas"),
        ("review.enabled=true", "review.existingSecret"),
        ("review.enabled=true,review.existingSecret=reviewers,review.ingress.host=example.org", "tlsSecret"),
    ],
)
def test_a_wrong_value_is_named(values, named):
    assert named in tool("helm", "template", CHART, *LEAST, f"--set={values}", fails=True)


def test_the_manuals_values_render(secrets, tmp_path, monkeypatch, caplog):
    [values] = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs" / "deploying.md").read_text(), re.DOTALL)
    (tmp_path / "values.yaml").write_text(values)
    objects = manifests("--values", tmp_path / "values.yaml")
    assert launch_pod(objects, WORKER, secrets, tmp_path).settings(monkeypatch, caplog).fields.keep
