"""E-mail addresses, links and handles."""

import re

from maskwire.detect.rules.rule import CERTAIN, LIKELY, POSSIBLE, Rule
from maskwire.detect.rules.vocabulary import AT_SIGNS, DOTS

# Scripts that are written with spaces. Others run on from an address without being part of it.
_LETTER = r"A-Za-z\u00c0-\u052f\u1e00-\u1eff"
_ALNUM = rf"0-9{_LETTER}"
_HOST_PART = rf"[{_ALNUM}][{_ALNUM}-]{{0,62}}+"
_LOCAL = rf"""(?:[{_ALNUM}_][{_ALNUM}_.%+'*&#$!~^-]{{0,63}}+|"[^"@\n]{{1,64}}+")"""
# Endings that are no English words, so that "ok.call me" is no link.
_PLAIN_ENDINGS = r"com|net|org|edu|gov|biz|info|io|ly|xyz|uk|de|fr|ng|ke|za|au|nz|sg|ph|pk|ru|cn|br|nl|eu|tz|gh|ae"
_PLAIN_ENDINGS += r"|cc|icu|cfd|sbs|cyou|vip|pl|mx|pt|ch"
# These are words too, so they count only after a name with a hyphen, as in `parcel-fee.top`.
_WORD_ENDINGS = r"top|win|click|buzz|shop|site|online|live|link|store|club|app|es|it|se|in|co|me|id"
_ENDING = rf"(?:(?:co|com|org|gov|ac|net|edu)\.[a-z]{{2}}|{_PLAIN_ENDINGS})"
_REST_OF_LINK = r"""[^\s<>"`\u2e80-\ud7ff\u0e00-\u0eff\u2190-\u2bff\U0001f000-\U0001faff]*+"""
_AT = rf"(?: ?[(\[{{<] ?(?:at|@) ?[)\]}}>] ?| at | @ ?|@ |@|_at_| at the rate (?:of )?| (?:{AT_SIGNS}) )"
_DOT = rf"(?: ?[(\[{{<] ?(?:dot|\.) ?[)\]}}>] ?| (?:dot|{DOTS}) | \. )"
_PROVIDERS = r"gmail|googlemail|yahoo|hotmail|outlook|icloud|protonmail|rediffmail|aol"
_SENTENCE_AFTER = re.compile(r"\.(?:[a-z]{2,3}|info)(\.[A-Z][a-z]{1,62}+)$")


def _without_next_sentence(address: str) -> int:
    glued = _SENTENCE_AFTER.search(address)
    return glued.start(1) if glued else len(address)


def _without_closing_punctuation(link: str) -> int:
    """A closing bracket belongs to the link only if the link opened it."""
    unopened = {close: link.count(close) - link.count(opening) for opening, close in ("()", "[]", "{}")}
    end = len(link)
    while link[end - 1] in ".,;:!?'*" or unopened.get(link[end - 1], 0) > 0:
        end -= 1
        unopened[link[end]] = unopened.get(link[end], 0) - 1
    return end


RULES = (
    Rule(
        "email",
        "EMAIL",
        CERTAIN,
        rf"{_LOCAL}@(?:(?:{_HOST_PART}\.){{1,8}}(?:xn--{_HOST_PART}|[{_LETTER}]{{2,24}}+)|\[[0-9.]{{7,15}}\])",
        "@",
        _without_next_sentence,
    ),
    Rule(
        "spelt-email",
        "EMAIL",
        LIKELY,
        rf"(?i)\b(?:[\w.+-]{{1,40}}+(?:{_DOT}| underscore | dash )){{0,4}}[\w.+-]{{1,64}}?{_AT}"
        rf"(?:(?:{_PROVIDERS})(?:(?:{_DOT}|\. ?| )(?:com|co|uk|in|net|fr|de)\b){{1,2}}"
        rf"|[\w.-]{{1,63}}+(?:{_DOT}[\w-]{{1,63}}+){{0,3}}{_DOT}[a-zа-я]{{2,7}}\b)",
        rf"dot|[(\[{{<] ?\. ?[)\]}}>]| \. | (?:{DOTS}) |{_PROVIDERS}",
    ),
    Rule(
        "bracketed-email",
        "EMAIL",
        LIKELY,
        rf"(?i){_LOCAL}(?: ?[(\[{{] ?(?:at|@) ?[)\]}}] ?| @ )(?:{_HOST_PART}\.){{1,4}}[a-z]{{2,7}}\b",
        r"(?:at|@) ?[)\]}]| @ ",
    ),
    Rule(
        "link",
        "URL",
        CERTAIN,
        rf"(?i)(?:(?:h[tx]{{2}}ps?|s?ftp|wss?|upi|whatsapp)://|(?<![a-z])www\.(?=\w)){_REST_OF_LINK}",
        r"://|www\.",
        _without_closing_punctuation,
    ),
    Rule(
        "bare-link",
        "URL",
        LIKELY,
        rf"(?<![{_ALNUM}@-])(?:{_HOST_PART}\.){{1,6}}(?:[a-z]{{2,10}}+|[A-Z]{{2,4}}+)(?::\d{{2,5}})?(?=/[\w?#@~]|\?\w{{1,20}}=)"
        rf"{_REST_OF_LINK}",
        r"\.[a-z]{2,}(?::0+)?[/?]",
        _without_closing_punctuation,
    ),
    Rule(
        "domain",
        "URL",
        LIKELY,
        rf"(?<![{_ALNUM}@-])(?=[{_ALNUM}-]{{2}})(?:{_HOST_PART}\.){{1,6}}(?:{_ENDING}|{_ENDING.upper()})(?![{_ALNUM}@])",
        rf"\.{_ENDING}\b",
    ),
    Rule(
        "domain",
        "URL",
        LIKELY,
        rf"(?<![{_ALNUM}@.-])(?:[a-z0-9]{{1,63}}+\.){{0,3}}[a-z0-9]{{2,63}}+(?:-[a-z0-9]{{1,63}}+){{0,4}}-[a-z0-9]{{3,63}}+"
        rf"\.(?:{_WORD_ENDINGS})(?![{_ALNUM}@'])",
        rf"-[a-z0]+\.(?:{_WORD_ENDINGS})",
    ),
    Rule(
        "home-folder",
        "USERNAME",
        LIKELY,
        r"(?i)(?<![\w.])(?:/users/|/home/|[a-z]:\\{1,2}users\\{1,2})(?!(?:shared|public|default)\b)(?P<value>[\w.-]{2,64}+)",
        r"/users/|/home/|\\users",
    ),
    Rule("login", "USERNAME", LIKELY, r"(?<![\w.-])(?P<value>[\w.-]{2,64}+)@(?:\d{1,3}\.){3}\d", r"@0+\.0+\.0+\.0"),
    Rule("encoded-word", "PERSON", POSSIBLE, r"=\?[\w-]{1,20}+\?[BbQq]\?[^?\s]{1,200}+\?=", r"=\?"),
    Rule("handle", "USERNAME", LIKELY, r"(?<![^\s(])/?u/(?=[\w-]{0,30}[\d_-])[A-Za-z][\w-]{4,30}+", "u/"),
    Rule(
        "handle",
        "USERNAME",
        LIKELY,
        rf"(?<![{_ALNUM}_])@(?!(?i:rs|inr|ksh|home|work|just|only|the|all)(?![a-zA-Z_]))[{_LETTER}_](?:[.-]?[{_ALNUM}_]){{1,63}}+",
        "@",
    ),
    Rule(
        "payment-handle",
        "USERNAME",
        LIKELY,
        r"(?i)[\w.-]{2,64}+@(?:ok[a-z]{3,8}|pt[a-z]{3,4}|ybl|ibl|axl|apl|upi|paytm|icici|sbi|[a-z]{3,8}bank)\b(?!\.\w)",
        "@",
    ),
)
