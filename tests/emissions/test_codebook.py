import numpy as np
import pytest
from scipy.special import logsumexp

from senone.emissions import Codebook, Discrete, Posteriors, SemiContinuous
from senone.errors import InputError


def densities(codebook, frames):
    """(frames, streams, codewords)."""
    terms = -0.5 * (
        (frames[:, None] - codebook.means) ** 2 / codebook.variances
        + np.log(2 * np.pi * codebook.variances)
    )
    return np.stack([terms[..., s :: codebook.streams].sum(2) for s in range(codebook.streams)], 1)


@pytest.mark.parametrize(
    ("kind", "best"), [(SemiContinuous, 9), (SemiContinuous, 3), (Discrete, 1)]
)
def test_scores_match_numpy(isa, rng, kind, best):
    codebook = Codebook(rng.normal(size=(9, 5)), rng.uniform(0.5, 2, (9, 5)), 2, best)
    weights, frames = rng.dirichlet(np.ones(9), (4, 2)), rng.normal(size=(37, 5)).astype(np.float32)
    scores = densities(codebook, frames)
    chosen = scores >= np.sort(scores, 2)[..., -best, None]
    scores = np.where(chosen, scores * (kind is SemiContinuous), -np.inf)
    expected = logsumexp(scores[:, None] + np.log(weights), 3).sum(2)
    model = kind(codebook, weights.reshape(4, -1).astype(np.float32))
    np.testing.assert_allclose(model.log_likelihoods(frames), expected, 1e-4, 1e-4)


def test_em_raises_the_likelihood_and_tells_states_apart(rng):
    states = np.arange(3000) % 3
    frames = (rng.normal(size=(3000, 4)) + 3 * states[:, None]).astype(np.float32)
    codebook, posteriors = Codebook.train(frames, 12, 2), Posteriors(3, states)
    model, codes, curve = SemiContinuous.flat(codebook, 3), codebook.select(frames), []
    for _ in range(4):
        stats = model.accumulate(codes, posteriors)
        model, curve = model.update(stats), [*curve, stats.log_likelihood]
    assert curve == sorted(curve)
    assert stats.counts.sum(1) == pytest.approx([2000] * 3)
    assert (model.log_likelihoods(frames).argmax(1) == states).mean() > 0.97


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e30])
def test_a_frame_that_cannot_be_scored_is_refused(isa, rng, value):
    codebook, frames = Codebook(rng.normal(size=(9, 4)), np.ones((9, 4)), 2), np.ones((20, 4), "f")
    frames[17, 3] = value
    with pytest.raises(InputError, match="NaN or far too large"):
        codebook.select(frames)
