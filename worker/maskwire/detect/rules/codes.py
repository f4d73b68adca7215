"""Codes, passwords and the visible digits of hidden numbers, known by a cue beside them."""

from maskwire.detect.rules import vocabulary
from maskwire.detect.rules.rule import LIKELY, POSSIBLE, Rule

_PASSWORD = r"(?i:(?<![a-z])(?:pass ?(?:word|code|phrase)|passwd|pwd|pw))"
_PASSWORD_HINTS = "pass|pw"
_LINKING = (
    r"""(?i:["']?(?: (?:for|on|to) (?:\w{1,20} ){0,3}?\w{1,20})?(?: (?:is|was)(?: now| """
    r"""still)?:?\s{1,3}|\s?[:=]\s{0,3}))"""
)
_ENGLISH_STATES = (
    "wrong incorrect invalid expired required correct changed reset updated weak strong locked blocked safe secure "
    "compromised working fine ok okay right missing needed mandatory confidential private same different below "
    "successful saved set gone lost rejected accepted due valid long short not case-sensitive"
)
_STATES = vocabulary.PASSWORD_STATES.union(_ENGLISH_STATES.split())
_CODE_CUE = (
    r"(?i:(?<![a-z])(?:otp|m?pin|passcode|cv[vc]2?|(?<!error )(?<!status )(?<!promo "
    r")(?<!coupon )code|tac|2fa)(?![a-z])"
    rf"|(?<!\w)(?:{vocabulary.CODE_CUES})(?![^\W\d]))"
)
_CODE_HINTS = f"otp|pin|code|cvv|cvc|tac|0fa|{vocabulary.CODE_HINTS}"
_CODE = r"(?<![\w#*-])(?P<value>(?:[A-Z]{1,3}-)?(?:\d{3}[- ]\d{3}|\d{4,8}))(?![\w%]|[.,:/-]\d)"
_HIDDEN = r"(?:[Xx*•#]{2,16}+[- ]?){1,4}"
_NUMBER_WORD = r"(?:zero|oh|one|two|three|four|five|six|seven|eight|nine|double|triple)\b"
_NUMBER_WORDS_HINT = rf"{_NUMBER_WORD}(?:[-,. ]+(?:{_NUMBER_WORD}|0+)){{2}}"


def _password_length(word: str) -> int:
    """`!` and `?` may be part of a password, and masking one too many does no harm."""
    word = word.rstrip(".,;")
    return 0 if len(word) < 3 or word.rstrip("!?").lower() in _STATES else len(word)


WORD_RULES = (
    Rule(
        "password", "SECRET", LIKELY, rf"""{_PASSWORD}{_LINKING}["'](?P<value>[^"'\n]{{3,64}}+)["']""", _PASSWORD_HINTS
    ),
    Rule(
        "password",
        "SECRET",
        LIKELY,
        # A plain word counts only if it ends the clause: not in "password is about to expire".
        rf"""{_PASSWORD}{_LINKING}(?!["'])(?P<value>(?=[^\s\d@#$%_]{{0,32}}+[\d@#$%_])\S{{3,128}}+|\w{{3,64}}+(?=[.,;!]|\s?$|\n))""",
        _PASSWORD_HINTS,
        _password_length,
    ),
    Rule(
        "password",
        "SECRET",
        LIKELY,
        rf"(?i:(?<!\w)(?:{vocabulary.PASSWORDS})(?: (?:{vocabulary.IS}):? |\s?[:=]\s{{0,3}}))"
        r"(?P<value>(?=[^\s\d@#$%_]{0,32}+[\d@#$%_])\S{4,128}+|\w{4,64}+(?=[.!]?\s?$))",
        vocabulary.PASSWORD_HINTS,
        _password_length,
    ),
    Rule(
        "password",
        "SECRET",
        LIKELY,
        # Hindi ends with its verb.
        r"(?i)(?:password|पासवर्ड) (?P<value>\S{4,64}+) (?:hai|है)(?=[.!।]?\s?$)",
        "password|पासवर्ड",
        _password_length,
    ),
    Rule(
        "password",
        "SECRET",
        LIKELY,
        # With no word between, it must be letters and digits both.
        rf"(?i:{_PASSWORD}|(?<!\w)(?:{vocabulary.PASSWORDS})) "
        r"(?P<value>[^\W\d_]{2,32}+[@#$%_!.-]?\d\S{0,64}+)",
        f"{_PASSWORD_HINTS}|{vocabulary.PASSWORD_HINTS}",
        _password_length,
    ),
    Rule(
        "spelt-code",
        "SECRET",
        POSSIBLE,
        rf"{_CODE_CUE}[^\d.!?]{{0,24}}?\b(?P<value>(?i:{_NUMBER_WORD}(?:[-, ]{{1,2}}{_NUMBER_WORD}){{2,11}}+))",
        _NUMBER_WORDS_HINT,
    ),
    Rule(
        "spelt-digits",
        "PHONE",
        POSSIBLE,
        rf"(?i)\b{_NUMBER_WORD}(?:[-,. ]{{1,3}}(?:{_NUMBER_WORD}|\d{{1,4}}\b)){{5,40}}+",
        _NUMBER_WORDS_HINT,
    ),
)
DIGIT_RULES = (
    Rule("code", "SECRET", POSSIBLE, rf"{_CODE_CUE}[^\d.!?]{{0,32}}?{_CODE}", _CODE_HINTS),
    Rule(
        "code",
        "SECRET",
        POSSIBLE,
        rf"{_CODE_CUE}[^\d.!?]{{0,32}}?(?P<value>\d(?:\s{{1,3}}\d){{3,7}}+)(?!\d)",
        r"(?:0\s+){3}0",
    ),
    Rule(
        "code",
        "SECRET",
        POSSIBLE,
        rf"{_CODE} (?i:as|{vocabulary.IS}) [^\d.!?\n]{{0,48}}?{_CODE_CUE}",
        rf"000 (?:as|{vocabulary.IS}) ",
    ),
    Rule(
        "code",
        "SECRET",
        POSSIBLE,
        r"(?i)\b(?:cv[vc]2?|security code)(?: is)?\W{0,3}(?P<value>\d{3})\b",
        "cv[vc]|security code",
    ),
    Rule(
        "hidden-card",
        "CARD",
        POSSIBLE,
        rf"(?i:(?:card|visa|amex)\b|{vocabulary.CARDS})[^\d\n]{{0,20}}?"
        rf"(?P<value>(?:\d{{1,6}}[- ]?)?{_HIDDEN}\d{{2,6}}+|[Xx*]\d{{4}}\b)",
        "[x*•#]{2}[- ]?00|[x*]0000",
    ),
    Rule(
        "hidden-card",
        "CARD",
        POSSIBLE,
        r"(?i)(?:card|visa|amex)\b[^\d\n]{0,16}?\b(?:end(?:ing|s)|last (?:4|four))(?: in| with| "
        r"digits| are| is){0,2}\W{0,4}"
        r"(?P<value>\d{4})\b",
        "ending|ends|last 0|last four",
    ),
    Rule(
        "hidden-card",
        "CARD",
        POSSIBLE,
        rf"(?i)(?:visa|card|{vocabulary.CARDS})[^\d\n]{{0,24}}?(?:{vocabulary.ENDING_IN})\W{{0,4}}(?P<value>\d{{4}})\b",
        vocabulary.ENDING_HINTS,
    ),
    Rule(
        "hidden-card",
        "CARD",
        POSSIBLE,
        r"(?<![\w*])(?:\d{4}|[Xx*•]{4})[- ]?(?:\d\d|[Xx*•]{2})[Xx*•]{2}[- ]?[Xx*•]{4}[- ]?\d{4}\b",
        "[x*•]{2}[- ]?00",
    ),
    Rule(
        "hidden-card",
        "CARD",
        POSSIBLE,
        # Some banks name a card by its scheme and last digits.
        r"(?<!\w)(?:VISA|ECMC|MAES|MIR|МИР|AMEX|MC)[-*]?\d{4}(?!\w|[.,]\d)",
        "(?:visa|mc|maes|mir|мир|amex)[-*]?0000",
    ),
    Rule(
        "hidden-number",
        "IDENTIFIER",
        POSSIBLE / 2,
        r"(?<![\d*•])(?:\d{1,8}+[Xx*•]{2,16}+\d{2,6}+|(?<![A-Za-z])[Xx*•]{2,16}+\d{3,6}+)",
        "[x*•]{2}[- ]?00",
    ),
)
