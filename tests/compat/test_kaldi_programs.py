"""Each of our programs beside Kaldi's, on the same files."""

import re
import sys

import numpy as np
import pytest

from senone.adaptation import LdaStats, MlltStats, lda, mllt
from senone.arrays import unpack_triangles
from senone.compat.kaldi.acoustic import GmmModel
from senone.compat.kaldi.programs import PROGRAMS
from senone.compat.kaldi.programs.features import Features
from senone.compat.kaldi.programs.running import Context
from senone.compat.kaldi.trees import read_state_map
from senone.formats.kaldi.gmms import read_accumulators
from senone.formats.kaldi.streams import read_object
from senone.formats.kaldi.tree_stats import read_tree_stats
from senone.formats.kaldi.values import FRAMES, INTEGERS, MATRICES, REALS
from senone.search.speakers import speech_posteriors
from support import ALIGNMENTS, CMVN, DELTAS, agreement, read_table

OURS = f"{sys.executable} -m senone kaldi"
SCALES = "--transition-scale=1.0 --acoustic-scale=0.1 --self-loop-scale=0.1"
POSTERIORS = (
    f'"ark:ali-to-post {ALIGNMENTS} ark:- | '
    'weight-silence-post 0.0 $(cat exp/lang/phones/silence.csl) exp/final.mdl ark:- ark:- |"'
)


@pytest.fixture(scope="module")
def both(kaldi, recipe):
    """Runs a command as Kaldi's and as ours, with OUT standing for NAME.kaldi and NAME.ours.

    Returns the two paths; the logs are beside them.
    """

    def run(name, command):
        for side, prefix in {"kaldi": "", "ours": OURS}.items():
            done = kaldi(f"{prefix} {command}".replace("OUT", f"{name}.{side}"), recipe)
            (recipe / f"{name}.{side}.log").write_text(done.stderr)
        return recipe / f"{name}.kaldi", recipe / f"{name}.ours"

    return run


def logged(paths, pattern):
    return [
        float(re.search(pattern, path.with_name(f"{path.name}.log").read_text())[1])
        for path in paths
    ]


@pytest.fixture(scope="module")
def accumulators(both):
    return both("acc", f"gmm-acc-stats-ali exp/final.mdl {DELTAS} {ALIGNMENTS} OUT")


@pytest.fixture(scope="module")
def tree_stats(both, kaldi, recipe):
    paths = both(
        "treeacc",
        f"acc-tree-stats --ci-phones=$(cat exp/lang/phones/silence.csl) exp/final.mdl {DELTAS} "
        f"{ALIGNMENTS} OUT",
    )
    kaldi(
        "cluster-phones treeacc.ours exp/lang/phones/sets.int q.int; "
        "cat exp/lang/phones/extra_questions.int >> q.int; compile-questions exp/lang/topo q.int "
        "q.qst",
        recipe,
    )
    return paths


def assert_same_accumulators(paths):
    for theirs, ours in zip(*(read_object(path, read_accumulators) for path in paths), strict=True):
        assert np.linalg.norm(np.subtract(ours, theirs)) <= 1e-4 * np.linalg.norm(theirs)


def assert_same_tree_stats(paths):
    theirs, ours = (read_object(path, read_tree_stats) for path in paths)
    a, b = np.lexsort(theirs.contexts.T), np.lexsort(ours.contexts.T)
    np.testing.assert_array_equal(ours.contexts[b], theirs.contexts[a])
    np.testing.assert_array_equal(ours.counts[b], theirs.counts[a])
    np.testing.assert_allclose(ours.rows[b], theirs.rows[a], 1e-4, 0.02)


def assert_same_models(paths):
    theirs, ours = (read_object(path, GmmModel.read) for path in paths)
    np.testing.assert_array_equal(ours.transitions.tuples, theirs.transitions.tuples)
    np.testing.assert_allclose(
        ours.transitions.log_probabilities, theirs.transitions.log_probabilities, atol=1e-5
    )
    np.testing.assert_array_equal(ours.gmms.offsets, theirs.gmms.offsets)
    for name in ("weights", "means", "variances"):
        np.testing.assert_allclose(getattr(ours.gmms, name), getattr(theirs.gmms, name), 1e-3, 1e-4)


def test_gmm_acc_stats_ali(accumulators):
    assert_same_accumulators(accumulators)
    theirs, ours = logged(
        accumulators, r"Overall avg like per frame \(Gaussian only\) = (\S+) over"
    )
    assert ours == pytest.approx(theirs, 1e-5)


@pytest.mark.usefixtures("accumulators")
def test_gmm_sum_accs(both):
    assert_same_accumulators(both("sum", "gmm-sum-accs --binary=false OUT acc.kaldi acc.ours"))


@pytest.mark.usefixtures("accumulators")
@pytest.mark.parametrize(
    "flags", ["--min-gaussian-occupancy=3", "--update-flags=vw --binary=false"]
)
def test_gmm_est(both, flags):
    paths = both(
        "est",
        f"gmm-est {flags} --remove-low-count-gaussians=false exp/final.mdl 'cat acc.kaldi |' OUT",
    )
    theirs, ours = (read_object(path, GmmModel.read) for path in paths)
    np.testing.assert_allclose(
        ours.transitions.log_probabilities, theirs.transitions.log_probabilities, atol=1e-5
    )
    np.testing.assert_allclose(ours.gmms.means, theirs.gmms.means, 1e-3, 1e-3)
    np.testing.assert_allclose(ours.gmms.variances, theirs.gmms.variances, 2e-3, 1e-3)
    seen = (
        theirs.gmms.per_state(
            read_object(paths[0].with_name("acc.kaldi"), read_accumulators).occupancy
        )
        > 0
    )
    own = seen.repeat(np.diff(theirs.gmms.offsets))
    np.testing.assert_allclose(ours.gmms.weights[own], theirs.gmms.weights[own], atol=2e-4)
    assert np.ptp(logged(paths, r"Overall (\S+) objective function improvement")) < 1e-3


@pytest.mark.usefixtures("accumulators")
def test_gaussians_are_removed_and_split_to_kaldis_sizes(both):
    for name, command in {
        "est": "gmm-est --mix-up=700 --power=0.25 --write-occs=occs exp/final.mdl acc.kaldi OUT",
        "mixup": "gmm-mixup --mix-up=2500 --min-count=5 exp/final.mdl occs OUT",
    }.items():
        theirs, ours = (read_object(path, GmmModel.read).gmms for path in both(name, command))
        # States with equal counts may be served in either order.
        assert abs(np.diff(ours.offsets) - np.diff(theirs.offsets)).sum() <= 4


def test_gmm_align_compiled(both, recipe):
    paths = both(
        "ali",
        f"gmm-align-compiled {SCALES} --beam=10 --retry-beam=40 --careful=false "
        f"'gmm-boost-silence --boost=1.25 1 exp/final.mdl - |' ark:fsts.ark {DELTAS} 'ark,t:| cat "
        f"> OUT' ark:OUT.scores",
    )
    assert agreement(*(read_table(path, INTEGERS) for path in paths)) > 0.995
    theirs, ours = (list(read_table(f"{path}.scores", REALS).values()) for path in paths)
    assert np.isclose(ours, theirs, 1e-5).mean() > 0.95
    assert len(set(logged(paths, r"Done (\d+), errors on"))) == 1


def test_gmm_compute_likes(both):
    paths = both(
        "likes",
        f"gmm-compute-likes exp/final.mdl {DELTAS[:-1]} subset-feats --n=2 ark:- ark:- |' ark:OUT",
    )
    theirs, ours = (np.vstack(list(read_table(path, FRAMES).values())) for path in paths)
    np.testing.assert_allclose(ours, theirs, 1e-4)


def test_acc_tree_stats(tree_stats):
    assert_same_tree_stats(tree_stats)


def test_acc_tree_stats_on_other_orders_widths_and_topologies(both, kaldi, recipe):
    """A chain topology has one state, with one class for entering it and one for staying."""
    phones = " ".join(
        line.split()[1] for line in (recipe / "exp/phones.txt").read_text().splitlines()[1:]
    )
    (recipe / "chain.topo").write_text(
        f"<Topology> <TopologyEntry> <ForPhones> {phones} </ForPhones> <State> 0 "
        f"<ForwardPdfClass> 0 "
        "<SelfLoopPdfClass> 1 <Transition> 0 0.5 <Transition> 1 0.5 </State> <State> 1 </State> "
        "</TopologyEntry> </Topology>"
    )
    kaldi("gmm-init-mono chain.topo 39 chain.mdl chain.tree", recipe)
    for model, tree, flags in [
        ("exp/final.mdl", "exp/tree", "--reorder=false"),
        ("chain.mdl", "chain.tree", ""),
    ]:
        kaldi(
            f"convert-ali {flags} exp/final.mdl {model} {tree} {ALIGNMENTS} ark:other.ali", recipe
        )
        window = "--context-width=2 --central-position=1"
        assert_same_tree_stats(
            both("other", f"acc-tree-stats {window} {model} {DELTAS} ark:other.ali OUT")
        )
    kaldi(
        f"{OURS} cluster-phones {window} other.ours exp/lang/phones/sets.int chain.int; "
        f"{OURS} compile-questions {window} chain.topo chain.int chain.qst; "
        f"{OURS} build-tree {window} --max-leaves=160 other.ours exp/lang/phones/roots.int "
        f"chain.qst chain.topo t; "
        f"{OURS} gmm-init-model t other.ours chain.topo m; convert-ali chain.mdl m t "
        f"ark:other.ali ark:/dev/null",
        recipe,
    )


@pytest.mark.usefixtures("tree_stats")
def test_sum_tree_stats(both):
    assert_same_tree_stats(
        both("sum", "sum-tree-stats --binary=false OUT treeacc.kaldi treeacc.ours")
    )


@pytest.mark.usefixtures("tree_stats")
def test_compile_questions_writes_kaldis_bytes(both):
    theirs, ours = both("qst", "compile-questions exp/lang/topo q.int OUT")
    assert ours.read_bytes() == theirs.read_bytes()


@pytest.mark.usefixtures("tree_stats")
def test_our_questions_serve_kaldis_tree_as_well_as_its_own(both, kaldi, recipe):
    gains = []
    for path in both("questions", "cluster-phones treeacc.kaldi exp/lang/phones/sets.int OUT"):
        log = kaldi(
            f"compile-questions exp/lang/topo {path} - | build-tree --verbose=1 --max-leaves=300 "
            "--thresh=50 treeacc.kaldi exp/lang/phones/roots.int - exp/lang/topo /dev/null",
            recipe,
        ).stderr
        gains.append(float(re.search(r"like-impr = (\S+)", log)[1]))
    assert gains[1] > 0.99 * gains[0]


@pytest.mark.usefixtures("tree_stats")
@pytest.mark.parametrize(
    ("flags", "roots"),
    [
        ("--max-leaves=300 --thresh=100", "cat"),
        (
            "--binary=false --cluster-thresh=0 --round-num-leaves=false",
            "sed '1,3s/shared split/not-shared not-split/'",
        ),
    ],
)
def test_build_tree_and_gmm_init_model(both, recipe, flags, roots):
    roots = f'"{roots} exp/lang/phones/roots.int |"'
    paths = both(
        "tree", f"build-tree --verbose=1 {flags} treeacc.kaldi {roots} q.qst exp/lang/topo OUT"
    )
    contexts = read_object(recipe / "treeacc.kaldi", read_tree_stats).contexts
    theirs, ours = (read_object(path, read_state_map)[1] for path in paths)
    assert ours.states == theirs.states
    assert len(set(zip(theirs(contexts), ours(contexts), strict=True))) <= 1.01 * theirs.states
    assert np.ptp(logged(paths, r"were split, improvement is (\S+) per frame")) < 1e-3
    assert_same_models(both("init", "gmm-init-model tree.ours treeacc.kaldi exp/lang/topo OUT"))


def test_acc_lda(both, kaldi, recipe):
    spliced = f"'ark:{CMVN} | splice-feats --left-context=1 --right-context=2 ark:- ark:- |'"
    for path in (paths := both("lda", f"acc-lda exp/final.mdl {spliced} {POSTERIORS} OUT")):
        kaldi(f"est-lda --dim=10 {path}.mat {path}", recipe)
    theirs, ours = (read_object(f"{path}.mat", MATRICES.read) for path in paths)
    np.testing.assert_allclose(abs(ours), abs(theirs), atol=2e-4)

    kaldi(
        f"copy-feats {spliced} ark:spliced; ali-to-pdf exp/final.mdl {ALIGNMENTS} ark:pdfs", recipe
    )
    frames, states = (
        np.concatenate(list(read_table(recipe / name, kind).values()))
        for name, kind in (("spliced", FRAMES), ("pdfs", INTEGERS))
    )
    speech = speech_posteriors(np.where(states < 6, -1, states), states.max() + 1)
    np.testing.assert_allclose(
        abs(lda(LdaStats.accumulate(frames, speech), 10)), abs(theirs), atol=2e-4
    )


def test_gmm_acc_mllt(both, kaldi, recipe):
    for path in (
        paths := both(
            "mllt", f"gmm-acc-mllt --rand-prune=0 exp/final.mdl {DELTAS} {POSTERIORS} OUT"
        )
    ):
        kaldi(f"est-mllt {path}.mat {path}", recipe)
    theirs, ours = (read_object(f"{path}.mat", MATRICES.read) for path in paths)
    np.testing.assert_allclose(ours, theirs, atol=2e-3)

    def read_stats(reader):
        reader.expect("<MlltAccs>")
        count, dim = reader.real(), reader.integer()
        reader.expect("<G>")
        return MlltStats(
            count, unpack_triangles(np.array([reader.triangle() for _ in range(dim)])), 0
        )

    np.testing.assert_allclose(
        mllt(read_object(paths[0], read_stats), sweeps=200), theirs, atol=2e-3
    )


@pytest.mark.parametrize(
    "stages",
    [
        "apply-cmvn --norm-vars=true --utt2spk=ark:exp/data/utt2spk ark:cmvn.ark scp:feats.scp "
        "ark:- "
        "| add-deltas --delta-order=3 --delta-window=1 ark:- ark:-",
        f"{CMVN} | transform-feats --utt2spk=ark:exp/data/utt2spk ark,s,cs:own.ark ark:- ark:- "
        "| splice-feats --left-context=0 --right-context=1 ark:- ark:- | transform-feats all.mat "
        "ark:- ark:-",
    ],
)
def test_stock_pipelines_run_in_process(kaldi, recipe, rng, monkeypatch, stages):
    def text(shape):
        return "[\n" + "\n".join(" ".join(map(str, row)) for row in rng.normal(size=shape)) + " ]\n"

    (recipe / "own.ark").write_text(f"s1/ {text((13, 14))}")
    (recipe / "all.mat").write_text(text((5, 26)))
    kaldi(f"{stages} > expected.ark", recipe)
    monkeypatch.chdir(recipe)
    monkeypatch.setenv("PATH", "")
    ours, theirs = (
        dict(Features(Context("test"), f"ark,s,cs:{stages} |")),
        read_table("expected.ark", FRAMES),
    )
    assert list(ours) == list(theirs)
    np.testing.assert_allclose(
        np.vstack(list(ours.values())), np.vstack(list(theirs.values())), atol=2e-3
    )


@pytest.mark.parametrize(
    ("command", "status", "problem"),
    [
        ("gmm-est a b", 1, "Usage: gmm-est"),
        ("gmm-est --no-such=1 a b c", 255, "--no-such is not an option"),
        ("gmm-est --mix-down=9 a b c", 255, "--mix-down only with its default"),
        ("gmm-est --mix-up=many a b c", 255, "expected --mix-up=<int>"),
        ("gmm-est exp/tree b c", 255, "exp/tree, byte 20: expected <TransitionModel>"),
        ("gmm-est 'head -c 9999 exp/final.mdl |' b c", 255, "cut short"),
        (
            f"gmm-acc-stats-ali exp/final.mdl scp:feats.scp {ALIGNMENTS} c",
            255,
            "dimension 13, not 39",
        ),
        (
            f"gmm-acc-stats-ali 'gmm-init-mono exp/lang/topo 39 - /dev/null |' {DELTAS} "
            f"{ALIGNMENTS} c",
            255,
            "another tree",
        ),
        (f"gmm-acc-stats-ali exp/final.mdl {DELTAS} 'ark:exit 3 |' c", 255, "exited with 3"),
        (
            "gmm-align-compiled exp/final.mdl ark:fsts.ark ark:/dev/null ark:/dev/null",
            1,
            "Done 0, errors on",
        ),
    ],
)
def test_failures(kaldi, recipe, command, status, problem):
    done = kaldi(f"{OURS} {command}", recipe, check=False)
    assert (done.returncode, problem in done.stderr, "Traceback" in done.stderr) == (
        status,
        True,
        False,
    )
    assert not (recipe / "c").exists()


def test_launchers_stand_in_front_of_kaldis_programs(cli, kaldi, tmp_path):
    status, line, _ = cli("kaldi", "--install", tmp_path / "my bin")
    assert status == 0
    assert {p.name for p in (tmp_path / "my bin").iterdir()} < PROGRAMS.keys()
    assert "Grow a decision tree" in kaldi(f"{line}build-tree --help").stderr
    (tmp_path / "build-tree").write_text("Kaldi's own")
    assert cli("kaldi", "--install", tmp_path)[0] == 2
    assert (tmp_path / "build-tree").read_text() == "Kaldi's own"
