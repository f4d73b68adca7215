"""`maskwire compare`, on a file and on a live topic."""

import json
import re

import pytest

from helpers import UNSURE, ScriptedTagger, maskwire
from maskwire.operations.comparison import Comparison, Side
from maskwire.pipeline.masker import Input, Masker
from maskwire.settings.model import Settings

EVENT = {"user": {"pin": 4821, "card": "4111111111111111"}, "items": [{"note": "ask Ola, sunny"}], "seen": {"Ola": 1}}


def compared(old, new, event=EVENT):
    comparison = Comparison(*(Side(Masker(Settings(**own), ScriptedTagger(), b"secret")) for own in (old, new)))
    comparison.add(["line 1"], [Input(event, key=b"user-7", headers=[("trace", b"t1")])])
    return comparison


@pytest.mark.parametrize(
    ("new", "readable", "masked"),
    [
        ({"fields": {"keep": ["user.pin"]}}, ["user.pin"], []),
        ({"operators": {"CARD": "partial"}}, ["user.card"], []),
        ({"operators": {"PERSON": "keep"}}, ["items.note", "seen.* (the key)"], []),
        (
            {"detect": {"allow": ["Ola"], "deny": {"PERSON": ["sunny"]}}},
            ["items.note", "seen.* (the key)"],
            ["items.note"],
        ),
        ({"fields": {"drop": ["items"]}}, [], ["items.note"]),
        ({"keys": {"action": "keep"}, "headers": {"keep": ["*"]}}, ["(key)", "(header) trace"], []),
    ],
)
def test_each_change_is_found_in_its_field_and_reversed_the_other_way(new, readable, masked):
    def paths(comparison, change):
        return [path for kind, path in comparison.findings if kind == f"becomes {change}"]

    forth, back = compared({}, new), compared(new, {})
    assert (paths(forth, "readable"), paths(forth, "masked")) == (readable, masked)
    assert (paths(back, "masked"), paths(back, "readable")) == (readable, masked)


def test_another_operator_or_another_route_is_a_change_too():
    assert list(compared({}, {"operators": {"SECRET": "pseudonym"}}).findings) == [
        ("is replaced differently", "user.pin")
    ]
    assert compared({}, {"unsure": {"action": "mask-and-review"}}, {"text": UNSURE}).routes == {
        ("held", "published"): 1
    }
    assert not compared({}, {"fields": {"keep": ["nothing"]}}).differs


def test_on_a_file_it_exits_as_diff_does_and_prints_values_only_if_asked(tmp_path):
    (events := tmp_path / "events.jsonl").write_text(json.dumps({"pin": 4821, "status": "sent"}))
    (old := tmp_path / "old.toml").write_text("")
    (new := tmp_path / "new.toml").write_text('fields = { keep = ["pin"], drop = ["status"] }')
    runs = [[old, old], [old, new], [old, new, "--show-values"], [old, tmp_path / "missing.toml"]]
    same, changed, shown, broken = (maskwire("compare", events, "--config", a, "--against", *b) for a, *b in runs)
    assert [run.returncode for run in (same, changed, shown, broken)] == [0, 1, 1, 2]
    assert re.search(r"BECOMES READABLE.*\npin +1 +line 1.*BECOMES MASKED.*\nstatus ", changed.stdout, re.DOTALL)
    assert "4821" not in changed.stdout + changed.stderr and "new: 4821" in shown.stdout


def test_on_the_live_topic_it_compares_a_new_threshold_and_joins_no_group(stage):
    stage.create(stage.input, partitions=2)
    stage.produce(*({"text": "see you soon", "pin": 4821} for _ in range(30)), key=b"user-7")
    (new := stage.folder / "new.toml").write_text('unsure.threshold = 0\nkeys.action = "keep"')
    done = maskwire("compare", *stage.flags("--against", new, "--sample", 10)[1:])
    assert done.returncode == 1, done.stderr
    assert re.search(rf"\(key\) +10 +{stage.input}:\d:20, ", done.stdout)
    assert "held: 0 before, 10 after" in done.stdout
    assert stage.committed() == [-1001, -1001]
