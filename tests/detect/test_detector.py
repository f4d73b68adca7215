"""Thresholds, mentions, risk and a team's own knowledge, with a tagger that says what it is told to."""

import pytest

from helpers import ScriptedTagger
from maskwire.core.errors import SetupError
from maskwire.pipeline.masker import Masker
from maskwire.settings.model import Settings

# That of a text which has a readable word and no doubtful one.
LEAST_RISK = 1e-6


def detect(text, words=None, **settings):
    chosen = Settings(**settings)
    return Masker(chosen, ScriptedTagger(**(words or {})), b"").detect([text])[0]


def found(text, words=None, **settings):
    return [(text[span.start : span.end], span.label) for span in detect(text, words, **settings).spans]


def test_personal_labels_are_summed_against_the_threshold():
    words = {"Devon": {"PERSON": 0.12, "LOCATION": 0.11}, "Acme": {"ORGANIZATION": 0.3}}
    assert found("Devon at Acme", words) == [("Devon", "PERSON")]
    assert found("Devon at Acme", words, detect={"mask_threshold": 0.5}) == []


def test_risk_comes_from_unmasked_words_only():
    assert detect("hi Sam", {"Sam": {"PERSON": 0.25}}).risk == LEAST_RISK
    unsure = detect("perhaps Ola, maybe")
    assert unsure.risk == pytest.approx(1 - 0.85**2)
    assert [span[:2] for span in unsure.doubtful] == [(0, 7), (13, 18)]


def test_a_name_is_masked_at_every_mention():
    assert [text for text, _ in found("Ola? OLA! ola's Olaf")] == ["Ola", "OLA", "ola"]


def test_a_doubt_is_masked_alone_and_changes_no_other_span():
    words = {"said": {"PERSON": 0.05}, "4821": {"PERSON": 0.05}, "ola": {"LOCATION": 0.05}}
    text, low = "Ola said code 4821. Said who? ola", {"mask_threshold": 0.03}
    sure = [("Ola", "PERSON"), ("4821", "SECRET"), ("ola", "PERSON")]
    assert found(text, words) == sure
    assert found(text, words, detect=low) == [sure[0], ("said", "PERSON"), *sure[1:]]
    assert detect(text, words, detect=low).spans[1].score == pytest.approx(0.05)


def test_a_word_glued_to_a_personal_one_needs_less_doubt():
    words = {"writes": {"USERNAME": 0.05}}
    assert [text for text, _ in found("Ola.writes, and Ola writes", words)] == ["Ola", "writes", "Ola"]


def test_a_doubt_leaves_what_identifies_nobody_alone():
    words = {word: {"IDENTIFIER": 0.05} for word in ("12", "120", "s", "The", "pdf", "1500")}
    text, low = "The a.pdf: Ola's 120x80x45 box for 1500 runs 4.12.1, seat 12 s", {"mask_threshold": 0.03}
    assert [span.start for span in detect(text, words, detect=low).spans] == [text.index("Ola"), text.index("12 s")]


def test_a_doubt_leaves_a_verb_after_its_subject_alone():
    spans = detect("we may, ask may", {"may": {"PERSON": 0.05}}, detect={"mask_threshold": 0.03}).spans
    assert [span.start for span in spans] == [12]


def test_a_lone_small_letter_needs_more_doubt_than_a_word_or_an_initial():
    words = {"k": {"PERSON": 0.02}, "kit": {"PERSON": 0.02}, "J": {"PERSON": 0.02}}
    assert [text for text, _ in found("k so kit met J", words, detect={"mask_threshold": 0.01})] == ["kit", "J"]


def test_a_code_is_masked_when_it_recurs_bare():
    assert found("code 4821. Again: 4821") == [("4821", "SECRET")] * 2


def test_neighbours_join_unless_a_new_entity_begins():
    words = {"Berg": {"PERSON": 0.9}, "Kim": {"PERSON": 0.9, "begins": 0.9}}
    assert [text for text, _ in found("Ola Berg Kim", words)] == ["Ola Berg", "Kim"]


def test_particles_inside_a_name_are_masked_with_it():
    words = {"Berg": {"PERSON": 0.9, "begins": 0.9}}
    assert [text for text, _ in found("Ola van der Berg and Ola to Berg", words)] == ["Ola van der Berg", "Ola", "Berg"]


def test_a_date_takes_its_year_a_handle_its_rest_and_no_span_a_last_comma():
    date = {"DATE": 0.9, "begins": 0.9}
    words = {"Spring": date, "2025": date, "night": {"USERNAME": 0.9}, ",": {"PERSON": 0.8}}
    assert [text for text, _ in found("Ola, see night_owl.x in Spring 2025", words)] == [
        "Ola",
        "night_owl.x",
        "Spring 2025",
    ]


def test_a_code_is_masked_whole():
    assert found("a/cX5561 ok", {"5561": {"IDENTIFIER": 0.9}}) == [("cX5561", "IDENTIFIER")]


@pytest.mark.parametrize("text", ["Привет Иван", "call 王伟", "مرحبا", "hi 伟"])
def test_an_unknown_script_is_doubtful_as_a_whole(text):
    detection = detect(text)
    assert (detection.risk, [span[:3] for span in detection.doubtful]) == (1, [(0, len(text), "UNREADABLE")])


def test_symbols_accents_and_declared_scripts_are_readable():
    assert detect("café π ¯\\_(ツ)_/¯ 😀 señor").risk == LEAST_RISK
    assert detect("Привет", detect={"scripts": ["latin", "cyrillic"]}).risk == LEAST_RISK


def test_a_personal_label_wins_over_a_kept_one():
    kept = {"operators": {"URL": "keep", "ORGANIZATION": "keep"}}
    text = "https://example.com/u/sam@example.org?tel=+447700900123&id=73401928"
    assert [label for _, label in found(text, **kept)] == ["EMAIL", "PHONE", "IDENTIFIER"]
    assert found("https://example.com/help", **kept) == []


def test_words_in_a_kept_span_still_add_risk():
    words = {"Lowell": {"ORGANIZATION": 0.85, "PERSON": 0.15}}
    assert detect("from Lowell", words).risk == LEAST_RISK
    kept = detect("from Lowell", words, operators={"ORGANIZATION": "keep"})
    assert (kept.spans, kept.risk) == ([], pytest.approx(0.15))


def test_an_allowed_term_is_neither_masked_nor_doubted_but_shields_no_more():
    allow = {"detect": {"allow": ["ola", "perhaps", "0800 123 4567"]}}
    assert detect("perhaps Ola, on 0800-123-4567", **allow) == ([], LEAST_RISK, [], "und")
    assert found("Ola Berg", {"Berg": {"PERSON": 0.9}}, **allow) == [("Ola Berg", "PERSON")]


def test_a_denied_term_is_masked_however_it_is_written_and_beats_the_allow_list(tmp_path):
    terms = tmp_path / "terms.txt"
    terms.write_text("\r\n".join(["Blue Heron", *(f"term{number}" for number in range(100_000))]), "utf-16")
    settings = {"deny_files": {"PROJECT": terms}, "deny": {"PERSON": ["Zoë"]}, "allow": ["zoe"]}
    assert found("BLUE-heron, blue sky, ZOE, term99999", detect=settings) == [
        ("BLUE-heron", "PROJECT"),
        ("ZOE", "PERSON"),
        ("term99999", "PROJECT"),
    ]


def test_a_custom_pattern_needs_its_cue_nearby_at_any_depth_of_a_text():
    settings = {"patterns": [{"label": "BADGE", "pattern": r"\bB\d{3}\b", "cues": ["Badge"], "within": 10}]}
    assert found("room B101 is on the left; badge B202", detect=settings) == [("B202", "BADGE")]
    for padding in range(1780, 1800):
        filler = "".join(chr(97 + n * n % 23) for n in range(padding))
        assert found(f"{filler} badge B202 {filler}", detect=settings) == [("B202", "BADGE")]


def test_a_pattern_that_needs_backtracking_is_refused_and_a_nested_one_is_harmless():
    with pytest.raises(SetupError, match="not valid RE2"):
        detect("x", detect={"patterns": [{"label": "X", "pattern": r"(a)\1"}]})
    assert found("a" * 150 + "!", detect={"patterns": [{"label": "X", "pattern": "(a+)+$"}]}) == []
