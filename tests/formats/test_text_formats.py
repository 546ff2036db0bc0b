import contextlib
import gzip

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from senone._kernels.numerals import shortest
from senone.errors import InputError
from senone.formats.arpa import LanguageModel
from senone.formats.files import replacing
from senone.formats.hypotheses import read_hypotheses, write_hypotheses
from senone.formats.intervals import Interval
from senone.formats.tables import write_table
from senone.formats.textgrids import format_textgrid, read_textgrid
from support import corruptions

ARPA = """a preamble about \\data\\ marks
\\data\\
ngram 1=3
ngram 2=1

\\1-grams:
-99 <s> -0.5
-1 </s>
-0.3 a

\\2-grams:
-0.1 <s> a
\\end\\
"""


def test_arpa_is_read_in_nats_even_when_compressed(tmp_path):
    (tmp_path / "lm.gz").write_bytes(gzip.compress(ARPA.replace("\n", "\r\n").encode("utf-16")))
    model = LanguageModel.load(tmp_path / "lm.gz")
    assert model.vocabulary == ("<s>", "</s>", "a")
    assert model.ngrams[1].words.tolist() == [[0, 2]]
    np.testing.assert_allclose(model.ngrams[0].backoffs, [0.5 * np.log(10), 0, 0])


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("-1 </s>", "x </s>", "line 8: could not convert"),
        ("-1 </s>", "nan </s>", "line 8: a log-probability"),
        ("<s> a", "<s> b", "line 12: the word 'b'"),
        ("<s> a", "<s>", "line 12: expected"),
        ("-0.3 a", "-0.3 <s>", "line 7: this n-gram is listed more than once"),
        ("1=3", "1=4", "line 11: 3 1-grams end here"),
        ("1=3", "1=999999999999", "line 3: over"),
        ("\\end\\", "", "cut short"),
        ("\n\\data\\", "", "not an ARPA file"),
    ],
)
def test_arpa_faults_are_placed(tmp_path, old, new, problem):
    (tmp_path / "lm").write_text(ARPA.replace(old, new))
    with pytest.raises(InputError, match=f"lm, .*{problem}"):
        LanguageModel.load(tmp_path / "lm")


def test_corrupt_arpa_loads_whole_or_not_at_all(tmp_path, rng):
    for data in corruptions(ARPA.encode(), rng):
        (tmp_path / "lm").write_bytes(data)
        with contextlib.suppress(InputError):
            assert [len(n.costs) for n in LanguageModel.load(tmp_path / "lm").ngrams] == [3, 1]


@given(st.lists(st.text('aé"=!<ʰ', min_size=1, max_size=5), max_size=4))
def test_textgrids_keep_text_and_times(tmp_path_factory, labels):
    path = tmp_path_factory.getbasetemp() / "a.TextGrid"
    tiers = {"words": [Interval(i + 0.25, i + 1.0, label) for i, label in enumerate(labels)]}
    path.write_text(format_textgrid(tiers, 4.0))
    assert read_textgrid(path) == tiers
    assert path.read_text().count("intervals [") == 2 * len(labels) + (len(labels) < 4)


@pytest.mark.parametrize("name", ["out.hyp", "out.ctm"])
def test_hypotheses_round_trip(tmp_path, name):
    words = [Interval(0.0, 0.5, "so", 0.9), Interval(0.5, 1.0, "été", 1.0)]
    write_hypotheses(tmp_path / name, {"my speaker/100% a": words})
    assert read_hypotheses(tmp_path / name) == {"my speaker/100% a": "so été"}


def test_table_cells_stay_text(tmp_path):
    write_table(tmp_path / "t", ("a", "b"), [("=1+1", -3), ("x\ty", "")])
    assert (tmp_path / "t").read_text() == 'a\tb\n\'=1+1\t-3\n"x\ty"\t\n'


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    (tmp_path / "file").write_text("old")
    with contextlib.suppress(KeyboardInterrupt), replacing(tmp_path / "file") as stream:
        stream.write(b"new")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@given(st.floats() | st.builds(round, st.floats(0, 2e7) | st.floats(0, 2), st.integers(0, 8)))
def test_numbers_are_written_as_python_writes_them(value):
    assert shortest(value) == repr(value)
