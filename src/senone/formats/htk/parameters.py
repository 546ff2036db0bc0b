"""Parameter files: a header of 12 bytes, then big-endian frames."""

from __future__ import annotations

import struct
from typing import NamedTuple

import numpy as np

from senone.arrays import Frames, float32
from senone.errors import InputError, require
from senone.formats.files import PathLike, read_bytes, replacing
from senone.formats.htk.kinds import kind_code, kind_name

_HEADER = struct.Struct(">iihH")
_TICKS = 10**7  # in a second
_LARGEST = 32767
# The kinds that are always kept as 16-bit integers, and the integer that stands for 1.
_INTEGER_KINDS = {"WAVEFORM": 1, "DISCRETE": 1, "IREFC": _LARGEST}
# A compressed file starts with a float32 scale and offset for each column, counted as frames.
_SCALE_FRAMES = 4


class Parameters(NamedTuple):
    """frames (frames, dim), `period` seconds apart. In `kind`, _C asks for compression to 16 bits
    and _K for a checksum.
    """

    frames: Frames
    kind: str = "USER"
    period: float = 0.01


def read_parameters(path: PathLike) -> Parameters:
    data = read_bytes(path)
    try:
        return _parse(data)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def write_parameters(path: PathLike, parameters: Parameters) -> None:
    try:
        data = _serialise(parameters)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    with replacing(path) as stream:
        stream.write(data)


def _storage(kind: str) -> tuple[int | None, bool, bool]:
    """The integer for 1 if the kind is one of integers, and whether it has _C and _K."""
    base, *qualifiers = kind.upper().split("_")
    unit = _INTEGER_KINDS.get(base)
    require(
        "V" not in qualifiers and not (unit and "C" in qualifiers),
        f"the parameter kind {kind} is not supported",
    )
    return unit, "C" in qualifiers, "K" in qualifiers


def _checksum(body: bytes) -> bytes:
    """The body, read as one number, modulo HTK's constant."""
    return (int.from_bytes(body, "big") % 36897).to_bytes(2, "big")


def _parse(data: bytes) -> Parameters:
    require(len(data) >= _HEADER.size, f"ends at byte {len(data)}, within the HTK header")
    count, ticks, size, code = _HEADER.unpack_from(data)
    kind = kind_name(code)
    unit, compressed, checked = _storage(kind)
    dtype = np.dtype(">i2" if unit or compressed else ">f4")
    end = _HEADER.size + count * size
    require(
        count >= compressed * _SCALE_FRAMES
        and min(ticks, size) > 0
        and size % dtype.itemsize == 0
        and len(data) == end + 2 * checked,
        f"the header promises {count} frames of {size} bytes, {ticks / _TICKS:g} s apart, and "
        f"{len(data) - _HEADER.size} bytes follow it; is this a whole, big-endian HTK file?",
    )
    body, dim = data[_HEADER.size : end], size // dtype.itemsize
    require(not checked or _checksum(body) == data[end:], f"the checksum at byte {end} is wrong")
    values = np.frombuffer(body, dtype).reshape(count, dim)
    with np.errstate(all="ignore"):
        if compressed:
            scale, offset = np.frombuffer(body, ">f4", 2 * dim).reshape(2, dim)
            values = (values[_SCALE_FRAMES:] + offset) / scale
        frames = float32(values) / np.float32(unit or 1)
    if not (finite := np.isfinite(frames).all(1)).all():
        raise InputError(f"frame {finite.argmin()} holds NaN or infinity")
    return Parameters(frames, kind, ticks / _TICKS)


def _serialise(parameters: Parameters) -> bytes:
    code = kind_code(parameters.kind)
    unit, compressed, checked = _storage(parameters.kind)
    with np.errstate(over="ignore"):
        frames = float32(parameters.frames)
    require(frames.ndim == 2, f"frames must have the shape (frames, dim), not {frames.shape}")
    require(np.isfinite(frames).all(), "the frames hold NaN or infinity")
    require(1 <= parameters.period * _TICKS < 2**31, "the frames' period is out of range")
    size = frames.shape[1] * (2 if unit or compressed else 4)
    require(0 < size <= _LARGEST, f"an HTK frame cannot have {frames.shape[1]} values")
    if compressed:
        body = _compress(frames)
    elif unit:
        whole = np.rint(frames.astype(float) * unit)
        require((abs(whole + 0.5) < 2**15).all(), f"{parameters.kind} values must fit 16 bits")
        body = whole.astype(">i2").tobytes()
    else:
        body = frames.astype(">f4").tobytes()
    header = _HEADER.pack(len(body) // size, round(parameters.period * _TICKS), size, code)
    return header + body + (_checksum(body) if checked else b"")


def _compress(frames: Frames) -> bytes:
    """Each column is stretched over the 16-bit range: the integer is x * scale - offset."""
    extent = (frames if len(frames) else np.zeros((1, frames.shape[1]))).astype(float)
    low, high = extent.min(0), extent.max(0)
    scale = _LARGEST / np.where(high - low > 1e-30, (high - low) / 2, _LARGEST)
    table = np.stack([scale, scale * (high + low) / 2]).astype(">f4")
    whole = np.rint(frames * table[0].astype(float) - table[1]).clip(-_LARGEST, _LARGEST)
    return b"".join([table.tobytes(), whole.astype(">i2").tobytes()])
