"""The rules alone. In each case, [label:text] marks what they must find, and they must find nothing else."""

import importlib
import pkgutil
import re
from re import _parser

import pytest

from maskwire.core.spans import merge
from maskwire.detect import rules
from maskwire.detect.normalize import Normalized
from maskwire.detect.rules import find_by_rules
from maskwire.detect.rules.rule import Hints, Rule, outline_of
from maskwire.support.resources import MODELS
from maskwire.training.generator.dice import Dice
from maskwire.training.generator.lists import Lists
from maskwire.training.generator.messages import Generator, read_wordings

CASES = """
write to «EMAIL:o'brien+news@mail.example.co.uk».
«EMAIL:zoë@münchen.de».Thanks
<«EMAIL:a_b@example.org»>, «EMAIL:c@example.org»;
请联系«EMAIL:li@example.cn»谢谢
its «EMAIL:sam dot lee at example dot com» ok
«EMAIL:sam(at)example.com» or «EMAIL:sam99 at gmail.com»
see «URL:https://example.com/a_(b)?u=sam@example.com&p=07700900123», ok
(at «URL:www.example.org/help»).
«URL:bit.ly/3xYz» or «URL:example.co.uk» or «URL:EXAMPLE.COM»
ok.call me, notes.txt, e.g. he/she, Rs.50/day
ping «USERNAME:@sam_lee.99». Pay «USERNAME:sam.l@okaxis» now
tea @5 or @ home
«PHONE:+44 (0)20 7946 0958» or «PHONE:+91-98765-43210»
«PHONE:(415) 555-0142 ext. 12», «PHONE:415.555.0142»
«PHONE:0712 345 678» / «PHONE:06.12.34.56.78» / «PHONE:0044 7700 900123»
«PHONE:415 - 555 - 0142 x31» or so
call«PHONE:07700900123»now
«PHONE:07700900123» «PHONE:07700900124» 150p
«PHONE:oh seven seven double oh nine one two» thanks
«CARD:4111 1111 1111 1111», «CARD:5555-5555-5555-4444», «CARD:378282246310005»
«CARD:4111.1111.1111.1111» and «CARD:6304 0000 0000 0000»
«IDENTIFIER:2» «CARD:4111 1111 1111 1111» «IDENTIFIER:12/28 737»
card «CARD:XX1234», Visa ending in «CARD:9876», «CARD:**** **** **** 4321»
a/c «IDENTIFIER:XXXX5521» or «IDENTIFIER:01***778»
«IDENTIFIER:GB82 WEST 1234 5698 7654 32» today
iban«IDENTIFIER:de89370400440532013000» «IDENTIFIER:NL91ABNA0417164300» ok
from «IDENTIFIER:203.0.113.7»:8080 and «IDENTIFIER:2001:db8::ff00:42:8329».
version 10.2.3.4 and v1.2.3.4
«IDENTIFIER:536-22-8726», «IDENTIFIER:AB 12 34 56 C», «IDENTIFIER:ACUPA7085R», «IDENTIFIER:54362315K»
at «LOCATION:51.50735, -0.12776»
Your code is «SECRET:482 913». PIN: «SECRET:0042»
«SECRET:G-771204» is your verification code
cvv «SECRET:737»
error code 40012, promo code 2026
password is «SECRET:Tulip#88», pw: «SECRET:hunter», password="«SECRET:two words»"
my password is wrong, the password is about to expire
«DATE:03/04/2026» «TIME:18:42:07», «DATE:2026-03-04», «DATE:4th of March 2026», «DATE:Mar 4» «TIME:7.30pm»
«DATE:04-Mar-26» or «DATE:Friday» at «TIME:9 am EST»
part 1/2, 2 may come, 24/7
ref «IDENTIFIER:73401928» and «IDENTIFIER:2345 6789 0123»
Rs.12500000.00, $1,250,000, 3.14159265, 2500000 points, 2024-2025, 199 299 399
pay at «URL:parcel-fee.top» or «URL:bank.login-check.click» or «URL:bonus77.icu»
check-in.it was slow, so.top up
ask «USERNAME:u/night_heron» if u/your mum can
«EMAIL:ana punto gil arroba correo punto es» o «EMAIL:jan małpa poczta kropka pl», «EMAIL:ира собака почта точка ру»
we meet at some point in town
Total 1500 - use your code at checkout. MR TAN, BILL 2025. Flipkart Big Billion final 1499
Item «IDENTIFIER:20481934» x 2, «IDENTIFIER:612 345 678» kr
Ihre TAN: «SECRET:440912»
tu código es «SECRET:4821», Ihr Bestätigungscode lautet «SECRET:771204», Twój kod: «SECRET:90412»
ВАШ КОД «SECRET:5512»
«SECRET:730194» é o seu código. ŞİFRENİZ «SECRET:8841»
رمز التحقق «SECRET:4471» / आपका ओटीपी «SECRET:902114» है / kode verifikasi «SECRET:3390» / engångskod «SECRET:6612»
código postal 28013, kode pos 40115, код ошибки 5003, I got a tan in 2019
minha senha é «SECRET:abacaxi»
minha senha é errada
a senha é muito fraca
mera password «SECRET:chameli» hai
mera password galat hai
number hai «PHONE:nau aath double saat ek do teen»
passcode «SECRET:physics12», şifre «SECRET:kedi.1907»
password reset 2 days ago
«CARD:MIR-5530» оплата, «CARD:VISA0918» зачисление
SMTP_PASSWORD=«SECRET:otter9!Jump» is in the file
ssh «USERNAME:backup»@«IDENTIFIER:198.51.100.7» hangs
mi contraseña es «SECRET:Gato#88», Passwort: «SECRET:blume77», пароль «SECRET:4410»
la contraseña es incorrecta, mot de passe: oublié
tarjeta terminada en «CARD:4417», cartão final «CARD:9021», карта «CARD:*5532», Karte endet auf «CARD:7710»
el «DATE:14 de marzo de 2026», le «DATE:1er août», am «DATE:3. März» um «TIME:14 Uhr», à «TIME:9h30»
«DATE:5 ИЮНЯ», «DATE:12 مارس», «DATE:26 जनवरी 2027», «DATE:7 marca 2026», opción 2 marca otra vez
«DATE:Jeudi» ou «DATE:samedi», в «DATE:пятницу», «DATE:सोमवार» को
«PHONE:seis uno dos tres, cuatro cinco seis» o «PHONE:zéro six douze trente-quatre vingt» merci
«PHONE:девять один пять два два три» / «PHONE:nau aath saat do do ek» / «PHONE:नौ आठ सात दो दो एक»
due 12 05 and do do do do do do and un deux trois
1 250 000 руб, 2.500.000 kr, 12 500 000,00 zł
ring «IDENTIFIER:612 345 678» kr 50
the pin is «SECRET:seven three nine two», your code: «SECRET:4 8 2 9 1 3», one two three go
open /Users/«USERNAME:mkowal»/Documents, C:\\Users\\«USERNAME:a.nwosu»\\x or /Users/Shared/x
From: «PERSON:=?UTF-8?B?Wm/DqyDDhWtl?=»
""".strip().splitlines()
MARK = re.compile(r"«(\w+):(.*?)»")


@pytest.mark.parametrize("case", CASES)
def test_rule(case):
    text = MARK.sub(r"\2", case)
    assert [(span.label, text[span.start : span.end]) for span in merge(find_by_rules(text))] == MARK.findall(case)


def test_a_base64_part_of_a_mail_is_masked_whole():
    body = "SGVsbG8sIHRoaXMgaXMgT2xhIEJlcmcgd3JpdGluZyBhYm91dCBteSBvcmRlci4g/+Pz8gSXQg\r\naXMgbGF0ZS4="
    text = f"Content-Transfer-Encoding: base64\r\n\r\n{body}"
    assert [text[span.start : span.end] for span in merge(find_by_rules(text))] == [body]


def test_a_default_region_makes_a_national_number_a_phone():
    assert [span.label for span in find_by_rules("on 9123 4567")] == ["IDENTIFIER"]
    assert [span.label for span in find_by_rules("on 9123 4567", ["SG"])] == ["PHONE"]


def is_linear(items):
    """Whether each unbounded repeat is possessive, and followed only by what can match nothing."""
    for index, (operation, value) in enumerate(items):
        name = str(operation)
        rest = _parser.SubPattern(items.state, items.data[index + 1 :])
        is_last = rest.getwidth()[0] == 0 and not any(str(op).startswith(("ASSERT", "AT")) for op, _ in rest)
        if name.endswith("REPEAT"):
            inner = [value[2]]
            if value[1] == _parser.MAXREPEAT and not (name == "POSSESSIVE_REPEAT" and is_last):
                return False
        else:
            inner = (
                value[1] if name == "BRANCH" else [value[-1]] if name in ("SUBPATTERN", "ASSERT", "ASSERT_NOT") else []
            )
        unbounded = any(part.getwidth()[1] >= _parser.MAXREPEAT - 1 for part in inner)
        if not all(map(is_linear, inner)) or (unbounded and (not is_last or name.startswith("ASSERT"))):
            return False
    return True


def every_pattern():
    for found in pkgutil.iter_modules(rules.__path__):
        for value in vars(importlib.import_module(f"{rules.__name__}.{found.name}")).values():
            for item in value if isinstance(value, tuple) else [value]:
                if isinstance(item, Rule | re.Pattern):
                    yield item.pattern.pattern if isinstance(item, Rule) else item.pattern


def test_no_pattern_can_scan_far_and_then_fail():
    patterns = list(every_pattern())
    assert len(patterns) > 30
    assert [pattern for pattern in patterns if not is_linear(_parser.parse(pattern))] == []


@pytest.mark.parametrize("pattern", [r"\w+@", r"\w++@", r"(a+)+", r"(?:a*+|b)c", r"(?=a*+)b", r"a*+\b"])
def test_that_check_knows_a_slow_pattern(pattern):
    assert not is_linear(_parser.parse(pattern))


def test_a_hint_never_keeps_a_rule_from_what_it_would_find():
    generator, dice = Generator(Dice(0), Lists()), Dice(1)
    wordings = [w for folder in sorted((MODELS / "wordings").glob("??")) for w in read_wordings(folder, folder.name)]
    texts = [Normalized(generator.fill(wording).text).text for wording in dice.sample(wordings, 3000)]
    texts += [re.sub("«[A-Z]+:|»", "", case) for case in CASES]
    hints = Hints(rule.hint for rule in rules.RULES)
    for text in (*texts, *map(str.upper, texts[::5])):
        matched = hints.matched(outline_of(text))
        assert [rule.name for rule in rules.RULES if rule.hint not in matched and any(rule.find(text))] == [], text
