"""Worker processes under a supervisor that restarts them."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

from chaos.cluster import SESSION_MS
from chaos.traffic import FATAL_WORD, INPUT

GROUPS = ("chaos", "review.releases", "review.expiry")
OUTPUT, REVIEW, DEAD = "published", "review", "dead"
SECRET = "the secret of the fault campaign"
TRANSACTION_MS = 10_000
_FAULTY_WORKER = Path(__file__).with_name("faulty_worker.py")
_SECONDS_BETWEEN_STARTS = 2
_ASSIGNED = re.compile(rf"assigned .*\b{INPUT}:\d")
_SETTINGS = """
group = "chaos"
input = "{input}"
output = "{output}"
review = "{review}"
dead_letter = "{dead}"
bootstrap_servers = "{address}"
create_topics = true
device = "cpu"
fields.keep = ["seq"]
limits.max_bytes = 262144
tagger = {{ threads = 1, timeout_seconds = {tagger} }}
queue.expire_after_hours = 0.001

[kafka]
"group.protocol" = "{protocol}"
"transaction.timeout.ms" = {transaction}
"""
# Under the newer protocol, the brokers set these.
_CLASSIC = f'"session.timeout.ms" = {SESSION_MS}\n"heartbeat.interval.ms" = 500\n'


def _compile_late_wakeups(folder):
    library = str(folder / "late_wakeups.so")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, Path(__file__).with_name("late_wakeups.c")], check=True)
    return library


class Worker:
    def __init__(self, instance, command, variables, log):
        self.instance, self.log = instance, log
        self.started = time.monotonic()
        with log.open("wb") as stream:
            self.process = subprocess.Popen(command, stdout=stream, stderr=stream, env=variables)

    @property
    def has_exited(self):
        return self.process.poll() is not None

    def assignments(self):
        """How many times it has been given input partitions."""
        return len(_ASSIGNED.findall(self.log.read_text(errors="replace")))


class Fleet:
    def __init__(self, folder, address, protocol, tagger_seconds, late_wakeups):
        self._preload = {"LD_PRELOAD": _compile_late_wakeups(folder)} if late_wakeups else {}
        self.profile = "fast"
        self.supervised = {}
        self.everyone = []
        self.restarted = []
        self.orders = folder / "orders"
        self.orders.mkdir()
        self._folder = folder
        self._config = folder / "maskwire.toml"
        names = {"input": INPUT, "output": OUTPUT, "review": REVIEW, "dead": DEAD, "address": address}
        times = {"tagger": tagger_seconds, "transaction": TRANSACTION_MS}
        settings = _SETTINGS.format(protocol=protocol, **names, **times)
        self._config.write_text(settings + _CLASSIC * (protocol == "classic"))

    def start(self, instance):
        command = [sys.executable, _FAULTY_WORKER, "run", "--config", self._config]
        command += ["--instance", instance, "--profile", self.profile]
        variables = {name: value for name, value in os.environ.items() if not name.startswith("MASKWIRE_")}
        variables |= {"MASKWIRE_SECRET": SECRET, "CHAOS_ORDERS": str(self.orders), "CHAOS_FATAL_WORD": FATAL_WORD}
        log = self._folder / f"worker-{len(self.everyone):03}-{instance}.log"
        variables |= {"CHAOS_TRACE": str(log.with_suffix(".trace")), **self._preload}
        self.supervised[instance] = Worker(instance, command, variables, log)
        self.everyone.append(self.supervised[instance])

    def supervise(self):
        for worker in list(self.supervised.values()):
            if worker.has_exited and time.monotonic() - worker.started > _SECONDS_BETWEEN_STARTS:
                self.restarted.append(worker)
                self.start(worker.instance)

    def is_at_work(self):
        return all(not worker.has_exited and worker.assignments() for worker in self.supervised.values())

    def taker_of(self, order):
        """The worker that has taken the order, if one has. It is told once."""
        for receipt in self.orders.glob(f"{order}.*"):
            receipt.unlink()
            return next(worker for worker in reversed(self.everyone) if receipt.suffix == f".{worker.process.pid}")
        return None

    def close(self):
        for worker in self.everyone:
            worker.process.kill()
            worker.process.wait()
