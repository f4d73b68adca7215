"""What a field's name says about its value."""

import re
from enum import Enum, auto
from typing import NamedTuple


class Role(Enum):
    UNKNOWN = auto()
    TEXT = auto()
    PERSONAL = auto()
    BIRTH = auto()
    PARTY = auto()
    ACTOR = auto()
    ID = auto()
    TIME = auto()
    MEASURE = auto()
    ENUM = auto()


class Cue(NamedTuple):
    """`label` masks whatever the field holds. `hint` masks only what has the form of that label."""

    role: Role
    label: str | None = None
    hint: str | None = None


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# A name is judged by how it ends, without separators: `billingAddress` is an address, `address_type` is not.
_PERSONAL = {
    "PERSON": "firstname lastname fullname givenname familyname middlename surname forename nickname maidenname "
    "displayname realname legalname preferredname profilename fname lname cardholder accountholder",
    "LOCATION": "address addr addressline street streetname streetnumber housenumber city town zip zipcode postcode "
    "postalcode pincode lat latitude lon lng longitude latlng latlon latlong coordinates coords geo gps geohash "
    "location geolocation postal",
    "EMAIL": "email emailaddress emailaddr emailid mail",
    "PHONE": "phone telephone tel mobile msisdn cellphone fax callerid contactnumber whatsapp waid",
    "USERNAME": "username screenname login handle upiid vpa",
    "CARD": "card creditcard cc pan lastfour cardlast",
    "SECRET": "pin otp password passwd pwd pass passcode passphrase secret token apikey accesskey privatekey cvv cvc "
    "authorization cookie verificationcode securitycode authcode accesscode otpcode smscode confirmationcode",
    "IDENTIFIER": "ssn nino nin nric aadhaar aadhar bvn passport nationalid taxid passportid iban ip "
    "ipv ipaddress ipaddr "
    "macaddress remoteaddr imei imsi iccid accountnumber accountno acctno sortcode routingnumber licenseplate plate "
    "driverslicense drivinglicence licensenumber socialsecurity idnumber",
}
_LABEL_BY_ENDING = {ending: label for label, endings in _PERSONAL.items() for ending in endings.split()}
_FILLERS = _words("number numbers num no nr value str raw e list")
_HINTS = {
    "SECRET": "otp pin cvv cvc password passcode code",
    "IDENTIFIER": "ssn passport",
    "PHONE": "phone mobile cell msisdn ani",
    "LOCATION": "lat latitude lon lng longitude position postal zip",
}
_HINT_BY_WORD = {word: label for label, words in _HINTS.items() for word in words.split()}
_BIRTH = re.compile(r"birth|dateofb|bday|bdate|^(?:born|yob)|^dob|dobs?$|geburt|nacimiento|naissance")
_SECRET_CODES = _words("verify reset login activation door entry recovery backup")
_TIME_UNITS = _words("ms us ns s millis micros nano nanos unix utc sec secs iso")
_PEOPLE = _words(
    "customer user sender recipient receiver contact client patient member person agent driver author owner holder "
    "caller payee payer beneficiary guest passenger employee subscriber from to account billing shipping profile "
    "mother father spouse child nick"
)
_THINGS = _words(
    "campaign event template product item app application carrier network operator provider gateway channel service "
    "file plan topic queue metric tag category type schema os browser device route error status country currency"
)
_ROLES = {
    Role.TEXT: "text body message msg content comment note notes subject description caption transcript reply title",
    Role.ACTOR: "by user author owner customer agent member",
    Role.PARTY: "from to sender recipient receiver caller callee src dst destination originator number contact",
    Role.ID: "id ids sid uuid guid uid ref reference key",
    Role.TIME: "at on time timestamp ts date datetime created updated modified sent received delivered expires expiry "
    "epoch scts millis since until",
    Role.MEASURE: "amount price cost total subtotal balance fee tax count size bytes length duration "
    "latency ms seconds "
    "ttl segments parts quantity qty score rate ratio cents credits offset sequence seq index attempt attempts retries "
    "nanos units port mcc mnc mccmnc network version",
    Role.ENUM: "status stat state type kind direction channel currency encoding charset priority event "
    "action level language "
    "lang locale method provider reason category source mode result unit format protocol platform env environment "
    "tier role class country region timezone outcome stage route tag queue gateway campaign keyword "
    "topic object template operator",
}
_ROLE_BY_WORD = {word: role for role, words in _ROLES.items() for word in words.split()}
_NAME_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
SCHEMA_WORDS = frozenset({*_LABEL_BY_ENDING, *_FILLERS, *_PEOPLE, *_THINGS, *_ROLE_BY_WORD}) | _words(
    "name first last code max min sum avg meta data info long line is has bill grant dob birth peer raw done"
)


def name_words(name: str) -> list[str]:
    return [part.lower() for part in _NAME_PART.findall(name[-80:])]


def cue_of(name: str, parent: str) -> Cue:
    """Says what a field's name, under its parent's, tells of its value."""
    words, around = name_words(name), name_words(parent)[-1:]
    if not words:
        return Cue(Role.UNKNOWN)
    if _BIRTH.search("".join(words)):
        return Cue(Role.BIRTH, "DATE")
    if len(words) > 1 and words[0] in ("num", "total", "count"):
        return Cue(Role.MEASURE)
    if words in (["last", "login"], ["first", "login"]):
        return Cue(Role.TIME)
    if label := _personal_label(words, around) or _owned_label(words, around):
        return Cue(Role.PERSONAL, label)
    if words[-1] == "code" and _is_thing((words[-2:-1] or around or [""])[0]):
        return Cue(Role.MEASURE)
    hint = next(filter(None, map(_HINT_BY_WORD.get, words)), None)
    return Cue(_role(words), None, "CARD" if name.lower().endswith("last4") else hint)


def inherit(outer: Cue, own: Cue) -> Cue:
    """Inside `address`, `line1` is an address; its `type`, `id` and `updated_at` are what they say."""
    if own.label:
        return own
    if outer.role is Role.BIRTH or (outer.role is Role.ID and own.role is Role.UNKNOWN):
        return outer
    # An object named `email` or `whatsapp` is as often a whole message as an address.
    if outer.label not in (None, "EMAIL", "PHONE") and own.role in (Role.UNKNOWN, Role.PARTY, Role.ACTOR, Role.TEXT):
        return outer
    return own._replace(hint=own.hint or outer.label or outer.hint)


def _role(words: list[str]) -> Role:
    last = words[-1]
    if _ROLE_BY_WORD.get(next((word for word in reversed(words) if word not in _TIME_UNITS), "")) is Role.TIME:
        return Role.TIME
    if last.endswith("id") and last[:-2] in SCHEMA_WORDS:
        return Role.ID
    return _ROLE_BY_WORD.get(last) or _ROLE_BY_WORD.get(last.removesuffix("s"), Role.UNKNOWN)


def _is_thing(word: str) -> bool:
    return word in _THINGS or word.removesuffix("s") in _THINGS


def _owned_label(words: list[str], around: list[str]) -> str | None:
    """A `name` or a `code` is personal or not by whose it is."""
    owner = (words[-2:-1] or around or [""])[0]
    if words[-1] not in ("name", "names", "code") or _is_thing(owner):
        return None
    if words[-1] == "code":
        return "SECRET" if owner in _SECRET_CODES else None
    return "PERSON" if len(words) == 1 or owner in _PEOPLE else None


def _personal_label(words: list[str], around: list[str]) -> str | None:
    if words == ["long"]:
        return "LOCATION"
    if words in (["last"], ["first"]) and around == ["name"]:
        return "PERSON"
    stripped = words[:-1] if words[-1] in _FILLERS else words
    for candidate in (words, stripped):
        for first in range(max(0, len(candidate) - 3), len(candidate)):
            ending = "".join(candidate[first:])
            for form in (ending, ending.removesuffix("s"), ending.removesuffix("es"), ending.removesuffix("number")):
                if form in _LABEL_BY_ENDING:
                    return _LABEL_BY_ENDING[form]
    return None
