import pytest
from hypothesis import given
from hypothesis import strategies as st

from maskwire.core.spans import Span, coverage, merge
from maskwire.detect.normalize import Normalized


@pytest.mark.parametrize(
    ("original", "plain"),
    [
        ("plain text, 50% off & more", "plain text, 50% off & more"),
        ("An\u200bna\u00ad\ufeff", "Anna"),
        ("０７７ ａ＠ｂ．ｃｏ", "077 a@b.co"),
        ("٠١٢ ४५६ ๗", "012 456 7"),
        ("12\u00a034\u202f56\u201178\u221290", "12 34 56-78-90"),
        ("Rene\u0301e", "Renée"),
        ("1\ufe0f\u20e32\ufe0f\u20e3", "12"),
        ("J\u043ehn Иван", "John Иван"),
        ("a%40b.co a&#64;b.co a&amp;#x40;b.co a%2540b.co a\\u0040b.co", " ".join(["a@b.co"] * 5)),
        ("Jos%C3%A9 O&apos;Neil &notanentity;", "José O'Neil &notanentity;"),
        ("\x1b[1;31mAnna\x1b[0m", "Anna"),
        ("50%2day", "50%2day"),
        ("bye\\nAnna C:\\new", "bye\nAnna C:\\new"),
        ("half \ud83d", "half \ufffd"),
        ("no-" * 500, "no-no-no-no-"),
        ("7 " * 500 + "end", "7  end"),
    ],
    ids=ascii,
)
def test_normalized_text(original, plain):
    assert Normalized(original).text == plain


@pytest.mark.parametrize(
    ("original", "word", "expected"),
    [
        ("😀\ufb01 A\u200bnn!", "Ann", "A\u200bnn"),
        ("… to Rene\u0301e\u0301, ok", "Renéé", "Rene\u0301e\u0301"),
        ("x a&#64;b y", "a@b", "a&#64;b"),
        ("\u200b" + "hm " * 200 + "Ann", "Ann", "Ann"),
    ],
    ids=ascii,
)
def test_spans_map_back_to_the_original(original, word, expected):
    normalized = Normalized(original)
    start = normalized.text.index(word)
    span = normalized.restore(Span(start, start + len(word), "PERSON"))
    assert original[span.start : span.end] == expected


def test_masking_a_shortened_repetition_masks_all_of_it():
    original = "Bob " * 300
    normalized = Normalized(original)
    hidden = coverage((normalized.restore(Span(at, at + 3, "PERSON")) for at in (0, 4, 8, 12)), len(original))
    assert all(hidden[index] for index, character in enumerate(original) if character != " ")


@given(
    st.lists(st.text() | st.sampled_from(["&amp;", "%40", "\u200b", "\u0301", "ab" * 120, "\\n", "\ufdfa"])).map(
        "".join
    )
)
def test_every_character_maps_to_a_range_of_the_original_in_order(original):
    normalized = Normalized(original)
    ranges = [normalized.restore(Span(at, at + 1, ""))[:2] for at in range(len(normalized.text))]
    assert all(0 <= start < end <= len(original) for start, end in ranges)
    assert ranges == sorted(ranges)


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(1, 9), st.sampled_from(["DATE", "PERSON"]))))
def test_merging_covers_the_same_characters_and_a_personal_label_wins(shapes):
    spans = [Span(start, start + length, label) for start, length, label in shapes]
    merged = merge(spans)
    assert coverage(merged, 40) == coverage(spans, 40)
    assert sum(span.end - span.start for span in merged) == sum(coverage(spans, 40))
    personal = coverage((span for span in merged if span.label == "PERSON"), 40)
    assert all(all(personal[span.start : span.end]) for span in spans if span.label == "PERSON")
