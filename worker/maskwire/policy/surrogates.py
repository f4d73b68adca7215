"""Realistic stand-ins. The caller seeds the dice from the secret and the value, so a value keeps its stand-in."""

import random
import string
from functools import cache

from stdnum import luhn

from maskwire.support.resources import MODELS


@cache
def _values(name: str) -> list[str]:
    """Surrogates are a stored format, and any change to these lists would change them."""
    lines = (MODELS / "surrogates" / f"{name}.txt").read_text("utf-8").splitlines()
    return [value for line in lines for value in line.split(" | ") if value.isascii() and value]


def surrogate(original: str, label: str, dice: random.Random) -> str:
    """Phone numbers, addresses on the internet and links come from ranges kept for examples."""
    given, surname = dice.choice(_values("given")), dice.choice(_values("surname"))
    login = "".join(filter(str.isalpha, given + surname)).lower()
    match label:
        case "PERSON":
            return f"{given} {surname}" if " " in original else given
        case "LOCATION" if any(map(str.isdigit, original)):
            return f"{dice.randint(1, 199)} {dice.choice(_values('street'))}"
        case "LOCATION":
            return dice.choice(_values("city"))
        case "ORGANIZATION":
            return f"{surname} {dice.choice(['Ltd', 'Group', 'Services', 'Stores'])}"
        case "EMAIL":
            return f"{login}@example.com"
        case "USERNAME":
            return "@" * original.startswith("@") + f"{login}{dice.randrange(100)}"
        case "URL":
            return "https://example.com/" + "".join(dice.choices(string.ascii_lowercase, k=8))
        case "PHONE":
            return f"+1 {dice.randint(201, 989)}-555-01{dice.randrange(100):02}"
        case "DATE":
            return f"{dice.randint(1970, 2030)}-{dice.randint(1, 12):02}-{dice.randint(1, 28):02}"
        case "TIME":
            return f"{dice.randrange(24):02}:{dice.randrange(60):02}"
        case "CARD" if sum(map(str.isdigit, original)) > 12:
            digits = "400000" + "".join(dice.choices(string.digits, k=9))
            return digits + str(luhn.calc_check_digit(digits))
    return "".join(_like(character, dice) for character in original)


def _like(character: str, dice: random.Random) -> str:
    if not character.isalnum():
        return character
    letters = string.ascii_uppercase if character.isupper() else string.ascii_lowercase
    return dice.choice(string.digits if character.isdigit() else letters)
