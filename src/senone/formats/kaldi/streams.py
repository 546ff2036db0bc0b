"""The tokens, numbers, vectors and matrices that all of Kaldi's objects are made of."""

from __future__ import annotations

import struct
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from senone._kernels.codecs import decompress
from senone.arrays import Ints
from senone.errors import InputError
from senone.formats.files import PathLike
from senone.formats.kaldi.locations import Source, open_input, open_output

Value = TypeVar("Value")
Reals = NDArray[np.floating[Any]]

_BINARY = b"\0B"
_SIZED_INT = np.dtype([("size", "i1"), ("value", "<i4")])
_REALS: dict[bytes, np.dtype[Any]] = {b"F": np.dtype("<f4"), b"D": np.dtype("<f8")}
_INT, _TWO_INTS = struct.Struct("<bi"), struct.Struct("<bibi")


@lru_cache(maxsize=256)
def _spelt(token: str) -> bytes:
    return f"{token} ".encode()


class Reader(ABC):
    """Raises InputError, naming the place, on anything unexpected."""

    binary: bool

    def __init__(self, source: Source) -> None:
        self.source, self.error = source, source.error

    @staticmethod
    def of(source: Source) -> Reader:
        return BinaryReader(source) if source.skip(_BINARY) else TextReader(source)

    def token(self) -> str:
        if not (word := self.source.word()):
            raise self.error("the file is cut short")
        self.source.skip(b" ")
        return word.decode(errors="replace")

    def expect(self, *tokens: str) -> None:
        for token in tokens:
            if not self.source.skip(_spelt(token)) and (found := self.token()) != token:
                raise self.error(f"expected {token}, found {found[:30]!r}")

    def check(self, condition: object, problem: str) -> None:
        if not condition:
            raise self.error(problem)

    def size(self, most: int = 2**31) -> int:
        if not 0 <= (value := self.integer()) <= most:
            raise self.error(f"the size {value} is out of range")
        return value

    def named_sizes(self, *tokens: str) -> list[int]:
        """The size that follows each of these tokens."""
        sizes = []
        for token in tokens:
            self.expect(token)
            sizes.append(self.size())
        return sizes

    @abstractmethod
    def integer(self) -> int: ...

    @abstractmethod
    def real(self) -> float: ...

    @abstractmethod
    def flag(self) -> bool: ...

    @abstractmethod
    def integers(self, count: int) -> Ints:
        """That many separate integers."""

    @abstractmethod
    def integer_vector(self) -> Ints: ...

    @abstractmethod
    def vector(self) -> Reals: ...

    @abstractmethod
    def matrix(self) -> Reals: ...

    @abstractmethod
    def triangle(self) -> Reals:
        """A symmetric matrix, as its lower triangle row by row."""


class BinaryReader(Reader):
    binary = True

    def integer(self) -> int:
        if self.source.skip(b"\xfe"):
            return int.from_bytes(self.source.take(2), "little")
        size, value = _INT.unpack(self.source.take(5))
        if abs(size) != 4:
            raise self.error("expected an integer")
        return int(value)

    def real(self) -> float:
        size = self.source.take(1)[0]
        self.check(size in (4, 8), "expected a real number")
        return float(struct.unpack("<f" if size == 4 else "<d", self.source.take(size))[0])

    def flag(self) -> bool:
        self.check((mark := self.source.take(1)) in b"TF", "expected T or F")
        return mark == b"T"

    def array(self, dtype: np.dtype[Any], count: int) -> NDArray[Any]:
        return np.frombuffer(self.source.take(count * dtype.itemsize), dtype)

    def integers(self, count: int) -> Ints:
        records = self.array(_SIZED_INT, count)
        self.check((records["size"] == 4).all(), "expected integers")
        return records["value"].copy()

    def integer_vector(self) -> Ints:
        return self.array(np.dtype("<i4"), self.size())

    def _header(self, kind: bytes, name: str) -> np.dtype[Any]:
        mark = self.source.take(3)
        if mark[1:] != kind or mark[:1] not in _REALS:
            raise self.error(f"expected a {name}")
        return _REALS[mark[:1]]

    def vector(self) -> Reals:
        return self.array(self._header(b"V ", "vector"), self.integer())

    def triangle(self) -> Reals:
        dtype, rows = self._header(b"P ", "symmetric matrix"), self.size()
        return self.array(dtype, rows * (rows + 1) // 2)

    def matrix(self) -> Reals:
        if self.source.skip(b"CM"):
            return self._compressed()
        dtype = self._header(b"M ", "matrix")
        size, rows, other_size, columns = _TWO_INTS.unpack(self.source.take(10))
        self._check_shape(rows if size == other_size == 4 else -1, columns)
        return self.array(dtype, rows * columns).reshape(rows, columns)

    def _check_shape(self, rows: int, columns: int) -> None:
        if not (min(rows, columns) > 0 or rows == columns == 0):
            raise self.error(f"a matrix cannot be {rows} by {columns}")

    def _compressed(self) -> Reals:
        kind = next((k for k in (b" ", b"2 ", b"3 ") if self.source.skip(k)), None)
        self.check(kind, "unknown kind of compressed matrix")
        least, span, rows, columns = struct.unpack("<ffii", self.source.take(16))
        self._check_shape(rows, columns)
        self.check(abs(least) + abs(span) < 3e38, "the matrix's range is not finite")

        def levels(dtype: str, count: int) -> NDArray[np.float32]:
            codes = self.array(np.dtype(dtype), count)
            step = np.float32(span / np.iinfo(codes.dtype).max)
            return np.asarray(np.float32(least) + step * codes)

        if kind != b" ":
            return levels("<u2" if kind == b"2 " else "u1", rows * columns).reshape(rows, columns)
        quantiles = levels("<u2", 4 * columns).reshape(columns, 4)
        return decompress(
            self.array(np.dtype("u1"), rows * columns).reshape(columns, rows), quantiles
        )


class TextReader(Reader):
    binary = False

    def parse(self, words: object, dtype: type) -> NDArray[Any]:
        try:
            return np.array(words, dtype)
        except (ValueError, OverflowError) as error:
            raise self.error(f"expected numbers ({str(error)[:80]})") from None

    def integer(self) -> int:
        return int(self.parse(self.token(), np.int32))

    def real(self) -> float:
        return float(self.parse(self.token(), float))

    def flag(self) -> bool:
        self.check((mark := self.token()) in ("T", "F"), "expected T or F")
        return mark == "T"

    def integers(self, count: int) -> Ints:
        return self.parse([self.token() for _ in range(count)], np.int32)

    def _bracketed(self) -> bytes:
        self.check((opening := self.source.word())[:1] == b"[", "expected [")
        self.source.at -= len(opening) - 1
        inside = self.source.until(b"]")
        self.check(self.source.data[self.source.at - 1 : self.source.at] == b"]", "expected ]")
        return inside

    def integer_vector(self) -> Ints:
        return self.parse(self._bracketed().split(), np.int32)

    def vector(self) -> Reals:
        return self.parse(self._bracketed().split(), float)

    triangle = vector

    def matrix(self) -> Reals:
        lines = self._bracketed().replace(b";", b"\n").split(b"\n")
        rows = [row for line in lines if (row := line.split())]
        return self.parse(rows, float) if rows else np.zeros((0, 0))


class Writer:
    """Collects the bytes of one object. Reals are single precision unless `double` is set."""

    def __init__(self, binary: bool, marked: bool = True) -> None:
        self.binary = binary
        self.parts: list[bytes] = [_BINARY] if binary and marked else []

    def token(self, *tokens: str) -> None:
        self.parts += map(_spelt, tokens)

    def newline(self) -> None:
        if not self.binary:
            self.parts.append(b"\n")

    def integer(self, value: int, layout: str = "i") -> None:
        """`layout` is a struct code: Kaldi marks the size of an unsigned type as negative."""
        size = struct.calcsize(layout) * (1 if layout.islower() else -1)
        self.parts.append(
            struct.pack(f"<b{layout}", size, value) if self.binary else b"%d " % value
        )

    def named_sizes(self, sizes: dict[str, int]) -> None:
        for token, size in sizes.items():
            self.token(token)
            self.integer(size)

    def real(self, value: float, double: bool = False) -> None:
        if self.binary:
            self.parts.append(
                struct.pack("<bd", 8, value) if double else struct.pack("<bf", 4, value)
            )
        else:
            self.token(self._text([value], double))

    def flag(self, value: bool) -> None:
        self.parts.append((b"T" if value else b"F") + (b"" if self.binary else b" "))

    def integers(self, values: ArrayLike) -> None:
        flat = np.ravel(values)
        if self.binary:
            records = np.empty(len(flat), _SIZED_INT)
            records["size"], records["value"] = 4, flat
            self.parts.append(records.tobytes())
        else:
            self.token(*map(str, flat.tolist()))

    def integer_vector(self, values: ArrayLike) -> None:
        flat = np.asarray(values, "<i4")
        if self.binary:
            self.parts += [_INT.pack(4, len(flat)), flat.tobytes()]
        else:
            self.parts.append(" ".join(["[", *map(str, flat.tolist()), "]\n"]).encode())

    @staticmethod
    def _text(values: ArrayLike, double: bool) -> str:
        return " ".join(
            map(repr if double else "{:.9g}".format, np.asarray(values, float).tolist())
        )

    def _reals(self, kind: bytes, sizes: bytes, values: Reals, double: bool) -> None:
        mark = b"D" if double else b"F"
        self.parts += [mark + kind + sizes, values.astype(_REALS[mark], copy=False).tobytes()]

    def _rows(self, rows: list[Reals], double: bool) -> None:
        lines = "".join(f"\n  {self._text(row, double)} " for row in rows)
        self.parts.append(f" [{lines or ' '}]\n".encode())

    def vector(self, values: Reals, double: bool = False) -> None:
        if self.binary:
            self._reals(b"V ", _INT.pack(4, len(values)), values, double)
        else:
            self.parts.append(f" [ {self._text(values, double)} ]\n".encode())

    def matrix(self, values: Reals, double: bool = False) -> None:
        if self.binary:
            rows, columns = values.shape if values.size else (0, 0)
            self._reals(b"M ", _TWO_INTS.pack(4, rows, 4, columns), values, double)
        else:
            self._rows(list(values), double)

    def triangle(self, values: Reals, double: bool = False) -> None:
        """Writes the lower triangle of a square matrix."""
        if self.binary:
            self._reals(
                b"P ", _INT.pack(4, len(values)), values[np.tri(len(values), dtype=bool)], double
            )
        else:
            self._rows([row[: i + 1] for i, row in enumerate(values)], double)


def parse(source: Source, read: Callable[[Reader], Value]) -> Value:
    """The object at the source's position. What the object's own checks refuse gets the place."""
    try:
        with np.errstate(all="ignore"):
            return read(Reader.of(source))
    except InputError as error:
        raise error if str(error).startswith(source.name) else source.error(str(error)) from None


def read_object(
    name: PathLike, read: Callable[[Reader], Value], allow_commands: bool = False
) -> Value:
    with open_input(name, allow_commands) as source:
        return parse(source, read)


def write_object(
    name: PathLike,
    write: Callable[[Writer], None],
    binary: bool = True,
    allow_commands: bool = False,
) -> None:
    data = to_bytes(write, binary)
    with open_output(name, allow_commands) as stream:
        stream.write(data)


def to_bytes(write: Callable[[Writer], None], binary: bool = True) -> bytes:
    write(writer := Writer(binary))
    return b"".join(writer.parts)
