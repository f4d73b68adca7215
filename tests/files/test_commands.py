"""`maskwire mask`, `tag` and `demo`, run as a user runs them."""

import gzip
import json
import subprocess
import sys
import tracemalloc

import pytest
from click.testing import CliRunner

from helpers import SECRET, ScriptedTagger, environment, maskwire
from maskwire.cli import app
from maskwire.core.errors import SetupError

CLEAN = 'first_name,amount,text\nZoë,12.50,"hi Ola, ok"\nwill,3,"two\nlines"\n'
MASKED = 'first_name,amount,text\n<PERSON>,12.50,"hi <PERSON>, ok"\n<PERSON>,3,"two\nlines"\n'
SEMICOLONS = 'first_name;amount;text\nZoë;12.50;hi Ola, ok\nwill;3;"two\nlines"\n'


@pytest.fixture
def mask(tmp_path, monkeypatch):
    monkeypatch.setattr("maskwire.pipeline.masker.load_tagger", lambda *_: ScriptedTagger())

    def run(name, content, *flags, config=""):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        (tmp_path / "config.toml").write_text(config)
        arguments = ["mask", str(tmp_path / name), "--config", str(tmp_path / "config.toml"), *flags]
        return CliRunner().invoke(app, arguments, env={"MASKWIRE_SECRET": SECRET}, catch_exceptions=False)

    return run


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-16-be"),
        CLEAN.encode("cp1252"),
        gzip.compress(CLEAN.encode(), mtime=0),
        SEMICOLONS,
        SEMICOLONS.replace(";", "\t"),
        "sep=;\n" + SEMICOLONS,
        "Export for Ola Berg\n\n" + CLEAN,
        "Export for Ola Berg;;\n;;\n" + SEMICOLONS,
        "Exported by,Ola Berg,\n" + CLEAN,
        "\n" + CLEAN.replace("\nwill", "\n\n,,\nwill") + "\n\n",
        CLEAN.replace("text\n", "text,,\n").replace('"\n', '",,\n'),
    ],
    ids=range(16),
)
def test_csv_as_people_save_it_gives_the_clean_result(mask, content):
    result = mask("events.csv", content)
    assert (result.exit_code, result.stdout) == (0, MASKED)


def test_titles_of_groups_of_columns_are_no_header(mask):
    result = mask("events.csv", "Who,,,What\nn,first_name,amount,text\n1,will,3,hi\0\n")
    assert result.stdout == "n,first_name,amount,text\n1,<PERSON>,3,hi\0\n"


def test_a_bad_row_is_reported_by_number_and_never_printed(mask, caplog):
    result = mask("events.csv", CLEAN + 'a,1,Ingrid,extra\nb,2,fine\nc,3,"Ingrid\n')
    assert (result.exit_code, result.stdout) == (1, MASKED + "<PERSON>,2,fine\n")
    assert [message[:6] for message in caplog.messages if "left out" in message] == ["line 5", "line 7"]
    assert "Ingrid" not in caplog.text


def test_a_first_row_that_is_data_does_not_pass_as_a_header(mask):
    rows = "Ola Berg,+447700900123\nhi,there\n"
    assert "900123" not in mask("events.csv", rows).stdout
    assert mask("events.csv", rows, "--no-header").stdout == "<PERSON> Berg,<PHONE>\nhi,there\n"


def test_masking_makes_no_formula_and_a_dropped_column_goes(mask):
    config = '[operators]\nPERSON = "remove"\n[fields]\ndrop = ["pin"]'
    assert mask("e.csv", "text,pin,amount\nOla =1+1,5,-3\n", config=config).stdout == "text,amount\n' =1+1,-3\n"


def test_plain_text_keeps_its_lines(mask):
    assert (
        mask("notes.txt", "hi Ola\r\n\r\nperhaps or maybe".encode("utf-16")).stdout
        == "hi <PERSON>\n\n<PERSON> or <PERSON>\n"
    )


def test_a_bad_json_line_is_reported_by_number(mask, caplog):
    result = mask("events.jsonl", '{"text": "Ola"}\n\n{"text": "Ingrid\n[1.50]')
    assert (result.exit_code, result.stdout) == (1, '{"text":"<PERSON>"}\n[1.50]\n')
    assert "line 3 is left out" in caplog.text
    assert "Ingrid" not in caplog.text


@pytest.mark.parametrize(
    ("content", "cause"), [(b"PK\x03\x04xl", "workbook"), (b"{\n}", "several lines"), (b"\xff\xfe{\0}", "UTF-16")]
)
def test_a_file_that_cannot_be_read_names_the_cause(mask, content, cause):
    with pytest.raises(SetupError, match=cause):
        mask("events.json", content)


@pytest.mark.parametrize(
    "content",
    [
        '[{"text": "Ola", "n": 1.50}, [1e5], "Ola"]',
        '\n[\n  {\n    "text": "Ola",\n    "n": 1.50\n  },\n  [1e5],\n\n  "Ola"\n]\n\n',
        '[{"text": "Ola", "n": 1.50},\r\n[1e5],\r\n"Ola"]'.encode("utf-16"),
    ],
    ids=["one-line", "indented", "windows"],
)
def test_a_json_array_comes_out_as_an_array(mask, content):
    result = mask("events.json", content)
    assert (result.exit_code, result.stdout) == (0, '[{"text":"<PERSON>","n":1.50},[1e5],"<PERSON>"]\n')


def test_an_array_may_be_longer_than_the_limit_on_one_event(mask, caplog):
    events = [{"n": n, "text": "Ola " * (40 if n == 70 else 1)} for n in range(900)]
    result = mask("events.json", json.dumps(events), config="limits.max_bytes = 100")
    assert [event["n"] for event in json.loads(result.stdout)] == [n for n in range(900) if n != 70]
    assert (result.exit_code, "element 71 is left out" in caplog.text) == (1, True)


@pytest.mark.parametrize(("content", "printed"), [("[]", "[]\n"), ("[ ]\n", "[]\n"), ("[1]\n[2]\n", "[1]\n[2]\n")])
def test_empty_arrays_and_lines_that_are_arrays(mask, content, printed):
    assert mask("events.json", content).stdout == printed


@pytest.mark.parametrize("content", ['[{"a": 1}, {"a"', '[{"a": 1}', '[{"a": 1},]', '[\n{"a": 1}]\n[2]'])
def test_an_array_that_is_broken_is_refused(mask, content):
    with pytest.raises(SetupError, match="no complete JSON array: element 2"):
        mask("events.json", content)


@pytest.mark.parametrize("name", ["big.jsonl.gz", "big.txt.gz", "big.csv.gz", "big.json.gz"])
def test_a_giant_line_is_refused_without_being_held(mask, caplog, name):
    start = b'["' if name == "big.json.gz" else b""
    content = gzip.compress(start, 1) + gzip.compress(b"a" * 2**20, 1) * 200 + gzip.compress(b'\n"Ola"\n')
    tracemalloc.start()
    try:
        message = mask(name, content).stdout + caplog.text
        assert "<PERSON>" in message
    except SetupError as error:
        message = str(error)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert ("limits.max_bytes" in message, peak < 60 * 2**20) == (True, True)


def test_no_command_overwrites_its_input(tmp_path):
    (data := tmp_path / "x.jsonl").write_text(content := '{"id": "a", "text": "hi", "spans": []}\n')
    (link := tmp_path / "link.html").symlink_to(data)
    for report in (data, link):
        result = maskwire("evaluate", data, "--report", report)
        assert (result.returncode, "would overwrite the input" in result.stderr) == (2, True)
    with data.open("ab") as output:
        command = [sys.executable, "-m", "maskwire", "mask", data]
        appending = subprocess.run(command, stdout=output, stderr=subprocess.PIPE, env=environment())
    assert (appending.returncode, b"which is the input" in appending.stderr, data.read_text()) == (2, True, content)


def test_explain_names_what_made_each_span(mask):
    result = mask("e.jsonl", '{"pin": 1, "text": "Ola ola a@example.org \\u001b[2J"}', "--explain")
    rows = [line.split()[:2] for line in result.stderr.splitlines()[2:]]
    assert rows == [["PERSON", "model"], ["PERSON", "mention"], ["EMAIL", "email"], ["pin:", "SECRET,"]]
    assert "\x1b[2J" not in result.stderr


def test_tag_prints_spans_risk_and_route():
    lines = [
        {"id": "a", "text": "😀 mail amy@example.org"},
        {"id": 2},
        {"id": 3, "text": "Γεια σου κόσμε"},
        {"id": 4, "text": ""},
    ]
    result = maskwire("tag", stdin="\n".join(map(json.dumps, lines)).encode())
    first, second, empty = map(json.loads, result.stdout.splitlines())
    assert (first["id"], first["spans"], first["route"]) == ("a", [[7, 22, "EMAIL", 1.0]], "publish")
    assert (second["id"], second["risk"], second["route"]) == (3, 1.0, "review")
    assert empty == {"id": 4, "spans": [], "risk": 0, "route": "publish", "language": "und"}
    assert (result.returncode, "line 2 is left out" in result.stderr) == (1, True)


def test_the_demo_shows_all_three_outcomes():
    result = maskwire("demo")
    after = "\n".join(line for line in result.stdout.splitlines() if line.startswith("after"))
    assert result.returncode == 0, result.stderr
    assert ("Amara" in result.stdout, "Amara" in after, "Hi <PERSON>, <SECRET>" in after) == (True, False, True)
    assert result.stdout.endswith("12 published, 1 held, 1 dead-letter (1 not-json)\n")
