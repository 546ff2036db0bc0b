"""sgmm2 models and accumulators, with the groups' arrays joined."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from senone.arrays import Floats, Ints, offsets_of
from senone.formats.kaldi.full_gmms import (
    FullMixture,
    read_full_mixture,
    read_inverses,
    read_symmetric,
    write_full_mixture,
)
from senone.formats.kaldi.gmms import Mixtures, read_mixtures, write_mixtures
from senone.formats.kaldi.streams import Reader, Reals, Writer

_SIZES = (
    "<NUMPDFS>",
    "<NUMGROUPS>",
    "<NUMGaussians>",
    "<FEATUREDIM>",
    "<PHONESPACEDIM>",
    "<SPKSPACEDIM>",
)
# In the file's order.
_SECTIONS = ("Y", "Z", "R", "S", "y", "gamma", "t", "U", "gamma_c", "a")


class Sgmm(NamedTuple):
    """The fields of `senone.emissions.SubspaceGmm`."""

    background: FullMixture
    projections: Floats
    weight_projections: Floats
    covariances: Floats
    speaker_projections: Floats
    speaker_weights: Floats
    vectors: Floats
    group_offsets: Ints
    groups: Ints
    substate_weights: Floats


def _joined(reader: Reader, parts: list[Reals]) -> tuple[Floats, Ints]:
    reader.check(len({part.shape[1:] for part in parts}) == 1, "the arrays do not fit each other")
    joined = np.concatenate(parts, dtype=float)
    reader.check(np.isfinite(joined.sum()), "a value is not finite")
    return joined, offsets_of([len(part) for part in parts])


def _stacked(reader: Reader, count: int) -> Floats:
    return _joined(reader, [reader.matrix()[None] for _ in range(count)])[0]


def read_sgmm(reader: Reader) -> Sgmm:
    reader.expect("<SGMM>")
    states, dim, count = reader.named_sizes("<NUMSTATES>", "<DIMENSION>", "<NUMGAUSS>")
    reader.expect("<DIAG_UBM>")
    read_mixtures(reader, single=True)
    reader.expect("<FULL_UBM>")
    background = read_full_mixture(reader)
    reader.expect("<SigmaInv>")
    covariances = read_inverses(reader, count, dim)
    reader.expect("<M>")
    projections = _stacked(reader, count)
    speaker_projections = projections[..., :0]
    if (token := reader.token()) == "<N>":
        speaker_projections, token = _stacked(reader, count), reader.token()
    reader.check(token == "<w>", "expected <w>")
    weight_projections = _stacked(reader, 1)[0]
    reader.expect("<u>")
    speaker_weights = _stacked(reader, 1)[0]
    reader.expect("<PDF2GROUP>")
    groups = reader.integer_vector()
    reader.expect("<v>")
    vectors, offsets = _joined(
        reader, [reader.matrix() for _ in range(int(groups.max(initial=0)) + 1)]
    )
    reader.expect("<c>")
    weights = _joined(reader, [reader.vector() for _ in range(states)])[0]
    if (token := reader.token()) == "<n>":
        for _ in offsets[1:]:
            reader.matrix()
        token = reader.token()
    reader.check(token == "</SGMM>", "expected </SGMM>")
    return Sgmm(
        background,
        projections,
        weight_projections,
        covariances,
        speaker_projections,
        speaker_weights,
        vectors,
        offsets,
        groups,
        weights,
    )


def write_sgmm(writer: Writer, model: Sgmm, normalisers: Reals) -> None:
    """`normalisers` (substates, gaussians) follow from the rest, but Kaldi is slow to
    derive them.
    """
    weights, means, covariances = model.background
    writer.token("<SGMM>")
    writer.named_sizes(
        {"<NUMSTATES>": len(model.groups), "<DIMENSION>": means.shape[1], "<NUMGAUSS>": len(means)}
    )
    writer.token("<DIAG_UBM>")
    write_mixtures(
        writer,
        Mixtures(np.array([0, len(means)]), weights, means, np.diagonal(covariances, 0, 1, 2)),
        single=True,
    )
    writer.token("<FULL_UBM>")
    write_full_mixture(writer, model.background)
    _write(writer, "SigmaInv", np.linalg.inv(model.covariances))
    _write(writer, "M", model.projections)
    if model.speaker_projections.size:
        _write(writer, "N", model.speaker_projections)
    _write(writer, "w", [model.weight_projections])
    _write(writer, "u", [model.speaker_weights])
    writer.token("<PDF2GROUP>")
    writer.integer_vector(model.groups)
    _write(writer, "v", np.split(model.vectors, model.group_offsets[1:-1]))
    _write(
        writer,
        "c",
        np.split(
            model.substate_weights, np.cumsum(np.diff(model.group_offsets)[model.groups])[:-1]
        ),
    )
    _write(writer, "n", [part.T for part in np.split(normalisers, model.group_offsets[1:-1])])
    writer.token("</SGMM>")


def _write(writer: Writer, name: str, arrays: Reals | list[Reals]) -> None:
    writer.token(f"<{name}>")
    for array in arrays:
        symmetric = name in ("SigmaInv", "R", "S", "U")
        (writer.triangle if symmetric else writer.vector if array.ndim == 1 else writer.matrix)(
            array
        )


class SgmmAccumulators(NamedTuple):
    """`sections` are by Kaldi's names, and only those that the update flags called for.

    `sizes` are the pdfs, groups and Gaussians, and the feature, phone and speaker dimensions.
    """

    transitions: Floats
    sizes: list[int]
    group_offsets: Ints
    weight_offsets: Ints
    sections: Mapping[str, Floats]
    log_likelihood: float
    frames: float


def read_sgmm_accumulators(reader: Reader) -> SgmmAccumulators:
    transitions = reader.vector().astype(float)
    reader.expect("<SGMMACCS>")
    states, groups, count, dim, _, speaker_size = sizes = reader.named_sizes(*_SIZES)
    sections, group_offsets, weight_offsets = {}, np.zeros(1, int), np.zeros(1, int)
    while (name := reader.token()[1:-1]) in _SECTIONS:
        if name in ("y", "gamma", "a"):
            sections[name], group_offsets = _joined(
                reader, [reader.matrix() for _ in range(groups)]
            )
        elif name == "gamma_c":
            sections[name], weight_offsets = _joined(
                reader, [reader.vector() for _ in range(states)]
            )
        elif name in ("R", "S", "U"):
            sections[name] = read_symmetric(reader, count, dim if name == "S" else speaker_size)
        else:
            sections[name] = _stacked(reader, 1)[0] if name == "t" else _stacked(reader, count)
    reader.check(name == "total_like", f"expected <total_like>, found {name[:30]!r}")
    log_likelihood = reader.real()
    reader.expect("<total_frames>")
    frames = reader.real()
    reader.expect("</SGMMACCS>")
    return SgmmAccumulators(
        transitions, sizes, group_offsets, weight_offsets, sections, log_likelihood, frames
    )


def write_sgmm_accumulators(writer: Writer, stats: SgmmAccumulators) -> None:
    writer.vector(stats.transitions, double=True)
    writer.token("<SGMMACCS>")
    writer.named_sizes(dict(zip(_SIZES, stats.sizes, strict=True)))
    for name in filter(stats.sections.__contains__, _SECTIONS):
        array = stats.sections[name]
        if name in ("y", "gamma", "a", "gamma_c"):
            offsets = stats.weight_offsets if name == "gamma_c" else stats.group_offsets
            _write(writer, name, np.split(array, offsets[1:-1]))
        else:
            _write(writer, name, [array] if name == "t" else array)
    writer.token("<total_like>")
    writer.real(stats.log_likelihood, double=True)
    writer.token("<total_frames>")
    writer.real(stats.frames, double=True)
    writer.token("</SGMMACCS>")
