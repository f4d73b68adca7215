"""The slots that a wording can hold. `models/wordings/README.md` lists them for writers."""

from collections.abc import Callable
from functools import partial

from maskwire.training.generator import numbers
from maskwire.training.generator.dice import Dice
from maskwire.training.generator.lists import Lists
from maskwire.training.generator.names import Names

Slots = dict[str, tuple[str | None, Callable[[], str]]]
_ORGANIZATIONS = (
    "bank wallet shop app courier telco airline hotel clinic agency utility restaurant school insurer team company"
)


def make_slots(dice: Dice, lists: Lists) -> Slots:
    """Each slot's label and the maker of its values."""
    names = Names(dice, lists)
    makers: dict[str | None, dict[str, Callable[[], str]]] = {
        "PERSON": {
            "name": names.name,
            "given": names.given,
            "surname": names.surname,
            "fullname": names.fullname,
            "initials": names.initials,
            "nickname": names.nickname,
        },
        "ORGANIZATION": {
            "merchant": names.merchant,
            **{kind: partial(names.organization, kind) for kind in _ORGANIZATIONS.split()},
        },
        "LOCATION": {
            "city": names.city,
            "street": names.street,
            "address": names.address,
            "postcode": names.postcode,
            "pobox": names.pobox,
            "region": names.region,
            "place": names.place,
            "placecode": names.placecode,
            **{kind: partial(names.listed, kind) for kind in ("country", "district")},
        },
        "DATE": {
            "date": partial(numbers.calendar_date, dice),
            "birthdate": partial(numbers.calendar_date, dice, birth=True),
            "weekday": partial(numbers.weekday, dice),
            "month": partial(numbers.month, dice),
        },
        "TIME": {"time": partial(numbers.clock_time, dice), "exact_time": partial(numbers.clock_time, dice, True)},
        "EMAIL": {"email": names.email},
        "URL": {"url": names.url, "domain": names.domain},
        "USERNAME": {"login": names.login, "handle": lambda: "@" + names.login(), "payhandle": names.payhandle},
        "SECRET": {"password": lambda: numbers.password(dice, names.given())},
        None: {
            "amount": partial(numbers.amount, dice),
            "duration": partial(numbers.duration, dice),
            "percent": lambda: dice.form("%|%0|%5|%.#") + "%",
            "product": partial(names.listed, "product"),
        },
    }
    slots: Slots = {name: (label, make) for label, group in makers.items() for name, make in group.items()}
    for label, forms in numbers.FORMS.items():
        slots |= {name: (label, partial(dice.form, form)) for name, form in forms.items()}
    return slots
