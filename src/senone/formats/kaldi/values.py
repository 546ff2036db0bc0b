"""The kinds of value that tables hold."""

from __future__ import annotations

import os
from typing import NamedTuple

import numpy as np

from senone._kernels.codecs import (
    format_gaussian_posteriors,
    format_rows,
    parse_gaussian_posteriors,
    parse_integers,
    ragged_counts,
)
from senone.arrays import Frames, Ints, float32, int32
from senone.errors import require
from senone.formats.kaldi.streams import Reader, Reals, TextReader, Writer
from senone.formats.kaldi.tables import Kind


def _read_frames(reader: Reader) -> Frames:
    return float32(reader.matrix())


def _read_integers(reader: Reader) -> Ints:
    if isinstance(reader, TextReader):
        return reader.parse(reader.source.until(b"\n").split(), np.int32)
    return reader.integers(reader.size())


def _write_integers(writer: Writer, values: Ints) -> None:
    if writer.binary:
        writer.integer(len(values))
    writer.integers(values)
    writer.newline()


def _write_real(writer: Writer, value: float) -> None:
    writer.real(value)
    writer.newline()


def _write_word(writer: Writer, word: str) -> None:
    writer.parts[:] = [os.fsencode(f"{word}\n")]


class Posterior(NamedTuple):
    """Frame t has the next counts[t] of the labels, with their weights."""

    counts: Ints
    labels: Ints
    weights: Frames


def _read_posterior(reader: Reader) -> Posterior:
    if isinstance(reader, TextReader):
        *frames, rest = reader.source.until(b"\n").split(b"]")
        fields = [frame.split() for frame in frames]
        well_formed = all(len(f) % 2 and f[0] == b"[" for f in fields) and not rest.strip()
        reader.check(well_formed, "expected [ LABEL WEIGHT ... ] for each frame")
        flat = [field for frame in fields for field in frame[1:]]
        counts = int32([len(frame) // 2 for frame in fields])
        return Posterior(
            counts, reader.parse(flat[::2], np.int32), reader.parse(flat[1::2], np.float32)
        )
    counts, items = _ragged(reader, 2)
    return Posterior(counts, items[::2].copy(), items[1::2].copy().view(np.float32))


def _ragged(reader: Reader, width: int) -> tuple[Ints, Ints]:
    """A count of lists, each a count of items of `width` four-byte numbers: counts and numbers."""
    lists = reader.size()
    found = reader.source.scan(lambda data: ragged_counts(data, lists, width))
    numbers = reader.integers(lists + width * int(found.sum(dtype=np.int64)))
    return found, np.delete(numbers, np.arange(lists) + width * (np.cumsum(found) - found))


def _write_posterior(writer: Writer, posterior: Posterior) -> None:
    counts, labels, weights = posterior
    firsts = np.cumsum(counts) - counts
    if writer.binary:
        pairs = np.stack([int32(labels), float32(weights).view(np.int32)], 1).ravel()
        writer.integer(len(counts))
        writer.integers(np.insert(pairs, 2 * firsts, counts))
        return
    words = [f"{a} {b:.9g}" for a, b in zip(labels.tolist(), weights.tolist(), strict=True)]
    for first, count in zip(firsts, counts, strict=True):
        writer.token("[", *words[first : first + count], "]")
    writer.newline()


def _read_selection(reader: Reader) -> Ints:
    """(frames, selected)."""
    if reader.binary:
        counts, numbers = _ragged(reader, 1)
        rows, even = len(counts), (counts == counts[:1]).all()
    else:
        parsed = parse_integers(reader.source.until(b"\n"))
        if parsed is None:
            raise reader.error("expected the numbers of Gaussians")
        numbers, rows = parsed
        even = len(numbers) % rows == 0 if rows else not len(numbers)
    reader.check(even, "every frame must have the same number of Gaussians")
    return numbers.reshape(rows, len(numbers) // max(rows, 1))


def _write_selection(writer: Writer, selection: Ints) -> None:
    if writer.binary:
        writer.integer(len(selection))
        writer.integers(np.insert(selection, 0, selection.shape[1], 1))
    else:
        writer.parts += [format_rows(int32(selection)), b"\n"]


class GaussianPosterior(NamedTuple):
    """Frame t has the next counts[t] of the labels. Each has a matrix (selected, its width) of
    posteriors, and these lie end to end in `values`.
    """

    selection: Ints
    counts: Ints
    labels: Ints
    widths: Ints
    values: Frames


def _read_gaussian_posterior(reader: Reader) -> GaussianPosterior:
    reader.check(reader.binary, "Gaussian posteriors are read only in binary")
    (frames,) = reader.named_sizes("<Sgmm2GauPost>")
    selection, counts, labels, widths, values, size = reader.source.scan(
        lambda data: parse_gaussian_posteriors(data, frames)
    )
    reader.source.at += size
    reader.expect("</Sgmm2GauPost>")
    return GaussianPosterior(
        selection.reshape(frames, len(selection) // max(frames, 1)), counts, labels, widths, values
    )


def _write_gaussian_posterior(writer: Writer, posterior: GaussianPosterior) -> None:
    require(writer.binary, "Gaussian posteriors are written only in binary")
    selection, counts, labels, widths, values = posterior
    writer.named_sizes({"<Sgmm2GauPost>": len(counts)})
    writer.parts.append(
        format_gaussian_posteriors(
            int32(selection), int32(counts), int32(labels), int32(widths), values
        )
    )
    writer.token("</Sgmm2GauPost>")


FRAMES: Kind[Frames] = Kind(_read_frames, Writer.matrix)
MATRICES: Kind[Reals] = Kind(lambda reader: reader.matrix(), Writer.matrix)
VECTORS: Kind[Reals] = Kind(lambda reader: reader.vector(), Writer.vector)
INTEGERS: Kind[Ints] = Kind(_read_integers, _write_integers)
REALS: Kind[float] = Kind(lambda reader: reader.real(), _write_real)
WORDS: Kind[str] = Kind(lambda reader: os.fsdecode(reader.source.word()), _write_word)
POSTERIORS: Kind[Posterior] = Kind(_read_posterior, _write_posterior)
SELECTIONS: Kind[Ints] = Kind(_read_selection, _write_selection)
GAUSSIAN_POSTERIORS: Kind[GaussianPosterior] = Kind(
    _read_gaussian_posterior, _write_gaussian_posterior
)
WORD_LISTS: Kind[list[str]] = Kind(
    lambda reader: os.fsdecode(reader.source.until(b"\n")).split(),
    lambda writer, words: _write_word(writer, " ".join(words)),
)
