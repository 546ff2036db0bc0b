"""Array types, and the index arithmetic of ragged arrays."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Frames = NDArray[np.float32]
Floats = NDArray[np.float64]
Ints = NDArray[np.signedinteger[Any]]
Mask = NDArray[np.bool_]


def int32(values: ArrayLike) -> NDArray[np.int32]:
    return np.ascontiguousarray(values, np.int32)


def float32(values: ArrayLike) -> Frames:
    return np.ascontiguousarray(values, np.float32)


def offsets_of(lengths: ArrayLike) -> Ints:
    """(n + 1): where each of n consecutive parts begins, and where the last ends."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def even_cuts(lengths: ArrayLike, parts: int) -> list[int]:
    """Where to cut items into at most this many parts, of about one length. None is empty."""
    offsets = offsets_of(lengths)
    return sorted(set(np.searchsorted(offsets, np.linspace(0, offsets[-1], parts + 1)).tolist()))


def are_offsets(offsets: Ints, total: int) -> bool:
    """Whether these cut `total` items into parts, none of them empty."""
    return bool(offsets[0] == 0 and offsets[-1] == total and (np.diff(offsets) > 0).all())


def owners(offsets: Ints) -> Ints:
    """The part that each item lies in."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """The ranges from each start, of each length, joined."""
    offsets = offsets_of(lengths)
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)


def unique_rows(rows: Ints) -> tuple[Ints, Ints]:
    """The distinct rows in order, and each row's place among them. Far faster than np.unique's."""
    keys, span = np.zeros(len(rows), np.int64), 1
    for column in rows.T:
        low = int(column.min(initial=0))
        values = int(column.max(initial=0)) - low + 1
        if span * values >= 2**63:
            keys, span = np.unique(keys, return_inverse=True)[1], len(rows)
        keys, span = keys * values + column - low, span * values
    distinct, places = np.unique(keys, return_inverse=True)
    examples = np.empty(len(distinct), np.intp)
    examples[places] = np.arange(len(rows))
    return rows[examples], places


def sum_by(groups: Ints, values: NDArray[Any], size: int) -> Floats:
    """(size, ...): the sum of the values in each group."""
    if values.ndim == 1:
        return np.asarray(np.bincount(groups, values, size), float)
    width = int(np.prod(values.shape[1:]))
    cells = (groups[:, None].astype(np.intp) * width + np.arange(width)).ravel()
    return sum_by(cells, values.ravel(), size * width).reshape(size, *values.shape[1:])


def unpack_triangles(packed: NDArray[Any]) -> Floats:
    """Symmetric matrices (..., n, n) from their lower triangles, row by row."""
    steps = np.arange(int((2 * packed.shape[-1]) ** 0.5))
    row, column = np.maximum.outer(steps, steps), np.minimum.outer(steps, steps)
    return np.asarray(np.take(packed, row * (row + 1) // 2 + column, axis=-1), float)


def pack_triangles(matrices: NDArray[Any]) -> NDArray[Any]:
    return matrices[..., np.tri(matrices.shape[-1], dtype=bool)]
