"""The chart's worker and review page on real Kafka, started as the chart renders them, though in no container."""

import re
import sys
from urllib.error import URLError
from urllib.request import ProxyHandler, build_opener

from brokers import free_port
from deploy.rendering import LEAST, launch_pod, manifests
from helpers import SECRET, environment
from real_kafka import Running, wait_for

SECRETS = {"pseudonyms": {"secret": SECRET}, "reviewers": {"token": "a-token-that-only-the-tests-use"}}


def get(port, path):
    try:
        with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}{path}", timeout=30) as answer:
            return answer.read().decode() or "ok"
    except URLError:
        return None


def start_pod(stage, objects, workload):
    """On loopback and a free port. Returns once its probes pass."""
    root, port = stage.folder / workload[1], free_port()
    launch = launch_pod(objects, workload, SECRETS, root)
    arguments = [re.sub(r"port=\d+", f"port={port}", a).replace("0.0.0.0", "127.0.0.1") for a in launch.arguments]
    env = environment(**launch.variables, MASKWIRE_HTTP_HOST="127.0.0.1", TMPDIR=f"{root}/tmp", HOME=f"{root}/tmp")
    pod = Running([sys.executable, "-m", "maskwire", *arguments], root / "log", env)
    stage.workers.append(pod)
    [container] = objects[workload]["spec"]["template"]["spec"]["containers"]
    paths = [container[f"{kind}Probe"]["httpGet"]["path"] for kind in ("startup", "readiness", "liveness")]
    wait_for(lambda: pod.process.poll() is not None or get(port, paths[0]), "the start-up probe")
    assert all(get(port, path) for path in paths), pod.log
    return pod


def test_the_pods_start_pass_their_probes_and_stop(stage):
    values = (
        f"kafka.bootstrapServers={stage.address},kafka.group={stage.group},topics.input={{{stage.input}}}",
        f"topics.output={stage.output},topics.review={stage.review},topics.deadLetter={stage.dead},topics.create=true",
        "review.enabled=true,review.existingSecret=reviewers",
    )
    objects = manifests(*LEAST, *(f"--set={value}" for value in values))
    stage.create(stage.input)
    stage.produce({"email": "ola@example.org"})
    worker = start_pod(stage, objects, ("StatefulSet", "maskwire"))
    page = start_pod(stage, objects, ("Deployment", "maskwire-review"))
    stage.wait_until_drained()
    assert [message.value() for message in stage.read(stage.output)] == [b'{"email":"<EMAIL>"}']
    page.stop()
    worker.stop()
