import pytest

from maskwire.detect.taggers.simplify import Simplifier
from maskwire.detect.words import WORD


@pytest.mark.parametrize(
    ("text", "tokens", "owners"),
    [
        ("Don't ask Don", "Do not ask Don", [0, 1, 1, 2, 3]),
        ("I'm sure Kim'll", "I am sure Kim will", [0, 1, 1, 2, 3, 4, 4]),
        ("won't can't", "will not can not", [0, 1, 1, 2, 3, 3]),
        ("let's, it's", "let us , it is", [0, 1, 1, 2, 3, 4, 4]),
        ("Kim's O'Dell", "Kim ' s O ' Dell", [0, 1, 2, 3, 4, 5]),
        ("press 'm' it'", "press ' m ' it '", [0, 1, 2, 3, 4, 5]),
        ("", "", []),
    ],
)
def test_each_word_keeps_a_token(text, tokens, owners):
    assert Simplifier(expand_contractions=True)(WORD.findall(text)) == (tokens.split(), owners)


def test_the_tokens_of_conll():
    simplified = Simplifier(True, True)(["I", "ca", "n't", "say", "they", "'re", "Kim", "'s"])
    assert simplified == (["i", "can", "not", "say", "they", "are", "kim", "'s"], list(range(8)))


def test_each_option_stands_alone():
    words = ["İ", "Don", "'", "t"]
    assert Simplifier()(words) == (words, [0, 1, 2, 3])
    assert Simplifier(lowercase=True)(words) == (["İ".lower(), "don", "'", "t"], [0, 1, 2, 3])
