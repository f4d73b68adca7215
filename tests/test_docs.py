"""The manual's examples are run, and its tables and links checked."""

import re
import tomllib
from pathlib import Path

import pytest

from helpers import NAMES, record
from maskwire.core.records import Topics
from maskwire.pipeline.pipeline import Pipeline
from maskwire.settings.model import Settings
from maskwire.settings.toml import Section

ROOT = Path(__file__).parents[1]
POLICIES = (ROOT / "docs" / "policies.md").read_text("utf-8")
EXAMPLES = re.findall(r"(?:```toml\n([^\0]*?)```\n)?```json\n(.*)\n(.*)\n```", POLICIES)


def published(tagger, config, event):
    settings = Settings(**NAMES | tomllib.loads(config))
    [outcome] = Pipeline(settings, tagger, b"example", Topics({})).process(
        [record(event.encode(), topic=settings.input[0])]
    )
    return outcome.sends[0].value.decode()


@pytest.mark.parametrize(("config", "event", "expected"), EXAMPLES, ids=range(len(EXAMPLES)))
def test_a_policy_example(shipped, config, event, expected):
    assert published(shipped, config, event) == expected


def test_every_policy_example_is_found():
    assert len(EXAMPLES) == POLICIES.count("```json")
    assert sum(bool(config) for config, _, _ in EXAMPLES) == POLICIES.count("```toml")


def test_the_python_example(capsys):
    [code] = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "formats.md").read_text("utf-8"), re.DOTALL)
    exec(code)
    assert "'SECRET': 1" in capsys.readouterr().out


def test_every_setting_is_documented():
    manual = POLICIES + (ROOT / "docs" / "settings.md").read_text("utf-8")
    sections = [Settings, *(kind for kind in Section.__subclasses__() if ".settings." in kind.__module__)]
    names = {name for section in sections for name in section.model_fields} - {"kind"}
    assert [name for name in names if not re.search(rf"\b{name}\b", manual)] == []


@pytest.mark.parametrize(
    "page", [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("models/*/*.md")], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
