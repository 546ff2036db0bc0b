"""Diagonal mixtures and their accumulators, with all the states' arrays joined."""

from __future__ import annotations

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from senone.arrays import Floats, Ints, offsets_of
from senone.errors import require
from senone.formats.kaldi.streams import Reader, Reals, Writer

_ALL_FLAGS = 15  # means, variances, weights and transitions


class Mixtures(NamedTuple):
    """offsets (states + 1), weights (gaussians), means and variances (gaussians, dim)."""

    offsets: Ints
    weights: Floats
    means: Floats
    variances: Floats


class Accumulators(NamedTuple):
    """Counts by transition number, then each Gaussian's statistics, then the totals."""

    transitions: Floats
    offsets: Ints
    occupancy: Floats
    sums: Floats
    squares: Floats
    log_likelihood: float
    frames: float

    def plus(self, other: Accumulators) -> Accumulators:
        pairs: list[tuple[Any, Any]] = list(zip(self, other, strict=True))
        alike = all(np.shape(a) == np.shape(b) for a, b in pairs)
        require(
            alike and (self.offsets == other.offsets).all(),
            "the statistics are of different models",
        )
        return Accumulators(*(a + b for a, b in pairs))._replace(offsets=self.offsets)


_Part = tuple[Reals, Reals, Reals]


def _joined(reader: Reader, parts: list[_Part]) -> tuple[Ints, Floats, Floats, Floats]:
    reader.check(parts, "there are no states")
    dim = parts[0][1].shape[1]
    fitting = all(a.shape == b.shape == (len(vector), dim) for vector, a, b in parts)
    reader.check(fitting and dim, "the states' arrays do not fit each other")
    vectors, firsts, seconds = (
        np.concatenate(arrays, dtype=float) for arrays in zip(*parts, strict=True)
    )
    reader.check(np.isfinite(vectors.sum() + firsts.sum() + seconds.sum()), "a value is not finite")
    return offsets_of([len(part[0]) for part in parts]), vectors, firsts, seconds


def _read_mixture(reader: Reader) -> _Part:
    reader.expect("<DiagGMM>")
    if (token := reader.token()) == "<GCONSTS>":
        reader.vector()
        token = reader.token()
    reader.check(token == "<WEIGHTS>", "expected <WEIGHTS>")
    weights = reader.vector()
    reader.expect("<MEANS_INVVARS>")
    scaled_means = reader.matrix()
    reader.expect("<INV_VARS>")
    precisions = reader.matrix()
    reader.expect("</DiagGMM>")
    return weights, scaled_means, precisions


def read_mixtures(reader: Reader, single: bool = False) -> Mixtures:
    """An acoustic model's mixtures or, if `single`, the one mixture of a background model."""
    states = 1
    if not single:
        token = reader.token()
        reader.check(token == "<DIMENSION>", f"expected Gaussian mixtures, found {token[:30]!r}")
        reader.size()
        reader.expect("<NUMPDFS>")
        states = reader.size()
    offsets, weights, means, variances = _joined(
        reader, [_read_mixture(reader) for _ in range(states)]
    )
    np.reciprocal(variances, out=variances)
    means *= variances
    return Mixtures(offsets, weights, means, variances)


def write_mixtures(writer: Writer, mixtures: Mixtures, single: bool = False) -> None:
    offsets, weights, means, variances = mixtures
    precisions, scaled_means = 1 / variances, means / variances
    spread = (np.log(2 * np.pi * variances) + means * scaled_means).sum(1)
    constants = np.log(np.maximum(weights, 1e-37)) - 0.5 * spread
    if not single:
        writer.named_sizes({"<DIMENSION>": means.shape[1], "<NUMPDFS>": len(offsets) - 1})
    for first, last in pairwise(offsets.tolist()):
        writer.token("<DiagGMM>", "<GCONSTS>")
        writer.vector(constants[first:last])
        writer.token("<WEIGHTS>")
        writer.vector(weights[first:last])
        writer.token("<MEANS_INVVARS>")
        writer.matrix(scaled_means[first:last])
        writer.token("<INV_VARS>")
        writer.matrix(precisions[first:last])
        writer.token("</DiagGMM>")
        writer.newline()


def _read_accumulator(reader: Reader) -> _Part:
    reader.expect("<GMMACCS>")
    reader.named_sizes("<VECSIZE>", "<NUMCOMPONENTS>", "<FLAGS>")
    reader.expect("<OCCUPANCY>")
    occupancy = reader.vector()
    reader.expect("<MEANACCS>")
    sums = reader.matrix()
    reader.expect("<DIAGVARACCS>")
    squares = reader.matrix()
    reader.expect("</GMMACCS>")
    return occupancy, sums, squares


def read_accumulators(reader: Reader) -> Accumulators:
    transitions = reader.vector().astype(float)
    reader.expect("<NUMPDFS>")
    arrays = _joined(reader, [_read_accumulator(reader) for _ in range(reader.size())])
    reader.expect("<total_like>")
    log_likelihood = reader.real()
    reader.expect("<total_frames>")
    return Accumulators(transitions, *arrays, log_likelihood, reader.real())


def write_accumulators(writer: Writer, stats: Accumulators) -> None:
    occupancy, sums, squares = (
        a.astype(np.float32) for a in (stats.occupancy, stats.sums, stats.squares)
    )
    writer.vector(stats.transitions, double=True)
    writer.token("<NUMPDFS>")
    writer.integer(len(stats.offsets) - 1)
    for first, last in pairwise(stats.offsets.tolist()):
        writer.token("<GMMACCS>")
        writer.named_sizes({"<VECSIZE>": sums.shape[1], "<NUMCOMPONENTS>": last - first})
        writer.token("<FLAGS>")
        writer.integer(_ALL_FLAGS, "H")
        writer.token("<OCCUPANCY>")
        writer.vector(occupancy[first:last])
        writer.token("<MEANACCS>")
        writer.matrix(sums[first:last])
        writer.token("<DIAGVARACCS>")
        writer.matrix(squares[first:last])
        writer.token("</GMMACCS>")
    writer.token("<total_like>")
    writer.real(stats.log_likelihood, double=True)
    writer.token("<total_frames>")
    writer.real(stats.frames, double=True)
