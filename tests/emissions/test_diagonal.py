import numpy as np
import pytest
from scipy.special import softmax

from senone.emissions import DiagonalGmms, Posteriors
from senone.emissions.mixing import apportion, prune, split
from senone.errors import InputError
from senone.hmm import Graph
from senone.search.viterbi import viterbi
from support import gaussian_scores, random_gmms, state_scores

SIZES = [1, 2, 3, 5, 7, 8, 9, 17, 33]


@pytest.mark.parametrize(("count", "dim"), [(1, 1), (15, 3), (17, 16), (65, 17), (257, 39), (0, 5)])
def test_log_likelihoods_match_numpy(isa, rng, count, dim):
    gmms, frames = random_gmms(rng, SIZES, dim), 2 * rng.normal(size=(count, dim))
    np.testing.assert_allclose(gmms.log_likelihoods(frames), state_scores(gmms, frames), 1e-5, 1e-4)


@pytest.mark.parametrize("count", [1, 16, 17, 50])
def test_the_scorer_of_a_search_matches_numpy(isa, rng, count):
    gmms, frames = random_gmms(rng, SIZES, 21), rng.normal(size=(count, 21))
    states = rng.integers(len(SIZES), size=count, dtype=np.int32)
    _, cost = viterbi(Graph.chain(states), gmms.prepare(frames), acoustic_scale=1)
    assert -cost == pytest.approx(state_scores(gmms, frames)[np.arange(count), states].sum(), 1e-5)


@pytest.mark.parametrize(("count", "dim"), [(1, 1), (40, 3), (300, 16), (700, 39), (1300, 40)])
def test_statistics_match_numpy(isa, rng, count, dim):
    gmms, frames = random_gmms(rng, SIZES, dim), rng.normal(size=(count, dim)).astype("f")
    rows, states = rng.integers(count, size=count), rng.integers(len(SIZES) - 1, size=count)
    weights = rng.uniform(0, 2, count)
    stats = gmms.accumulate(frames, Posteriors(len(SIZES), states, rows, weights))

    own = np.repeat(np.arange(len(SIZES)), SIZES) == states[:, None]
    scores = np.where(own, gaussian_scores(gmms, frames[rows]), -np.inf)
    shares = weights[:, None] * softmax(scores, axis=1)
    np.testing.assert_allclose(stats.occupancy, shares.sum(0), 1e-4, 1e-4)
    np.testing.assert_allclose(stats.sums, shares.T @ frames[rows], 1e-4, 1e-3)
    np.testing.assert_allclose(stats.squares, shares.T @ frames[rows] ** 2, 1e-4, 1e-3)
    expected = weights @ state_scores(gmms, frames[rows])[np.arange(count), states]
    assert stats.log_likelihood == pytest.approx(expected, 1e-5)


@pytest.mark.parametrize("dim", [1, 7, 39])
def test_moments_match_numpy(isa, rng, dim):
    frames = rng.normal(size=(30, dim)).astype("f")
    counts, rows = Posteriors(3, [2, 0], [1, 20], [0.5, 1], [4, 10]).moments(frames)
    powers = np.hstack([frames, frames.astype(float) ** 2])
    assert counts.tolist() == [10, 0, 2]
    np.testing.assert_allclose(rows, [powers[20:].sum(0), 0 * powers[0], powers[1:5].sum(0) / 2])


def test_statistics_add_and_do_not_depend_on_jobs(rng):
    gmms, frames = random_gmms(rng, SIZES, 13), rng.normal(size=(30000, 13))
    states = rng.integers(len(SIZES), size=len(frames))
    whole, threaded = (gmms.accumulate(frames, Posteriors(9, states), jobs) for jobs in (1, 3))
    first, second = (gmms.accumulate(frames[k::2], Posteriors(9, states[k::2])) for k in (0, 1))
    assert whole.squares.tobytes() == threaded.squares.tobytes()
    np.testing.assert_allclose((first + second).squares, whole.squares, 1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_em_never_lowers_the_likelihood(seed):
    rng = np.random.default_rng(seed)
    frames = rng.normal(size=(2000, 4)) + 3 * rng.integers(3, size=(2000, 4))
    gmms, posteriors = random_gmms(rng, [1, 4, 9], 4), Posteriors(3, rng.integers(3, size=2000))
    curve = []
    for _ in range(15):
        stats = gmms.accumulate(frames, posteriors)
        gmms = gmms.update(stats)
        curve.append(stats.per_frame)
    assert np.diff(curve).min() > -1e-5
    assert curve[-1] > curve[0] + 1


def test_a_large_offset_does_not_spoil_the_variance(rng):
    frames = (1e4 + 0.1 * rng.normal(size=(5000, 17))).astype("f")
    gmms = random_gmms(rng, [1], 17, offset=1e4)
    updated = gmms.update(gmms.accumulate(frames, Posteriors(1, np.zeros(5000))))
    np.testing.assert_allclose(updated.variances[0], frames.var(0, dtype=float), 1e-3)


@pytest.mark.parametrize("smoothing", [0, 10])
def test_a_state_with_no_frames_keeps_its_parameters(rng, smoothing):
    gmms = random_gmms(rng, [2, 3], 4)
    stats = gmms.accumulate(np.ones((9, 4)), Posteriors(2, np.zeros(9)))
    updated = gmms.update(stats, smoothing=smoothing)
    for name in ("weights", "means", "variances"):
        np.testing.assert_array_equal(getattr(updated, name)[2:], getattr(gmms, name)[2:])
    assert updated.variances.min() == pytest.approx(1e-3)


def test_splitting_keeps_each_states_mean_and_pruning_its_best(rng):
    gmms = random_gmms(rng, [1, 3, 4], 5)
    grown = split(gmms, np.array([7, 4, 2]), rng)
    assert np.diff(grown.offsets).tolist() == [7, 4, 4]
    before, after = (g.per_state(g.weights[:, None] * g.means) for g in (gmms, grown))
    np.testing.assert_allclose(after, before)
    pruned = prune(gmms, np.array([0, 9, 1, 9, 1, 2, 1, 1.0]), 5)
    np.testing.assert_array_equal(pruned.means, gmms.means[[0, 1, 3, 5]])
    np.testing.assert_allclose(pruned.per_state(pruned.weights), 1)


def test_apportioning_equals_handing_out_one_at_a_time(rng):
    occupancy = np.append(rng.uniform(0, 900, 30), 0)
    sizes = np.ones(31, int)
    for _ in range(200 - 31):
        sizes[np.argmax(occupancy**0.25 / sizes * ((sizes + 1) * 20 < occupancy))] += 1
    assert apportion(occupancy, 200).tolist() == sizes.tolist()


def test_mismatched_arguments_never_reach_a_kernel(rng):
    gmms, frames = random_gmms(rng, [2, 3], 4), np.zeros((5, 4))
    with pytest.raises(ValueError, match="dimension 3"):
        gmms.log_likelihoods(frames[:, :3])
    with pytest.raises(ValueError, match="frame 5"):
        gmms.accumulate(frames, Posteriors(2, [0], [5]))
    with pytest.raises(ValueError, match="not among the 2"):
        Posteriors(2, [2])
    with pytest.raises(InputError, match="NaN"):
        gmms.accumulate(frames + np.nan, Posteriors(2, [0]))
    with pytest.raises(InputError, match="do not fit"):
        DiagonalGmms(np.array([0, 9]), gmms.weights, gmms.means, gmms.variances)


def test_moved_mixtures_score_with_their_new_means_and_leave_the_old_alone(isa, rng):
    gmms, frames = random_gmms(rng, SIZES, 7), rng.normal(size=(20, 7))
    steps = rng.normal(size=(len(SIZES), 7))
    moved = gmms.moved(steps)
    np.testing.assert_allclose(moved.means, gmms.means + steps.repeat(SIZES, 0))
    for each in (moved, gmms):
        np.testing.assert_allclose(each.log_likelihoods(frames), state_scores(each, frames), 1e-5)
