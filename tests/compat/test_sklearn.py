import numpy as np
import pytest
from sklearn import mixture
from sklearn.utils.estimator_checks import parametrize_with_checks

from senone.compat.sklearn import GaussianMixture

KINDS = ["diag", "full"]
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture
def data(rng):
    centres = 3 * rng.normal(size=(4, 5))
    return 1e4 + (centres[rng.integers(4, size=9000)] + rng.normal(size=(9000, 5))) * [
        1,
        10,
        0.1,
        1,
        1,
    ]


@parametrize_with_checks([GaussianMixture(covariance_type=kind) for kind in KINDS])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("start", ["kmeans", "k-means++"])
def test_the_fit_equals_scikit_learns(data, kind, start):
    options = {"covariance_type": kind, "init_params": start, "random_state": 0, "reg_covar": 1e-3}
    ours, theirs = (
        make(4, **options).fit(data) for make in (GaussianMixture, mixture.GaussianMixture)
    )
    assert ours.n_iter_ == theirs.n_iter_
    for name in ("weights_", "means_", "covariances_", "precisions_cholesky_", "lower_bound_"):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), 1e-3, 1e-4)
    np.testing.assert_allclose(ours.predict_proba(data), theirs.predict_proba(data), atol=1e-3)
    assert ours.bic(data) == pytest.approx(theirs.bic(data), 1e-5)


@pytest.mark.parametrize("kind", KINDS)
def test_weights_are_repeats_and_batches_add(data, rng, kind):
    start = GaussianMixture(4, covariance_type=kind, max_iter=1, init_params="random").fit(data)
    given = {
        "weights_init": start.weights_,
        "means_init": data[:4],
        "precisions_init": start.precisions_,
    }
    weighted, repeated, batched = (
        GaussianMixture(4, covariance_type=kind, max_iter=n, tol=0, **given) for n in (3, 3, 0)
    )
    counts = rng.integers(3, size=len(data))
    weighted.fit(data, sample_weight=counts)
    repeated.fit(data.repeat(counts, 0))
    batched.fit(data[:50])
    for _ in range(3):
        batched.update(
            batched.accumulate(data[::2], counts[::2])
            + batched.accumulate(data[1::2], counts[1::2])
        )
    for other in (repeated, batched):
        np.testing.assert_allclose(other.covariances_, weighted.covariances_, 1e-3, 1e-6)


def test_partial_fit_learns_from_a_stream(data):
    whole = GaussianMixture(4, n_init=3, random_state=0).fit(data)
    streamed = GaussianMixture(4, means_init=whole.means_ + 0.05, init_params="random")
    for batch in np.split(data, 30) * 3:
        streamed.partial_fit(batch)
    assert streamed.score(data) == pytest.approx(whole.score(data), abs=0.1)
