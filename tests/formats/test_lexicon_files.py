import pytest
from hypothesis import given
from hypothesis import strategies as st

from senone.errors import InputError
from senone.formats.lexicon import Entry, read_lexicon


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("lexicon") / "lexicon.txt"

    def read_text(text, encoding="utf-8", **options):
        path.write_bytes(text.encode(encoding))
        return read_lexicon(path, **options)

    return read_text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (";;; note\nA  AH\nA(2)  EY # place, irish\n", [("A", "AH"), ("A", "EY")]),
        ("a\t0.5\tb c\nd e\n", [("a", "b c", 0.5), ("d", "e")]),
        ("a 1 b\nc 1 d\n", [("a", "b", 1), ("c", "d", 1)]),
        ("a 1 b\nc 0,25 d\n", [("a", "b", 1), ("c", "d", 0.25)]),
        ("a 1.0 0.4 1.2 1 b\n", [("a", "b", 1, 0.4, 1.2, 1)]),
        ("oeuf 9 f\neux 2\nla l a\n", [("oeuf", "9 f"), ("eux", "2"), ("la", "l a")]),
        ("oeuf 0.5 9 f\npeu 1.0 p 2\n", [("oeuf", "9 f", 0.5), ("peu", "p 2", 1)]),
        ("y 1 t\nla l a\n", [("y", "1 t"), ("la", "l a")]),
        (
            "new york\tn j\n#hash h\n#\th a\n# a note\n",
            [("new york", "n j"), ("#hash", "h"), ("#", "h a")],
        ),
    ],
)
def test_styles(read, text, expected):
    assert read(text) == [Entry(w, tuple(p.split()), tuple(n)) for w, p, *n in expected]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_files_as_editors_save_them(read, encoding, ending):
    text = ending.join(["e\u0301te\u0301\te t e ", "", "tʰa\u00a0tʰ a\t\t"])
    assert read(text, encoding) == [Entry("été", ("e", "t", "e")), Entry("tʰa", ("tʰ", "a"))]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("a b\nc\n", "line 2: 'c' has no phones"),
        ("a 0.5\n", "line 1: 'a' has no phones"),
        ("a 1.5 b\n", "line 1: 'a' has a probability out of range"),
        ("a b 0.5\n", "line 1: 'a' has the number 0.5"),
        ("\n \n", "no entries"),
    ],
)
def test_faults_are_placed(read, text, problem):
    with pytest.raises(InputError, match=f"lexicon.txt.*{problem}"):
        read(text)


def test_a_legacy_code_page_must_be_named(tmp_path):
    (tmp_path / "lexicon").write_bytes("ať a c\n".encode("cp1250"))
    with pytest.raises(InputError, match=r"byte 1 .* --encoding"):
        read_lexicon(tmp_path / "lexicon")
    assert read_lexicon(tmp_path / "lexicon", "cp1250")[0].word == "ať"


@given(st.text("ab19.0e-(), \t\n#;", max_size=40))
def test_any_text_gives_entries_or_a_clear_error(read, text):
    try:
        entries = read(text)
    except InputError:
        return
    assert all(entry.word and entry.phones for entry in entries)


def test_real_lexicons(shared):
    mixed = read_lexicon(shared / "formats/lexicons/test_mixed_format_dictionary.txt")
    assert mixed[3] == Entry("this", ("dh", "ih", "s"), (1.0, 0.43, 1.23, 0.85))
    xsampa = read_lexicon(shared / "formats/lexicons/test_xsampa.txt")
    assert not any(entry.numbers for entry in xsampa)


@pytest.mark.parametrize(
    "text",
    [
        "read,0.5,R IY D\nby,1,B AY\n",
        "read;0,5;R IY D\r\n;;\r\nby;1;B AY\r\n",
        'read,"0,5",R,IY,D\nby,1,B,AY,\n',
        '"read"\t"0.5"\t"R IY D"\n"by"\t"1"\t"B AY"\n',
    ],
)
def test_a_spreadsheet_export_reads_like_the_plain_file(read, text):
    assert read(text) == [Entry("read", ("R", "IY", "D"), (0.5,)), Entry("by", ("B", "AY"), (1.0,))]


def test_a_comma_in_some_words_is_part_of_them(read):
    assert [entry.word for entry in read("1,000 TH AW\nby B AY\n")] == ["1,000", "by"]
