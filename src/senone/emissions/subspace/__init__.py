"""The subspace Gaussian mixture model."""

from senone.emissions.subspace.model import SubspaceGmm

__all__ = ["SubspaceGmm"]
