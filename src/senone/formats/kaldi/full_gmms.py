"""A mixture with full covariances, and its accumulator."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from senone.arrays import Floats, unpack_triangles
from senone.formats.kaldi.streams import Reader, Writer

_MEANS_VARIANCES_WEIGHTS = 7


class FullMixture(NamedTuple):
    weights: Floats
    means: Floats
    covariances: Floats


def read_symmetric(reader: Reader, count: int, size: int) -> Floats:
    """(count, size, size)."""
    triangles = [reader.triangle() for _ in range(count)]
    fitting = count and all(len(triangle) == size * (size + 1) // 2 for triangle in triangles)
    reader.check(
        fitting and np.isfinite(triangles).all(),
        "a symmetric matrix is of the wrong size or not finite",
    )
    return unpack_triangles(np.array(triangles))


def read_inverses(reader: Reader, count: int, size: int) -> Floats:
    matrices = read_symmetric(reader, count, size)
    reader.check(
        size and np.linalg.eigvalsh(matrices).min() > 1e-30, "a covariance is not positive definite"
    )
    return np.asarray(np.linalg.inv(matrices), float)


def read_full_mixture(reader: Reader) -> FullMixture:
    reader.expect("<FullGMM>", "<GCONSTS>")
    reader.vector()
    reader.expect("<WEIGHTS>")
    weights = reader.vector().astype(float)
    reader.expect("<MEANS_INVCOVARS>")
    scaled_means = reader.matrix()
    reader.expect("<INV_COVARS>")
    covariances = read_inverses(reader, *scaled_means.shape)
    reader.expect("</FullGMM>")
    reader.check(
        np.isfinite(scaled_means).all() and (weights >= 0).all(),
        "a mean or a weight is out of range",
    )
    return FullMixture(weights, (covariances @ scaled_means[..., None])[..., 0], covariances)


def write_full_mixture(writer: Writer, mixture: FullMixture) -> None:
    weights, means, covariances = mixture
    precisions = np.linalg.inv(covariances)
    scaled_means = (precisions @ means[..., None])[..., 0]
    spreads = np.linalg.slogdet(2 * np.pi * covariances)[1] + (means * scaled_means).sum(1)
    writer.token("<FullGMM>", "<GCONSTS>")
    writer.vector(np.log(weights + 1e-37) - spreads / 2)
    writer.token("<WEIGHTS>")
    writer.vector(weights)
    writer.token("<MEANS_INVCOVARS>")
    writer.matrix(scaled_means)
    writer.token("<INV_COVARS>")
    for precision in precisions:
        writer.triangle(precision)
    writer.token("</FullGMM>")


def read_full_accumulator(reader: Reader) -> Floats:
    """(gaussians, dim + 1, dim + 1): the weighted sums of [x, 1] [x, 1]'."""
    reader.expect("<GMMACCS>")
    dim, count, _ = reader.named_sizes("<VECSIZE>", "<NUMCOMPONENTS>", "<FLAGS>")
    reader.expect("<OCCUPANCY>")
    counts = reader.vector().astype(float)
    reader.expect("<MEANACCS>")
    sums = reader.matrix()
    reader.check(
        sums.shape == (len(counts), dim) == (count, dim), "the statistics do not fit their sizes"
    )
    reader.expect("<FULLVARACCS>")
    centred = np.pad(read_symmetric(reader, count, dim), ((0, 0), (0, 1), (0, 1)))
    reader.expect("</GMMACCS>")
    return centred + _about_the_origin(np.column_stack([sums, counts]))


def _about_the_origin(last_rows: Floats) -> Floats:
    """What the means add to the sums of products. The file leaves it out, for precision."""
    counts = np.where(last_rows[:, -1] != 0, last_rows[:, -1], 1)
    return np.asarray(last_rows[:, :, None] * last_rows[:, None] / counts[:, None, None])


def write_full_accumulator(writer: Writer, moments: Floats) -> None:
    writer.token("<GMMACCS>")
    writer.named_sizes({"<VECSIZE>": moments.shape[1] - 1, "<NUMCOMPONENTS>": len(moments)})
    writer.token("<FLAGS>")
    writer.integer(_MEANS_VARIANCES_WEIGHTS, "H")
    writer.token("<OCCUPANCY>")
    writer.vector(moments[:, -1, -1])
    writer.token("<MEANACCS>")
    writer.matrix(moments[:, -1, :-1])
    writer.token("<FULLVARACCS>")
    for centred in moments - _about_the_origin(moments[:, -1]):
        writer.triangle(centred[:-1, :-1])
    writer.token("</GMMACCS>")
