"""The review page in headless Chromium, over a real worker, service and broker."""

import json
import re

import pytest
from playwright.sync_api import expect

from browsing import (
    api,
    box_of,
    drag_over,
    hold,
    is_verdict,
    press,
    published,
    published_text,
    ready,
    remove_proposed_spans,
    signed_in,
)
from real_kafka import Stage, header, wait_for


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
    """Every test's page has the same session, so that it has the queue to itself."""
    with signed_in(browser, service, session="one") as page:
        yield page
        for item in api(page, service, "items")["items"]:
            api(page, service, f"items/{item['id']}/verdict", action="drop")


# No model takes "them" for a name. Code points, UTF-16 units and visible characters each give it another offset.
WITH_EMOJI = "🚲 👩‍🔧 so ask them about the spare keys"
START = WITH_EMOJI.index("them")
CORRECTION = {"action": "correct", "fields": [{"index": 0, "spans": [[START, START + 4, "PERSON"]], "doubtful": []}]}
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
    assert verdict.value.post_data_json.items() >= CORRECTION.items()

    published(stage, source)
    expect(page.locator("#fields .text")).to_have_text("this one comes in during the edit")
    [record] = published(stage, source)
    assert json.loads(record.value()) == {"text": CORRECTED}
    assert header(record, "released") == "correct"


def test_the_mouse_gives_the_same_offsets(stage, page):
    source = hold(stage, page, WITH_EMOJI)
    remove_proposed_spans(page)
    drag_over(page, "them")
    page.get_by_role("button", name="PERSON").click()
    with page.expect_request(is_verdict) as verdict:
        page.locator("#verdicts .primary").click()
    assert verdict.value.post_data_json.items() >= CORRECTION.items()
    assert [json.loads(record.value()) for record in published(stage, source)] == [{"text": CORRECTED}]


def test_markup_stays_text_and_invisible_characters_are_named(stage, page):
    script = "<script>document.title=2</script>"
    markup = f'<img src=x onerror="document.title=1">{script} is it <u>so</u>'
    hold(stage, page, f"{markup} \u202eor\u200b not")
    remove_proposed_spans(page)
    for place in ("#message-list", "#fields"):
        # Known tags are structure, and stand in the preview alone.
        expect(page.locator(place)).to_contain_text(f"{script} is it so")
        assert "\u202e" not in page.locator(place).text_content()
    expect(page.locator("#preview")).to_contain_text(re.compile("<img src=.* is it <u>so</u>"))
    expect(page.locator("main").locator("img, script, u")).to_have_count(0)
    names = page.locator("#fields .invisible").evaluate_all("all => all.map(each => each.dataset.name)")
    assert names == ["U+202E", "U+200B"]


def test_a_held_key_a_double_click_or_space_after_a_click_decides_one_message(stage, page):
    hold(stage, page, "the first of three", "the second of three", "the third of three")
    second, third = [t for t in page.locator("#message-list .excerpt").all_inner_texts() if "first" not in t]
    verdicts = []
    page.on("request", lambda request: is_verdict(request) and verdicts.append(request.url))
    text = page.locator("#fields .text")

    drop = ready(page, "Drop")
    page.keyboard.down("d")
    expect(text).to_have_text(second)
    ready(page, "Drop")
    page.keyboard.down("d")
    page.keyboard.up("d")

    drop.click()
    expect(text).to_have_text(third)
    ready(page, "Drop")
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    press(page, "Space", "Enter")

    press(page, "f")
    expect(page.get_by_role("button", name="Held")).to_have_attribute("aria-pressed", "true")
    expect(text).to_have_text(third)
    assert len(verdicts) == 2


def test_the_slower_reviewer_is_told_who_was_first(stage, service, page):
    hold(stage, page, "two people look at this", "and then at that")
    first = api(page, service, "items")["items"][0]

    def overtake(route):
        api(page, service, f"items/{first['id']}/verdict", action="drop")
        route.continue_()

    page.route("**/verdict", overtake)
    ready(page, "Approve").click()
    expect(page.locator("#notice")).to_contain_text("reviewer was first, and dropped it")
    expect(page.locator("#fields .text")).to_have_text("and then at that")


def test_an_open_message_that_is_settled_says_how_and_takes_no_verdict(stage, service, page):
    hold(stage, page, "two people look at this", "and then at that")
    first = api(page, service, "items")["items"][0]
    api(page, service, f"items/{first['id']}/verdict", action="drop")
    expect(page.locator("#message-gone")).to_contain_text("reviewer was first, and dropped it")
    expect(page.locator("#message-facts .kind")).to_have_text("settled")
    expect(page.locator("#verdicts [aria-disabled=true]")).to_have_count(2)
    press(page, "j")
    expect(page.locator("#fields .text")).to_have_text("and then at that")
    ready(page, "Approve")


def test_a_drag_from_left_of_the_first_word_replaces_the_selection(stage, page):
    source = hold(stage, page, "them and the spare keys")
    remove_proposed_spans(page)
    drag_over(page, "spare")
    drag_over(page, "them", lead=3)
    press(page, "1")
    ready(page, "Approve as corrected").click()
    assert published_text(stage, source) == "<PERSON> and the spare keys"


GREEK = "Γεια σου, είμαι η Όλγα από το γραφείο"


@pytest.mark.parametrize(("keys", "text"), [("", "<UNREADABLE>"), ("m", GREEK), ("mm", "<UNREADABLE>")])
def test_doubtful_words_start_masked_and_can_be_cleared(stage, page, keys, text):
    source = hold(stage, page, GREEK)
    while page.locator("#fields .text mark").count():
        page.locator("#fields .text mark").first.click()
        press(page, "x")
    press(page, *keys)
    expect(page.locator("#preview")).to_contain_text(text)
    page.locator("#verdicts .primary").click()
    assert text in published_text(stage, source)


def lose_the_answer(page):
    """And the news, which would tell the page what became of its verdict."""
    approve = ready(page, "Approve")
    page.route("**/summary", lambda route: route.abort())
    expect(page.locator("#outage")).to_be_visible()
    page.route("**/verdict", lambda route: (route.fetch(), route.abort()), times=1)
    approve.click()
    expect(page.locator("#notice")).to_have_text("The service does not answer.")


def test_a_retry_after_a_lost_answer_is_the_reviewers_own_verdict(stage, page):
    source = hold(stage, page, "the answer to this gets lost")
    lose_the_answer(page)
    ready(page, "Approve").click()
    expect(page.locator("#notice")).to_have_text(f"Approved {source}")


def test_another_verdict_after_a_lost_answer_is_told_that_the_first_was_taken(stage, page):
    hold(stage, page, "the answer to this gets lost")
    lose_the_answer(page)
    ready(page, "Drop").click()
    expect(page.locator("#notice")).to_contain_text("was not used. Your earlier verdict was taken")


def test_the_page_finds_out_by_itself_that_a_lost_verdict_was_taken(stage, page):
    hold(stage, page, "the answer to this gets lost")
    lose_the_answer(page)
    page.unroute("**/summary")
    expect(page.locator("#message-gone")).to_contain_text("Your earlier verdict was taken")


def test_a_failed_preview_blocks_approving_and_is_tried_again(stage, page):
    page.route("**/preview", lambda route: route.abort())
    hold(stage, page, "the preview of this fails at first")
    expect(page.locator("#preview")).to_contain_text("No preview")
    ready(page, "Drop")
    expect(page.locator("#verdicts .primary")).to_be_disabled()
    page.unroute("**/preview")
    expect(page.locator("#preview")).to_contain_text("the preview of this")
    expect(page.locator("#preview bdi").last).to_be_in_viewport(ratio=1)
    ready(page, "Approve")


def test_arabic_runs_from_the_right_and_shortcuts_work_on_its_layout(stage, page):
    hold(stage, page, "شكرا لك على الرسالة\r\nسوف نرد قريبا")
    remove_proposed_spans(page)
    expect(page.locator("#fields .invisible")).to_have_count(0)
    press(page, "ArrowLeft", "ArrowLeft", "ArrowRight", "1")
    expect(page.locator("#selection bdi")).to_have_text("شكرا")
    expect(page.locator("#preview")).to_contain_text("<PERSON> لك")
    assert page.locator("#preview bdi").last.evaluate("text => text.matches(':dir(rtl)')")
    assert box_of(page, "شكرا")["left"] > box_of(page, "الرسالة")["left"]
    page.evaluate("dispatchEvent(new KeyboardEvent('keydown', {key: 'ع', code: 'KeyU'}))")
    expect(page.locator("#fields .text mark")).to_have_count(0)


def test_the_riskiest_come_first_and_a_filter_narrows_the_list(stage, page):
    hold(stage, page, "thank you, that is all for now", "muchas gracias por tu ayuda con el pedido", GREEK)
    excerpts = page.locator("#message-list .excerpt")
    expect(excerpts.first).to_have_text(GREEK)
    page.get_by_label("Language").select_option("Spanish")
    expect(excerpts).to_have_text([re.compile("^muchas")])


def open_group(page):
    """With no doubtful word left as a slot, whatever the model thinks."""
    press(page, "v")
    expect(page.locator("#group-facts")).to_contain_text("3 messages")
    if page.locator("#wording .doubtful").count():
        press(page, "m")


def withdraw_all(page, service):
    for wording in api(page, service, "wordings")["wordings"]:
        page.request.delete(
            f"{service.url}/api/wordings/{wording['id']}", headers={"Authorization": f"Bearer {service.token}"}
        )


def test_a_stale_group_cannot_undo_another_reviewers_slot(browser, stage, service, page):
    template = "the usual table is ready for you, just show code {}"
    hold(stage, page, *map(template.format, (482913, 771204, 90355)))
    open_group(page)
    with signed_in(browser, service, session="one") as other:
        open_group(other)
        ready(other, "Approve wording")

        def overtake(route):
            page.locator("#wording .word", has_text="usual").click()
            ready(page, "Approve wording").click()
            expect(page.locator("#notice")).to_contain_text("released 3 messages")
            route.continue_()

        other.route("**/wordings", overtake)
        press(other, "a")
        expect(other.locator("#notice")).to_contain_text("None that matches was still waiting")
    assert len(api(page, service, "wordings")["wordings"]) == 2
    wait_for(lambda: "wordings in force: 2" in stage.workers[0].log, "the worker to have both")
    before = len(stage.read(stage.output))
    stage.produce(*({"text": template.format(100_000 + number)} for number in range(50)))
    records = wait_for(lambda: len(found := stage.read(stage.output)) >= before + 50 and found, "the later messages")
    texts = [json.loads(record.value())["text"] for record in records if b"table is ready" in record.value()]
    assert len(texts) >= 50 and not any("usual" in text for text in texts)
    withdraw_all(page, service)


def test_a_group_that_changes_says_so_and_keeps_the_reviewers_slots(stage, page):
    template = "your {}table is ready by the window, just show code {}"
    hold(stage, page, *(template.format("", code) for code in (482913, 771204, 90355)))
    open_group(page)
    page.locator("#wording .word", has_text="ready").click()
    stage.produce({"text": template.format("other ", 5120)})
    expect(page.locator("#group-gone")).to_be_visible()
    expect(page.get_by_role("button", name="Approve wording")).to_be_disabled()
    press(page, "j")
    expect(page.locator("#group-facts")).to_contain_text("4 messages")
    expect(page.locator("#wording [data-label]", has_text="ready")).to_be_visible()


def test_an_open_group_that_is_settled_says_so(stage, service, page):
    hold(stage, page, *(f"the gate opens for you with the code {n}" for n in (482913, 771204, 90355)))
    open_group(page)
    [group] = api(page, service, "groups")["groups"]
    api(page, service, "wordings", **{name: group[name] for name in ("topic", "path", "parts")})
    expect(page.locator("#group-gone")).to_contain_text("reviewer was first, and approved its wording")
    expect(page.get_by_role("button", name="Approve wording")).to_be_disabled()
    withdraw_all(page, service)


def test_a_slot_takes_a_word_with_its_vowel_signs_and_a_groups_doubts_start_as_slots(stage, service, page):
    names = ("সুনীতা", "বিনীতা", "অনীতা")
    source = hold(stage, page, *(f"প্রিয় {name} আপনার পার্সেল আজ পৌঁছে যাবে" for name in names))
    press(page, "v")
    expect(page.locator("#wording .doubtful", has_text="পার্সেল")).to_be_visible()
    expect(page.locator("#wording .readable")).to_have_count(0)
    press(page, "m")
    ready(page, "Approve wording").click()
    assert "> আপনার পার্সেল" in published_text(stage, source)
    withdraw_all(page, service)


def test_a_wording_is_approved_with_one_more_slot_and_withdrawn(stage, service, page):
    source = hold(
        stage, page, *(f"your order is ready to collect, just show code {n}" for n in (482913, 771204, 90355))
    )
    open_group(page)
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

    wait_for(lambda: re.findall(r"in force: (\d+)", stage.workers[0].log)[-1] == "0", "the withdrawal")
    hold(stage, page, *(f"your order is ready to collect, just show code {n}" for n in (5120, 6230)))
    press(page, "v")
    expect(page.locator("#wording [data-label=PERSON]", has_text="ready")).to_be_visible()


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
