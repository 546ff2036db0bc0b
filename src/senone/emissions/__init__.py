"""How likely a frame is in each tied state."""

from senone._kernels.scorer import Scorer, TableScorer
from senone.emissions.diagonal import DiagonalGmms, GmmStats
from senone.emissions.interface import Emissions, Posteriors
from senone.emissions.subspace import SubspaceGmm

__all__ = [
    "DiagonalGmms",
    "Emissions",
    "GmmStats",
    "Posteriors",
    "Scorer",
    "SubspaceGmm",
    "TableScorer",
]
