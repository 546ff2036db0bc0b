import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from senone import InputError
from senone.compat.htk import load
from senone.formats import htk
from senone.formats.questions import read_questions
from support import corruptions

MODELS = r"""~o <HMMSetId> demo <StreamInfo> 1 2 <VecSize> 2<NULLD><MFCC_0><DiagC>
~u "centre" <Mean> 2 0.5 -1.5
~v wide <Variance> 2 4 9e0
~m 'shared one' ~u "centre" ~v "wide" <GConst> 7.26
~t "T" <TransP> 4
 0 1 0 0
 0 0.5 0.5 0
 0 0 0.75 0.25
 0 0 0 0
~s "\305\241 \"1\"" <NumMixes> 3
<Mixture> 1 0.25 ~m "shared one"
<Mixture> 3 0.75 <Mean> 2 1 2 ~v "wide"
~h "a-b+a" <BeginHMM> <NumStates> 4
<State> 2 ~s 'š "1"'
<State> 3 ~u "centre" <Variance> 2 1 1
~t "T" <EndHMM>
"""
TREES = """QS 'L a' { "a-*",b-* }
b[2]
{
  0 'L a' -2 'š "1"'
 -2 'L a' 'š "1"' 'š "1"'
}
b[3] 'š "1"'
"""
FILES = {"hmmdefs": MODELS, "trees": TREES, "tiedlist": 'a-b+a\n"b-b" a-b+a\n'}


def saved(tmp_path, text, encoding="utf-8", name="file"):
    (tmp_path / name).write_bytes(text.encode(encoding))
    return tmp_path / name


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_macros_are_read_and_written_with_their_ties(encoding, tmp_path):
    first = htk.read_models(saved(tmp_path, MODELS.replace("\n", "\r\n"), encoding))
    second = htk.read_models(saved(tmp_path, text := htk.models_text(first)))
    assert htk.models_text(second) == text
    assert text.isascii()
    for models in (first, second):
        macros, hmm = models.macros, models.hmms["a-b+a"]
        mixture, single = hmm.states
        assert (models.kind, models.dim) == ("MFCC_0", 2)
        assert mixture is macros["s"]['š "1"']
        assert mixture.weights.tolist() == [0.25, 0.75]
        assert mixture.gaussians[0] is macros["m"]["shared one"]
        assert mixture.gaussians[1].variance is macros["v"]["wide"]
        assert single.gaussians[0].mean is macros["u"]["centre"]
        assert macros["u"]["centre"].tolist() == [0.5, -1.5]
        assert hmm.transitions is macros["t"]["T"]


def test_a_prototype_is_named_after_its_file(tmp_path):
    text = "<BeginHMM><VecSize> 1<USER><NumStates> 3<State> 2<Mean> 1 0<Variance> 1 1"
    path = saved(tmp_path, text + "<TransP> 3 0 1 0 0 .5 .5 0 0 0<EndHMM>", name="proto")
    assert list(htk.read_models(path).hmms) == ["proto"]


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("<StreamInfo> 1 2", "<StreamInfo> 2 1 1", "line 1: only models of one stream"),
        ("<DiagC>", "<FullC>", "line 1: this kind of covariance"),
        ("<Mean> 2 1 2", "<Mean> 3 1 2 3", "line 12: the dimension is 3, not 2"),
        ("4 9e0", "4 0", "line 3: a variance is not positive"),
        ("4 9e0", "4 1e999", "line 3: a number is out of range"),
        ("<TransP> 4", "<TransP> 999999999", "line 6: expected 9+8"),
        ("0.75 0.25", "0.75 0.75", "sum to 1"),
        ("<NumStates> 4", "<NumStates> 999999999", "line 16: expected <STATE>"),
        ('~t "T" <End', '~t "U" <End', "line 16: ~t 'U' is used before"),
        ("<EndHMM>", "", "not the end of the file"),
        ("<Mean> 2 1 2", ":\0\1", "binary"),
    ],
)
def test_bad_models_are_named_with_their_line(old, new, problem, tmp_path):
    with pytest.raises(InputError, match=f"file.*{problem}"):
        htk.read_models(saved(tmp_path, MODELS.replace(old, new)))


def test_real_files_are_written_as_they_were_read(shared, tmp_path):
    folder = shared / "formats/htk"
    models = htk.read_models(folder / "macros", folder / "hmmdefs")
    assert {k: len(v) for k, v in models.macros.items()} == {"v": 1, "t": 39, "s": 126, "h": 810}
    text = htk.models_text(htk.read_models(folder / "hmmdefs"))
    for ours, theirs in zip(text.split(), (folder / "hmmdefs").read_text().split(), strict=True):
        assert ours == theirs or abs(float(ours) - float(theirs)) < 1e-4
    tied, forest = htk.read_tied_list(folder / "tiedlist"), htk.read_trees(folder / "trees")
    assert htk.tied_list_text(tied) == (folder / "tiedlist").read_text()
    assert htk.read_trees(saved(tmp_path, htk.trees_text(forest))) == forest


def test_trees_number_their_nodes_in_order(tmp_path):
    forest = htk.read_trees(saved(tmp_path, TREES))
    leaf = 'š "1"'
    assert forest.questions == {"L a": ("a-*", "b-*")}
    assert forest.trees == (
        ("b", 2, 0, (("L a", 1, leaf), ("L a", leaf, leaf))),
        ("b", 3, leaf, ()),
    )
    with pytest.raises(InputError, match="line 4: node 0 is its own ancestor"):
        htk.read_trees(saved(tmp_path, TREES.replace("' -2", "' 0")))


@given(st.text(" \t\n\"'\\{},<~0123aš語", min_size=1))
def test_any_name_stays_text(tmp_path_factory, name):
    folder = tmp_path_factory.getbasetemp()
    tied = {name: name, name + "x": name}
    assert htk.read_tied_list(saved(folder, htk.tied_list_text(tied))) == tied
    forest = htk.Forest({name: (name,)}, (htk.Tree("a", 2, 0, (htk.Node(name, name, name),)),))
    assert htk.read_trees(saved(folder, htk.trees_text(forest))) == forest


@pytest.mark.parametrize("kind", ["USER", "MFCC_D_K_0", "FBANK_C", "MFCC_E_C_K", "PLP_D_A_T"])
@pytest.mark.parametrize("count", [0, 1, 50])
def test_parameters_round_trip(kind, count, rng, tmp_path):
    frames = (rng.normal(size=(count, 4)) * [1, 30, 0, 1e-3] + [0, 50, 7, 0]).astype(np.float32)
    htk.write_parameters(tmp_path / "file", htk.Parameters(frames, kind, 0.0125))
    back = htk.read_parameters(tmp_path / "file")
    assert (back.kind, back.period, back.frames.shape) == (kind, 0.0125, frames.shape)
    assert (abs(back.frames - frames) <= ("_C" in kind) * abs(frames).max(0, initial=0) / 3e4).all()


def test_compressed_parameters_with_a_checksum_byte_for_byte(tmp_path):
    body = struct.pack(">2f3h", 32767 / 2, 32767 / 2, -32767, 0, 32767)
    checksum = 0
    for (word,) in struct.iter_unpack(">H", body):
        checksum = (checksum * 2**16 + word) % 36897
    data = struct.pack(">iihh", 7, 100000, 2, 0o12006) + body + struct.pack(">H", checksum)
    htk.write_parameters(path := tmp_path / "file", htk.Parameters([[-1], [1], [3]], "MFCC_C_K"))
    assert path.read_bytes() == data
    path.write_bytes(data[:-3] + b"\1" + data[-2:])
    with pytest.raises(InputError, match="file: the checksum at byte 26"):
        htk.read_parameters(path)


def test_waveforms_are_integers(tmp_path):
    htk.write_parameters(path := tmp_path / "file", htk.Parameters([[-32768], [5]], "WAVEFORM"))
    assert path.read_bytes()[12:] == b"\x80\0\0\5"
    assert htk.read_parameters(path).frames.tolist() == [[-32768], [5]]


@pytest.mark.parametrize(
    "parameters",
    [([[np.nan]],), ([1.0],), ([[1]], "MFC"), ([[1]], "USER", 0), ([[4e4]], "WAVEFORM")],
)
def test_bad_parameters_are_not_written(parameters, tmp_path):
    with pytest.raises(InputError, match="file: "):
        htk.write_parameters(tmp_path / "file", htk.Parameters(*parameters))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", [*FILES, "USER", "MFCC_C", "MFCC_C_K", "qs", "sphinx"])
def test_corrupt_files_are_read_or_refused_in_one_line(name, rng, tmp_path):
    questions = {"qs": 'TR 0\nQS "a" {*^a-*,-b+}\nCQS "n" {@(\\d+)_}', "sphinx": "WDBNDRY_B\nV A E"}
    for file, text in (FILES | questions).items():
        saved(tmp_path, text, name=file)
    path, read = tmp_path / name, read_questions if name in questions else lambda _: load(tmp_path)
    if not path.exists():
        htk.write_parameters(path, htk.Parameters(rng.normal(size=(5, 3)), name))
        read = htk.read_parameters
    read(path)
    data, problems = path.read_bytes(), []
    # Random bytes are seldom UTF-8, so typing errors are what reaches the parsers.
    places, typed = rng.integers(len(data), size=150), rng.choice([*'019-.e"\\<~{} \n'], 150)
    typos = [data[:at] + c.encode() + data[at + 1 :] for at, c in zip(places, typed, strict=True)]
    for corrupt in [*corruptions(data, rng), *typos]:
        path.write_bytes(corrupt)
        try:
            read(path)
        except InputError as error:
            problems.append(str(error))
    assert problems
    assert all(p.startswith(str(tmp_path)) and "\n" not in p for p in problems)
