"""What the small classifiers learn from: `models/fields` and `models/turns`."""

import random
import string
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from maskwire.detect.classifier import Evidence
from maskwire.detect.replies import NO_QUESTION, VALUE, is_short, sentence_evidence, word_evidence
from maskwire.detect.taggers.folder import shipped_model
from maskwire.detect.taggers.lexicon import FREQUENCY, GIVEN_NAME
from maskwire.detect.words import ALNUM_RUN, LETTER_RUN, fold
from maskwire.policy.guesses import Form, field_evidence
from maskwire.policy.names import ALSO_A_NAME, name_words
from maskwire.support.resources import MODELS
from maskwire.training.generator.lists import Lists
from maskwire.training.generator.local import read_local_values
from maskwire.training.generator.messages import SLOT, read_wordings

_FORMS = {"#": Form.NUMBER, "?": Form.FLAG, "@": Form.TIME}
_NAME_LISTS = ("given", "surname", "nickname", "wordname")
_FILLS_OF_AN_ANSWER = 12


class Sample(NamedTuple):
    """Samples of one `origin` are held out together."""

    evidence: Evidence
    label: str
    origin: str


def _fields() -> Iterator[tuple[str, str, Form, str]]:
    """Each field's name, its parent's, its value's form, and its class."""
    for path in sorted((MODELS / "fields").glob("*.txt")):
        # The commonest names count double.
        for line in path.read_text("utf-8").splitlines() * (2 if path.name.startswith("core") else 1):
            place, _, fields = line.partition(": ") if not line.startswith("# ") else ("", "", "")
            for name, _, kind in (field.rpartition("=") for field in fields.split()):
                form = _FORMS.get(kind[-1], Form.TEXT)
                yield name.replace("+", " "), place.rpartition(".")[2], form, kind.rstrip("#?@")


def field_samples() -> Iterator[Sample]:
    for name, parent, form, kind in _fields():
        origin = "".join(name_words(name))
        yield Sample(field_evidence(name, parent, form), kind, origin)
        # `carrier_name` is also written `name`, inside `carrier`.
        if len(words := name_words(name)) == 2 and words[1] in ("name", "code", "number", "title"):
            yield Sample(field_evidence(words[1], words[0], form), kind, origin)
    # Names that say nothing must stay undecided, though most numbers are measures.
    dice = random.Random(1)
    for _ in range(1200):
        name = "".join(dice.choices(string.ascii_lowercase, k=dice.choice((1, 2, 3, 4, 6, 8))))
        yield Sample(field_evidence(name, "", dice.choice((Form.NUMBER, *Form))), "any", name)


def field_words() -> list[str]:
    uses = Counter(word for name, parent, _, _ in _fields() for word in {*name_words(name), *name_words(parent)})
    uses.update({word[:-1]: 1 for word in uses if word.endswith("s") and len(word) > 4})
    languages = [path.stem for path in (MODELS / "values" / "languages").glob("*.txt")]
    lists = [item for values in (Lists().own, *map(read_local_values, languages)) for item in values.items()]
    names = {fold(value) for name, values in lists if name.startswith(_NAME_LISTS) for value in values}
    lexicon = shipped_model().lexicon
    usual = [word for word, count in uses.items() if word not in names or count > 2]
    names |= {word for word in uses if lexicon.entry(word) & GIVEN_NAME and lexicon.entry(word) < 3 * FREQUENCY}
    return sorted(word + ALSO_A_NAME * (word in names) for word in usual)


def _turns() -> Iterator[tuple[str, str, str]]:
    """Each sentence's language, kind and text."""
    for path in sorted((MODELS / "turns").glob("*.txt")):
        for line in path.read_text("utf-8").splitlines():
            kind, _, sentences = line.partition(": ")
            yield from (
                (path.name.partition(".")[0], kind, text.strip()) for text in sentences.split(" | ") if kind.isupper()
            )


def _ordinary_sentences(language: str) -> list[str]:
    """Messages with no entity, of the kinds that seldom ask for one."""
    folder = MODELS / "wordings" / language
    files = ("friends*", "groups*", "marketing*", "notices*", "codes*", "banks*")
    templates = [wording.template for kind in files for wording in read_wordings(folder, language, kind)]
    sentences = [part.strip() for text in templates for part in text.replace("\n", ". ").split(". ")]
    return [sentence for sentence in sentences if sentence and not SLOT.search(sentence)]


def question_samples() -> Iterator[Sample]:
    turns = list(_turns())
    labelled = [(NO_QUESTION if kind == "PLAIN" else kind, text) for _, kind, text in turns if kind != "ANSWER"]
    for language in sorted({language for language, _, _ in turns}):
        ordinary = _ordinary_sentences(language)
        labelled += [(NO_QUESTION, text) for text in ordinary[:: 1 + len(ordinary) // 1000]]
    for kind, text in labelled:
        # Agents often leave the question mark out.
        for written in dict.fromkeys((text, text.rstrip("?؟"))):
            yield Sample(sentence_evidence(written), kind, text)


def reply_samples() -> Iterator[Sample]:
    dice, by_language = random.Random(1), defaultdict(list)
    for language, kind, text in _turns():
        by_language[language].append((kind, text))
    for language, turns in by_language.items():
        ordinary = _ordinary_sentences(language)
        vocabulary = sorted({word for text in ordinary for word in LETTER_RUN.findall(text.lower()) if len(word) > 3})
        listed = Lists().own if language == "en" else read_local_values(language)
        names = [value for value in listed.get("wordname", ()) if "{" not in value]
        plain = [text for kind, text in turns if kind == "PLAIN"]
        others = [text for text in (*ordinary, *(t for kind, t in turns if kind == NO_QUESTION)) if is_short(text)]
        for text in plain * 3 + [text for text in others if len(text.split()) > 2][:500]:
            yield from _word_samples(text, "", text)
        frames = [text for kind, text in turns if kind == "ANSWER" and text.count("{}") == 1]
        for frame in frames * _FILLS_OF_AN_ANSWER + ["{}"] * 8 * len(frames):
            value = _some_value(dice, vocabulary, names)
            yield from _word_samples(frame, value, frame.replace("{}", "") or value)
        for name in names:
            yield from _word_samples("{}", name, name)


def _some_value(dice: random.Random, vocabulary: list[str], names: list[str]) -> str:
    """A password or a name can be any word at all."""

    def word() -> str:
        coined = "".join(dice.choices(string.ascii_lowercase, k=dice.randint(1, 8)))
        return dice.choice(
            [*dice.choices(vocabulary, k=3), dice.choice(names or vocabulary), str(dice.randrange(999)), coined]
        )

    return " ".join(word() for _ in range(dice.choice((1, 1, 1, 1, 2, 2, 3, 4))))


def _word_samples(frame: str, value: str, origin: str) -> Iterator[Sample]:
    before, _, after = frame.partition("{}")
    parts = [(w, part == 1) for part, text in enumerate((before, value, after)) for w in ALNUM_RUN.findall(text)]
    words = [word for word, _ in parts]
    for index, (_, is_value) in enumerate(parts):
        yield Sample(word_evidence(words, index), VALUE if is_value else "PLAIN", origin)
