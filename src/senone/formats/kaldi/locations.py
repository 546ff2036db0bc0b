"""Kaldi's extended file names: a path, `path:offset`, `-`, `command |` or `| command`."""

from __future__ import annotations

import mmap
import os
import re
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, TypeVar, cast

from senone.errors import InputError, require
from senone.formats.files import PathLike, replacing

Found = TypeVar("Found")

_CHUNK = 1 << 18
_WORD = re.compile(rb"\s*(\S+)")
_OFFSET = re.compile(r"(.+):(\d+)")
# Kaldi's scripts compress their archives by these commands, which zlib does in half the time.
_GUNZIP = re.compile(r"\s*gunzip -c ([\w./][\w./+-]*\.gz)\s*\|\s*")
_GZIP = re.compile(r"\|\s*gzip -c\s*>\s*([\w./][\w./+-]*)\s*")
_LONGEST_WORD = 1 << 16


class Source:
    """Bytes read in order from `at` in `data`: a mapped file, or a window on a stream."""

    def __init__(self, name: str, data: bytes | mmap.mmap, stream: IO[bytes] | None = None) -> None:
        self.name, self.data, self.at = name, data, 0
        self._stream, self._dropped = stream, 0

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.name}, byte {self._dropped + self.at}: {problem}")

    def has(self, count: int) -> bool:
        """Whether `count` more bytes exist. It never allocates for bytes that do not."""
        if (held := len(self.data) - self.at) >= count or self._stream is None:
            return held >= count
        parts = [self.data[self.at :]]
        while held < count and (part := self._stream.read(_CHUNK)):
            parts.append(part)
            held += len(part)
        if held < count:
            self._stream = None
        self.data, self._dropped, self.at = b"".join(parts), self._dropped + self.at, 0
        return held >= count

    def take(self, count: int) -> bytes:
        if count < 0 or (self.at + count > len(self.data) and not self.has(count)):
            raise self.error(f"{count} more bytes are needed; the file is cut short or corrupt")
        self.at += count
        return self.data[self.at - count : self.at]

    def skip(self, expected: bytes) -> bool:
        """Pass over these bytes, if they come next."""
        if self.at + len(expected) > len(self.data):
            self.has(len(expected))
        if self.data[self.at : self.at + len(expected)] != expected:
            return False
        self.at += len(expected)
        return True

    def scan(self, measure: Callable[[memoryview], Found | None]) -> Found:
        """For an object of unknown size: offer `measure` more bytes until it returns something."""
        while (found := measure(memoryview(self.data)[self.at :])) is None:
            if self._stream is None:
                raise self.error("the file is cut short or corrupt")
            self.has(2 * (len(self.data) - self.at) + 1)
        return found

    def word(self) -> bytes:
        """The next run of bytes that are not white space; empty at the end."""
        self.has(_LONGEST_WORD)
        if not (match := _WORD.match(self.data, self.at, self.at + _LONGEST_WORD)):
            return b""
        self.at = match.end()
        return match[1]

    def until(self, end: bytes) -> bytes:
        """The bytes up to `end`, which is passed over, or else all that are left."""
        while (found := self.data.find(end, self.at)) < 0:
            if self._stream is None:
                return self.take(len(self.data) - self.at)
            self.has(2 * (len(self.data) - self.at) + 1)
        return self.take(found - self.at + len(end))[: -len(end)]


def _mapped(file: IO[bytes], name: str) -> Source:
    status = os.fstat(file.fileno())
    if stat.S_ISREG(status.st_mode) and status.st_size:
        return Source(name, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    return Source(name, b"", file)


def is_command(name: str) -> bool:
    return name.rstrip().endswith("|")


def split_offset(name: str) -> tuple[str, int]:
    match = _OFFSET.fullmatch(name)
    return (match[1], int(match[2])) if match else (name, 0)


@contextmanager
def open_input(name: PathLike, allow_commands: bool = False) -> Iterator[Source]:
    """A path object always means a file; only a string can mean anything else."""
    if name in ("-", ""):
        yield Source("standard input", b"", sys.stdin.buffer)
    elif isinstance(name, str) and is_command(name):
        require(allow_commands, f"{name!r} is a command, and runs only with --allow-commands")
        stock = _GUNZIP.fullmatch(name)
        with _gunzip(stock[1]) if stock else _shell(name.rstrip()[:-1], reading=True) as pipe:
            yield Source(repr(name), b"", pipe)
    else:
        path, offset = split_offset(name) if isinstance(name, str) else (os.fspath(name), 0)
        with open(path, "rb") as file:
            source = _mapped(file, path)
            source.at = offset
            yield source


@contextmanager
def open_output(name: PathLike, allow_commands: bool = False) -> Iterator[IO[bytes]]:
    """A file takes its name only when it is complete, so it can also be an input."""
    if name in ("-", ""):
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    elif isinstance(name, str) and name.startswith("|"):
        require(allow_commands, f"{name!r} is a command, and runs only with --allow-commands")
        stock = _GZIP.fullmatch(name)
        with _gzip(stock[1]) if stock else _shell(name[1:], reading=False) as pipe:
            yield pipe
    else:
        with replacing(name) as file:
            yield file


@contextmanager
def _gunzip(path: str) -> Iterator[IO[bytes]]:
    import gzip
    import zlib

    try:
        with gzip.open(path) as stream:
            yield cast(IO[bytes], stream)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path}: {error}") from None


@contextmanager
def _gzip(path: str) -> Iterator[IO[bytes]]:
    import gzip

    with replacing(path) as file, gzip.GzipFile("", "wb", 3, file, mtime=0) as stream:
        yield cast(IO[bytes], stream)


@contextmanager
def _shell(command: str, reading: bool) -> Iterator[IO[bytes]]:
    import subprocess

    pipe = subprocess.PIPE
    process = subprocess.Popen(
        command, shell=True, stdin=None if reading else pipe, stdout=pipe if reading else None
    )
    with process:
        stream = process.stdout or process.stdin
        assert stream
        yield stream
        # A reader may stop early, and the command then dies of its broken pipe.
        abandoned = reading and stream.read(1)
    if process.returncode and not abandoned:
        raise InputError(f"the command {command.strip()!r} exited with {process.returncode}")
