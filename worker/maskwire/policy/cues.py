"""What a field's name surely says about its value. The classifier in `guesses.py` judges the other names."""

import re
from enum import Enum, auto
from typing import NamedTuple

from maskwire.core.labels import SENSITIVE
from maskwire.policy.names import name_words


class Role(Enum):
    UNKNOWN = auto()
    TEXT = auto()
    PERSONAL = auto()
    # A `name`, of which nothing says whose it is.
    NAME = auto()
    BIRTH = auto()
    PARTY = auto()
    ACTOR = auto()
    ID = auto()
    TIME = auto()
    MEASURE = auto()
    # A category, or a name that a business gives to a thing.
    ENUM = auto()
    # A value from an outside vocabulary, such as a country, a carrier or a version.
    STANDARD = auto()


class Cue(NamedTuple):
    """`label` masks whatever the field holds, unless it is only `guessed` and the value cannot be one.

    `hint` masks only what has the form of that label.
    """

    role: Role
    label: str | None = None
    hint: str | None = None
    guessed: bool = False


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
    "PHONE": "phone telephone tel mobile msisdn cellphone fax callerid contactnumber whatsapp",
    "USERNAME": "username screenname login handle upiid vpa",
    "CARD": "card creditcard cc pan lastfour cardlast",
    "SECRET": "pin otp password passwd pwd pass passcode passphrase secret token apikey accesskey privatekey cvv cvc "
    "authorization cookie verificationcode securitycode authcode accesscode otpcode smscode confirmationcode",
    "IDENTIFIER": "ssn nino nin nric aadhaar aadhar bvn passport nationalid taxid passportid iban ip "
    "ipv ipaddress ipaddr "
    "macaddress remoteaddr imei imsi iccid accountnumber accountno acctno sortcode routingnumber licenseplate plate "
    "driverslicense drivinglicence licensenumber socialsecurity idnumber",
    SENSITIVE: "diagnosis diagnoses medication allergy allergies disability religion ethnicity sexualorientation "
    "sexuality caste hivstatus bloodtype bloodgroup medicalcondition criminalrecord politicalparty "
    "politicalaffiliation politicalview unionmembership genderidentity immigrationstatus asylumstatus pregnancystatus",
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
_DONE = _words("sent received delivered created updated")
_TIME_UNITS = _words("ms us ns s millis micros nano nanos unix utc sec secs iso")
_PEOPLE = _words(
    "customer user sender recipient receiver contact client patient member person agent driver author owner holder "
    "caller payee payer beneficiary guest passenger employee subscriber from to account billing shipping profile "
    "mother father spouse child nick"
)
_THINGS = _words(
    "campaign event template product item app application carrier network operator provider gateway channel service "
    "plan topic queue metric tag category type schema os browser route error status country currency intent function "
    "tool language model"
)
_ROLES = {
    Role.TEXT: "text body message msg content comment note notes subject description caption transcript reply title",
    Role.ACTOR: "by user author owner customer agent member parent thread",
    Role.PARTY: "from to sender recipient receiver caller callee src dst destination originator number contact",
    Role.ID: "id ids sid uuid guid uid ref reference key waid",
    Role.TIME: "at on time timestamp ts date datetime created updated modified sent received delivered expires expiry "
    "epoch scts millis since until",
    Role.MEASURE: "amount price cost total subtotal balance fee tax count size bytes length duration "
    "latency ms seconds "
    "ttl segments parts quantity qty score rate ratio cents credits offset sequence seq index attempt attempts retries "
    "nanos units port mcc mnc mccmnc micros lsn",
    Role.ENUM: "status stat state type kind direction channel priority event action level method reason "
    "category source mode result unit format protocol env environment tier role class region outcome stage "
    "route tag queue campaign keyword topic object template operator intent path endpoint",
    Role.STANDARD: "carrier country currency language lang locale timezone encoding charset version mimetype "
    "network telco provider gateway platform sdk",
}
_ROLE_BY_WORD = {word: role for role, words in _ROLES.items() for word in words.split()}
_WRAPPERS = _words("value values string stringvalue intvalue doublevalue")


def is_wrapper(name: str) -> bool:
    """Whether a field such as `value` only holds what its parent names."""
    return name.lower() in _WRAPPERS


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
    if len(words) > 1 and words[-1] in _DONE and words[-2].endswith("s"):
        # `messages_sent` counts, and `message_sent` dates.
        return Cue(Role.MEASURE)
    if "per" in words[1:-1]:
        return Cue(Role.MEASURE)
    if words[-1] == "tokens":
        # Counted, unless they are strings.
        return Cue(Role.MEASURE, hint="SECRET")
    if label := _personal_label(words, around):
        return Cue(Role.PERSONAL, label)
    if words[-1] in ("name", "names", "code") and (owned := _owned(words, around)):
        return owned
    if words[-1] == "id" and words[-2:-1] in (["locale"], ["language"], ["currency"], ["timezone"]):
        return Cue(Role.STANDARD)
    if words[-2:] == ["reply", "to"]:
        return Cue(Role.ACTOR)
    hint = next(filter(None, map(_HINT_BY_WORD.get, words)), None)
    return Cue(_role(words), None, "CARD" if name.lower().endswith("last4") else hint)


def inherit(outer: Cue, own: Cue) -> Cue:
    """Inside `address`, `line1` is an address; its `type`, `id` and `updated_at` are what they say."""
    if own.label and not (own.role is Role.NAME and outer.label == SENSITIVE):
        return own
    if outer.label == SENSITIVE and not outer.guessed and own.role not in (Role.ID, Role.TIME):
        return outer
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
    if last.endswith("id") and last[:-2] in (*_PEOPLE, *_THINGS, *_ROLE_BY_WORD):
        return Role.ID
    return _ROLE_BY_WORD.get(last) or _ROLE_BY_WORD.get(last.removesuffix("s"), Role.UNKNOWN)


def is_of_people(name: str) -> bool:
    """Whether a name such as `users` stands for people."""
    return any(word.removesuffix("s") in _PEOPLE for word in name_words(name)[-1:])


def is_of_a_thing(name: str) -> bool:
    """Whether a name such as `campaign_id` begins with a kind of thing that is never a person."""
    return any(word in _THINGS for word in name_words(name)[:1])


def _owned(words: list[str], around: list[str]) -> Cue | None:
    """A `name` or a `code` is personal or not by whose it is."""
    owner = (words[-2:-1] or around or [""])[0]
    if (thing := next((word for word in (owner, owner.removesuffix("s")) if word in _THINGS), None)) is not None:
        return Cue(Role.STANDARD if _ROLE_BY_WORD.get(thing) is Role.STANDARD else Role.ENUM)
    if words[-1] == "code":
        return Cue(Role.PERSONAL, "SECRET") if owner in _SECRET_CODES else None
    if is_of_people(owner):
        return Cue(Role.PERSONAL, "PERSON")
    return Cue(Role.NAME, "PERSON") if len(words) == 1 else None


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
