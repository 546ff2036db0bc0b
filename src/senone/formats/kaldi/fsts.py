"""OpenFst's vector FSTs with tropical costs: training graphs and lexicons."""

from __future__ import annotations

import struct
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from senone._kernels.codecs import ARC, vector_fst_states
from senone.arrays import Frames, Ints, float32, int32
from senone.formats.kaldi.streams import Reader, TextReader, Writer
from senone.formats.kaldi.tables import Kind

_HEADER = struct.pack("<ii6si8s", 2125659606, 6, b"vector", 8, b"standard")
_SIZES = struct.Struct("<iiQqqq")  # version, flags, properties, start, states, arcs
_EXPANDED_AND_MUTABLE = 3


class Fst(NamedTuple):
    """`arcs` are ARC records that leave `sources`; `start` is -1 if there are no states."""

    start: int
    finals: Frames
    sources: Ints
    arcs: NDArray[np.void]

    @staticmethod
    def of(
        arcs: list[tuple[int, int, int, int, float]], finals: dict[int, float], start: int = 0
    ) -> Fst:
        """From (source, target, input, output, cost), and the final states' costs."""
        costs = np.full(max([start, *finals, *(max(arc[:2]) for arc in arcs)]) + 1, np.inf)
        costs[list(finals)] = list(finals.values())
        records = np.array([(*arc[2:], arc[1]) for arc in arcs], ARC)
        return Fst(start, float32(costs), int32([arc[0] for arc in arcs]), records)


def read_fst(reader: Reader) -> Fst:
    source = reader.source
    if source.skip(b"\n") or source.skip(b"\r\n"):
        return _read_text(TextReader(source))
    reader.check(source.skip(_HEADER), "expected a vector FST with standard arcs")
    _, flags, _, start, states, _ = _SIZES.unpack(source.take(_SIZES.size))
    reader.check(not flags, "FSTs that hold symbol tables cannot be read")
    reader.check(-1 <= start < states < 2**31, "the FST's start or size is out of range")
    finals, sources, arcs, size = source.scan(lambda data: vector_fst_states(data, states))
    source.at += size
    return Fst(start, finals, sources, arcs)


def _read_text(reader: TextReader) -> Fst:
    """The first line's state is the start, and an empty line is the end."""
    arcs, finals, start, last = [], {}, -1, 0
    while fields := reader.source.until(b"\n").split():
        reader.check(len(fields) in (1, 2, 4, 5), "expected an arc or a final state")
        numbers = reader.parse(fields[: 4 if len(fields) > 2 else 1], np.int32).tolist()
        cost = float(reader.parse(fields[-1], float)) if len(fields) in (2, 5) else 0.0
        reader.check(min(numbers) >= 0, "a state or a label is negative")
        start, last = numbers[0] if start < 0 else start, max(last, *numbers[:2])
        if len(numbers) == 1:
            finals[numbers[0]] = cost
        else:
            source, target, read, written = numbers
            arcs.append((source, target, read, written, cost))
    reader.check(last <= 2 * (len(arcs) + len(finals)), f"state {last} is out of range")
    return Fst.of(arcs, finals, start)


def write_fst(writer: Writer, fst: Fst) -> None:
    """Unlike Kaldi's own objects, an FST has no mark that says it is binary."""
    arcs = fst.arcs[np.argsort(fst.sources, kind="stable")]
    counts = np.bincount(fst.sources, minlength=len(fst.finals))
    firsts = np.cumsum(counts) - counts
    if writer.binary:
        sizes = _SIZES.pack(2, 0, _EXPANDED_AND_MUTABLE, fst.start, len(counts), len(arcs))
        heads = np.stack([float32(fst.finals).view(np.int32), counts, 0 * counts], 1)
        body = np.insert(arcs.view(np.int32), (4 * firsts).repeat(3), heads.ravel())
        writer.parts[:] = [_HEADER, sizes, body.tobytes()]
        return
    lines = []
    for state in sorted(range(len(counts)), key=lambda state: state != fst.start):
        for read, written, cost, target in arcs[firsts[state] :][: counts[state]].tolist():
            lines.append(f"{state}\t{target}\t{read}\t{written}\t{cost:.9g}\n")
        if np.isfinite(fst.finals[state]):
            lines.append(f"{state}\t{fst.finals[state]:.9g}\n")
    writer.parts.append(f"\n{''.join(lines)}\n".encode())


FSTS: Kind[Fst] = Kind(read_fst, write_fst)
