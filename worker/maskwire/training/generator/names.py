"""Names of people, organizations and places, and the addresses made from them."""

import re
from collections.abc import Callable

from maskwire.detect.words import fold
from maskwire.training.generator.dice import Dice
from maskwire.training.generator.lists import Lists

_TRADES = {
    "shop": "Stores|Mart|Supermarket|Jewellers|Fashions|Electronics|Pharmacy|Motors|Boutique|Hardware|Opticals",
    "bank": "Bank|Bank|Credit Union|Finance|Sacco|Microfinance|Capital|Savings",
    "clinic": "Clinic|Hospital|Dental|Medical Centre|Surgery|Diagnostics|Health",
    "restaurant": "Kitchen|Grill|Cafe|Bistro|Pizza|Restaurant|Bakery",
    "hotel": "Hotel|Inn|Resort|Lodge|Suites",
    "school": "Academy|College|High School|University|Institute|Primary School",
    "company": "Ltd|Limited|Pvt Ltd|LLC|Inc|Enterprises|Ventures|Traders|& Sons|Services|Group|Logistics|Solutions",
}
_STREET_TYPES = "Road|Rd|Street|St|Avenue|Ave|Lane|Close|Drive|Dr|Way|Crescent|Court|Blvd|Nagar|Marg|Place|Gardens"
_PARTICLES = "van |van der |van den |de |de la |da |dos |von |bin |binti |al-|el |O'|Mc|di |del |ben |ter |s/o "
_ENDINGS = (
    "com|com|com|com|in|co.uk|net|org|co|io|co.ke|com.ng|ng|me|ly|app|info|biz|gov.in|co.za"
    "|com.au|sg|xyz|ae|tv|shop|link|site|top|cc|vip|icu|cfd|sbs|click|win|buzz|online|live|store|club|help|life|ws|us|ca"
)
_SPELT_SIGNS = (
    " at / dot | at / dot | at /.|(at)/(dot)| [at] /.| @ /.| arroba / punto | arroba / ponto | arobase / point "
    "| at / punkt | chiocciola / punto | apenstaartje / punt | małpa / kropka | et / nokta | собака / точка "
)
_PATH_WORDS = "pay|track|offer|app|login|verify|help|bill|r|s|go|en/support|account|claim|win|stop|deals|kyc|t|o"


class Names:
    def __init__(self, dice: Dice, lists: Lists) -> None:
        self.dice = dice
        self.lists = lists

    def listed(self, name: str) -> str:
        return self.dice.choice(self.lists.own[name])

    def _public(self, name: str, otherwise: str) -> str:
        groups = self.lists.public.get(name)
        return self.dice.choice(self.dice.choice(groups)) if groups else self.listed(otherwise)

    def _personal(self, kind: str, public: str, region: str | None) -> str:
        dice = self.dice
        own = f"{kind}-{region or dice.choice(self.lists.regions)}"
        roll = dice.random()
        if roll < 0.05:
            return self.listed("wordname")
        if roll < 0.15:
            # A name that no list holds.
            first, second = self.listed(own), self.listed(own)
            return first[: max(2, len(first) // 2)].strip() + second[len(second) // 2 :].lower()
        return self._public(public, own) if roll < 0.42 else self.listed(own)

    def given(self, region: str | None = None) -> str:
        return self._personal("given", "given_names", region)

    def surname(self, region: str | None = None) -> str:
        return self._personal("surname", "surnames", region)

    def initials(self) -> str:
        return self.dice.form("^^|^^|^.^|^^^|^")

    def fullname(self) -> str:
        region = self.dice.choice(self.lists.regions)
        form = self.dice.one("g s|g s|g s|g s|g s|g s|g s|g s|g g s|g s s|s g|s g g|g i s|i s|i. s|g i|g s-s|i i s")
        if self.dice.chance(0.06):
            return f"{self.given(region)} {self.dice.one(_PARTICLES)}{self.surname(region)}"
        makers: dict[str, Callable[[str], str]] = {
            "g": self.given,
            "s": self.surname,
            "i": lambda _: self.dice.form("^"),
        }
        return re.sub("[gsi]", lambda letter: makers[letter[0]](region), form)

    def name(self) -> str:
        roll = self.dice.random()
        return self.given() if roll < 0.55 else self.fullname() if roll < 0.9 else self.nickname()

    def organization(self, kind: str) -> str:
        dice = self.dice
        if kind in _TRADES and dice.chance(0.6 if kind == "company" else 0.2):
            stem = dice.choice([self.surname, self.given, self._coined, self._coined, self.city])()
            return f"{stem} {dice.one(_TRADES[kind])}"
        if kind in ("shop", "company", "restaurant") and dice.chance(0.35):
            return self._public("brands", "shop")
        if kind in ("app", "wallet", "courier") and dice.chance(0.15):
            return self._coined()
        return self.listed(kind if kind in self.lists.own else dice.one("app|shop|insurer"))

    def _coined(self) -> str:
        head = self.dice.one(
            "Pay|Quick|Zen|Blue|Nova|Star|My|Go|Swift|Prime|Sun|Metro|Ever|Uni|Fin|Green|Top|Royal|Sky"
        )
        return head + self.dice.one("ly|ify|Go|Hub|Cash|line|way|tel|Box|kart|wise|Now|Link|ora|ix|Plus|view|field")

    def merchant(self) -> str:
        name = self.organization(self.dice.one("shop|shop|restaurant|company|app"))
        roll = self.dice.random()
        return name if roll < 0.3 else name.upper().replace(" ", "") if roll < 0.4 else name.upper()[:22].strip()

    def city(self) -> str:
        return self._public("cities", "city") if self.dice.chance(0.35) else self.listed("city")

    def nickname(self) -> str:
        return self._public("nicknames", "nickname") if self.dice.chance(0.25) else self.listed("nickname")

    def region(self) -> str:
        return self._public("regions", "region") if self.dice.chance(0.25) else self.listed("region")

    def place(self) -> str:
        return self._public("stations", "place").title() if self.dice.chance(0.12) else self.listed("place")

    def placecode(self) -> str:
        public = self.dice.one("airport_codes|station_codes")
        return self._public(public, "placecode") if self.dice.chance(0.35) else self.listed("placecode")

    def street(self) -> str:
        if self.dice.chance(0.5):
            return self.listed("street")
        return f"{self.dice.choice([self.surname, self.city, self.fullname])()} {self.dice.one(_STREET_TYPES)}"

    def postcode(self) -> str:
        return self.dice.form("^^% #^^|^% #^^|^^%# #^^|^%^ #^^|^^%#^^|#####|#####|%#####|%###|^#^ #^#|#####-####")

    def pobox(self) -> str:
        box = self.dice.form("PO Box |P.O. Box |POBox|PO BOX |POBOX|Box |Box|P O Box ") + self.dice.form("%#{1,4}")
        return box + self.dice.one(" |, |,") + self.dice.choice([self.postcode, self.city])()

    def address(self) -> str:
        return self._real_address() if self.lists.addresses and self.dice.chance(0.6) else self._coined_address()

    def _real_address(self) -> str:
        dice = self.dice
        row = dice.choice(dice.choice(self.lists.addresses))
        street = row["address"].title() if row["address"].isupper() and dice.chance(0.6) else row["address"]
        layout = dice.one(
            "{s}|{s}, {c}|{s}, {c} {p}|{s}, {p} {c}|"
            "{s}, {c}, {r} {p}|{s} {c} {r} {p}|{s}, {c}, {r}, {p}, {n}|{s}\n{c} {p}"
        )
        filled = layout.format(s=street, c=row["city"], r=row["region"], p=row["postcode"], n=row["country"])
        return re.sub(r"( *,)+ +", ", ", re.sub(" +", " ", filled)).strip(" ,.\n") or self._coined_address()

    def _coined_address(self) -> str:
        dice = self.dice
        parts = [dice.form("%|%#|%#|%##|%###|%#^|No %#|No. %#,|Plot %##|%#/%|Blk %##|House %#,") + " " + self.street()]
        if dice.chance(0.25):
            parts.insert(dice.randrange(2), dice.form("Flat %|Apt %#^|Unit %#|Flat %##|Suite %##|%nd floor|^-%##"))
        if dice.chance(0.3):
            parts.append(self.listed("district"))
        if dice.chance(0.6):
            parts.append(self.city())
        address = dice.one(", |, | |,").join(parts)
        return address + dice.form(" | |, | - | ^^ ") + self.postcode() if dice.chance(0.45) else address

    def _slug(self, name: str) -> str:
        return re.sub("[^a-z0-9]", "", fold(name))[:14] or "x"

    def login(self) -> str:
        given, surname = self._slug(self.given()), self._slug(self.surname())
        alias = self.dice.one("dark|lil|the|real|its|mr|big|cool|xx|dj|super|happy") + self.dice.one(
            f"wolf|cat|gamer|queen|boy|star|fox|{given}|{given}"
        )
        words = [self._slug(self.listed(self.dice.one("product|wordname|nickname"))) for _ in range(2)]
        coined = self.dice.one(
            f"{''.join(words)}|{'_'.join(words)}|{''.join(map(str.title, words))}|{words[0]}.{given}"
        )
        forms = f"{given}.{surname}|{given}_{surname}|{given}{surname}|{given[0]}{surname}|{given}|{alias}"
        login = self.dice.one(f"{forms}|{coined}|{coined}") + self.dice.form("||%#|19##|_%#|%##|%")
        return login.title() if self.dice.chance(0.15) else login

    def domain(self) -> str:
        stem = self._slug(self.organization(self.dice.one("shop|app|bank|company|courier|telco")))
        stem += self.dice.one(
            f"|||||-secure|online|-help|24|-{self.dice.one('pay|id|info|' + self._slug(self.city()))}"
        )
        return self.dice.one("||||www.|www.|m.|my.|app.") + stem + "." + self.dice.one(_ENDINGS)

    def email(self) -> str:
        dice = self.dice
        common = "gmail.com|gmail.com|yahoo.com|hotmail.com|outlook.com|yahoo.co.uk|icloud.com|rediffmail.com|gmail"
        host = dice.one(common) if dice.chance(0.6) else self.domain().removeprefix("www.")
        local = self.login() if dice.chance(0.85) else dice.one("info|care|support|hr|sales|help")
        if dice.chance(0.08):
            local = local[:2] + "****" + local[-1]
        if dice.chance(0.15):
            at, dot = dice.one(_SPELT_SIGNS).split("/")
            return local.replace(".", dot) + at + host.replace(".", dot)
        return f"{local}@{host}"

    def payhandle(self) -> str:
        local = self.login() if self.dice.chance(0.6) else self.dice.form("9#{9}|8#{9}|q#{9}|paytmqr#{6}~{4}")
        return local + "@" + self.dice.one("ybl|okaxis|oksbi|okhdfcbank|okicici|paytm|upi|ibl|axl|apl|icici|ptyes")

    def url(self) -> str:
        dice = self.dice
        short = dice.form("bit.ly|bit.ly|t.co|tinyurl.com|wa.me|cutt.ly|goo.gl|~{3,5}.in|~~#.in|~.~{4,6}.co|~{4}.io")
        host = short if dice.chance(0.45) else self.domain()
        word = dice.one(_PATH_WORDS)
        path = dice.form(f"/?{{5,8}}|/?{{5,8}}|/{word}|/{word}/?{{4,9}}|/{word}-{dice.one(_PATH_WORDS)}|/#{{5,10}}|")
        link = dice.one("https://|https://|http://|||") + host + path + ("?id=" + dice.form("?{6}")) * dice.chance(0.08)
        return link.replace(dice.one(".|/|://"), dice.one(". |/ | ."), 1) if dice.chance(0.04) else link
