"""GaussianMixture beside scikit-learn's: 500,000 x 40, 256 components, from the same start."""

from __future__ import annotations

import sys
import tempfile
import warnings
from importlib import import_module
from pathlib import Path

import numpy as np

from comparison import show_speed
from workspace import timed

SAMPLES, DIM, COMPONENTS = 500_000, 40, 256
ITERATIONS = {"diag": 10, "full": 2}


def fit(module: str, kind: str) -> None:
    random = np.random.default_rng(0)
    data, centres = random.normal(size=(SAMPLES, DIM)), random.normal(size=(COMPONENTS, DIM))
    for block in np.split(data, 100):
        block += centres[random.integers(COMPONENTS, size=len(block))]
    mixture = import_module(module).GaussianMixture(
        COMPONENTS,
        covariance_type=kind,
        max_iter=ITERATIONS[kind],
        tol=0,
        weights_init=np.full(COMPONENTS, 1 / COMPONENTS),
        means_init=data[:COMPONENTS],
        precisions_init=np.array([np.eye(DIM) if kind == "full" else np.ones(DIM)] * COMPONENTS),
    )
    with warnings.catch_warnings(action="ignore"):
        print(f"  {module}: log-likelihood {mixture.fit(data).lower_bound_:.5f}")


if __name__ == "__main__" and sys.argv[1:]:
    fit(*sys.argv[1:])
elif __name__ == "__main__":
    for kind, iterations in ITERATIONS.items():
        with tempfile.TemporaryDirectory() as folder:
            log, modules = Path(folder, "log"), ("sklearn.mixture", "senone.compat.sklearn")
            costs = [timed([sys.executable, __file__, module, kind], log) for module in modules]
            show_speed(f"{kind}, {iterations} iterations", *costs)
            print(log.read_text(), end="")
