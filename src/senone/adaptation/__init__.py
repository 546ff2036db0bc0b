"""Linear transforms of features, and ways to fit Gaussian mixtures to a speaker."""

from senone.adaptation.eigenvoices import Eigenvoices
from senone.adaptation.fmllr import Fmllr, FmllrStats
from senone.adaptation.lda import LdaStats, hlda, lda
from senone.adaptation.means import map_update, mllr_update
from senone.adaptation.mllt import MlltStats, mllt

__all__ = [
    "Eigenvoices",
    "Fmllr",
    "FmllrStats",
    "LdaStats",
    "MlltStats",
    "hlda",
    "lda",
    "map_update",
    "mllr_update",
    "mllt",
]
