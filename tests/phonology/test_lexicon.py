import pytest

from senone.formats.lexicon import Entry
from senone.phonology import Lexicon, PhoneSet

WORDS = ["us", "US", "DON'T", "goin'", "well", "known", "x-ray", "mr.", "café", "[noise]", "noise"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("US us Us", "US=US us=us Us=us"),
        ("“Don’t,” goin'. 'well'", "Don’t=DON'T goin'=goin' well=well"),
        ("well-known X-ray, well-met", "well=well known=known X-ray=x-ray well-met=None"),
        ("Mr., well—known ... - us…", "Mr.=mr. well=well known=known us=us"),
        ("CAFE\u0301! [noise], [laugh] &", "CAFÉ=café [noise]=[noise] [laugh]=None &=None"),
    ],
)
def test_text_as_typed(text, expected):
    lexicon = Lexicon.from_entries(Entry(word, ("a",)) for word in WORDS)
    pairs = [f"{t}={None if w is None else WORDS[w]}" for t, w in lexicon.tokenize(text)]
    assert " ".join(pairs) == expected


@pytest.mark.parametrize(
    "families",
    [
        ["AH AH0 AH1", "AA1"],
        ["a ˈa a˥˩ á à a35", "aː áː", "ã"],
        ["c", "č", "2", "9", "t", "t_h"],
        [f"p{number}" for number in range(30)],
    ],
)
def test_only_stress_and_tone_share_a_root(families):
    phones = PhoneSet.of(" ".join(families).split())
    found = {frozenset(phones.symbols[n - 1] for n in numbers) for numbers in phones.families()[2:]}
    assert found == {frozenset(family.split()) for family in families}
