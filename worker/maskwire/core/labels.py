"""The twelve labels. Their order is the order of a model's outputs, after the first for "no entity"."""

PERSONAL = ("PERSON", "LOCATION", "EMAIL", "PHONE", "URL", "USERNAME", "CARD", "SECRET", "IDENTIFIER")
CONTEXT = ("ORGANIZATION", "DATE", "TIME")
LABELS = PERSONAL + CONTEXT
CLASSES = ("O", *LABELS)
PERSONAL_COLUMNS = slice(1, 1 + len(PERSONAL))
# Labels that only a whole value gets: a special category of personal data, and bytes that could hold anything.
SENSITIVE, BLOB = "SENSITIVE", "BLOB"

# In place of a language's code: a text with too few words to tell, and one that the tagger cannot read.
UNDETERMINED, OTHER_LANGUAGE = "und", "other"

# What public models and corpora call them. "O" marks a class that is no entity here.
_ALIASES = {
    "PERSON": "PER NAME FIRSTNAME FIRST_NAME GIVENNAME MIDDLENAME LASTNAME LAST_NAME SURNAME P_N",
    "LOCATION": "LOC GPE FAC ADDRESS STREET STREET_ADDRESS BUILDINGNUM CITY STATE COUNTRY ZIPCODE POSTCODE CON_N",
    "EMAIL": "EMAIL_ADDRESS E_M",
    "PHONE": "PHONE_NUMBER PHONENUMBER TELEPHONENUM TEL",
    "USERNAME": "USR_NM",
    "CARD": "CREDIT_CARD CREDITCARDNUMBER C_NBR",
    "SECRET": "PASSWORD PIN SCRT",
    "IDENTIFIER": "ID IBAN IBAN_CODE IP IP_ADDRESS SSN US_SSN ACCOUNTNUM IDCARDNUM SOCIALNUM TAXNUM A_S",
    "ORGANIZATION": "ORG ORGANISATION CORPORATION COMPANY GROUP COM_N",
    "DATE": "DATE_TIME DOB DATEOFBIRTH",
    "O": "MISC NORP PRODUCT EVENT WORK_OF_ART CREATIVE-WORK LAW LANGUAGE PERCENT MONEY QUANTITY ORDINAL CARDINAL",
}
KNOWN_NAMES = {name: name for name in CLASSES} | {
    alias: label for label, aliases in _ALIASES.items() for alias in aliases.split()
}


def split_tag(tag: str) -> tuple[str, str]:
    """Splits `B-PER` into its position and its class. A tag without a position gives an empty one."""
    if len(tag) > 2 and tag[0] in "BIESLU" and tag[1] in "-_" and tag not in KNOWN_NAMES:
        return tag[0], tag[2:]
    return "", tag


def our_label(name: str, label_map: dict[str, str]) -> str | None:
    """Gives our label for a class of another scheme, "O" for one that is no entity, or None if it is unknown."""
    return label_map.get(name) or KNOWN_NAMES.get(name.upper())
