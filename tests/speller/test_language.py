"""The language model, and the words that a user adds to it."""

import string

import numpy as np
import pytest

from bci_online.errors import UserError
from bci_online.speller.copying import best_key
from bci_online.speller.draft import Draft
from bci_online.speller.keys import FIRST_PAGE, page
from bci_online.speller.prediction import Predictor
from bci_online.speller.word_list import read_words
from benchmarks.search.spelling import SENTENCES


def copied(predictor, text, names=FIRST_PAGE):
    """The prior probability of each key that copies a text."""
    draft, chances = Draft(), []
    while draft.text != text:
        forecast = predictor.forecast(draft)
        keys = page(names, forecast.words)
        predictor.heard(key := best_key(draft, keys, text))
        draft = draft.after(keys[key])
        chances.append(forecast.prior[key])
    return np.array(chances)


def test_everyday_sentences_take_under_half_as_many_selections_as_characters():
    predictor = Predictor(FIRST_PAGE, "en")
    chances = np.concatenate([copied(predictor, text.upper()) for text in SENTENCES])
    assert len(chances) < 0.45 * len("".join(SENTENCES))
    assert np.log(chances).mean() > np.log(2 / 40)


def test_random_letters_are_as_likely_as_with_no_model():
    letters = "".join(np.random.default_rng(0).choice([*string.ascii_uppercase], 40))
    chances = copied(Predictor(FIRST_PAGE, "en"), letters)
    assert len(chances) == len(letters)
    assert np.log(chances).mean() > np.log(1 / 40)
    assert chances.min() > 0.002


def test_added_words_and_words_spelt_before_are_offered():
    predictor = Predictor(FIRST_PAGE, "en")
    assert len(copied(predictor, "NKEMELU")) == 7
    predictor.model.learn("CALL NKEMELU")
    assert len(copied(predictor, "NKEMELU")) <= 3
    assert len(copied(Predictor(FIRST_PAGE, "en", {"nkemelu": 1}), "NKEMELU")) <= 3


@pytest.mark.parametrize(
    ("language", "letters", "own", "text"),
    [
        ("de", string.ascii_uppercase + "ÄÖÜ", {}, "ICH MÖCHTE ETWAS WASSER"),
        ("ru", "абвгдежзийклмнопрстуфхцчшщыьэюя", {}, "спасибо очень хорошо"),
        ("none", "aehikmnoprtuwā", {"kia": 1, "ora": 1, "whānau": 1}, "kia ora whānau"),
    ],
)
def test_other_languages_have_completions_too(language, letters, own, text):
    names = [*letters, "_", "⌫", *["<word>"] * 5]
    assert len(copied(Predictor(names, language, own), text, names)) < 0.55 * len(text)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Zoë\nO'Neill\nphysio\n", "utf-8"),
        ("ZOË\r\n\r\n  O’Neill \r\nPhysio", "utf-16"),
        ("My people\n\nWord\nZoë\nO'Neill\nphysio\n", "utf-8-sig"),
        ("# names\nZoë, O'Neill, physio\n", "utf-8"),
        ("word;count\nZoë;1\nO'Neill;1,0\nphysio;1\n", "utf-8"),
        ("Zoë 1\nO'Neill 1\nphysio 1\n", "utf-8"),
    ],
)
def test_a_word_list_is_read_as_people_save_it(tmp_path, text, encoding):
    (path := tmp_path / "words.txt").write_bytes(text.encode(encoding))
    assert read_words(path) == {"zoë": 1, "o'neill": 1, "physio": 1}


def test_a_word_list_has_counts_and_cannot_be_empty(tmp_path):
    (path := tmp_path / "words.csv").write_text("tea,30\ncoffee,2.5\n")
    assert read_words(path) == {"tea": 30, "coffee": 2.5}
    path.write_text("Count;Word;Note\n1.500;tea;hot\n2,5E+01;coffee;\n")
    assert read_words(path) == {"tea": 1500, "coffee": 25}
    path.write_text("word,count\ntea,often\n")
    with pytest.raises(UserError, match=r'Line 2 .* has the count "often"'):
        read_words(path)
    path.write_text("1\n2\n")
    with pytest.raises(UserError, match="has no words"):
        read_words(path)
