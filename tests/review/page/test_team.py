"""The review page with several reviewers, audits, a proxy and a broker that goes away."""

import json
import signal
import subprocess
import sys
import threading
import urllib.request
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from playwright.sync_api import expect

from brokers import LOCAL_KAFKA, free_port, wait_until_ready
from browsing import drag_over, hold, is_verdict, press, published, ready, remove_proposed_spans, signed_in
from real_kafka import Stage, header, wait_for
from reviewing import Api, messages


def test_two_reviewers_on_two_instances_clear_200_items_and_seldom_meet(browser, stage):
    stage.create(stage.input, stage.output, stage.review, stage.dead, partitions=2)
    stage.produce(*({"text": text} for text in messages(200)))
    stage.start("--threshold", 0)
    services = [stage.serve_review(), stage.serve_review()]
    Api(services[0]).wait_for_items(200)
    statuses = [Counter(), Counter()]
    with signed_in(browser, services[0]) as one, signed_in(browser, services[1]) as other:
        for page, counts in zip((one, other), statuses, strict=True):
            page.on("response", lambda answer, counts=counts: is_verdict(answer) and counts.update([answer.status]))

        def work():
            for page in (one, other):
                press(page, "j" if page.locator("#message-gone").is_visible() else "a")
            return sum(counts[200] for counts in statuses) == 200

        wait_for(work, "the queue to be cleared", 300)
    assert sum(counts[409] for counts in statuses) < 10
    assert min(counts[200] for counts in statuses) > 60
    records = wait_for(lambda: len(found := stage.read(stage.output)) >= 200 and found, "the releases")
    assert len({header(record, "source") for record in records}) == len(records) == 200


def test_an_audit_counts_a_birth_date_a_leak_that_is_dropped_and_one_in_another_field(browser, stage):
    stage.create(stage.input, stage.output, stage.review, stage.dead)
    stage.start("--threshold", 1, queue__audit_share=1)
    service = stage.serve_review()
    with signed_in(browser, service) as page:
        for leaks, (label, verdict) in enumerate([("DATE", "Approve as corrected"), ("PERSON", "Drop")], 1):
            hold(stage, page, "it was the same as before")
            drag_over(page, "same")
            page.get_by_role("button", name=label).click()
            ready(page, verdict).click()
            expect(page.locator("#leak-rate")).to_contain_text(f"{leaks} of {leaks} audit")
        stage.produce({"status": "delivered", "attempts": 3})
        expect(page.locator("#preview")).to_contain_text('"attempts": 3')
        press(page, "l")
        ready(page, "Record the leak").click()
        expect(page.locator("#leak-rate")).to_contain_text("3 of 3 audits in 7 days (95% interval")


def test_a_login_through_a_proxy_and_the_log_of_who_saw_what(browser, stage):
    stage.create(stage.input, stage.output, stage.review, stage.dead)
    stage.start("--threshold", 0)
    service = stage.serve_review(review_user_header="X-User", review_trusted_proxies="127.0.0.1")

    class Proxy(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0))) or None
            request = urllib.request.Request(
                service.url + self.path.removeprefix("/review"), body, {**self.headers, "X-User": "ana"}
            )
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as answer:
                self.send_response(answer.status)
                self.send_header("Content-Type", answer.headers["Content-Type"])
                self.end_headers()
                self.wfile.write(answer.read())

        do_POST = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy, browser.new_context() as context:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        page = context.new_page()
        page.goto(f"http://127.0.0.1:{proxy.server_port}/review/")
        expect(page.locator("#user")).to_have_text("ana")
        source = hold(stage, page, "the marmalade is in the shed")
        ready(page, "Approve").click()
        published(stage, source)
        proxy.shutdown()
    assert json.loads(stage.read(f"{stage.review}.verdicts")[0].value())["by"] == "ana"
    assert Api(service, Authorization="Bearer wrong").call("GET", "/api/items")[0] == 401
    lines = [line for line in map(json.loads, service.log.splitlines()) if line["logger"] == "maskwire.access"]
    seen = {(line["event"], line["user"], *line.get("sources", ())) for line in lines}
    assert seen == {("list", "ana", source), ("preview", "ana", source), ("failed-login", None)}
    assert "marmalade" not in service.log


def test_a_verdict_during_a_broker_outage_is_released_once(browser, tmp_path):
    address = f"127.0.0.1:{free_port()}"
    command = [sys.executable, LOCAL_KAFKA, "--port", address.partition(":")[2], "--folder", tmp_path / "kafka"]

    def start():
        with (tmp_path / "kafka.log").open("ab") as log:
            broker = subprocess.Popen(command, stdout=log, stderr=log)
        brokers.append(broker)
        wait_until_ready(address, broker, tmp_path / "kafka.log")

    brokers = []
    try:
        start()
        with Stage(address, tmp_path) as stage:
            stage.create(stage.input, stage.output, stage.review, stage.dead)
            stage.start("--threshold", 0)
            with signed_in(browser, stage.serve_review()) as page:
                source = hold(stage, page, "decided while the broker is away")
                remove_proposed_spans(page)
                approve = page.locator("#verdicts .primary")
                expect(approve).to_be_enabled()
                brokers[0].send_signal(signal.SIGTERM)
                brokers[0].wait(60)
                approve.click()
                expect(approve).to_be_disabled()
                start()

                def decided():
                    if not page.locator("#message").is_visible():
                        return True
                    return press(page, "a")

                wait_for(decided, "the verdict to be taken")
                expect(page.locator("#notice")).to_contain_text(f"ed {source}")
                assert len(published(stage, source)) == 1
    finally:
        for broker in brokers:
            broker.terminate()
            broker.wait(60)
