"""The short form of the campaign, and the parts that decide what it does and whether it passed."""

import json
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from chaos.checker import Findings
from chaos.faults import KINDS, schedule
from chaos.report import failures
from chaos.rig import Stop
from chaos.tracing import story
from helpers import unavailable

SHORT = ["kill-in-batch", "freeze", "sigterm", "coordinator", "lost-groups", "memory", "poison"]


@pytest.mark.timeout(600)
def test_a_short_campaign_on_three_brokers(tmp_path):
    if not (shutil.which("java") and shutil.which("mvn")):
        unavailable("three local brokers need Java 17 and Maven")
    folder = tmp_path / "campaign"
    command = [sys.executable, Path(__file__).with_name("campaign.py"), "--folder", folder, "--events", "2000"]
    command += ["--rate", "20", "--tagger-timeout", "60", "--faults", str(len(SHORT)), "--kinds", *SHORT]
    with subprocess.Popen(command) as campaign:
        try:
            assert campaign.wait() == 0
        finally:
            campaign.terminate()
    report = json.loads((folder / "report.json").read_text())
    assert report["counts"] == dict.fromkeys(Findings._fields, 0)
    assert report["planted_in_input"] > report["events"] >= 2000
    assert all(report["outcomes"].values())
    assert set(report["recovery"]) == set(SHORT)
    assert report["recovery"]["freeze"]["worst_seconds"] > 0
    assert any(stop["backlog"] for stop in report["sigterms"])
    first = story(folder, "events:0:0")
    assert {"on_assign", "delivered", "offsets sent", "committed"} <= {note["what"] for note in first}
    assert all(note["generation"] > 0 and note["member"] for note in first if note["what"] == "offsets sent")


def test_the_seed_decides_the_order_of_faults_and_every_kind_has_its_share():
    full = schedule(list(KINDS), 50, seed=1)
    assert full == schedule(list(KINDS), 50, seed=1) != schedule(list(KINDS), 50, seed=2)
    assert Counter(full) == {name: kind.share for name, kind in KINDS.items()}
    assert set(schedule(list(KINDS), len(KINDS), seed=1)) == set(KINDS)


def test_any_finding_crash_or_bad_exit_on_sigterm_is_a_failure():
    clean = Findings([], [], [], [], [])
    assert failures(clean, [Stop(0, 9.9, 5)], []) == []
    assert len(failures(clean, [Stop(1, 0.5, 5), Stop(0, 10.1, 5)], ["worker.log"])) == 3
    for name in Findings._fields:
        assert len(failures(clean._replace(**{name: ["in:0:7"]}), [], [])) == 1
