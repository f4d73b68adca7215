"""A short reply is personal if the turn before it asked for personal data, and it gives that data."""

import math
import re
from functools import lru_cache
from itertools import pairwise

from maskwire.core.records import Question
from maskwire.core.spans import Span
from maskwire.detect.classifier import Evidence, classifier
from maskwire.detect.normalize import Normalized
from maskwire.detect.words import ALNUM_RUN, LETTER_RUN, fold

REPLY = "reply"
NO_QUESTION, VALUE = "NONE", "VALUE"
_LONGEST_REPLY, _MOST_WORDS = 100, 8
# A turn's request stands near its end.
_LAST_CHARACTERS, _LAST_SENTENCES = 300, 3
_SENTENCE = re.compile(r"[^.!?؟।\n]+[?؟]?")
_CLAUSE = re.compile(r"[^\s,،](?:[^,،]*[^\s,،.!?])?")
_WORDS_OF_A_BARE_VALUE = 3
_MAY_ASK, _ASKS, _GIVES = 0.7, 0.4, 0.35


def is_short(reply: str) -> bool:
    """Whether the tagger has too little to go on without the turn before."""
    return len(reply) <= _LONGEST_REPLY and len(reply.split()) <= _MOST_WORDS


def possible_request(turn: str) -> str | None:
    """Gives the end of a turn, unless it plainly asks for nothing. This is far cheaper than `question_in`."""
    return turn[-_LAST_CHARACTERS:] if any(map(may_ask, _last_sentences(turn))) else None


def question_in(turn: str) -> Question | None:
    """Gives the end of a turn that asks for personal data, with the label of what it asks for."""
    chance, label = max(map(_request, filter(may_ask, _last_sentences(turn))), default=(0, ""))
    return Question(turn[-_LAST_CHARACTERS:], label) if chance >= _ASKS else None


def _last_sentences(turn: str) -> list[str]:
    return _SENTENCE.findall(Normalized(turn[-_LAST_CHARACTERS:]).text)[-_LAST_SENTENCES:]


def given_values(reply: str, label: str) -> list[Span]:
    """Gives the words of a short, normalized reply that answer a request for this label."""
    matches = list(ALNUM_RUN.finditer(reply))
    words = [match[0] for match in matches]
    chances = (classifier("replies").chances(word_evidence(words, index))[VALUE] for index in range(len(words)))
    return [
        Span(*m.span(), label, chance, REPLY) for m, chance in zip(matches, chances, strict=True) if chance >= _GIVES
    ]


def with_its_clause(reply: str, value: Span) -> Span:
    """In a few words, or around a secret, nothing tells where the value begins: `the green`, `correct horse`."""
    clause = next(match for match in _CLAUSE.finditer(reply) if match.start() <= value.start < match.end())
    is_whole = value.label == "SECRET" or len(clause[0].split()) <= _WORDS_OF_A_BARE_VALUE
    return value._replace(start=clause.start(), end=max(value.end, clause.end())) if is_whole else value


def may_ask(sentence: str) -> bool:
    """Spares the classifier most statements, by what their single words say."""
    if sentence.rstrip().endswith(("?", "؟", ":")):
        return True
    words = LETTER_RUN.findall(sentence)
    return sum(map(_leaning, words)) >= _MAY_ASK * math.sqrt(max(len(words), 2))


@lru_cache(maxsize=20_000)
def _leaning(written: str) -> float:
    return classifier("questions").leaning(_with_its_ends(fold(written)), NO_QUESTION)


def _with_its_ends(word: str) -> list[str]:
    """Beginnings and endings stand in for inflected words and for compounds such as `Kundennummer`."""
    return [word, word[:4] + "-", word[:6] + "-", "-" + word[-4:]] if len(word) > 4 else [word]


@lru_cache(maxsize=4096)
def _request(sentence: str) -> tuple[float, str]:
    """The chance that it asks for anything personal, and the likeliest label."""
    chances = classifier("questions").chances(sentence_evidence(sentence))
    none = chances.pop(NO_QUESTION)
    return 1 - none, max(chances, key=chances.__getitem__)


def sentence_evidence(sentence: str) -> Evidence:
    written = LETTER_RUN.findall(sentence)
    words = list(map(fold, written))
    parts = [f"{one} {other}" for one, other in pairwise(["^", *words, "$"])]
    parts += [part for word in words for part in _with_its_ends(word)]
    marks = {"?": 0.5 * sentence.endswith(("?", "؟")), "digits": 0.5 * bool(re.search(r"\d{3}", sentence))}
    return Evidence(dict.fromkeys(parts, max(len(words), 2) ** -0.5) | marks, [written, written[:2]])


def word_evidence(written: list[str], index: int) -> Evidence:
    words = ["0" if word[0].isdigit() else fold(word) for word in written]
    before, word, after = ["^", *words, "$"][index : index + 3]
    parts = [word, f"{before} <", f"> {after}", f"{before} [{word}]", f"[{word}] {after}", f"{before} [{word}] {after}"]
    features = dict.fromkeys([*parts, f"{min(len(words), 5)} words"], 0.7)
    features |= dict.fromkeys((f"with {other}" for other in words[:index] + words[index + 1 :]), 0.3)
    return Evidence(features, [written[index : index + 1], written[:index] + written[index + 1 :]])
