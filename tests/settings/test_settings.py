import pytest

from helpers import NAMES, maskwire
from maskwire.core.errors import SetupError
from maskwire.kafka.clients import Clients
from maskwire.service.topics import check_names
from maskwire.settings.loading import load_settings, read_secret
from maskwire.settings.model import Settings


@pytest.fixture
def load(tmp_path):
    def from_toml(text, **flags):
        (tmp_path / "maskwire.toml").write_text(text)
        return load_settings(tmp_path / "maskwire.toml", flags)

    return from_toml


def test_flags_beat_variables_which_beat_the_file(load, monkeypatch):
    for name, value in {"GROUP": "v", "OUTPUT": "v", "BATCH__MAX_RECORDS": "7", "KAFKA__SASL_PASSWORD": "hush"}.items():
        monkeypatch.setenv(f"MASKWIRE_{name}", value)
    text = (
        'group = "f"\noutput = "f"\nreview = "f"\n[batch]\nmax_tokens = '
        '9\n[kafka]\nssl.ca.location = "ca"\n"a.b" = true'
    )
    settings = load(text, group="flag", review=None)
    assert (settings.group, settings.output, settings.review) == ("flag", "v", "f")
    assert (settings.batch.max_records, settings.batch.max_tokens) == (7, 9)
    assert settings.kafka == {"ssl.ca.location": "ca", "a.b": "true", "sasl.password": "hush"}
    assert "hush" not in repr(settings)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[fields]\nkeeep = []", "unknown setting fields.keeep"),
        ("[batch]\nmax_records = 0", "batch.max_records"),
        ('[fields]\nkeep = ["a"]\ndrop = ["a"]', "a is listed under two actions"),
        ('[operators]\nPERSN = "keep"', "PERSN, which is no label"),
        ('[operators]\nPERSON = "hash"', "operators.PERSON.kind"),
        ('[detect]\nphone_regions = ["UK"]', "UK is no region"),
        ('start = "yesterday"', "earliest, latest"),
        ("group = ", "not valid TOML"),
    ],
)
def test_a_bad_setting_is_named(load, text, message):
    with pytest.raises(SetupError, match=message):
        load(text)


def test_a_misspelt_variable_stops_the_start_but_those_of_kubernetes_do_not(monkeypatch, caplog):
    for service in ("MASKWIRE", "MASKWIRE_REVIEW", "MASKWIRE_HTTP"):
        for name in ("SERVICE_HOST", "SERVICE_PORT", "SERVICE_PORT_WEB", "PORT", "PORT_80_TCP", "PORT_80_TCP_ADDR"):
            monkeypatch.setenv(f"{service}_{name}", "tcp://10.0.0.1:80" if name in ("PORT", "PORT_80_TCP") else "1")
    assert (load_settings(), caplog.text) == (Settings(), "")
    monkeypatch.setenv("MASKWIRE_GROUPP", "x")
    with pytest.raises(SetupError, match="did you mean MASKWIRE_GROUP"):
        load_settings()


@pytest.mark.parametrize(
    "start", ["2026-03-04T09:00:00Z", "2026-03-04T09:00:00", "2026-03-04T10:00+01:00", "1772614800000"]
)
def test_a_start_time(start):
    assert load_settings(flags={"start": start}).start.timestamp() == 1772614800


def test_a_secret_file_is_found_beside_the_settings_and_loses_its_line_ending(load, tmp_path):
    (tmp_path / "secret").write_bytes(b"0123456789abcdef\r\n")
    assert read_secret(load('secret_file = "secret"')) == b"0123456789abcdef"


@pytest.mark.parametrize("name", ["enable.auto.commit", "isolation.level", "topic.acks", "transactional.id", "no.such"])
def test_a_kafka_property_that_is_unknown_or_would_break_a_promise_is_refused(name):
    with pytest.raises(SetupError, match=name):
        Clients("", {name: "1"}).reader()


def test_topics_need_names_and_roles_of_their_own():
    with pytest.raises(SetupError, match="missing --bootstrap-servers, --group;"):
        check_names(Settings(**NAMES))
    with pytest.raises(SetupError, match="out has two roles"):
        check_names(Settings(**NAMES | {"review": "out"}, bootstrap_servers="x", group="g"))


def test_without_a_secret_the_worker_says_how_to_make_one():
    names = [f"--{name.replace('_', '-')}={topic}" for name, topic in NAMES.items()]
    result = maskwire("run", "--bootstrap-servers=127.0.0.1:1", "--group=g", *names, secret="")
    assert (result.returncode, "openssl rand" in result.stderr) == (2, True)
