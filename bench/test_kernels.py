"""The kernels on one core: `python -m pytest bench -s`."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile

import senone
from senone._kernels import isa
from senone.emissions import DiagonalGmms, Posteriors
from senone.features import Mfcc
from senone.parallel import one_blas_thread
from senone.tying import ContextStats, Criterion, grow_tree

DEMO = Path(senone.__file__).parent / "demo_data"
STATES, MIXTURE, DIM = 2000, 6, 39
RANDOM = np.random.default_rng(0)
FRAMES = RANDOM.normal(size=(200_000, DIM)).astype(np.float32)
GMMS = DiagonalGmms(
    np.arange(STATES + 1) * MIXTURE,
    np.full(STATES * MIXTURE, 1 / MIXTURE),
    RANDOM.normal(size=(STATES * MIXTURE, DIM)) / 3,
    RANDOM.uniform(0.7, 1.4, (STATES * MIXTURE, DIM)),
)


@pytest.fixture(params=[name for name in isa.available() if name != "portable16"])
def instruction_set(request):
    isa.select(request.param)
    yield
    isa.select(isa.available()[0])


@pytest.fixture(scope="module")
def peak(tmp_path_factory):
    program = tmp_path_factory.mktemp("peak") / "peak"
    source = Path(__file__).with_name("fma_peak.c")
    subprocess.run(
        ["cc", "-O2", "-march=native", "-ffp-contract=fast", source, "-o", program], check=True
    )
    return float(subprocess.check_output(program))


def numpy_scorer():
    """sgemm and log-sum-exp at their best: in place, on blocks that stay in the cache."""
    precisions = 1 / GMMS.variances
    constants = np.log(GMMS.weights) - 0.5 * (
        GMMS.means**2 * precisions + np.log(2 * np.pi * GMMS.variances)
    ).sum(1)
    rows = np.column_stack([GMMS.means * precisions, -0.5 * precisions, constants])
    matrix = rows.reshape(STATES, MIXTURE, -1).swapaxes(0, 1).reshape(rows.shape).astype("f")

    def score(frames):
        out = np.empty((STATES, len(frames)), np.float32)
        for first in range(0, len(frames), 256):
            block = frames[first : first + 256]
            powers = np.column_stack([block, block**2, np.ones(len(block), "f")])
            scores = (matrix @ powers.T).reshape(MIXTURE, STATES, -1)
            best = scores.max(0)
            scores -= best
            out[:, first : first + 256] = best + np.log(np.exp(scores, out=scores).sum(0))
        return out.T

    return score


def report_rate(benchmark, frames, peak):
    rate = 4 * DIM * STATES * MIXTURE * len(frames) / benchmark.stats["min"] / 1e9
    print(f"\n{benchmark.name}: {rate:.0f} GFLOP/s, {100 * rate / peak:.0f}% of the peak of {peak}")


@pytest.mark.benchmark(group="all Gaussians on all frames")
@pytest.mark.usefixtures("instruction_set")
def test_all_gaussians(benchmark, peak):
    scores = benchmark(GMMS.log_likelihoods, FRAMES[:4000], jobs=1)
    report_rate(benchmark, scores, peak)
    np.testing.assert_allclose(scores[:99], numpy_scorer()(FRAMES[:99]), atol=1e-3)


@pytest.mark.benchmark(group="all Gaussians on all frames")
def test_all_gaussians_in_numpy(benchmark, peak):
    with one_blas_thread():
        report_rate(benchmark, benchmark(numpy_scorer(), FRAMES[:4000]), peak)


@pytest.mark.benchmark(group="accumulating 200,000 frames")
@pytest.mark.usefixtures("instruction_set")
def test_accumulate(benchmark):
    posteriors = Posteriors(STATES, RANDOM.integers(STATES, size=len(FRAMES) // 4).repeat(4))
    stats = benchmark(GMMS.accumulate, FRAMES, posteriors, jobs=1)
    assert stats.occupancy.sum() == pytest.approx(len(FRAMES))


@pytest.mark.benchmark(group="MFCC of one minute")
@pytest.mark.usefixtures("instruction_set")
def test_mfcc(benchmark):
    with one_blas_thread():
        assert len(benchmark(Mfcc(), FRAMES.ravel()[:960_000] / 9, 16000)) == 6000


@pytest.mark.benchmark(group="2,000 leaves from 50,000 contexts")
@pytest.mark.usefixtures("instruction_set")
def test_tree(benchmark):
    contexts = RANDOM.integers(60, size=(50_000, 3))
    frames = FRAMES + RANDOM.normal(size=(60, DIM))[contexts].sum(1).repeat(4, 0)
    stats = ContextStats.accumulate(frames, contexts, np.arange(50_000) * 4, np.full(50_000, 4))
    questions, criterion = list(RANDOM.random((3, 100, 60)) < 0.2), Criterion.gaussian([0.01] * DIM)
    tree = benchmark(grow_tree, stats, questions, criterion, 2000, merge=False, jobs=1)
    assert tree.state_map.states == 2000


@pytest.mark.benchmark(group="aligning 5 s in memory")
def test_one_utterance(benchmark):
    model = senone.train(
        senone.Corpus.load(DEMO / "train"), senone.Lexicon.load(DEMO / "lexicon.txt")
    )
    audio = next(DEMO.glob("*/*/agent-alreadyon.opus"))
    (samples, rate), text = soundfile.read(audio), audio.with_suffix(".lab").read_text()
    alignment = benchmark(senone.Aligner(model).align, samples, rate, text)
    assert alignment.duration >= 5
