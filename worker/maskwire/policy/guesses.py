"""What the classifier of fields makes of a name, where the sure cues of `cues.py` leave room for it."""

from enum import StrEnum
from itertools import pairwise

from maskwire.core.labels import SENSITIVE
from maskwire.detect.classifier import Evidence, classifier
from maskwire.policy.cues import Cue, Role
from maskwire.policy.names import name_words, written_words


class Form(StrEnum):
    """Coarse, so that all values of a field are treated alike."""

    TEXT = "text"
    NUMBER = "number"
    TIME = "time"
    FLAG = "flag"


_PERSONAL = {
    "person": Cue(Role.PERSONAL, "PERSON"),
    "place": Cue(Role.PERSONAL, "LOCATION"),
    "email": Cue(Role.PERSONAL, "EMAIL"),
    "phone": Cue(Role.PERSONAL, "PHONE"),
    "login": Cue(Role.PERSONAL, "USERNAME"),
    "card": Cue(Role.PERSONAL, "CARD"),
    "secret": Cue(Role.PERSONAL, "SECRET"),
    "ident": Cue(Role.PERSONAL, "IDENTIFIER"),
    "sens": Cue(Role.PERSONAL, SENSITIVE),
    "birth": Cue(Role.BIRTH, "DATE"),
}
_EXAMINED = {"id": Role.ID, "party": Role.PARTY, "text": Role.TEXT}
_KEPT = {"time": Role.TIME, "num": Role.MEASURE, "std": Role.STANDARD, "cat": Role.ENUM}
PERSONAL_CLASSES = frozenset(_PERSONAL)
# It takes more to leave a value readable than to mask it, and most to overrule a sure cue.
_TO_MASK, _TO_KEEP, _TO_OVERRULE = 0.5, 0.7, 0.85


def refined(sure: Cue, name: str, parent: str, form: Form) -> Cue:
    """Gives the cue for values of this form. A sure label, id or text stands."""
    is_settled = (sure.label and sure.role is not Role.NAME) or sure.role in (Role.ID, Role.TEXT)
    # A bare `code` is a secret or a status by its length.
    if is_settled or name_words(name) in ([], ["code"]):
        return sure
    chances = classifier("fields").chances(field_evidence(name, parent, form))
    personal, kept = (max(kinds, key=chances.__getitem__) for kinds in (_PERSONAL, _KEPT))
    is_personal, is_kept = (sum(map(chances.__getitem__, kinds)) for kinds in (_PERSONAL, _KEPT))
    is_open = sure.role is Role.UNKNOWN and form is not Form.FLAG
    can_be_personal = sure.role is not Role.ACTOR and (sure.role is not Role.TIME or personal == "birth")
    if can_be_personal and is_personal >= (_TO_MASK if is_open and personal != "sens" else _TO_OVERRULE):
        return _PERSONAL[personal]._replace(guessed=True)
    if is_kept >= (_TO_KEEP if is_open else _TO_OVERRULE) and sure.role not in (Role.TIME, Role.MEASURE, Role.STANDARD):
        # `operator_code` is no secret, though `code` hints at one.
        is_plain_code = is_kept >= _TO_OVERRULE and name_words(name)[1:][-1:] == ["code"]
        return Cue(_KEPT[kept], hint=None if is_plain_code else sure.hint, guessed=True)
    examined = max(_EXAMINED, key=chances.__getitem__)
    return sure._replace(role=_EXAMINED[examined]) if is_open and chances[examined] >= _TO_MASK else sure


def container_cue(name: str, parent: str) -> Cue | None:
    """Gives the cue of an object such as `endereço` or `diagnóstico`, whose parts are personal."""
    chances = classifier("fields").chances(field_evidence(name, parent, Form.TEXT))
    kind = max(("place", "sens", "birth"), key=chances.__getitem__)
    return _PERSONAL[kind]._replace(guessed=True) if chances[kind] >= _TO_OVERRULE else None


def field_evidence(name: str, parent: str, form: Form) -> Evidence:
    words, owner = name_words(name) or [""], name_words(parent) or [""]
    first, last, glued = words[0], words[-1], f"^{''.join(words)}$"
    sequences = {glued[start : start + size] for size in (3, 4, 5) for start in range(len(glued) - size + 1)}
    features = {f"letters {sequence}": 2 * len(sequences) ** -0.5 for sequence in sequences}
    features |= {f"word {word}": 0.7 for word in words}
    features |= {f"words {one} {other}": 0.7 for one, other in pairwise(words)}
    features |= dict.fromkeys((form, f"name {glued}", f"first {first}", f"last {last}", f"{form} {last}"), 0.7)
    # `name` inside `carrier` is read as `carrier_name` is.
    if len(words) == 1 and parent:
        stem = owner[-1].removesuffix("s")
        features |= dict.fromkeys((f"words {stem} {last}", f"before {stem}"), 0.7)
    elif len(words) > 1:
        features[f"before {words[-2]}"] = 0.7
    features |= {f"in {word.removesuffix('s')}": 0.4 for word in owner if word}
    written = written_words(name)
    return Evidence(features, [written, written[-1:], written[:-1] or written_words(parent)])
