"""Every command over TLS and SCRAM, with the settings and exactly the ACLs that docs/security.md gives."""

import json
import re
import sys
import tomllib
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from brokers import free_port
from helpers import SECRET, ScriptedTagger, environment
from maskwire.core.errors import SetupError
from maskwire.kafka.clients import Clients
from maskwire.kafka.cluster import Cluster
from maskwire.operations.check import run_checks
from maskwire.settings.model import Settings
from real_kafka import Running, Stage, header, wait_for

MANUAL = (Path(__file__).parents[2] / "docs" / "security.md").read_text("utf-8")
TOKEN = "a-review-token-that-only-the-tests-use"
UNREADABLE = {"text": "Γεια, είμαι η Όλγα"}


def documented_acls(command, stage):
    names = {"IN": stage.input, "OUT": stage.output, "R": stage.review, "D": stage.dead, "G": stage.group}
    rows = re.findall(r"^\| (?:`(.*)` )?\| (.*) \| (topic|group|transactional id)s? (`.*`) \|$", MANUAL, re.MULTILINE)
    acls, current = [], None
    for named, operations, kind, resources in rows:
        if (current := named or current) == command:
            acls += [
                (
                    operation.replace("Configs", "_configs").upper(),
                    kind.upper().replace(" ", "_"),
                    re.sub("^[A-Z]+", lambda letters: names[letters[0]], resource),
                )
                for operation in operations.split(", ")
                for resource in re.findall("`(.*?)`", resources)
            ]
    assert acls, command
    return acls


class Site(Stage):
    """Topics on the secured broker, and commands that log in to it."""

    def __init__(self, broker, folder):
        super().__init__(broker.admin_address, folder)
        self.broker = broker
        # As a prefix, the group's name must not cover the transactional ids that are named after topics.
        self.group += "-workers"
        self.create(self.input, self.output, self.review, self.dead)

    def login(self, command, without=None):
        """[kafka] settings for a new user with the ACLs of this command."""
        acls = documented_acls(command, self)
        if without:
            acls.remove(without)
        [example] = re.findall(r"```toml\n(.*?)```", MANUAL, re.DOTALL)
        own = {"sasl.username": self.broker.add_user(acls), "sasl.password": self.broker.password}
        return tomllib.loads(example)["kafka"] | own | {"ssl.ca.location": str(self.broker.authority)}

    def launch(self, command, kafka, *more, stdin=None, **variables):
        flags = {"status": ["--group", self.group], "inspect": ["--input", self.input]}.get(command, self.flags()[3:])
        arguments = [*command.split(), "--bootstrap-servers", self.broker.address, *flags, *map(str, more)]
        variables |= {f"kafka__{name.replace('.', '_')}": value for name, value in kafka.items()}
        variables |= {"secret": SECRET, "profile": "fast", "tagger__threads": "1"}
        env = environment(**{f"MASKWIRE_{name.upper()}": value for name, value in variables.items()})
        log_path = self.folder / f"{len(self.workers)}.log"
        self.workers.append(self.keep(Running([sys.executable, "-m", "maskwire", *arguments], log_path, env, stdin)))
        return self.workers[-1]

    def wait_for_output(self, count):
        def published():
            assert all(worker.process.poll() in (None, 0) for worker in self.workers)
            return len(messages := self.read(self.output)) == count and messages

        return wait_for(published, "the output")

    def shows_a_secret(self):
        return any(secret in worker.log for worker in self.workers for secret in (self.broker.password, SECRET, TOKEN))


@pytest.fixture
def site(secured, tmp_path):
    with Site(secured, tmp_path) as made:
        yield made
    assert not made.shows_a_secret()


def finished(command, code=0):
    assert command.process.wait(120) == code, command.log
    return command.log


def ask(port, path, body=None):
    headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"}
    request = urllib.request.Request(f"http://127.0.0.1:{port}/api/{path}", body and json.dumps(body).encode(), headers)
    with urllib.request.urlopen(request, timeout=60) as answer:
        return json.load(answer)


def first_item(page, port):
    assert page.process.poll() is None
    try:
        return next(iter(ask(port, "items")["items"]), None)
    except OSError:
        return None


def test_each_command_works_with_its_own_acls(site):
    site.produce({"text": "see you soon"}, UNREADABLE, {"text": "see you " * 100})
    # With the client's own debugging on, which must not show the password either.
    talkative = {"debug": "security,conf"}
    worker = site.launch("run", site.login("run") | talkative, "--instance", "one", limits__max_bytes="500")
    site.wait_for_output(1)

    port = free_port()
    page = site.launch("review", site.login("review"), "--port", port, review_token=TOKEN)
    check = site.launch("check", site.login("run"), "--instance", "one")
    status = site.launch("status", site.login("status"), "--seconds", 1)
    inspect = site.launch("inspect", site.login("inspect"))
    assert "failures: 0" in finished(check)
    assert re.search(r"^KEEPING UP.*\nmaskwire-\w{8}-one ", finished(status), re.DOTALL)
    assert "3 records" in finished(inspect)

    # The worker goes on under the transactional ids that it had before the check.
    item = wait_for(lambda: first_item(page, port), "the item")
    cleared = {"index": 0, "spans": item["fields"][0]["spans"], "doubtful": []}
    ask(port, f"items/{item['id']}/verdict", {"action": "correct", "fields": [cleared]})
    assert header(site.wait_for_output(2)[1], "released") == "correct"
    ask(port, "wordings", {"topic": site.input, "path": ".text", "parts": [{"text": "see you later"}]})
    worker.wait_for_log("approved wordings in force: 1")
    site.produce({"text": "see you later"})
    site.wait_for_output(3)

    export, replay = (site.launch(command, site.login(command)) for command in ("review export", "replay"))
    [exported] = [line for line in finished(export).splitlines() if '"text"' in line]
    assert "Όλγα" in json.loads(exported)["text"]
    assert "replayed: 1 published" in finished(replay)
    assert header(site.wait_for_output(4)[3], "source") == f"{site.input}:0:2"
    (site.folder / "person.txt").write_text("Όλγα από", "utf-8")
    site.produce({"text": "Γεια, είμαι η Όλγα από το γραφείο"})
    wait_for(lambda: first_item(page, port), "the next item")
    with (site.folder / "person.txt").open() as person:
        assert "waiting items dropped: 1" in finished(site.launch("forget", site.login("forget"), stdin=person))
    worker.stop()
    page.stop()


def test_a_held_event_expires_with_the_same_acls_under_the_new_group_protocol(site):
    site.produce(UNREADABLE)
    worker = site.launch("run", site.login("run") | {"group.protocol": "consumer"}, queue__expire_after_hours="0.0001")
    [released] = site.wait_for_output(1)
    assert header(released, "released") == "expire"
    worker.stop()


def test_check_names_each_acl_that_a_worker_lacks(site, monkeypatch):
    monkeypatch.setattr("maskwire.operations.check.load_tagger", lambda _: ScriptedTagger())

    def failures(acl):
        topics = {"input": site.input, "output": site.output, "review": site.review, "dead_letter": site.dead}
        kafka = site.login("run", without=acl)
        settings = Settings(
            bootstrap_servers=site.broker.address, group=site.group, secret=SECRET, kafka=kafka, **topics
        )
        return [finding.message for finding in run_checks(settings) if finding.level == "FAIL"]

    def assert_named(acls):
        with ThreadPoolExecutor(8) as pool:
            for (operation, _, resource), found in zip(acls, pool.map(failures, acls), strict=True):
                pattern = rf"lacks .*{operation.title().replace('_', '')}.* on .* {re.escape(resource)}[.,] "
                assert [bool(re.search(pattern, message)) for message in found] == [True], (operation, resource, found)

    acls = documented_acls("run", site)
    assert_named([acl for acl in acls if acl[0] == "CREATE"])
    site.create(f"{site.review}.verdicts", retention_ms=-1)
    site.create(f"{site.review}.wordings", cleanup_policy="compact")
    site.create(f"{site.review}.state", partitions=2, cleanup_policy="compact")
    assert_named([acl for acl in acls if acl[0] != "CREATE"])


@pytest.mark.parametrize(
    ("operation", "kind", "resource"),
    [("READ", "TOPIC", "{0.input}"), ("WRITE", "TOPIC", "{0.output}"), ("WRITE", "TRANSACTIONAL_ID", "{0.group}-")],
)
def test_a_worker_that_lacks_an_acl_says_so_and_exits(site, operation, kind, resource):
    site.produce({"text": "see you soon"})
    worker = site.launch("run", site.login("run", without=(operation, kind, resource.format(site))))
    assert worker.process.wait(120) == 2
    assert "authoriz" in worker.log.splitlines()[-1].lower()
    assert site.committed()[0] <= 0


def test_a_wrong_password_and_an_untrusted_certificate_are_told_apart(site):
    login = site.login("run")
    wrong_password = login | {"sasl.password": f"{site.broker.password}-mistyped"}
    untrusted = login | {"ssl.ca.location": str(site.broker.other_authority)}
    attempts = [
        (site.launch(command, kafka), expected)
        for command in ("run", "status")
        for kafka, expected in ((wrong_password, "refused the login"), (untrusted, "is not trusted"))
    ]
    for attempt, expected in attempts:
        [line] = finished(attempt, 2).splitlines()
        assert expected in line


def test_a_certificate_for_another_host_is_not_trusted(site):
    kafka = site.login("status") | {"broker.address.family": "v4"}
    with pytest.raises(SetupError, match="is not trusted"):
        Cluster(
            Clients.of(Settings(bootstrap_servers=site.broker.address.replace("127.0.0.1", "localhost"), kafka=kafka))
        )
