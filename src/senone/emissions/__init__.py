"""How likely a frame is in each tied state."""

from senone._kernels.scorer import Scorer, TableScorer
from senone.emissions.codebook import Codebook, Discrete, SemiContinuous
from senone.emissions.diagonal import DiagonalGmms, GmmStats
from senone.emissions.interface import Emissions, Posteriors
from senone.emissions.subspace import SubspaceGmm

__all__ = [
    "Codebook",
    "DiagonalGmms",
    "Discrete",
    "Emissions",
    "GmmStats",
    "Posteriors",
    "Scorer",
    "SemiContinuous",
    "SubspaceGmm",
    "TableScorer",
]
