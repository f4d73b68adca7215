"""Drives the review page in headless Chromium."""

import json
from contextlib import contextmanager

from playwright.sync_api import expect

from real_kafka import header, wait_for

PATIENCE_MS = 60_000
expect.set_options(timeout=PATIENCE_MS)


@contextmanager
def signed_in(browser, service, session=None):
    """Fails the test on a script error, a refusal under the content policy, or a request to elsewhere."""
    with browser.new_context(viewport={"width": 1366, "height": 650}) as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        requests, faults = [], []
        context.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        if session:
            page.add_init_script(f"sessionStorage.setItem('maskwire-session', {session!r})")
        page.goto(f"{service.url}/#token={service.token}")
        expect(page.locator("#app")).to_be_visible()
        yield page
    assert faults == []
    assert [url for url in requests if not url.startswith(f"{service.url}/") or service.token in url] == []


def api(page, service, path, /, **body):
    """What a second reviewer does, without taking a share of the queue."""
    headers = {"Authorization": f"Bearer {service.token}", "Maskwire-Session": "one"}
    method = "POST" if body else "GET"
    return page.request.fetch(f"{service.url}/api/{path}", method=method, headers=headers, data=body or None).json()


def hold(stage, page, *texts):
    """Returns the source of the message that is open once all have reached the page."""
    rows = page.locator("#message-list li")
    before = rows.count()
    stage.produce({"text": texts[0]})
    expect(rows).to_have_count(before + 1)
    stage.produce(*({"text": text} for text in texts[1:]))
    expect(rows).to_have_count(before + len(texts))
    return page.locator("#message-facts b").inner_text()


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def remove_proposed_spans(page):
    """And the doubts, so that no test depends on what the model found."""
    while page.locator("#fields .text").locator("mark, .doubtful").count():
        press(page, "n", "x")
    press(page, "Escape")


def ready(page, name):
    button = page.get_by_role("button", name=name, exact=True)
    expect(button).to_be_enabled()
    return button


def published(stage, source):
    def records():
        return [record for record in stage.read(stage.output) if header(record, "source") == source]

    return wait_for(records, "the release")


def is_verdict(request):
    return request.url.endswith("/verdict")


def published_text(stage, source):
    [record] = published(stage, source)
    return json.loads(record.value())["text"]


def box_of(page, word):
    """Where the word stands in the open message."""
    return page.locator("#fields .text").evaluate(
        """(text, word) => {
            const nodes = document.createTreeWalker(text, NodeFilter.SHOW_TEXT);
            while (!nodes.nextNode().data.includes(word));
            const range = new Range();
            range.setStart(nodes.currentNode, nodes.currentNode.data.indexOf(word));
            range.setEnd(nodes.currentNode, range.startOffset + word.length);
            return range.getBoundingClientRect().toJSON();
        }""",
        word,
    )


def drag_over(page, word, lead=-1):
    """From `lead` pixels before the word."""
    box = box_of(page, word)
    page.mouse.move(box["left"] - lead, box["top"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(box["right"] - 1, box["top"] + box["height"] / 2, steps=3)
    page.mouse.up()
