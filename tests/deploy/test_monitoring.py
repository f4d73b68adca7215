"""The alert rules, their runbook and the dashboard."""

import json
import re
from collections import defaultdict
from typing import get_args

import pytest
import yaml

from deploy.rendering import CHART, HERE, ROOT, tool
from helpers import UNSURE, make_pipeline, record, unavailable
from maskwire.cli import app
from maskwire.core.records import Outcome, Route
from maskwire.pipeline.formats.verdicts import Action
from maskwire.service.hold_cap import HoldCap
from maskwire.service.metrics import InputObserver, Metrics

ALERTS = CHART / "files" / "alerts.yml"
RULES = [rule for group in yaml.safe_load(ALERTS.read_text())["groups"] for rule in group["rules"]]
ALERT_NAMES = [rule["alert"] for rule in RULES if "alert" in rule]
DASHBOARD = json.loads((CHART / "files" / "dashboard.json").read_text())
TARGETS = [target for panel in DASHBOARD["panels"] for target in panel.get("targets", ())]
RUNBOOK = (ROOT / "docs" / "runbook.md").read_text()
# Each query, with the text that names labels of its result.
QUERIES = [(rule["expr"], str(rule.get("annotations", ""))) for rule in RULES]
QUERIES += [(target["expr"], target.get("legendFormat", "")) for target in TARGETS]
SELECTOR = re.compile(r"([\w:]+)\{(.*?)\}")
ADDED_BY_PROMETHEUS = {"job", "instance"}


@pytest.fixture(scope="module")
def exported():
    """Each series' name, with the values of each of its labels, once a worker has seen something of everything."""
    metrics = Metrics(["in"])
    values = {"text": "Hi Ola"}, {"text": UNSURE}, {"text": UNSURE}, b"{"
    records = [record(value, offset=offset) for offset, value in enumerate(values)]
    outcomes = HoldCap(make_pipeline().process, 1).handle(records)
    metrics.count_events(list(zip(records, outcomes, strict=True)))
    verdicts = [Outcome(route, [], action=action) for action in get_args(Action) for route in Route]
    metrics.count_verdicts([(records[0], outcome) for outcome in verdicts])
    InputObserver(metrics, None).owns({("in", 0): (0, 0.0)})
    metrics.stage_seconds.labels("commit").observe(0)
    metrics.info.labels("1", "model", "policy", "cpu").set(1)
    found = {name: {} for name in ("up", *(rule["record"] for rule in RULES if "record" in rule))}
    for family in metrics.registry.collect():
        for sample in family.samples:
            labels = found.setdefault(sample.name, defaultdict(set))
            for label, value in sample.labels.items():
                labels[label].add(value)
    if "process_start_time_seconds" not in found:
        unavailable("only Linux has the process's metrics")
    return found


def test_every_metric_label_and_value_that_is_named_exists(exported):
    for query, caption in QUERIES:
        selectors = SELECTOR.findall(query)
        assert selectors and not re.search(r"maskwire|process_", SELECTOR.sub("", query)), f"no job in {query}"
        for name, matchers in selectors:
            assert name in exported, query
            for label, value in re.findall(r'(\w+)[=!]=?"(.*?)"', matchers):
                assert label == "job" or value in exported[name].get(label, ()), query
        known = ADDED_BY_PROMETHEUS.union(*(exported[name] for name, _ in selectors))
        groupings = [set(names.split(", ")) for names in re.findall(r"\b(?:by|on) \((.*?)\)", query)]
        assert set().union(*groupings) <= known, query
        # The outermost grouping comes first, and leaves only its own labels.
        shown = set(re.findall(r"\{\{(?: \$labels\.)?(\w+)", caption))
        assert shown <= (groupings[0] if groupings else known), query


def test_the_rules_are_valid():
    assert f"{len(RULES)} rules found" in tool("promtool", "check", "rules", "--lint-fatal", ALERTS)


def test_each_alert_fires_and_stays_quiet_when_it_should():
    files = sorted(HERE.glob("alert_cases*.yml"))
    tool("promtool", "test", "rules", *files)
    tests = [test for file in files for test in yaml.safe_load(file.read_text())["tests"]]
    tried = {(case["alertname"], "exp_alerts" in case) for test in tests for case in test["alert_rule_test"]}
    assert tried == {(name, fires) for name in ALERT_NAMES for fires in (True, False)}


def test_each_alert_links_to_its_runbook_entry():
    changes = ["A policy change", "A model change", "A backfill"]
    assert sorted(re.findall(r"^## (.*)", RUNBOOK, re.MULTILINE)) == sorted([*ALERT_NAMES, *changes])
    links = [rule["annotations"]["runbook_url"] for rule in RULES if "alert" in rule]
    assert links == [f"docs/runbook.md#{name.lower()}" for name in ALERT_NAMES]


def test_the_runbook_names_real_commands():
    assert {"status"} <= set(re.findall(r"`maskwire (\w+)", RUNBOOK)) <= app.commands.keys()


def test_the_runbook_quotes_real_messages():
    packages = (ROOT / "worker" / "maskwire" / name for name in ("kafka", "stream", "service"))
    source = "".join(path.read_text() for package in packages for path in package.glob("*.py"))
    first_cells = "".join(re.findall(r"^\| (.*?) \|", RUNBOOK.partition("\n## ")[2], re.MULTILINE))
    quoted = re.findall(r"`(.*?)`", first_cells)
    assert quoted and [text for text in quoted if text not in source] == []


def test_the_dashboards_queries_are_valid(tmp_path):
    queries = [target["expr"].replace("$__rate_interval", "1m") for target in TARGETS]
    rules = [{"record": f"query_{number}", "expr": query} for number, query in enumerate(queries)]
    (tmp_path / "rules.yml").write_text(yaml.safe_dump({"groups": [{"name": "dashboard", "rules": rules}]}))
    assert f"{len(TARGETS)} rules found" in tool("promtool", "check", "rules", tmp_path / "rules.yml")
