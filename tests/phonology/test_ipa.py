import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from senone import InputError, Lexicon
from senone.formats.lexicon import Entry
from senone.phonology import PhoneSet
from senone.phonology.alphabets import likeliest_alphabet, to_ipa
from senone.phonology.articulation import distance, natural_classes
from senone.phonology.ipa import LETTERS, MARKS, parse
from senone.phonology.mapping import map_phones
from senone.phonology.polyphones import Polyphones


def lexicon_of(phones):
    return Lexicon.from_entries([Entry("word", tuple(phones.split()))])


@pytest.mark.parametrize(
    "spellings",
    [
        "t͡ʃ tʃ t͜ʃ ʧ",
        "ɡ g",
        "aː a: aa",
        "ã a\u0303",
        "ç c\u0327",
        "kʼ k'",
        "ŋ̊ ŋ̥",
        "aɪ aɪ̯ a͡ɪ",
        "kʷʰ kʰʷ",
        "ɚ ə˞",
        "sː ss",
        "a55 a⁵⁵",
    ],
)
def test_equivalent_spellings_are_one_phone(spellings):
    assert len({to_ipa(spelling) for spelling in spellings.split()}) == 1


def test_no_difference_is_dropped():
    phones = "t tʰ tʲ t̪ tː tʼ ts tʰs ⁿt ʰt a aː aˑ á à a˥ a˩ a˥˩ ˈa ˌa ã a̰ aɪ ɪa ə ɚ ɝ ɜ r r̝ r̝̊ r̩"
    assert len({str(to_ipa(phone)) for phone in phones.split()}) == len(phones.split())


@given(
    st.lists(
        st.tuples(st.sampled_from(sorted(LETTERS)), st.text(sorted(MARKS), max_size=3)),
        min_size=1,
        max_size=2,
    )
)
def test_a_spelling_parses_back_in_either_normal_form(segments):
    sound = parse("".join(letter + marks for letter, marks in segments))
    assert parse(str(sound)) == parse(unicodedata.normalize("NFD", str(sound))) == sound
    assert distance(sound, sound) == 0


@given(st.text(max_size=4), st.sampled_from(["ipa", "arpabet", "xsampa"]))
def test_any_text_is_a_phone_or_is_refused(text, alphabet):
    try:
        sound = to_ipa(text, alphabet)
    except InputError:
        return
    assert distance(sound, "a") == pytest.approx(distance("a", sound))


@pytest.mark.parametrize(
    ("alphabet", "phones", "expected"),
    [
        ("arpabet", "AH0 AH1 er0 OY2 CH NG R Y", "ə ˈʌ ɚ ˌɔɪ tʃ ŋ ɹ j"),
        ("xsampa", r'tS t_h r\ r\` 9~ {: @` b_< "aI n= a_H t_s', "tʃ tʰ ɹ ɻ œ̃ æː ɚ ɓ ˈaɪ n̩ a˦ ts"),
        ("ipa", "a b tʃ ɛ", "a b tʃ ɛ"),
    ],
)
def test_each_alphabet_is_recognised_and_read(alphabet, phones, expected):
    assert likeliest_alphabet(phones.split()) == alphabet
    assert [to_ipa(phone, alphabet) for phone in phones.split()] == list(
        map(parse, expected.split())
    )


@pytest.mark.parametrize(
    ("alphabet", "good", "bad"), [("ipa", "ʃ", "Q"), ("arpabet", "SH", "QQ"), ("xsampa", "S", "ʃ")]
)
def test_an_invalid_phone_is_named_with_its_word_and_line(tmp_path, alphabet, good, bad):
    (tmp_path / "lexicon").write_text(f"one {good}\n\ntwo {good} {bad}\n")
    with pytest.raises(InputError, match=f"line 3: 'two': its phone '{bad}' is not"):
        Lexicon.load(tmp_path / "lexicon", alphabet=alphabet)


def test_natural_classes():
    phones = ["p", "b", "m", "n", "s", "ʃ", "tʃ", "i", "u", "a", "aɪ", "w"]
    starts, ends = (
        {name: " ".join(np.array(phones)[mask]) for name, mask in classes.items()}
        for classes in (natural_classes(list(map(parse, phones)), edge) for edge in (0, -1))
    )
    assert (starts["nasal"], starts["vowel"], starts["labial"]) == ("m n", "i u a aɪ", "p b m w")
    assert "s ʃ tʃ" in starts.values()
    assert "a aɪ" in starts.values()
    assert "i aɪ" in ends.values()


def test_unknown_phones_map_to_their_nearest():
    known = PhoneSet.of(
        [
            "p",
            "t",
            "k",
            "b",
            "d",
            "s",
            "z",
            "ʃ",
            "tʃ",
            "m",
            "n",
            "l",
            "r",
            "j",
            "w",
            "i",
            "e",
            "a",
            "o",
            "u",
        ]
    )
    pairs = "pʰ:p ɗ:d q:k θ:s ɕ:ʃ tɕ:tʃ ɳ:n ɾ:r ɭ:l ɪ:i ɔː:o ɑ̃:a t͡ʃ:tʃ"
    expected = dict(pair.split(":") for pair in pairs.split())
    chosen = map_phones(lexicon_of(" ".join(expected)), known)
    assert {phone: known.symbols[own.place] for phone, own in chosen.items()} == expected
    assert map_phones(lexicon_of("q ɪ"), known, given={"q": "t"})["q"] == (
        known.symbols.index("t"),
        "given",
    )


def test_one_letter_is_two_sounds_in_two_alphabets():
    known = PhoneSet.of(["S", "SH", "AA", "IY"])
    assert known.symbols[map_phones(lexicon_of("S A @"), known)["S"].place] == "SH"


@pytest.mark.parametrize(("sharing", "numbers"), [("mixed", 4), ("separate", 6)])
def test_the_inventory_names_who_shares_each_sound(sharing, numbers):
    phones = PhoneSet.universal({"en": lexicon_of("CH AA G"), "cs": lexicon_of("t͡ʃ g r̝")}, sharing)
    assert phones.inventory() == {
        "tʃ": ["en:CH", "cs:t͡ʃ"],
        "ɡ": ["en:G", "cs:g"],
        "r̝": ["cs:r̝"],
        "ɑ": ["en:AA"],
    }
    assert len(set(phones.numbers[2:, 0])) == numbers


def test_coverage_counts_types_and_tokens():
    widths = Polyphones.of([[1, 2, 1], [1, 3]]).coverage(Polyphones.of([[1, 2, 2]]))
    assert [(w.types, w.type_share, w.token_share) for w in widths[:3]] == [
        (3, 2 / 3, 4 / 5),
        (4, 2 / 4, 3 / 5),
        (5, 1 / 5, 1 / 5),
    ]
