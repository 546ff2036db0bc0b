"""Each estimator recovers a known transform from synthetic data."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.linalg import subspace_angles

from senone.adaptation import (
    Eigenvoices,
    Fmllr,
    FmllrStats,
    LdaStats,
    MlltStats,
    hlda,
    lda,
    map_update,
    mllr_update,
    mllt,
)
from senone.adaptation.scatter import scatter
from senone.emissions import Posteriors
from senone.errors import InputError
from support import gaussian_scores, random_gmms


@pytest.fixture
def gmms(rng):
    plain = random_gmms(rng, [2] * 40, 4)
    return replace(plain, means=3 * plain.means, variances=plain.variances**3)


def draw(rng, gmms, count, among=None):
    """Frames, and their states' posteriors. `among` limits which states are visited."""
    states = rng.integers(among or gmms.states, size=count)
    chosen = 2 * states + (rng.random(count) > gmms.weights[2 * states])
    noise = rng.normal(size=(count, gmms.dim)) * np.sqrt(gmms.variances[chosen])
    return (gmms.means[chosen] + noise).astype("f"), Posteriors(gmms.states, states)


@pytest.mark.parametrize(
    ("count", "dim", "columns"), [(0, 2, 1), (1, 1, 1), (129, 15, 5), (300, 40, 41)]
)
def test_scatter_matches_numpy(isa, rng, count, dim, columns):
    points, weights = rng.normal(size=(count, dim)), rng.random((columns, count)).T
    extended = np.column_stack([points, np.ones(count)])
    expected = np.einsum("tc,ti,tj->cij", weights, extended, extended)
    np.testing.assert_allclose(scatter(points, weights), expected, 1e-4, 1e-4)


@pytest.mark.parametrize("dim", [1, 9, 40])
def test_expected_precisions_match_numpy(isa, rng, dim):
    gmms, frames = random_gmms(rng, [7], dim), rng.normal(size=(83, dim))
    shares = np.exp(scores := gaussian_scores(gmms, frames)) / np.exp(scores).sum(1, keepdims=True)
    precisions, scaled = gmms.expected_precisions(frames, Posteriors(1, np.zeros(83)))
    np.testing.assert_allclose(precisions, shares @ (1 / gmms.variances), atol=1e-4)
    np.testing.assert_allclose(scaled, shares @ (gmms.means / gmms.variances), atol=1e-4)


@pytest.mark.parametrize("kind", ["full", "diagonal", "offset"])
def test_fmllr_undoes_a_distortion(rng, gmms, kind):
    allowed = {"full": 1, "diagonal": np.eye(4), "offset": 0}[kind]
    matrix, offset = np.eye(4) + 0.15 * rng.normal(size=(4, 4)) * allowed, rng.normal(size=4) / 2
    frames, posteriors = draw(rng, gmms, 8000)
    settings = Fmllr(
        *{"full": (1, 1, 1), "diagonal": (1e9, 1, 1), "offset": (1e9, 1e9, 1)}[kind], 0
    )
    distorted = ((frames - offset) @ np.linalg.inv(matrix).T).astype("f")
    found = settings.fit(gmms, distorted, posteriors, passes=6)
    np.testing.assert_allclose(found, np.column_stack([matrix, offset]), atol=0.03)
    assert np.count_nonzero(found) == {"full": 20, "diagonal": 8, "offset": 8}[kind]
    stats = FmllrStats.accumulate(gmms, distorted, posteriors)
    assert stats.objective(settings.estimate(stats)) > stats.objective(np.eye(4, 5))


def test_fmllr_backs_off_to_nothing(rng, gmms):
    assert Fmllr().fit(gmms, *draw(rng, gmms, 5)) is None
    assert Fmllr().fit(gmms, np.ones((999, 4), "f"), draw(rng, gmms, 999)[1]) is None
    frames, posteriors = draw(rng, gmms, 999)
    frames[:, 1] = frames[:, 0]
    assert abs(Fmllr().fit(gmms, frames, posteriors)).max() < 20


def test_mllt_finds_the_axes_of_diagonal_gaussians(rng, gmms):
    frames, posteriors = draw(rng, gmms, 20000)
    total = np.eye(4) + 0.3 * rng.normal(size=(4, 4))
    for _ in range(6):
        seen = (frames @ total.T).astype("f")
        model = replace(gmms, means=gmms.means @ total.T)
        model = model.update(model.accumulate(seen, posteriors))
        total = mllt(MlltStats.accumulate(model, seen, posteriors)) @ total
    assert np.sort(abs(total) / np.linalg.norm(total, axis=1, keepdims=True))[:, -1].min() > 0.995


def test_lda_keeps_the_means_and_hlda_the_variances_too(rng):
    """Hidden dimension 0 differs by class in its mean, 1 only in its variance, and 2 barely."""
    classes, mixing = rng.integers(30, size=30000), rng.normal(size=(5, 5))
    hidden = rng.normal(size=(30000, 5))
    hidden[:, 0] += 2 * rng.normal(size=30)[classes]
    hidden[:, 1] *= np.exp(rng.normal(size=30))[classes]
    hidden[:, 1:3] += 0.2 * rng.normal(size=(30, 2))[classes]
    frames = (hidden @ mixing.T).astype("f")
    halves = (
        LdaStats.accumulate(frames[k::2], Posteriors(30, classes[k::2]), True) for k in (0, 1)
    )
    stats = next(halves) + next(halves)
    plain, sensitive = lda(stats, 2), hlda(stats, 2, smoothing=0, passes=30)
    np.testing.assert_allclose(plain @ stats.covariances()[0] @ plain.T, np.eye(2), atol=1e-3)
    assert subspace_angles((plain @ mixing).T, np.eye(5)[:, [0, 2]]).max() < 0.3
    assert subspace_angles((sensitive @ mixing).T, np.eye(5)[:, [0, 1]]).max() < 0.1


def test_lda_of_frames_that_never_vary_is_refused():
    with pytest.raises(InputError, match="do not vary"):
        lda(LdaStats.accumulate(np.ones((9, 3), "f"), Posteriors(2, np.arange(9) % 2)))


def test_map_moves_what_it_hears_and_nothing_else(rng, gmms):
    moved = replace(gmms, means=gmms.means + 0.3)
    adapted = map_update(gmms, moved.accumulate(*draw(rng, moved, 200000, among=10)))
    np.testing.assert_allclose(adapted.means[:20], moved.means[:20], atol=0.1)
    np.testing.assert_allclose(adapted.means[20:], gmms.means[20:])
    np.testing.assert_allclose(adapted.weights[20:], gmms.weights[20:])


def test_mllr_finds_a_map_for_each_class_and_moves_unheard_gaussians(rng, gmms):
    side = np.where(np.arange(80) // 2 % 2, 1, -1)[:, None]
    gmms = replace(gmms, means=gmms.means + 15 * side)
    moved = replace(
        gmms, means=gmms.means + side * (gmms.means - 15 * side) @ rng.normal(size=(4, 4)) / 10
    )
    stats = moved.accumulate(*draw(rng, moved, 40000, among=32))
    errors = [
        abs(mllr_update(gmms, stats, least).means - moved.means)[64:].mean()
        for least in (1e9, 9000)
    ]
    assert errors[1] < 0.05 < 0.3 < errors[0]
    assert mllr_update(gmms, gmms.no_stats()).means.tolist() == gmms.means.tolist()


def test_eigenvoices_find_the_subspace_though_each_speaker_misses_most_states(rng, gmms):
    true = 0.5 * rng.normal(size=(2, 40, 4)).repeat(2, 1)

    def speaker(count):
        voice = replace(gmms, means=gmms.means + np.tensordot(rng.normal(size=2), true, 1))
        frames, posteriors = draw(rng, voice, count)
        states = np.empty(count, int)
        states[posteriors.groups.members(0, count)[0]] = np.arange(40).repeat(
            np.diff(posteriors.groups.bounds())
        )
        heard = np.flatnonzero(np.isin(states, rng.permutation(40)[:12]))
        return voice, frames, Posteriors(40, states[heard], heard)

    model = Eigenvoices.train(gmms, [speaker(30000)[1:] for _ in range(40)], 2)
    assert (
        subspace_angles(model.directions.reshape(2, -1).T, true[:, ::2].reshape(2, -1).T).max()
        < 0.3
    )
    before = after = 0
    for voice, frames, posteriors in (speaker(400) for _ in range(10)):
        before += abs(gmms.means - voice.means).mean()
        after += abs(model.at(model.locate(frames, posteriors)).means - voice.means).mean()
    assert after < 0.5 * before


def test_there_are_fewer_eigenvoices_than_speakers(rng, gmms):
    speakers = [draw(rng, gmms, 50, among=3) for _ in range(3)]
    directions = Eigenvoices.train(gmms, speakers, 20).directions
    assert (len(directions), np.isfinite(directions).all()) == (2, True)
