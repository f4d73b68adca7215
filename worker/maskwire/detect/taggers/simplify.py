"""Lower case and expanded contractions, for models that were trained on such text."""

from collections.abc import Sequence
from typing import NamedTuple

_NEGATED = "do does did is are was were has have had could would should must need"
# What stands before "n't", and the word that it is short for.
_BEFORE_NOT = {verb: verb for verb in _NEGATED.split()} | {"ca": "can", "wo": "will", "sha": "shall"}
_ENDINGS = {"ll": "will", "ve": "have", "re": "are"}
# After any other word these may be a possessive, or a letter in quotes.
_ENDINGS_OF_PRONOUNS = {"s": "is", "d": "would", "m": "am"}
_PRONOUNS = {"i", "you", "he", "she", "it", "we", "they", "that", "there", "here", "what", "where", "who", "how"}


class Simplified(NamedTuple):
    """`owners` has, for each word of the text, the index of the token that stands for it. So offsets are kept."""

    tokens: list[str]
    owners: list[int]


class Simplifier(NamedTuple):
    lowercase: bool = False
    expand_contractions: bool = False

    def __call__(self, words: Sequence[str]) -> Simplified:
        tokens: list[str] = []
        owners: list[int] = []
        while (index := len(owners)) < len(words):
            if self.expand_contractions and (found := _contraction(words[index : index + 3])):
                first, second, length = found
                owners += [len(tokens), *[len(tokens) + 1] * (length - 1)]
                tokens += [first, second]
            else:
                owners.append(len(tokens))
                tokens.append(words[index])
        return Simplified([token.lower() for token in tokens] if self.lowercase else tokens, owners)


def _contraction(words: Sequence[str]) -> tuple[str, str, int] | None:
    """The two words for which `words` starts short, and how many it takes: ours are `don ' t`, CoNLL's `do n't`."""
    length = 3 if len(words) == 3 and words[1] == "'" else 2
    host, _, ending = "".join(words[:length]).lower().partition("'")
    if not ending or "'" in words[0]:
        return None
    if ending == "t" and host.endswith("n") and (verb := _BEFORE_NOT.get(host[:-1])):
        return words[0][0] + verb[1:], "not", length
    if host != words[0].lower() or not host.isalpha():
        return None
    if (host, ending) == ("let", "s"):
        return words[0], "us", length
    long_form = _ENDINGS.get(ending) or (_ENDINGS_OF_PRONOUNS.get(ending) if host in _PRONOUNS else None)
    return (words[0], long_form, length) if long_form else None
