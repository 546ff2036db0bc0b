"""scikit-learn's GaussianMixture on senone's estimators. It needs the extra `sklearn`."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp, softmax
from sklearn import cluster, mixture
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from senone.arrays import Floats, Ints
from senone.emissions import DiagonalGmms, GmmStats, Posteriors
from senone.emissions.full import FullGmm, FullStats
from senone.errors import require
from senone.parallel import one_blas_thread, stream

_CHUNK = 8192
Stats = GmmStats | FullStats


class GaussianMixture(mixture.GaussianMixture):  # type: ignore[misc]
    """Takes scikit-learn's parameters, with `covariance_type` "full" or "diag", and uses all cores.

    It never holds more than a chunk of responsibilities. Beyond scikit-learn's methods, `fit`
    takes sample weights; statistics from `accumulate` add across batches, and `update` makes one
    step of EM from them; and `partial_fit` does both as batches arrive.
    """

    weights_: Floats
    means_: Floats
    covariances_: Floats

    def fit(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        resuming = self.warm_start and hasattr(self, "converged_")
        X, weights = self._checked(X, sample_weight, reset=not resuming, least=2)
        random, runs = check_random_state(self.random_state), []
        for _ in range(1 if resuming else self.n_init):
            if not resuming:
                self._initialise(X, weights, random)
            bounds, converged = [self.lower_bound_ if resuming else -np.inf], False
            while len(bounds) <= self.max_iter and not converged:
                stats = self._accumulate(X, weights)
                bounds.append(stats.log_likelihood / weights.sum())
                converged = bool(abs(bounds[-1] - bounds[-2]) < self.tol)
                self.update(stats)
            runs.append((bounds, converged, (self.weights_, self.means_, self.covariances_)))
        bounds, self.converged_, parameters = max(runs, key=lambda run: run[0][-1])
        self._set(*parameters)
        self.n_iter_, self.lower_bounds_ = len(bounds) - 1, bounds[1:]
        self.lower_bound_: float = bounds[-1]
        self._so_far: Stats | None = None
        if self.max_iter and not self.converged_:
            warnings.warn("EM did not converge; raise max_iter or tol", ConvergenceWarning, 2)
        return self

    def fit_predict(
        self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None
    ) -> Ints:
        return self.fit(X, sample_weight=sample_weight).predict(X)

    def partial_fit(
        self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Add a batch to those before it, and update. The first batch also initialises."""
        first = not hasattr(self, "means_")
        X, weights = self._checked(X, sample_weight, reset=first)
        if first:
            self._initialise(X, weights, check_random_state(self.random_state))
        stats: Any = self._accumulate(X, weights)
        earlier = None if first else self._so_far
        self._so_far = total = earlier + stats if earlier else stats
        return self.update(total)

    def accumulate(self, X: ArrayLike, sample_weight: ArrayLike | None = None) -> Stats:
        """A batch's statistics under the current parameters, which `fit` or
        `partial_fit` starts.
        """
        check_is_fitted(self)
        return self._accumulate(*self._checked(X, sample_weight, reset=False))

    def update(self, stats: Stats) -> Self:
        counts = stats.occupancy + 10 * np.finfo(float).eps
        if isinstance(stats, FullStats):
            means, spreads = stats.gaussians()
            spreads = spreads * np.outer(self._scale, self._scale) + self.reg_covar * np.eye(
                len(self._scale)
            )
        else:
            means = stats.sums / counts[:, None]
            variances = np.maximum(stats.squares / counts[:, None] - means**2, 0)
            spreads = variances * self._scale**2 + self.reg_covar
        self._set(counts / counts.sum(), means * self._scale + self._centre, spreads)
        return self

    def score_samples(self, X: ArrayLike) -> Floats:
        return self._per_sample(X, lambda scores: logsumexp(scores, axis=1))  # type: ignore[no-any-return]

    def predict_proba(self, X: ArrayLike) -> Floats:
        return self._per_sample(X, lambda scores: softmax(scores, axis=1))  # type: ignore[no-any-return]

    def predict(self, X: ArrayLike) -> Ints:
        return self._per_sample(X, lambda scores: scores.argmax(1))  # type: ignore[no-any-return]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.array_api_support = False
        return tags

    def _checked(
        self, X: ArrayLike, weights: ArrayLike | None, reset: bool, least: int = 1
    ) -> tuple[Floats, Floats]:
        self._validate_params()
        require(
            self.covariance_type in ("full", "diag"), "covariance_type must be 'full' or 'diag'"
        )
        rows = validate_data(
            self, X, dtype=[np.float64, np.float32], reset=reset, ensure_min_samples=least
        )
        if weights is None:
            return rows, np.ones(len(rows))
        shares = check_array(weights, ensure_2d=False, dtype=float, ensure_non_negative=True)
        require(shares.shape == (len(rows),), "give one sample weight for each sample")
        require(shares.any(), "Sample weights must contain at least one non-zero number")
        return rows, shares

    def _initialise(self, X: Floats, weights: Floats, random: np.random.RandomState) -> None:
        size, dim = self.n_components, X.shape[1]
        require(np.count_nonzero(weights) >= size, f"Expected n_samples >= n_components = {size}")
        # Single precision is enough only for data of about zero mean and unit variance.
        shares = weights / weights.sum()
        pieces = [slice(first, first + _CHUNK) for first in range(0, len(X), _CHUNK)]
        self._centre = np.sum([shares[p] @ X[p] for p in pieces], 0)
        spread = np.sum([shares[p] @ (X[p] - self._centre) ** 2 for p in pieces], 0)
        self._scale = np.sqrt(spread + self.reg_covar + 1e-300)
        is_full = self.covariance_type == "full"
        given = [self.weights_init, self.means_init, self.precisions_init]
        if any(value is None for value in given):
            labels, own = self._first_labels(X, weights, random)
            self.update(self._labelled_stats(X, labels, own))
        shapes = [(size,), (size, dim), (size, dim, dim) if is_full else (size, dim)]
        values = []
        for value, shape, name in zip(
            given, shapes, ("weights_", "means_", "precisions_"), strict=True
        ):
            values.append(getattr(self, name) if value is None else np.array(value, float))
            require(values[-1].shape == shape, f"{name}init must have the shape {shape}")
        self._set(values[0], values[1], np.linalg.inv(values[2]) if is_full else 1 / values[2])

    def _first_labels(
        self, X: Floats, weights: Floats, random: np.random.RandomState
    ) -> tuple[Ints, Floats]:
        """Each sample's component, and its weight in the first estimate."""
        size = self.n_components
        if self.init_params == "kmeans":
            clusters = cluster.KMeans(size, n_init=1, random_state=random)
            return clusters.fit(X, sample_weight=weights).labels_, weights
        if self.init_params == "random":
            return random.permutation(len(X)) % size, weights
        if self.init_params == "k-means++":
            seeds = cluster.kmeans_plusplus(X, size, sample_weight=weights, random_state=random)[1]
        else:
            seeds = random.choice(len(X), size, replace=False, p=weights / weights.sum())
        labels = np.full(len(X), -1)
        labels[seeds] = np.arange(size)
        return labels, np.ones(len(X))

    def _labelled_stats(self, X: Floats, labels: Ints, weights: Floats) -> Stats:
        moments = []
        for component in range(self.n_components):
            own = labels == component
            rows = np.column_stack([(X[own] - self._centre) / self._scale, np.ones(own.sum())])
            moments.append((rows.T * weights[own]) @ rows)
        full = FullStats(np.array(moments))
        if self.covariance_type == "full":
            return full
        return GmmStats(
            full.occupancy, full.moments[:, -1, :-1], np.diagonal(full.moments, 0, 1, 2)[:, :-1]
        )

    def _set(self, weights: Floats, means: Floats, covariances: Floats) -> None:
        try:
            with np.errstate(divide="raise", invalid="raise"):
                is_full = covariances.ndim == 3
                roots = (
                    np.linalg.inv(np.linalg.cholesky(covariances)).swapaxes(1, 2)
                    if is_full
                    else covariances**-0.5
                )
        except (np.linalg.LinAlgError, FloatingPointError):
            raise ValueError(
                "a component has collapsed; lower n_components or raise reg_covar"
            ) from None
        self.weights_, self.means_, self.covariances_ = weights, means, covariances
        self.precisions_cholesky_ = roots
        self.precisions_ = roots @ roots.swapaxes(1, 2) if is_full else roots**2

    def _standardised(self, offsets: Ints) -> FullGmm | DiagonalGmms:
        means, scale = (self.means_ - self._centre) / self._scale, self._scale
        if self.covariances_.ndim == 3:
            return FullGmm(self.weights_, means, self.covariances_ / np.outer(scale, scale))
        return DiagonalGmms(offsets, self.weights_, means, self.covariances_ / scale**2)

    def _accumulate(self, X: Floats, weights: Floats) -> Stats:
        gmm = self._standardised(np.array([0, self.n_components]))

        def chunk(first: int) -> Any:
            rows, own = (
                (X[first : first + _CHUNK] - self._centre) / self._scale,
                weights[first : first + _CHUNK],
            )
            if isinstance(gmm, FullGmm):
                return gmm.accumulate(rows, own)
            return gmm.accumulate(rows, Posteriors(1, np.zeros(len(rows)), weights=own), 1)

        with one_blas_thread():
            parts = stream(chunk, range(0, len(X), _CHUNK), None)
            total: Stats = sum(parts, next(parts))
        return replace(
            total, log_likelihood=total.log_likelihood - weights.sum() * np.log(self._scale).sum()
        )

    def _per_sample(self, X: ArrayLike, reduce: Callable[[Floats], Any]) -> Any:
        check_is_fitted(self)
        data = validate_data(self, X, dtype=[np.float64, np.float32], reset=False)
        gmm = self._standardised(np.arange(self.n_components + 1))

        def chunk(first: int) -> Any:
            rows = (data[first : first + _CHUNK] - self._centre) / self._scale
            scores = gmm.scores(rows) if isinstance(gmm, FullGmm) else gmm.log_likelihoods(rows, 1)
            return reduce(scores - np.log(self._scale).sum())

        with one_blas_thread():
            return np.concatenate(list(stream(chunk, range(0, len(data), _CHUNK), None)))
