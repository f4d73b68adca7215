"""Finds or starts a real Kafka broker."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from confluent_kafka import KafkaException, Producer
from confluent_kafka.admin import AdminClient

from helpers import unavailable

IMAGE = "apache/kafka:4.2.1"
LOCAL_KAFKA = Path(__file__).parents[1] / "deploy" / "local-kafka"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def has_docker():
    return bool(shutil.which("docker")) and subprocess.run(["docker", "info"], capture_output=True).returncode == 0


@contextmanager
def broker_address(log_path):
    if given := os.environ.get("MASKWIRE_TEST_KAFKA"):
        wait_for_groups(given)
        yield given
        return
    port = free_port()
    if has_docker():
        command = _docker_command(port)
    elif shutil.which("java") and shutil.which("mvn"):
        command = [sys.executable, LOCAL_KAFKA, "--port", str(port)]
    else:
        unavailable("real Kafka needs MASKWIRE_TEST_KAFKA, a Docker engine, or Java 17 with Maven")
    with log_path.open("wb") as log, subprocess.Popen(command, stdout=log, stderr=log) as broker:
        try:
            wait_until_ready(f"127.0.0.1:{port}", broker, log_path)
            wait_for_groups(f"127.0.0.1:{port}")
            yield f"127.0.0.1:{port}"
        finally:
            broker.terminate()


@contextmanager
def guarded_broker(name, protocol, properties, log_path):
    """Gives the addresses of a plaintext listener, for the test's own clients, and of a listener that has a login."""
    if not (shutil.which("java") and shutil.which("mvn")):
        unavailable("a broker with a login needs Java 17 and Maven")
    ports = set()
    while len(ports) < 3:
        ports.add(free_port())
    plain, guarded, controller = (f"127.0.0.1:{port}" for port in ports)
    listeners = f"PLAINTEXT://{plain},{name}://{guarded}"
    network = {
        "listeners": f"{listeners},CONTROLLER://{controller}",
        "advertised.listeners": listeners,
        "controller.quorum.voters": f"1@{controller}",
        "listener.security.protocol.map": f"PLAINTEXT:PLAINTEXT,{name}:{protocol},CONTROLLER:PLAINTEXT",
    }
    command = [sys.executable, LOCAL_KAFKA, "--port", plain.rpartition(":")[2]]
    command += [f"--set={key}={value}" for key, value in (network | properties).items()]
    with log_path.open("wb") as log, subprocess.Popen(command, stdout=log, stderr=log) as process:
        try:
            wait_until_ready(plain, process, log_path)
            yield plain, guarded
        finally:
            process.terminate()


def _docker_command(port):
    properties = {
        "NODE_ID": 1,
        "PROCESS_ROLES": "broker,controller",
        "LISTENERS": f"PLAINTEXT://:{port},CONTROLLER://:9093",
        "ADVERTISED_LISTENERS": f"PLAINTEXT://127.0.0.1:{port}",
        "CONTROLLER_LISTENER_NAMES": "CONTROLLER",
        "LISTENER_SECURITY_PROTOCOL_MAP": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT",
        "CONTROLLER_QUORUM_VOTERS": "1@localhost:9093",
        "AUTO_CREATE_TOPICS_ENABLE": "false",
        "OFFSETS_TOPIC_REPLICATION_FACTOR": 1,
        "TRANSACTION_STATE_LOG_REPLICATION_FACTOR": 1,
        "TRANSACTION_STATE_LOG_MIN_ISR": 1,
        "TRANSACTION_ABORT_TIMED_OUT_TRANSACTION_CLEANUP_INTERVAL_MS": 1000,
        "GROUP_INITIAL_REBALANCE_DELAY_MS": 0,
    }
    variables = [f"--env=KAFKA_{name}={value}" for name, value in properties.items()]
    return ["docker", "run", "--rm", f"--publish=127.0.0.1:{port}:{port}", *variables, IMAGE]


def wait_until_ready(address, broker, log_path):
    producer = Producer({"bootstrap.servers": address, "transactional.id": "readiness", "log_level": 0})
    deadline = time.monotonic() + 240
    while broker.poll() is None and time.monotonic() < deadline:
        try:
            return producer.init_transactions(1)
        except KafkaException:
            time.sleep(0.1)
    raise RuntimeError(f"Kafka did not start:\n{log_path.read_text()[-3000:]}")


def wait_for_groups(address):
    """A new broker makes its offsets topic when it is first asked about a group, and refuses until that is loaded."""
    admin = AdminClient({"bootstrap.servers": address, "log_level": 0})
    # Consecutive last characters give a group in each of the topic's 50 partitions.
    groups = [f"readiness-{chr(code)}" for code in range(ord("A"), ord("A") + 50)]
    deadline = time.monotonic() + 60
    while groups:
        assert time.monotonic() < deadline, f"Kafka at {address} serves no groups"
        answers = admin.describe_consumer_groups(groups, request_timeout=10)
        groups = [group for group, answer in answers.items() if answer.exception()]
        time.sleep(0.1)
