"""Against what Kaldi's own sgmm2 programs wrote."""

import contextlib
import re
import sys

import numpy as np
import pytest

from senone.compat.kaldi.acoustic import SgmmModel, read_full_gmm
from senone.compat.kaldi.programs.sgmm_stats import as_stats
from senone.errors import InputError
from senone.formats.kaldi.locations import Source
from senone.formats.kaldi.streams import parse, read_object, to_bytes
from senone.formats.kaldi.subspace import read_sgmm_accumulators
from senone.formats.kaldi.values import FRAMES, INTEGERS, SELECTIONS, VECTORS
from support import ALIGNMENTS, DELTAS, agreement, auxiliary, corruptions, read_table

OURS = f"{sys.executable} -m senone kaldi"
SELECTED = "--gselect=ark:gselect.ark"
SPEAKERS = f"{SELECTED} --spk-vecs=ark:spkvecs.ark --utt2spk=ark:utt2spk"
SPEECH = "final.mdl ark:feats.ark 'ark:ali-to-post ark:ali.ark ark:- |'"


@pytest.fixture(scope="module")
def folder(shared):
    return shared / "formats/sgmm2"


@pytest.fixture(scope="module")
def sgmm(folder):
    return read_object(folder / "final.mdl", SgmmModel.read).sgmm


@pytest.fixture
def ours(kaldi, folder, tmp_path):
    def run(command):
        kaldi(f"{OURS} {command}".replace("OUT", f"{tmp_path}/out"), folder)
        return tmp_path / "out"

    return run


@pytest.mark.parametrize("name", ["loglikes.ark", "loglikes-spk.ark"])
def test_log_likelihoods(isa, folder, sgmm, name):
    frames, selections = (
        read_table(folder / "feats.ark", FRAMES),
        read_table(folder / "gselect.ark", SELECTIONS),
    )
    positions = read_table(folder / "spkvecs.ark", VECTORS)
    speakers = dict(line.split() for line in (folder / "utt2spk").read_text().splitlines())
    for key, expected in read_table(folder / name, FRAMES).items():
        position = positions[speakers[key]].astype(float) if "spk" in name else None
        np.testing.assert_allclose(
            sgmm.prepare(frames[key], position, selections[key]).table(), expected, atol=1e-3
        )


@pytest.mark.parametrize("kind", ["ark", "ark,t"])
def test_selection(folder, ours, kind):
    path = ours(
        f"sgmm2-gselect --full-gmm-nbest=8 --diag-gmm-nbest=16 final.mdl ark:feats.ark {kind}:OUT"
    )
    assert (
        agreement(read_table(path, SELECTIONS), read_table(folder / "gselect.ark", SELECTIONS))
        > 0.999
    )


def test_alignment(folder, ours):
    scales = "--transition-scale=1.0 --acoustic-scale=0.1 --self-loop-scale=0.1"
    path = ours(
        f"sgmm2-align-compiled {SPEAKERS} {scales} final.mdl ark:graphs.ark ark:feats.ark ark:OUT"
    )
    assert agreement(read_table(path, INTEGERS), read_table(folder / "ali.ark", INTEGERS)) == 1


@pytest.mark.parametrize(
    ("name", "command"),
    [
        (
            "three.acc",
            f"sgmm2-acc-stats {SPEAKERS} --update-flags=vMNwucSt --rand-prune=0 {SPEECH} OUT",
        ),
        (
            "three-nospk.acc",
            f"sgmm2-acc-stats {SELECTED} --update-flags=vMwcSt --binary=false {SPEECH} OUT",
        ),
        (
            "three-nospk.acc",
            f"sgmm2-post-to-gpost {SELECTED} {SPEECH} ark:- | {OURS} sgmm2-acc-stats-gpost "
            "--update-flags=vMwcSt final.mdl ark:feats.ark ark,s,cs:- - | "
            f"{OURS} sgmm2-sum-accs OUT -",
        ),
    ],
)
def test_statistics(folder, ours, name, command):
    found, expected = (
        read_object(path, read_sgmm_accumulators) for path in (ours(command), folder / name)
    )
    assert found.sections.keys() == expected.sections.keys()
    np.testing.assert_array_equal(found.transitions, expected.transitions)
    for section, array in expected.sections.items():
        assert np.linalg.norm(found.sections[section] - array) < 1e-3 * np.linalg.norm(array), (
            section
        )
    assert "gpost" in command or found.log_likelihood == pytest.approx(
        expected.log_likelihood, 1e-5
    )


def test_speaker_vectors(folder, ours):
    path = ours(
        f"sgmm2-est-spkvecs {SELECTED} --rand-prune=0 --spk2utt=ark:spk2utt {SPEECH} ark:OUT"
    )
    found, expected = (
        list(read_table(p, VECTORS).values()) for p in (path, folder / "spkvecs-three.ark")
    )
    np.testing.assert_allclose(found, expected, atol=2e-3)


@pytest.mark.parametrize(
    ("flags", "stats", "name"),
    [(flags, "train.acc", f"train-est-{flags}.mdl") for flags in [*"vMNwuSc", "vMwucSt"]]
    + [("vMwucSt", "three.acc", "three-est.mdl")],
)
def test_each_update_gains_what_kaldis_does(folder, sgmm, ours, flags, stats, name):
    path = ours(f"sgmm2-est --update-flags={flags} final.mdl {stats} OUT")
    statistics = as_stats(sgmm, read_object(folder / stats, read_sgmm_accumulators))
    found, expected = (
        auxiliary(read_object(p, SgmmModel.read).sgmm, sgmm, statistics)
        for p in (path, folder / name)
    )
    start = auxiliary(sgmm, sgmm, statistics)
    assert found > start
    # With three utterances most solves are singular, and the two safeguards differ.
    assert 0.98 < (found - start) / (expected - start) < (1.1 if "three" in stats else 1.02)


@pytest.mark.parametrize("binary", [True, False])
def test_model_files_round_trip_and_corrupt_ones_are_refused(folder, sgmm, rng, binary):
    data = to_bytes(read_object(folder / "final.mdl", SgmmModel.read).write, binary)
    again = parse(Source("model", data), SgmmModel.read).sgmm
    np.testing.assert_allclose(again.normalisers, sgmm.normalisers, atol=1e-3)
    assert not binary or len(data) == (folder / "final.mdl").stat().st_size
    for name, read in {"final.mdl": SgmmModel.read, "train.acc": read_sgmm_accumulators}.items():
        for data in corruptions((folder / name).read_bytes(), rng, 60):
            with contextlib.suppress(InputError):
                parse(Source(name, data), read)


def test_the_commands_of_train_ubm_and_train_sgmm2(kaldi, recipe):
    """With a two-level tree, and the packaged Kaldi's programs around ours."""
    selected = "--gselect=ark:selected"
    log = kaldi(
        f"""
        ours() {{ {OURS} "$@"; }}
        ours init-ubm --ubm-num-gauss=30 exp/final.mdl exp/final.occs 0.ubm
        ours fgmm-global-to-gmm 0.ubm 0.dubm
        gmm-gselect --n=20 0.dubm {DELTAS} ark:first
        gmm-gselect --n=9 0.dubm {DELTAS} ark:theirs
        ours gmm-gselect --n=9 --gselect=ark:first 0.dubm {DELTAS} ark:mine
        for step in 0 1; do
          ours fgmm-global-acc-stats --gselect=ark:mine 0.ubm {DELTAS} 0.acc
          ours fgmm-global-sum-accs - 0.acc | ours fgmm-global-est 0.ubm - 0.ubm
        done
        acc-tree-stats exp/final.mdl {DELTAS} {ALIGNMENTS} s.treeacc
        compile-questions exp/lang/topo exp/lang/phones/sets.int s.qst
        build-tree-two-level --max-leaves-first=64 --max-leaves-second=150 s.treeacc \
          exp/lang/phones/roots.int s.qst exp/lang/topo s.tree s.map
        ours sgmm2-init --spk-dep-weights=true --self-weight=0.9 --pdf-map=s.map \
          --phn-space-dim=20 --spk-space-dim=2 exp/lang/topo s.tree 0.ubm s.mdl
        ours sgmm2-gselect s.mdl {DELTAS} ark,t:selected
        convert-ali exp/final.mdl s.mdl s.tree {ALIGNMENTS} ark:- | ali-to-post ark:- ark:s.post
        for flags in vwcSt vMwcSt; do
          ours sgmm2-acc-stats {selected} --update-flags=$flags s.mdl {DELTAS} ark:s.post s.acc
          ours sgmm2-est --update-flags=$flags --split-substates=200 s.mdl s.acc s.mdl
        done
        ours sgmm2-acc-stats {selected} s.mdl {DELTAS} ark:s.post s.acc
        ours sgmm2-info s.mdl >&2
        """,
        recipe,
    ).stderr
    assert (
        agreement(*(read_table(recipe / name, SELECTIONS) for name in ("mine", "theirs"))) > 0.999
    )
    for pattern in (
        r"Overall likelihood per frame = (\S+)",
        r"Overall like per frame \(Gaussian only\) = (\S+)",
    ):
        assert np.diff([float(value) for value in re.findall(pattern, log)]).min() > 0.1
    assert np.linalg.eigvalsh(read_object(recipe / "0.ubm", read_full_gmm).covariances).min() > 0
