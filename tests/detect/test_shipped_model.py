"""The shipped model with the rules, on kinds of fault that users of anonymizers report."""

import re

import pytest

from maskwire.evaluation.figures import judge_all, shares
from maskwire.pipeline.masker import Input, Masker
from maskwire.settings.model import Settings
from maskwire.support.resources import MODELS
from maskwire.training.generator.dice import Dice
from maskwire.training.generator.lists import Lists
from maskwire.training.generator.messages import Generator, read_wordings

# In each case the marked text must be hidden. Unmarked words must stay.
FAULTS = {
    "adjacent entities": "«Tom Reilly» «07700900123»,«tom@example.org»",
    "name in capitals": "PLEASE TELL «GEETHA NAIR» THAT I AM OUTSIDE",
    "card beside other digits": "pay with «4111 1111 1111 1111 09 27» please",
    "card with odd separators": "it is «4111_1111_1111_1111» or «5555/5555/5555/4444»",
    "card of unusual length": "use «4222222222222» or «6759 6498 2643 8453 003»",
    "date and time formats": "due «07MAR26», «2026/03/07» or «March 7th» at «19:05 CET»",
    "unusual e-mail": "send it to «d'arcy+bills@büro.example.de»",
    "amounts and measurements": "the box is 120x80x45 cm, weighs 12.5 kg and cost $1,499.00",
    "capitalised words": "Please Read The Terms Before You Sign",
    "dotted words": "done.see you later.bring the report.pdf",
    "versions and models": "after the update to 4.12.1 the app shows error 404",
    "full-width characters": "call «０７７００ ９００１２３» or write to «ａｍｙ＠ｅｘａｍｐｌｅ．ｏｒｇ»",
    "glued to a word": "my number is«07700900123»thanks",
    "handle": "follow «@night_heron42» for more",
    "iban": "send it to «gb82 west 1234 5698 7654 32» by noon",
    "ip address": "blocked «198.51.100.23» and «fe80::1ff:fe23:4567:890a»",
    "markup": '<b>«Lena Fischer»</b> wrote from <a href="mailto:«lena@example.org»">here</a>',
    "line breaks": "the card is «4111 1111\n1111   1111»\nthanks",
    "lower-case name": "can you ask «siobhan» to bring the keys",
    "stretched name": "«Hannahhhh» where are you, «Marcoooo» is here",
    "second mention": "My name is «Temperance Cole». Just put «temperance» on the box",
    "name that is a word": "I spoke to «Hope» and «Bill» about the refund",
    "initials and suffix": "the account holder is «J. P. Whitcombe Jr»",
    "particles": "it was booked by «Joris van der Linden» and «Aoife O'Neill-Burke»",
    "national id": "my ssn is «536 22 8726» and my NI is «AB-12-34-56-C»",
    "non-Latin digits": "ring «٠٧٧٠٠٩٠٠١٢٣» or «९८७६५४३२१०»",
    "after emoji": "👩‍👩‍👧 🎉 say hi to «Daniela»",
    "after invisible characters": "\u200e\u200b\ufeffsay hi to «Daniela»",
    "after normalization": "the o\ufb03ce… say hi to «Daniela»",
    "one-time code": "«739 204» is your login code",
    "overlapping": "log in as «maria.santos1987@example.org» today",
    "password in prose": "i changed my password to «Maple!Tree77» and it still fails",
    "escaped e-mail": "reply to «amy%40example.org» or «amy&#64;example.org»",
    "data in a link": "open «https://example.com/u/amy-chen?tel=07700900123» to confirm",
    "loose phone": "reach me on «415 - 555 - 0142 x31» after lunch",
    "phone elsewhere": "my numbers are «0803 555 0142» and «+62 812-3456-7890»",
    "possessive": "that is «Oluwaseun»'s coat",
    "repetition": "so " * 400 + "tired, call «07700900123»",
    "spelt out": "it is «four one five five five five zero one four two» thanks",
    "street address": "deliver it to «Flat 3, 27 Larch Grove, Bristol BS7 8QT» please",
    "lone surname": "please pass this on to Mr «Wojciechowicz»",
    "odd spaces and dashes": "ring «020\u00a07946\u20130958» today",
    "link bounds": "details are online («https://example.com/a_(b)»), so have a look",
    "zero width inside": "I am «Ma\u200bri\u200ba» on «0770\u200d0900123»",
}
# In each, the marked text must be hidden, and the event published.
KNOWN_LANGUAGES = {
    "Hola, mañana no puedo llegar temprano porque tengo una cita con «rocío»": "es",
    "Quiero cancelar mi suscripción": "es",
    "Bonjour, je voudrais changer mon adresse de livraison pour demain": "fr",
    "Guten Tag, meine Bestellung ist leider immer noch nicht angekommen": "de",
    "Selamat pagi, pesanan saya belum sampai sampai sekarang": "id",
    "Merhaba, siparişim hala gelmedi lütfen yardım edin": "tr",
    "Dzień dobry, proszę o kontakt w sprawie zamówienia": "pl",
    "Oi, preciso falar com alguém sobre minha fatura atrasada": "pt",
    "Ik heb mijn pakketje nog steeds niet ontvangen": "nl",
    "Buongiorno, vorrei sapere quando arriva il mio pacco": "it",
    "Hej, kan du be «Linnea» att ringa mig": "sv",
    "Привет, «Ольга», перезвони мне": "ru",
    "مرحبا، أنا «خالد» وأريد إلغاء الطلب": "ar",
    "मेरा नाम «सुनीता वर्मा» है": "hi",
    "main «rahul» bol raha hu": "hi-Latn",
}
FOREIGN = [
    "Habari, nimetuma pesa kwa mama yako jana usiku",
    "Xin chào, tôi muốn đổi địa chỉ giao hàng",
    "お支払いは田中さんにお願いします",
    "Jeg har stadig ikke modtaget min pakke",
    "Дякую, я зателефоную тобі ввечері",
    "Bună, mâine nu pot ajunge la timp",
    "Kiitos viestistä",
    "Your parcel has shipped and will be with you soon. Please reply to confirm the delivery. माझे नाव प्रकाश आहे",
    "سلام، بسته من هنوز نرسیده است",
]
FIELD_NAMES = (
    "msg dlr smsc udh mt mo ack esm_class data_coding srcAddrTon sms_uri apiVersion subresource_uris payload "
    "attrs ctx headers tenant locale lang geo_country opt_in is_test delivery_receipt traceparent labels props "
    "carrier vendor shard broker agent bot intent sentiment thread attachments mark bill grant max_retries"
)


@pytest.fixture(scope="module")
def masker(shipped):
    return Masker(Settings(), shipped, b"")


@pytest.mark.parametrize("case", FAULTS.values(), ids=FAULTS)
def test_a_kind_of_fault(masker, case):
    text = re.sub("[«»]", "", case)
    hidden = {index for span in masker.detect([text])[0].spans for index in range(span.start, span.end)}
    marked = [inside for inside, part in enumerate(re.split("[«»]", case)) for _ in part]
    shown = "".join("#" if index in hidden and c.isalnum() else c for index, c in enumerate(text))
    assert shown == "".join("#" if marked[index] % 2 and c.isalnum() else c for index, c in enumerate(text))


@pytest.mark.parametrize(("case", "language"), KNOWN_LANGUAGES.items())
def test_a_known_language_is_read_and_published(masker, case, language):
    [found] = masker.detect([text := re.sub("[«»]", "", case)])
    assert [text[span.start : span.end] for span in found.spans] == re.findall("«(.*?)»", case)
    assert (found.language, found.risk <= masker.threshold) == (language, True)


@pytest.mark.parametrize("case", [str, str.upper])
@pytest.mark.parametrize("text", FOREIGN)
def test_an_unknown_language_does_not_pass_as_clean(masker, text, case):
    assert masker.detect([case(text)])[0].risk > masker.threshold


@pytest.mark.parametrize(
    "text", ["Txn:Debit Ac:XX1234 Amt:NGN5,000.00 Des:POS Avl Bal:NGN12,000", "Int.Pd 40 TDS 4 Avl Bal 90"]
)
def test_abbreviations_are_no_unknown_language(shipped, text):
    assert not shipped.tag([text])[0].foreign


@pytest.mark.parametrize("text", ["שלום, דנה", "Γεια σου Νίκο", "Όλγα"])
def test_guesses_do_not_make_an_unknown_script_readable(masker, text):
    assert masker.detect([text])[0].risk == 1


def test_only_a_text_with_no_readable_word_is_without_risk(masker):
    plain, masked = masker.detect(["and then at that", "ola@example.org"])
    assert (plain.risk > 0, masked.risk) == (True, 0)


@pytest.mark.parametrize("event", [{"пин": 4821}, {"पिन": 4821}, {"الاسم": "أمل"}])
def test_a_field_is_known_by_its_name_in_any_of_the_models_scripts(masker, event):
    [masked] = masker.mask([Input(event)])
    assert (list(masked.event), masked.unsure) == (list(event), False)
    assert list(masked.event.values()) in ([0], ["<PERSON>"])


@pytest.mark.parametrize("status", ["Expédié", "Expe\u0301die\u0301", "Nedivoe\u0301"])
def test_a_category_stays_however_its_accents_are_stored(masker, status):
    [masked] = masker.mask([Input({"status": status})])
    assert (masked.event, masked.unsure) == ({"status": status}, False)


def test_a_field_whose_name_the_policy_cannot_read_makes_the_event_unsure(masker):
    assert masker.mask([Input({"κωδικός": 482})])[0].risk == 1


@pytest.mark.parametrize(
    ("languages", "floor", "ceiling"), [(["en"], 0.98, 0.04), (sorted(set(KNOWN_LANGUAGES.values())), 0.97, 0.06)]
)
def test_coverage_has_a_floor_and_over_masking_a_ceiling(masker, languages, floor, ceiling):
    generator = Generator(Dice(1), Lists())
    written = [w for language in languages for w in read_wordings(MODELS / "held-out", language, f"{language}.txt")]
    figures = shares(judge_all(masker, [generator.fill(w, noisy=False) for w in written]), masker.threshold)
    assert figures["covered"].value >= floor
    assert figures["over_masked"].value <= ceiling
    assert figures["review"].value <= 0.05


def test_ordinary_field_names_and_enum_values_are_left_alone(masker):
    values = "queued sent undelivered DELIVRD inbound sms whatsapp UCS-2 en-GB high message.received text/plain"
    plan = masker.mask([Input(dict.fromkeys(FIELD_NAMES.split()) | {"status": values.split()})])[0].plan
    assert [text.text for text in plan.texts if text.detection.spans or text.detection.risk] == []
