from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logsumexp, softmax

from senone._kernels.selected import top
from senone.emissions import SubspaceGmm
from senone.emissions.background import Background, from_frames, from_hmm
from senone.emissions.full import FullGmm
from senone.emissions.subspace.speakers import place_speaker
from senone.emissions.subspace.splitting import split_substates
from senone.emissions.subspace.statistics import Accumulator, Labelled
from senone.emissions.subspace.update import Update
from senone.errors import InputError
from support import random_gmms

GROUPS, OFFSETS = np.array([1, 0, 1, 2]), np.array([0, 1, 4, 6])


def random_full(rng, count, dim):
    roots = rng.normal(size=(count, dim, 3 * dim))
    covariances = roots @ roots.swapaxes(1, 2) / (3 * dim)
    return FullGmm(
        rng.dirichlet(np.full(count, 9.0)), 2 * rng.normal(size=(count, dim)), covariances
    )


def random_model(rng, count=6, dim=5, size=3, selected=6):
    gmm = random_full(rng, count, dim)
    start = SubspaceGmm.initial(Background(gmm, count, selected), GROUPS, size, min(dim, 2))

    def jittered(name, scale):
        return getattr(start, name) + scale * rng.normal(size=getattr(start, name).shape)

    names = ("projections", "weight_projections", "speaker_projections", "speaker_weights")
    return replace(
        start,
        **{name: jittered(name, 0.3) for name in names},
        vectors=np.eye(1, size) + 0.5 * rng.normal(size=(6, size)),
        group_offsets=OFFSETS,
        substate_weights=np.concatenate(
            [rng.dirichlet(np.full(n, 5.0)) for n in np.diff(OFFSETS)[GROUPS]]
        ),
    )


def log_densities(frames, means, covariances):
    """(frames, ..., gaussians) for means (..., gaussians, dim)."""
    errors = frames.reshape(len(frames), *[1] * (means.ndim - 1), -1) - means
    squares = np.einsum("...id,ide,...ie->...i", errors, np.linalg.inv(covariances), errors)
    return -(squares + np.linalg.slogdet(2 * np.pi * covariances)[1]) / 2


def means_and_weights(model, position):
    means = (
        np.einsum("ids,ms->mid", model.projections, model.vectors)
        + model.speaker_projections @ position
    )
    return means, softmax(
        model.vectors @ model.weight_projections.T + model.speaker_weights @ position, axis=1
    )


def joint_scores(model, frames, position, selection):
    """(frames, states, substates, gaussians), with -inf for what a state or a frame does
    not use.
    """
    means, weights = means_and_weights(model, position)
    scores = log_densities(frames, means, model.covariances) + np.log(weights)
    chosen = (selection[..., None] == np.arange(scores.shape[2])).any(1)
    mixing = np.full((model.states, len(model.vectors)), -np.inf)
    state = np.arange(model.states).repeat(np.diff(model.weight_offsets))
    mixing[state, model.weighted_substates] = np.log(model.substate_weights)
    return np.where(chosen[:, None, None], scores[:, None] + mixing[..., None], -np.inf)


def draw(rng, model, position, count, among=4):
    means, weights = means_and_weights(model, position)
    states = rng.integers(among, size=count)
    substates = rng.integers(OFFSETS[GROUPS[states]], OFFSETS[GROUPS[states] + 1])
    gaussians = (
        (weights[substates].cumsum(1) < rng.random((count, 1)))
        .sum(1)
        .clip(max=weights.shape[1] - 1)
    )
    noise = np.linalg.cholesky(model.covariances)[gaussians] @ rng.normal(
        size=(count, model.dim, 1)
    )
    frames = (means[substates, gaussians] + noise[..., 0]).astype("f")
    return Labelled.aligned(frames, model.background.select(frames), states)


def gather(model, speech, positions):
    accumulator = Accumulator(model)
    for own, position in zip(speech, positions, strict=True):
        accumulator.begin(position)
        accumulator.add(own)
        accumulator.end()
    return accumulator.total()


@pytest.mark.parametrize(("count", "wanted"), [(1, 1), (17, 17), (50, 15), (403, 50), (1000, 3)])
def test_top_equals_a_stable_sort(isa, rng, count, wanted):
    scores = (rng.normal(size=(30, count)) * 10 ** rng.uniform(-1, 4, (30, 1))).round().astype("f")
    scores[0], scores[1, ::2], scores[2, ::3] = 7, -np.inf, np.nan
    expected = np.argsort(np.where(np.isnan(scores), np.inf, -scores), 1, kind="stable")[:, :wanted]
    np.testing.assert_array_equal(top(scores, wanted), expected)


@pytest.mark.parametrize(("count", "dim"), [(1, 1), (9, 16), (70, 21)])
def test_the_background_model_matches_numpy(isa, rng, count, dim):
    gmm, frames = random_full(rng, count, dim), 2 * rng.normal(size=(150, dim))
    scores = log_densities(frames, gmm.means, gmm.covariances) + np.log(gmm.weights)
    np.testing.assert_allclose(gmm.scores(frames), scores)
    background = Background(gmm, 70, 70)
    selection, weights = background.select(frames), rng.random(150)
    np.testing.assert_allclose(
        np.take_along_axis(scores, selection, 1), np.sort(scores)[:, ::-1], 1e-4
    )
    extended = np.column_stack([frames, np.ones(150)])
    expected = np.einsum(
        "t,ti,td,te->ide", weights, softmax(scores, axis=1), extended, extended, optimize=True
    )
    for stats in (
        background.accumulate(frames, selection, weights),
        gmm.accumulate(frames, weights),
    ):
        np.testing.assert_allclose(stats.moments, expected, 1e-3, 1e-3)
        assert stats.log_likelihood == pytest.approx(weights @ logsumexp(scores, axis=1), 1e-5)


def test_background_models_come_from_frames_or_from_an_hmm(rng):
    true = random_full(rng, 4, 3)
    true = replace(true, means=6 * np.eye(4, 3))
    picks = rng.integers(4, size=8000)
    frames = (
        true.means[picks]
        + (np.linalg.cholesky(true.covariances)[picks] @ rng.normal(size=(8000, 3, 1)))[..., 0]
    )
    fits = [
        logsumexp(gmm.scores(frames), axis=1).mean()
        for gmm in (true, from_frames(frames.astype("f"), 8))
    ]
    assert fits[1] > fits[0] - 0.05
    gmms = random_gmms(rng, [5] * 30, 3)
    clustered = from_hmm(gmms, np.ones(30), 7)
    np.testing.assert_allclose(
        clustered.weights @ clustered.means, gmms.weights @ gmms.means / 30, atol=0.01
    )


@pytest.mark.parametrize(
    ("count", "dim", "size", "selected", "frames"),
    [(1, 1, 1, 1, 1), (6, 5, 3, 4, 1100), (20, 17, 18, 19, 33)],
)
def test_scores_and_statistics_match_numpy(isa, rng, count, dim, size, selected, frames):
    model = random_model(rng, count, dim, size, selected)
    position = rng.normal(size=model.speaker_size)
    speech = draw(rng, model, position, frames)
    joint = joint_scores(model, speech.frames, position, speech.selection)
    np.testing.assert_allclose(
        model.log_likelihoods(speech.frames, position), logsumexp(joint, axis=(2, 3)), 1e-4, 1e-3
    )

    shares = softmax(joint[np.arange(frames), speech.states], axis=(1, 2))
    centred = speech.frames[:, None] - model.speaker_projections @ position
    stats = gather(model, [speech], [position])
    for found, expected in [
        (stats.occupancy, shares.sum(0)),
        (
            stats.pulls,
            np.einsum(
                "tmi,tid,ids->ms",
                shares,
                centred,
                model.precisions @ model.projections,
                optimize=True,
            ),
        ),
        (stats.cross, np.einsum("tmi,tid,ms->ids", shares, centred, model.vectors, optimize=True)),
        (stats.scatter, np.einsum("tmi,tid,tie->ide", shares, centred, centred, optimize=True)),
    ]:
        assert np.linalg.norm(found - expected) < 1e-3 * np.linalg.norm(expected)


@pytest.mark.parametrize("seed", range(3))
def test_no_update_lowers_the_likelihood(seed):
    rng = np.random.default_rng(seed)
    true, positions = random_model(rng), rng.normal(size=(8, 2))
    speech = [draw(rng, true, position, 500) for position in positions]
    model, curve = SubspaceGmm.initial(true.background, GROUPS, 3, 2, own_weight=0.9), []
    for flags in "vwSc" + "MvNuwSc" * 4:
        stats = gather(model, speech, positions)
        curve.append(stats.per_frame)
        model = Update(flags, weight_prior=0)(model, stats)
    assert np.diff(curve).min() > -1e-4
    assert curve[-1] > curve[0] + 0.5


def test_a_speaker_is_found(rng):
    model, position, found = random_model(rng), np.array([0.8, -0.5]), None
    speech = draw(rng, model, position, 20000)
    for _ in range(8):
        found = place_speaker(model, [speech], found)
    np.testing.assert_allclose(found, position, atol=0.03)


def test_parts_with_no_frames_or_identical_ones_stay_valid(rng):
    model = random_model(rng)
    speech = draw(rng, model, np.zeros(2), 200, among=1)
    speech = speech._replace(
        frames=np.ones_like(speech.frames), selection=np.tile([0, 1], (200, 1))
    )
    for _ in range(4):
        model = Update("vMwSc")(model, gather(model, [speech], [None]))
    assert np.linalg.eigvalsh(model.covariances).min() > 0
    assert np.isfinite(model.log_likelihoods(rng.normal(size=(9, 5)))).all()


def test_splitting_changes_no_score_at_first(rng):
    model, frames = random_model(rng), rng.normal(size=(20, 5))
    grown = split_substates(model, np.full(4, 999.0), 20, rng, distance=1e-4)
    assert len(grown.vectors) == 20
    np.testing.assert_allclose(
        grown.log_likelihoods(frames), model.log_likelihoods(frames), atol=2e-3
    )


def test_state_vectors_do_not_depend_on_the_basis(rng):
    model, basis = random_model(rng), rng.normal(size=(3, 3))
    other = replace(
        model, vectors=model.vectors @ np.linalg.inv(basis).T, projections=model.projections @ basis
    )
    np.testing.assert_allclose(abs(other.state_vectors()), abs(model.state_vectors()), atol=1e-6)
    assert (np.diff(model.state_vectors().var(0)) < 0).all()


def test_a_selection_out_of_range_never_reaches_a_kernel(rng):
    with pytest.raises(InputError, match="do not fit"):
        random_model(rng).prepare(np.zeros((2, 5)), selection=np.array([[0], [6]]))
