"""Three Kafka nodes on loopback, which can be killed and started again with their data."""

import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

LOCAL_KAFKA = Path(__file__).parents[2] / "deploy" / "local-kafka"
NODES = (1, 2, 3)
SESSION_MS = 6000
BROKER_SESSION_MS = 4000
_PROPERTIES = {
    "default.replication.factor": 3,
    "min.insync.replicas": 2,
    "offsets.topic.replication.factor": 3,
    "transaction.state.log.replication.factor": 3,
    "transaction.state.log.min.isr": 2,
    "broker.session.timeout.ms": BROKER_SESSION_MS,
    "broker.heartbeat.interval.ms": 500,
    "group.consumer.session.timeout.ms": SESSION_MS,
    # The default would not fit a small heap.
    "log.cleaner.dedupe.buffer.size": 8 * 2**20,
}


def _free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


class Cluster:
    def __init__(self, folder):
        ports = iter(_free_ports(2 * len(NODES)))
        self._ports = {node: (next(ports), next(ports)) for node in NODES}
        self._folder = folder
        self._running = {}
        self.address = ",".join(f"127.0.0.1:{port}" for port, _ in self._ports.values())

    def start(self, *nodes):
        voters = ",".join(f"{node}@127.0.0.1:{port}" for node, (_, port) in self._ports.items())
        for node in nodes:
            port, controller_port = self._ports[node]
            properties = _PROPERTIES | {
                "node.id": node,
                "controller.quorum.voters": voters,
                "listeners": f"PLAINTEXT://127.0.0.1:{port},CONTROLLER://127.0.0.1:{controller_port}",
            }
            command = [sys.executable, LOCAL_KAFKA, f"--port={port}", "--heap=400M", f"--folder={self._home(node)}"]
            command += ["--cluster-id=bWFza3dpcmUtY2hhb3MtMQ", *(f"--set={k}={v}" for k, v in properties.items())]
            with self._log(node).open("ab") as log:
                self._running[node] = subprocess.Popen(command, stdout=log, stderr=log)

    def kill(self, *nodes):
        processes = [self._running.pop(node) for node in nodes]
        for process in processes:
            process.kill()
        for process in processes:
            process.wait()

    def check(self):
        for node, process in self._running.items():
            if process.poll() is not None:
                raise ChildProcessError(f"broker {node} has exited by itself; see {self._log(node)}")

    def close(self):
        self.kill(*self._running)

    def _home(self, node):
        return self._folder / "brokers" / str(node)

    def _log(self, node):
        return self._folder / f"broker-{node}.log"
