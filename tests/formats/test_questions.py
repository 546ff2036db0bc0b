from collections import Counter

import pytest

from senone import InputError
from senone.formats.questions import read_questions


@pytest.fixture(params=["utf-8", "utf-8-sig", "utf-16"])
def read(request, tmp_path):
    def read(text):
        (tmp_path / "file").write_text(text, request.param, newline="\r\n")
        return read_questions(tmp_path / "file")

    return read


def test_htk_questions_among_other_commands(read):
    left, both, centre, wild, whole = read(
        'RO 100 "stats"\n\nQS "L_Nasal" { m-*, "ŋ-*" }\n// note\nQS both {a-*,*+b,}\n'
        "QS 'C' {*-a+*,a+*,*-a,a}\nQS R {*+a?,*+[x]*}\nQS whole {a-b+c}\n"
        'TB 350 "ST_a_2_" {("a","*-a+*").state[2]}\n'
    )
    assert (left.name, left.phones) == ("L_Nasal", {-1: ("m", "ŋ")})
    assert (both.phones, centre.phones) == ({-1: ("a",), 1: ("b",)}, {0: ("a",)})
    assert wild.members(1, ["a", "a1", "[x]y", "x"]).tolist() == [False, True, True, False]
    assert not wild.members(-1, ["a1"]).any()
    assert (whole.phones, whole.patterns) == ({}, ("a-b+c",))


def test_hts_questions_keep_what_is_not_about_phones(read):
    phones, count, mixed, continuous = read(
        'QS "all" {a^*,*^b-*,*-c+*,*+d=*,*=2@*}\nQS "Words<=10" {*=?@*,*=10@*}\n'
        'QS "mixed" {-a+,*/B:04-*}\nCQS "Seg_Fw" {@(\\d+)_}\n'
    )
    assert phones.phones == {-2: ("a",), -1: ("b",), 0: ("c",), 1: ("d",), 2: ("2",)}
    assert (count.phones, count.patterns) == ({}, ("*=?@*", "*=10@*"))
    assert (mixed.phones, mixed.patterns) == ({0: ("a",)}, ("*/B:04-*",))
    assert continuous.patterns == (r"@(\d+)_",)


def test_sphinx_questions(read):
    begin, stops, left = read("WDBNDRY_B\n# note\nSTOP\tT ? T \n\nQUESTION0_1_L AA\n")
    assert (begin.word_position, left.phones) == ("begin", {-1: ("AA",)})
    assert stops.phones == {None: ("T", "?")}
    assert stops.members(-2, ["T", "?", "K"]).tolist() == [True, True, False]
    assert not stops.members(0, ["T"]).any()


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("\n", ": has no questions"),
        ("V A E\nNASAL\n", ", line 2: 'NASAL' has no phones"),
        ("QS a {b-*}\nQS c {d-*", ", line 2: expected a comma or }"),
        ("QS a {b-*}\nnasal m n", ", line 2: expected QS"),
        ("QS a b-*", ", line 1: a QS line needs"),
    ],
)
def test_bad_files(read, text, problem):
    with pytest.raises(InputError, match=f"file{problem}"):
        read(text)


@pytest.mark.parametrize(
    ("name", "offsets"),
    [
        ("htk/tree.hed", {(-1,): 110, (1,): 110}),
        ("htk/trees", {(-1,): 97, (1,): 97}),
        ("hts/jp.hed", {(-1,): 95, (0,): 95, (1,): 95, (): 246}),
        (
            "hts/questions-radio_dnn_416.hed",
            {(-2,): 48, (-1,): 48, (0,): 106, (1,): 48, (2,): 48, (): 118},
        ),
        ("sphinx/linguistic_questions", {(None,): 48, (): 3}),
    ],
)
def test_real_files(shared, name, offsets):
    questions = read_questions(shared / "formats" / name)
    assert Counter(tuple(question.phones) for question in questions) == offsets
    assert all(q.phones or q.patterns or q.word_position for q in questions)
