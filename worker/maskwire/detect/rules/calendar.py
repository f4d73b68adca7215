"""Dates and clock times, in the forms that can be nothing else."""

from maskwire.detect.rules.rule import POSSIBLE, Rule
from maskwire.detect.rules.vocabulary import MONTHS, MONTHS_BEFORE_A_YEAR
from maskwire.detect.words import VOWEL_SIGNS

_DAY = r"(?:3[01]|[12]\d|0?[1-9])"
_MONTH_NUMBER = r"(?:1[0-2]|0?[1-9])"
_CENTURY_YEAR = r"(?:19|20)\d\d"
_YEAR = rf"(?:{_CENTURY_YEAR}|\d\d)"
_ORDINAL = r"(?:st|nd|rd|th)"
_MONTH_STEMS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|(?-i:May|MAY)|may(?! [a-z])|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)(?![a-z])"
)
_AFTER_YEAR = rf"(?:,? {_CENTURY_YEAR}|[-/' ]?{_CENTURY_YEAR}|[-/']?\d\d)(?!\d|:\d)"
_LOCAL_YEAR = rf"(?: del?)? {_CENTURY_YEAR}(?!\d|:\d)"
_ZONE = r"(?: ?(?-i:hrs|Hrs|HRS|UTC|GMT|BST|CES?T|IST|EAT|WAT|SGT|[ECMP][SD]?T|Z)\b)?(?:\+\d\d:?\d\d)?"
_HALF = r" ?[ap](?:m|\.m\.?)(?![a-z])"

WEEKDAY = Rule(
    "weekday",
    "DATE",
    POSSIBLE,
    r"(?i)\b(?:mon|tues|wednes|thurs|fri|satur|sun)day\b",
    "(?:mon|tues|wednes|thurs|fri|satur|sun)day",
)
RULES = (
    Rule(
        "numeric-date",
        "DATE",
        POSSIBLE,
        rf"(?=\d)(?<![\d+])(?<!\d[-./])(?:{_CENTURY_YEAR}([-./]){_MONTH_NUMBER}\1{_DAY}"
        rf"|(?:{_DAY}([-/]){_MONTH_NUMBER}\2|{_MONTH_NUMBER}([-/]){_DAY}\3){_YEAR}"
        rf"|{_DAY}\.{_MONTH_NUMBER}\.{_CENTURY_YEAR}|[0-3]\d\.[01]\d\.\d\d)(?!\d|[-./]\d)",
        "0[-./]0+[-./]0",
    ),
    Rule(
        "written-date",
        "DATE",
        POSSIBLE,
        rf"(?i)(?<![a-z\d])(?:{_DAY}{_ORDINAL}?(?: of |[-/ ])?{_MONTH}(?:{_AFTER_YEAR})?"
        rf"|{_MONTH}\.? (?:{_DAY}{_ORDINAL}?(?![\da-z%]|[:.,]\d\d\b)(?:,? ?{_CENTURY_YEAR})?|{_CENTURY_YEAR})(?!\d))",
        rf"0(?:st|nd|rd|th)?(?: of |[-/ ])?(?:{_MONTH_STEMS})|(?:{_MONTH_STEMS})[a-z]*\.? 0",
    ),
    Rule(
        "written-date",
        "DATE",
        POSSIBLE,
        rf"(?i)(?=\d)(?<![\w.,:]){_DAY}(?:\.|er|º|o|:e)?(?: de)? "
        rf"(?:(?:{'|'.join(sorted(MONTHS))})(?![\w{VOWEL_SIGNS}])(?:{_LOCAL_YEAR})?|(?:{'|'.join(MONTHS_BEFORE_A_YEAR)}){_LOCAL_YEAR})",
        rf"0(?:\.|er|º|o|:e)?(?: de)? (?:{'|'.join(sorted(MONTHS))}|{'|'.join(MONTHS_BEFORE_A_YEAR)})",
    ),
    Rule(
        "time",
        "TIME",
        POSSIBLE,
        r"(?=\d)(?<![\w.,:])(?:2[0-3]|[01]?\d)(?:h[0-5]\d|(?:[.:][0-5]\d)? (?:Uhr|WIB|WITA))\b",
        "0h00|0 uhr|0 wi",
    ),
    Rule(
        "time",
        "TIME",
        POSSIBLE,
        rf"(?i)(?=\d)(?<![\d£$€])(?<!\d\.)(?:(?:2[0-3]|[01]?\d):[0-5]\d(?::[0-5]\d(?:\.\d{{1,9}})?)?(?!\d)(?:{_HALF})?"
        rf"|(?:1[0-2]|0?[1-9])(?:\.[0-5]\d)?{_HALF}){_ZONE}",
        r"0:00|0 ?[ap]\.?m",
    ),
)
