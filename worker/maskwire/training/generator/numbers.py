"""Dates, times, numbers and codes, in the forms of many countries."""

from datetime import date, timedelta

from maskwire.training.generator.dice import Dice

# Slots that are one form of `Dice.form`, by label.
FORMS: dict[str | None, dict[str, str]] = {
    "PHONE": {
        "phone": "07#{9}|07### ######|07#{8}|07## ### ###|080#{8}|0803 ### ####|9#{9}|8#{9}|7#{9}|9#### #####|09#{9}"
        "|+919#{9}|+91 9#### #####|+91-8#{9}|919#{9}|+447#{9}|+44 7### ######|+2547#{8}|2547#{8}|2557#{8}|+234#{10}"
        "|233#{9}|(%##) %##-####|%##-%##-####|%##.%##.####|1-800-###-####|+1 (%##) ###-####|+1%#{9}|1800 ### ####"
        "|1800#{6,7}|1860-###-####|0800 ### ####|0871#{7}|0%#-%#{7}|020 #### ####|9### ####|8#{7}|+65 9#{7}|03##-#{7}"
        "|+971 5# ### ####|05#{8}|04## ### ###|+%# %# ## ## ##|00%#{11}|01#-### ####|%##-###-#### ext %##|0%#{8,9}",
        "phone_hidden": "XXXXXX####|******####|07*****###|+91 XXXXX X####|9#XXXXXX##|***-***-####|2547*****###|xxx####",
        "shortcode": "%####|%####|8####|%#####|%##|%##|%###",
    },
    "CARD": {
        "card": "4#{15}|5#{15}|4### #### #### ####|5###-####-####-####|37## ###### #####|6### #### #### ####",
        "card_hidden": "XX####|XX####|xx####|*####|**####|****####|x####|X####|XXXX####|XXXX XXXX XXXX ####"
        "|**** **** **** ####|4###XXXXXXXX####|5#####******####|4***####|...####|XXXX-####|••####",
        "card_last4": "####",
    },
    "SECRET": {
        "otp": "#{6}|#{6}|#{6}|#{6}|#{6}|#{6}|#{4}|#{4}|#{5}|#{7,8}|###-###|### ###|^-#{5,6}|&{5,8}|?{6}|^{4,6}"
        "|^{2,4}-#{4,6}|#### ####|&{4}-&{4}|~{6}",
        "pin": "####|####|####|#{5,6}",
        "cvv": "###|###|####",
        "token": "?{16,28}|!{16,32}|sk_live_?{14}|####-####-####-####-####|#### #### #### #### ####|#{20}",
    },
    "IDENTIFIER": {
        "account": "#{8}|#{9,12}|#{10}|#{10}|#{13,16}|####-####-##|### ### ####|^{1,3}#{6,9}|#{5,7}|##-#{6}",
        "account_hidden": "XX####|XX###|XXXX####|xx####|*####|**####|X####|x####|XXXXXXX####|###****###|##XX..####"
        "|...####|******####|###XXXX##X|#***####|XXXXX#{5,6}|##*****##",
        "account_last4": "####|####|####|###",
        "ref": "#{6,12}|#{6,12}|&{6,12}|^{2,4}#{5,10}|^{2,3}-#{4,8}|^^/####/#{4,6}|#-#{9,10}|^#{5,8}|#{4,5}|~~#{5}~",
        "order": "#{4,10}|#{5,9}|OD#{12,18}|###-#{7}-#{7}|^{2,3}#{6,9}|^{2,3}-#{4,7}|&{7,10}|^#{3,8}",
        "booking": "&{6}|&{6}|^{6}|#{10}|^{2}#{6,12}|&{7,9}|####.###.###",
        "tracking": "1Z&{16}|^^#{9}GB|^^#{9}IN|#{10,14}|94#{20}|^{3,4}#{9,12}|JD#{14}|^#{8}",
        "txn": "#{12}|#{12}|#{12}|#{9,11}|#{14,22}|FT#{5}&{5}|^{4}^#{11}|^#{15}|^^######.####.^#####|&{10,14}|!{12}",
        "receipt": "^^^#&{6}|^^&{8}|^^##^^###",
        "voucher": "&{6,12}|^{3,4}-&{4}-&{4}|^{2,4}#{2,5}^{0,2}|^#{2,3}|#{4,8}",
        "iban": "GB##^{4}#{14}|DE#{20}|GB## ^{4} #### #### #### ##|AE#{21}|FR## #### #### #### #### "
        "#### ###|PK##^{4}#{16}",
        "national_id": "###-##-####|^^ ## ## ## ^|^^#{6}^|^{5}####^|%### #### ####|S#{7}^|#{8}|#{11}|#{13}|^#{7,8}"
        "|#####-#{7}-#|######-##-####|784-####-#{7}-#|GHA-#{9}-#|XXXX XXXX ####",
        "plate": "^^## ^^^|^^##^^^|^^##^^####|^^ ## ^^ ####|K^^ ###^|^^^-###^^|^^^ ####|%^^^###|S^^####^|^^^###",
        "ip": "%#.%#.%##.%#|1##.1##.%.%#|192.168.#.%#|2001:db8:!{4}::!{3}",
        "apphash": "?{11}|?{11}|?{4}+?{6}|?{6}/?{4}",
    },
    "DATE": {"year": "19##|200#|201#|202#|202#", "expiry": "0%/2#|1#/3#|0%/202#|0%2#"},
    "TIME": {"hour": "%|%|%|10|11|12|%30|%.30|%:30|%45|%15|1030"},
    None: {
        "price": "%#|%##|%##|%00|%000|%,###|%#.##|%##.00|%,###.##|%#,###.##|%##,###.00|%###|%####.##"
        "|%.##|%,##,###.##|%#000"
        "|%,###,000|% ##0 000|%.###,##|%####",
        "count": "%|%|%|1#|2#",
        "number": "%|%#|%##|%##|%00|%###|%#00|%,###|%#000",
        "data": "%GB|%.5GB|%# GB|%00MB|%#GB|%## MB|%.## GB",
        "flight": "^^%##|^^ %##|^^%###|6E-%##|^^%#",
        "keyword": "STOP|STOP|YES|NO|HELP|INFO|BAL|END|JOIN|WIN|START|OK|GO|CANCEL|CONFIRM|Y|OFFER|PLAY|MORE",
    },
}
_DATES = (
    "%d-%m-%Y|%d/%m/%Y|%d/%m/%y|%d-%m-%y|%d-%b-%y|%d-%b-%Y|%d%b%y|%d%b%Y|%d %b %Y|%d %b|%Y-%m-%d|%m/%d/%Y|{m}/{d}"
    "|{d}/{m}/%y|%m/%d|%d.%m.%Y|%d.%m.%y|%b {d}|%B {d}|%b {d}, %Y|%B {d}, %Y|{d} %B|{d} %B %Y|{th} %b|{th} %B|%B {th}"
    "|{th} %b %Y|{th} of %B|%a {d} %b|%A {th} %B|%a, %b {d}|%A, %B {d}|%d-%b|%d%b|%d/%m|%d-%m|{th} %b'%y|%Y/%m/%d"
    "|%d/%b/%Y|%Y%m%d|{d}-{m}-%Y|%a %d/%m|{th}%b"
)
_BIRTHDATES = "%d/%m/%Y|%m/%d/%Y|{d}/{m}/%y|%d-%m-%Y|{d} %B %Y|{th} %b %Y|%B {d} %Y|%d%m%Y|%d%m%y|%Y-%m-%d|%d %m %Y"
_CURRENCIES = (
    "Rs.|Rs |Rs|Rs. |INR |INR|₹|$|$|$|£|£|€|Ksh|KES |NGN|N|NGN |AED |GHS |R|PHP |RM|SGD |USD |Tsh |UGX |Tk |PKR "
)


def calendar_date(dice: Dice, birth: bool = False) -> str:
    day = date(1945, 1, 1) + timedelta(dice.randrange(23000) if birth else dice.randrange(21000, 31000))
    suffix = "th" if 10 < day.day < 14 else {1: "st", 2: "nd", 3: "rd"}.get(day.day % 10, "th")
    written = day.strftime(dice.one(_BIRTHDATES if birth else _DATES))
    written = written.format(d=day.day, m=day.month, th=f"{day.day}{suffix}")
    return written.upper() if dice.chance(0.15) else written


def weekday(dice: Dice) -> str:
    name = dice.one("Monday|Tuesday|Wednesday|Thursday|Friday|Saturday|Sunday")
    return name if dice.chance(0.7) else dice.one(f"{name[:3]}|{name[:3]}|Tues|Thurs|Weds")


def month(dice: Dice) -> str:
    name = date(2000, dice.randint(1, 12), 1).strftime("%B")
    return name if dice.chance(0.7) else name[:3]


def clock_time(dice: Dice, exact: bool = False) -> str:
    minute = f"{dice.randrange(60):02}" if exact or dice.chance(0.4) else dice.one("00|00|30|30|15|45")
    hour, day_hour, second = dice.randint(1, 12), f"{dice.randrange(24):02}", f"{dice.randrange(60):02}"
    half = dice.one("am|pm|pm|AM|PM| am| pm| AM| PM| PM| p.m")
    forms = f"{day_hour}:{minute}|{day_hour}:{minute}:{second}|{hour}:{minute}{half}|{hour:02}:{minute}{half}"
    if exact:
        forms += f"|{day_hour}:{minute}:{second}|{hour:02}:{minute}:{second}{half}"
    else:
        forms += f"|{hour}{half}|{hour}{half}|{hour}.{minute}{half}|{hour}:{minute}|{day_hour}{minute}hrs"
        forms += f"|{day_hour}h{minute}" * dice.chance(0.3)
    return dice.one(forms) + (" " + dice.one("IST|EST|GMT|ET|PT|UTC|EAT|SGT|PST|hrs")) * dice.chance(0.08)


def amount(dice: Dice) -> str:
    price = dice.form(FORMS[None]["price"])
    return (
        price + dice.one("/-| USD| TZS| rs|k| naira| bob| dollars")
        if dice.chance(0.1)
        else dice.one(_CURRENCIES) + price
    )


def duration(dice: Dice) -> str:
    return dice.form("%|%|10|15|30|24|48|%#") + dice.one(" minutes| mins| min|min| hours|hrs| hrs| days| days| weeks")


def password(dice: Dice, word: str) -> str:
    stem = dice.one(f"{word}|{word}|Summer|Welcome|dragon|P@ssw0rd|letmein|sunshine|Temp|qwerty|bluesky|ilovemydog")
    stem = stem.replace(" ", "")
    if dice.chance(0.3):
        return dice.form("?{6,12}|?{3}$?{4}|?{4}@?{3}|~{8}")
    return stem + dice.one("|||@|_|#|$") + dice.form("123|%#|20##|%###|%|") + dice.one("|||!|!|*")
