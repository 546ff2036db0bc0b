import contextlib
import io

import numpy as np
import pytest

from senone.errors import InputError
from senone.formats.kaldi import gmms, locations, transitions, tree_stats, trees
from senone.formats.kaldi.fsts import FSTS, Fst
from senone.formats.kaldi.locations import Source
from senone.formats.kaldi.streams import parse, to_bytes
from senone.formats.kaldi.tables import Kind, Table, table_writer
from senone.formats.kaldi.transitions import HmmState, TransitionModel
from senone.formats.kaldi.values import FRAMES, INTEGERS, POSTERIORS, VECTORS, Posterior
from support import corruptions, read_table

HMM = (
    HmmState(0, 0, ((0, 0.5), (1, 0.5))),
    HmmState(1, 2, ((1, 0.25), (2, 0.75))),
    HmmState(-1, -1, ()),
)
QUARTERS = np.arange(1, 13).reshape(3, 4) / 4
TREE = b"""ContextDependency 3 1 ToPdf
TE 1 3 ( NULL CE 0 SE -1 [ 0 2 ] { CE 1 CE 2 } )
EndContextDependency"""

# Each kind with a value, and the program that copies a table of it.
TABLES = {
    "frames": (FRAMES, QUARTERS, "copy-feats"),
    "vector": (VECTORS, QUARTERS[0], "copy-vector"),
    "integers": (INTEGERS, np.array([3, 1, 70000]), "copy-int-vector"),
    "posterior": (
        POSTERIORS,
        Posterior(np.array([2, 0, 1]), np.array([4, 9, 2]), QUARTERS[0, :3]),
        "copy-post",
    ),
    "fst": (FSTS, Fst.of([(0, 1, 5, 0, 0.5), (1, 1, 0, 7, 0.0)], {1: 0.25}), "fstcopy"),
}
OBJECTS = {name: (kind, value) for name, (kind, value, _) in TABLES.items()} | {
    "transitions": (
        Kind(transitions.read_transition_model, transitions.write_transition_model),
        TransitionModel({2: HMM}, np.array([[2, 0, 0, 0], [2, 1, 1, 2]]), -np.arange(5) / 4),
    ),
    "mixtures": (
        Kind(gmms.read_mixtures, gmms.write_mixtures),
        gmms.Mixtures(np.array([0, 1, 3]), np.array([1, 0.5, 0.5]), QUARTERS, np.full((3, 4), 2.0)),
    ),
    "accumulators": (
        Kind(gmms.read_accumulators, gmms.write_accumulators),
        gmms.Accumulators(
            QUARTERS[0], np.array([0, 1, 3]), QUARTERS[:, 0], QUARTERS, QUARTERS, -9.5, 3
        ),
    ),
    "tree": (Kind(trees.read_tree, trees.write_tree), parse(Source("tree", TREE), trees.read_tree)),
    "questions": (
        Kind(trees.read_questions, trees.write_questions),
        trees.Questions({-1: [np.array([0])], 0: [np.array([1, 2]), np.array([2])]}),
    ),
    "tree statistics": (
        Kind(tree_stats.read_tree_stats, tree_stats.write_tree_stats),
        tree_stats.TreeStats(
            np.array([[-1, 2, 0], [1, 2, 1], [0, 1, 1]]), QUARTERS[:, 0], QUARTERS, 0.01
        ),
    ),
}


def encode(kind, value, binary=True):
    return to_bytes(lambda writer: kind.write(writer, value), binary)


@pytest.mark.parametrize("name", OBJECTS)
@pytest.mark.parametrize("binary", [True, False])
def test_objects_round_trip_through_a_stream_in_small_pieces(name, binary, monkeypatch):
    monkeypatch.setattr(locations, "_CHUNK", 3)
    kind, value = OBJECTS[name]
    source = Source(name, b"", io.BytesIO(encode(kind, value, binary)))
    assert encode(kind, parse(source, kind.read)) == encode(kind, value)


@pytest.mark.parametrize("name", OBJECTS)
@pytest.mark.parametrize("binary", [True, False])
def test_corrupt_objects_raise_only_input_errors(name, binary, rng):
    (kind, value), refused = OBJECTS[name], 0
    for data in corruptions(encode(kind, value, binary), rng, 400):
        try:
            parse(Source(name, data), kind.read)
        except InputError:
            refused += 1
    assert refused > 100


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize(("ours", "theirs"), [("ark", "ark,t"), ("ark,t", "ark")])
def test_tables_survive_a_copy_by_kaldi(kaldi, tmp_path, name, ours, theirs):
    kind, value, program = TABLES[name]
    with table_writer(f"{ours},scp:{tmp_path}/a.ark,{tmp_path}/a.scp", kind) as write:
        write("one", value)
        write("two", value)
    kaldi(f"{program} scp:a.scp {theirs}:b.ark", tmp_path)
    copied = read_table(tmp_path / "b.ark", kind)
    assert {key: encode(kind, v) for key, v in copied.items()} == dict.fromkeys(
        ["one", "two"], encode(kind, value)
    )


@pytest.mark.parametrize("method", [2, 3, 5])
def test_compressed_matrices_and_ranges(kaldi, tmp_path, rng, method):
    with table_writer(f"ark:{tmp_path}/a.ark", FRAMES) as write:
        write("key", rng.normal(size=(50, 7)))
    kaldi(
        f"copy-feats --compress --compression-method={method} ark:a.ark ark,scp:$PWD/c.ark,c.scp; "
        "sed -i 's/$/[3:51,1:2]/' c.scp; copy-feats scp:c.scp ark:plain.ark",
        tmp_path,
    )
    expected = read_table(tmp_path / "plain.ark", FRAMES)["key"]
    np.testing.assert_allclose(
        Table(f"scp:{tmp_path}/c.scp", FRAMES).get("key"), expected, atol=1e-5
    )
    for data in corruptions((tmp_path / "c.ark").read_bytes()[4:], rng):
        with contextlib.suppress(InputError):
            assert parse(Source("c", data), FRAMES.read).size <= 350


def test_specifier_options(tmp_path):
    (tmp_path / "a").write_text("b 1\nd 2\nc 3\ne x\n")
    assert Table(f"ark:{tmp_path}/a", INTEGERS).get("c").tolist() == [3]
    assert Table(f"ark,s,cs:{tmp_path}/a", INTEGERS).get("c") is None
    assert [key for key, _ in Table(f"ark,p:{tmp_path}/a", INTEGERS)] == ["b", "d", "c"]
    with pytest.raises(InputError, match="c is out of order"):
        Table(f"ark,s:{tmp_path}/a", INTEGERS).get("e")
    with pytest.raises(InputError, match="a, byte 16: expected numbers"):
        list(Table(f"ark:{tmp_path}/a", INTEGERS))


def test_a_command_in_a_script_runs_only_if_allowed(tmp_path):
    (tmp_path / "feats.scp").write_text(f"key touch {tmp_path}/ran; echo [ 1 2 ] |\n")
    with pytest.raises(InputError, match="--allow-commands"):
        Table(f"scp:{tmp_path}/feats.scp", FRAMES).get("key")
    assert not (tmp_path / "ran").exists()
    assert Table(f"scp:{tmp_path}/feats.scp", FRAMES, allow_commands=True).get("key").tolist() == [
        [1, 2]
    ]


def test_a_tree_that_kaldi_wrote_keeps_its_answers(shared, rng):
    from senone.hmm import StateMap

    first = parse(Source("tree", (shared / "formats/kaldi-sat/tree").read_bytes()), trees.read_tree)
    again = parse(Source("tree", encode(OBJECTS["tree"][0], first)), trees.read_tree)
    contexts = rng.integers([0, 1, 0, 0], [60, 60, 60, 3], (9999, 4))
    expected = StateMap(*first[2:])(contexts)
    assert len(set(expected)) > 500
    np.testing.assert_array_equal(StateMap(*again[2:])(contexts), expected)
