"""Gaussian statistics by context, as acc-tree-stats writes them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from senone._kernels.codecs import scan_tree_stats
from senone.arrays import Floats, Ints, unique_rows
from senone.formats.kaldi.streams import Reader, Writer
from senone.formats.kaldi.transitions import MOST_PHONES
from senone.formats.kaldi.trees import PDF_CLASS

_WIDEST = 16


class TreeStats(NamedTuple):
    """contexts (n, width + 1) end with the pdf class, and have -1 for an absent key.

    rows (n, 2 * dim) are sums, then sums of squares; they may be a view of the file.
    """

    contexts: Ints
    counts: Floats
    rows: Floats
    variance_floor: float


def read_tree_stats(reader: Reader, width: int | None = None) -> TreeStats:
    """`width` is the number of phones in a context; by default, the most that any entry has."""
    reader.expect("BTS")
    size = reader.size()
    reader.check(
        size and reader.source.has(size * 30), "there are no statistics, or they are cut short"
    )
    contexts = np.full((size, (width or _WIDEST) + 1), -1, np.int32)
    counts, floors = np.empty(size), np.empty(size)
    rows = (_binary_rows if reader.binary else _text_rows)(reader, contexts, counts, floors)
    reader.check(
        0 < floors.min() == floors.max() < np.inf, "the variance floors differ or are not positive"
    )
    if width is None:
        used = np.flatnonzero(contexts[:, :-1].max(0) >= 0)
        contexts = contexts[:, [*range(used.max(initial=0) + 1), -1]]
    return TreeStats(contexts, counts, rows, float(floors[0]))


def _entry(reader: Reader, context: Ints) -> tuple[float, float, Floats]:
    reader.expect("EV")
    for key, value in reader.integers(2 * reader.size(_WIDEST + 1)).reshape(-1, 2).tolist():
        reader.check(PDF_CLASS <= key < len(context) - 1, "the contexts are wider than stated")
        reader.check(0 <= value <= MOST_PHONES, "a phone is out of range")
        context[key] = value
    reader.check(reader.flag(), "an entry has no statistics")
    reader.expect("GCL")
    count, floor, moments = reader.real(), reader.real(), reader.matrix()
    reader.check(len(moments) == 2, "expected sums and sums of squares")
    return count, floor, moments.astype(float).ravel()


def _text_rows(reader: Reader, contexts: Ints, counts: Floats, floors: Floats) -> Floats:
    counts[:], floors[:], rows = zip(*(_entry(reader, row) for row in contexts), strict=True)
    reader.check(len(set(map(len, rows))) == 1, "the dimension changes")
    return np.array(rows)


def _binary_rows(reader: Reader, contexts: Ints, counts: Floats, floors: Floats) -> Floats:
    source = reader.source
    source.has(2**62)
    start = source.at
    width = len(_entry(reader, contexts[0])[2])
    places = np.empty(len(counts), np.int64)
    good, source.at = scan_tree_stats(
        memoryview(source.data), start, width // 2, contexts, counts, floors, places
    )
    if good < len(counts):
        _entry(reader, contexts[good])
        raise reader.error("the dimension or the precision changes")
    # A row at every byte: records of one size are then a slice of it, and nothing is copied.
    everywhere = np.ndarray((source.at - 8 * width + 1, width), float, source.data, strides=(1, 8))
    step = int(places[-1] - places[0]) // max(len(places) - 1, 1) or 1
    return everywhere[places[0] :: step] if (np.diff(places) == step).all() else everywhere[places]


def write_tree_stats(writer: Writer, stats: TreeStats) -> None:
    """Entries with the same keys go together; Kaldi reads them in any order."""
    writer.token("BTS")
    writer.integer(len(stats.counts), "I")
    contexts = np.roll(stats.contexts, 1, axis=1)
    patterns, pattern = unique_rows((contexts >= 0).astype(int))
    for number, present in enumerate(patterns):
        chosen, columns = np.flatnonzero(pattern == number), np.flatnonzero(present)
        if writer.binary:
            writer.parts.append(_records(stats, chosen, columns - 1, contexts[chosen][:, columns]))
            continue
        for i in chosen:
            writer.token("EV")
            writer.integers([len(columns), *np.stack([columns - 1, contexts[i, columns]], 1).flat])
            writer.token("\nT", "GCL")
            writer.real(stats.counts[i], double=True)
            writer.real(stats.variance_floor, double=True)
            writer.matrix(stats.rows[i].reshape(2, -1), double=True)


def _records(stats: TreeStats, chosen: Ints, keys: Ints, values: Ints) -> bytes:
    dim = stats.rows.shape[1] // 2
    pair = [("key_size", "i1"), ("key", "<i4"), ("value_size", "i1"), ("value", "<i4")]
    fields = {
        "event": ("S4", b"EV \xfc"),
        "keys": ("<i4", len(keys)),
        "pairs": ((pair, (len(keys),)), (4, 0, 4, 0)),
        "kind": ("S6", b"TGCL \x08"),
        "count": ("<f8", stats.counts[chosen]),
        "floor_size": ("i1", 8),
        "floor": ("<f8", stats.variance_floor),
        "matrix": ("S9", b"DM \x04\x02\0\0\0\x04"),
        "dim": ("<i4", dim),
        "row": (("<f8", (2 * dim,)), stats.rows[chosen]),
    }
    records = np.empty(len(chosen), [(name, layout) for name, (layout, _) in fields.items()])
    for name, (_, value) in fields.items():
        records[name] = value
    records["pairs"]["key"], records["pairs"]["value"] = keys, values
    return records.tobytes()
