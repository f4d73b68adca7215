"""The review page in headless Chromium, over a real worker, service and broker."""

import json
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from helpers import unavailable
from real_kafka import Stage, header, wait_for

PATIENCE_MS = 60_000
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        unavailable("the review page's test needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def stage(browser, kafka, tmp_path_factory):
    """One worker for all tests, which holds every message."""
    with Stage(kafka, tmp_path_factory.mktemp("page")) as made:
        made.create(made.input, made.output, made.review, made.dead)
        made.start("--threshold", 0)
        yield made


@pytest.fixture(scope="module")
def service(stage):
    return stage.serve_review()


@pytest.fixture
def page(browser, service):
    """Signed in. Fails the test on a script error, a refusal under the content policy, or a request to elsewhere."""
    with browser.new_context() as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        requests, faults = [], []
        context.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.goto(f"{service.url}/#token={service.token}")
        expect(page.locator("#app")).to_be_visible()
        yield page
        for item in api(page, service, "items")["items"]:
            api(page, service, f"items/{item['id']}/verdict", action="drop")
    assert faults == []
    assert [url for url in requests if not url.startswith(f"{service.url}/") or service.token in url] == []


def api(page, service, path, **body):
    """What a second reviewer does."""
    headers = {"Authorization": f"Bearer {service.token}"}
    method = "POST" if body else "GET"
    return page.request.fetch(f"{service.url}/api/{path}", method=method, headers=headers, data=body or None).json()


def hold(stage, page, *texts):
    """Returns the source of the message that is open once all have reached the page."""
    rows = page.locator("#message-list li")
    before = rows.count()
    stage.produce(*({"text": text} for text in texts))
    expect(rows).to_have_count(before + len(texts))
    return page.locator("#message-facts b").inner_text()


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def remove_proposed_spans(page):
    """So that no test depends on what the model found."""
    while page.locator("#fields .text mark").count():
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


# No model takes "them" for a name. Code points, UTF-16 units and visible characters each give it another offset.
WITH_EMOJI = "🚲 👩‍🔧 so ask them about the spare keys"
START = WITH_EMOJI.index("them")
CORRECTION = {"action": "correct", "fields": [{"index": 0, "spans": [[START, START + 4, "PERSON"]]}]}
CORRECTED = WITH_EMOJI.replace("them", "<PERSON>")


def test_a_message_corrected_by_keyboard_is_published_once(stage, page):
    source = hold(stage, page, WITH_EMOJI)
    remove_proposed_spans(page)
    press(page, *["ArrowRight"] * 5, "Shift+ArrowRight", "1")
    expect(page.locator("#preview")).to_contain_text("so ask <PERSON> the spare keys")
    press(page, "u", "Shift+ArrowLeft", "1")

    assert hold(stage, page, "this one comes in during the edit") == source
    expect(page.locator("#selection")).to_have_text("Mask them as")
    expect(page.locator("#preview")).to_contain_text(CORRECTED)
    expect(page.locator("#verdicts .primary")).to_be_enabled()
    with page.expect_request(is_verdict) as verdict:
        press(page, "a")
    assert verdict.value.post_data_json == CORRECTION

    published(stage, source)
    expect(page.locator("#fields .text")).to_have_text("this one comes in during the edit")
    [record] = published(stage, source)
    assert json.loads(record.value()) == {"text": CORRECTED}
    assert header(record, "released") == "correct"


def test_the_mouse_gives_the_same_offsets(stage, page):
    source = hold(stage, page, WITH_EMOJI)
    remove_proposed_spans(page)
    box = page.locator("#fields .text").evaluate(
        """text => {
            const nodes = document.createTreeWalker(text, NodeFilter.SHOW_TEXT);
            while (!nodes.nextNode().data.includes("them"));
            const word = new Range();
            word.setStart(nodes.currentNode, nodes.currentNode.data.indexOf("them"));
            word.setEnd(nodes.currentNode, word.startOffset + 4);
            return word.getBoundingClientRect().toJSON();
        }"""
    )
    page.mouse.move(box["left"] + 1, box["top"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(box["right"] - 1, box["top"] + box["height"] / 2, steps=3)
    page.mouse.up()
    page.get_by_role("button", name="PERSON").click()
    with page.expect_request(is_verdict) as verdict:
        page.locator("#verdicts .primary").click()
    assert verdict.value.post_data_json == CORRECTION
    assert [json.loads(record.value()) for record in published(stage, source)] == [{"text": CORRECTED}]


def test_markup_stays_text_and_invisible_characters_are_named(stage, page):
    markup = '<img src=x onerror="document.title=1"><script>document.title=2</script> is it <u>so</u>'
    hold(stage, page, f"{markup} \u202eor\u200b not")
    remove_proposed_spans(page)
    for place in ("#message-list", "#fields"):
        expect(page.locator(place)).to_contain_text(markup)
        assert "\u202e" not in page.locator(place).text_content()
    expect(page.locator("#preview")).to_contain_text("is it <u>so</u>")
    expect(page.locator("main").locator("img, script, u")).to_have_count(0)
    names = page.locator("#fields .invisible").evaluate_all("all => all.map(each => each.dataset.name)")
    assert names == ["U+202E", "U+200B"]


def test_a_held_key_or_a_double_click_decides_one_message(stage, page):
    hold(stage, page, "the first of three", "the second of three", "the third of three")
    verdicts = []
    page.on("request", lambda request: is_verdict(request) and verdicts.append(request.url))
    text = page.locator("#fields .text")

    drop = ready(page, "Drop")
    page.keyboard.down("d")
    expect(text).to_have_text("the second of three")
    ready(page, "Drop")
    page.keyboard.down("d")
    page.keyboard.up("d")

    drop.click()
    expect(text).to_have_text("the third of three")
    ready(page, "Drop")
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)

    press(page, "f")
    expect(page.get_by_role("button", name="Held")).to_have_attribute("aria-pressed", "true")
    expect(text).to_have_text("the third of three")
    assert len(verdicts) == 2


def test_the_slower_reviewer_is_told_who_was_first(stage, service, page):
    hold(stage, page, "two people look at this", "and then at that")
    first = api(page, service, "items")["items"][0]
    verdict = api(page, service, f"items/{first['id']}/verdict", action="drop")
    expect(page.locator("#waiting-count")).to_have_text("1")
    ready(page, "Approve").click()
    expect(page.locator("#notice")).to_contain_text(f"{verdict['by']} was first, and dropped it")
    expect(page.locator("#fields .text")).to_have_text("and then at that")


def test_a_wording_is_approved_with_one_more_slot_and_withdrawn(stage, service, page):
    source = hold(
        stage, page, *(f"your order is ready to collect, just show code {n}" for n in (482913, 771204, 90355))
    )
    press(page, "v")
    expect(page.locator("#group-facts")).to_contain_text("3 messages")
    expect(page.locator("#examples")).to_contain_text("482913")
    words = page.locator("#wording .readable").all_inner_texts()
    press(page, *["ArrowRight"] * (words.index("ready") + 1), "1")
    expect(page.locator("#wording .readable")).to_have_text([word for word in words if word != "ready"])
    ready(page, "Approve wording")
    press(page, "a")
    expect(page.locator("#notice")).to_contain_text("released 3 messages")
    [record] = published(stage, source)
    text = json.loads(record.value())["text"]
    assert "is <PERSON> to collect" in text and "482913" not in text

    press(page, "v")
    expect(page.locator("#approved-wording")).to_contain_text("is PERSON to collect")
    ready(page, "Withdraw")
    press(page, "w")
    expect(page.get_by_text("No wording is approved.")).to_be_visible()
    assert api(page, service, "wordings") == {"wordings": []}
    press(page, "v")
    expect(page.get_by_text("Nothing is waiting.")).to_be_visible()


def test_signing_out_and_in(service, page):
    assert page.url == f"{service.url}/"
    page.get_by_role("button", name="Sign out").click()
    field = page.get_by_label("Review token")
    field.fill("not the token")
    field.press("Enter")
    expect(page.get_by_text("That token was not accepted.")).to_be_visible()
    expect(page.locator("#app")).to_be_hidden()
    field.fill(service.token)
    field.press("Enter")
    expect(page.locator("#app")).to_be_visible()
    page.reload()
    expect(page.locator("#app")).to_be_visible()
