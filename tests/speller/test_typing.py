"""Keys, text and cues, without EEG."""

import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bci_online.errors import UserError
from bci_online.speller.copying import best_key, goal_of
from bci_online.speller.draft import Draft
from bci_online.speller.keys import FIRST_PAGE, SECOND_PAGE, WAKE, Key, key_named, page
from bci_online.speller.prediction import Predictor
from bci_online.speller.transcript import Transcript

ALL_KEYS = page([*FIRST_PAGE, *SECOND_PAGE])
PREDICTOR = Predictor(FIRST_PAGE, "en")


def typed(*names):
    draft = Draft()
    for name in names:
        is_word = name.isalpha() and len(name) > 1
        draft = draft.after(Key("word", name, name) if is_word else key_named(name))
    return draft


@pytest.mark.parametrize(
    ("names", "text"),
    [
        (("H", "HELLO", "YOU"), "HELLO YOU"),
        (("HELLO", "_", "A"), "HELLO A"),
        (("HELLO", ",", "YOU", "?"), "HELLO, YOU?"),
        (("ANN", "'", "S"), "ANN'S"),
        (("H", "HELLO", "⌫"), "H"),
        (("GO", "O", "N", "_", "<delete word>", "UP"), "GO UP"),
        (("A", "_", "B", "<delete word>"), "A "),
        (("GO", "ON", "<clear>"), ""),
        (("GO", "ON", "<clear>", "⌫"), "GO ON"),
        (("GO", "<clear>", "A", "⌫", "⌫"), ""),
        (("<word>", "<speak>", "⌫", "<delete word>"), ""),
    ],
)
def test_what_keys_type(names, text):
    assert typed(*names).text == text


def test_a_paused_speller_wakes_only_to_both_keys_in_turn():
    asleep, (first, second) = typed("A", "<pause>"), WAKE
    assert asleep.after(second).asleep
    assert asleep.after(first).after(first).asleep
    assert asleep.after(first).after(None).after(second).asleep
    assert asleep.after(first).after(second) == typed("A")


@given(
    st.lists(
        st.sampled_from(["the ", "cat", "'", "don't", ". ", "?", " ", "x", "7", "(", "-"]),
        min_size=1,
        max_size=8,
    ),
    st.dictionaries(st.integers(0, 20), st.integers(0, 39), max_size=3),
)
def test_following_the_cues_copies_any_text_whatever_slips_are_made(parts, slips):
    goal, draft = goal_of("".join(parts), ALL_KEYS), Draft()
    for step in range(2 * len(goal) + 20):
        forecast = PREDICTOR.forecast(draft)
        names = FIRST_PAGE if draft.page == "first" else SECOND_PAGE
        keys = WAKE if draft.asleep else page(names, forecast.words)
        if (cue := best_key(draft, keys, goal)) is None:
            break
        assert all(0 < chance < 0.61 for chance in forecast.prior)
        draft = draft.after(keys[slips.get(step, cue) % len(keys)])
    assert draft.text == goal == "".join(parts).upper()


def test_a_completion_is_cued_unless_it_is_only_the_start_of_the_word():
    keys = page(FIRST_PAGE, ["THE", "THERE"])
    assert keys[best_key(Draft(), keys, "THERE IS")].label == "THERE"
    assert keys[best_key(Draft(), keys, "THEN")].label == "T"
    assert keys[best_key(typed("X"), keys, "THEN")].label == "⌫"
    assert keys[best_key(Draft(), keys, "4")].label == "<more>"


def test_a_text_that_the_keys_cannot_type_is_refused():
    with pytest.raises(UserError, match="has é, but the keys are"):
        goal_of("café", ALL_KEYS)
    assert goal_of("It’s 1", ALL_KEYS) == "IT'S 1"
    assert set(string.ascii_uppercase + string.digits) < {key.text for key in ALL_KEYS}


def test_a_key_that_acts_can_be_typed_loosely_and_captioned():
    assert key_named("<Delete_Word> Wort") == Key("delete word", "<delete word>", "Wort")
    assert key_named("<3>").text == "<3>"
    with pytest.raises(ValueError, match="Did you mean <speak>"):
        key_named("<speek>")


def test_the_text_file_keeps_what_was_cleared(tmp_path):
    transcript = Transcript(path := tmp_path / "text.txt")
    for label, text in [("HI", "HI"), ("<clear>", ""), ("⌫", "HI"), ("<clear>", ""), ("Ü", "Ü")]:
        transcript.add(label, text)
        assert path.read_text(encoding="utf-8").startswith("HI\n")
    assert path.read_text(encoding="utf-8") == "HI\nÜ\n"
    assert list(tmp_path.iterdir()) == [path]
