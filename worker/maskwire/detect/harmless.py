"""Words that identify nobody. A tagger's doubt about one comes from its neighbours, and is no reason to mask it."""

import re

# Only as written here, since `IN` is a state and `Due` a surname. `an`, `can`, `may` and `will` are common names.
_EVERYDAY = """
a the and or but if of for from with at by in on to about after before is are was were have has had would should could
you your we our they their them this that these those it its not what when where which who how
thanks thank please pls sorry okay today tomorrow tonight yesterday noon now due mr mrs dr mum mom dad auntie uncle
The And You Your Thanks Please Mr Mrs Dr Mum Mom Dad
"""
_WORDS = frozenset(_EVERYDAY.split())
# A version, a box's size, a round amount, a possessive ending, a verb after its subject and a file's type.
_FORMS = re.compile(
    r"(?<![\w.])(?:(?:v\d?)?\d(?:\.\d{1,2}){2}|\d{1,4}(?:x\d{1,4}){2})(?!\w|\.\d)"
    r"|(?<=[a-z] )[1-9]\d{0,2}00(?= [a-z]|$)"
    r"|(?<=\w')s\b"
    r"|\b(?:[Ii]|[Ww]e|[Tt]hey) (?:will|may|can)\b"
    r"|(?<=\w\.)(?:pdf|docx?|xlsx?|pptx?|csv|txt|jpe?g|png|gif|mp[34])\b"
)
_LONGEST_FORM, _LONGEST_PART = 16, 5


def is_harmless(text: str, start: int, end: int) -> bool:
    if text[start:end] in _WORDS:
        return True
    near = _FORMS.finditer(text, max(0, start - _LONGEST_FORM), end + _LONGEST_FORM)
    return end - start <= _LONGEST_PART and any(form.start() <= start and end <= form.end() for form in near)
