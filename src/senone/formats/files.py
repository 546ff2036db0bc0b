"""Reading text, and writing files whole or not at all."""

from __future__ import annotations

import os
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from senone.errors import InputError, require

PathLike = str | os.PathLike[str]


def read_bytes(path: PathLike) -> bytes:
    """A file's bytes, unpacked if its name ends in .gz."""
    data = Path(path).read_bytes()
    if Path(path).suffix != ".gz":
        return data
    import gzip
    import zlib

    try:
        return gzip.decompress(data)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: {error}") from None


def read_text(path: PathLike, encoding: str = "utf-8") -> str:
    return decode_text(read_bytes(path), path, encoding)


def decode_text(data: bytes, path: PathLike, encoding: str = "utf-8") -> str:
    """The text in NFC, with every line ending as \\n. A byte-order mark overrides `encoding`."""
    import webencodings

    require(webencodings.lookup(encoding), f"{encoding!r} is not a known encoding")
    try:
        text: str = webencodings.decode(data, encoding, errors="strict")[0]
    except UnicodeDecodeError as error:
        offset = error.start + len(data) - len(error.object)
        raise InputError(
            f"{path}: byte {offset} is not {error.encoding} text; name its encoding with --encoding"
        ) from None
    require("\0" not in text, f"{path}: has zero bytes; if it is text, name it with --encoding")
    return unicodedata.normalize("NFC", text.replace("\r\n", "\n").replace("\r", "\n"))


def numbered_lines(path: PathLike, encoding: str = "utf-8") -> list[tuple[int, str]]:
    """The lines that are not blank, stripped, each after its number."""
    lines = enumerate(map(str.strip, read_text(path, encoding).split("\n")), 1)
    return [(number, line) for number, line in lines if line]


def composed(name: str) -> str:
    """A name as text files give it: macOS stores the accents of file names decomposed."""
    return unicodedata.normalize("NFC", name)


def is_stream(path: Path) -> bool:
    """A pipe, or a device such as /dev/stdout, must be written to and never replaced."""
    return os.path.dirname(path) in ("/dev", "/dev/fd") or path.is_fifo()


@contextmanager
def replacing(path: PathLike, durable: bool = False) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is complete, and if `durable`, on the disk."""
    target = Path(path)
    if is_stream(target):
        with target.open("ab") as stream:
            yield stream
        return
    name = os.path.realpath(target) if target.is_symlink() else os.fspath(target)
    if not os.path.isdir(folder := os.path.dirname(name) or "."):
        os.makedirs(folder, exist_ok=True)
    partial = os.path.join(folder, f".{os.urandom(6).hex()}.partial")
    try:
        with open(partial, "xb") as stream:
            yield stream
            if durable:
                stream.flush()
                os.fsync(stream.fileno())
        os.replace(partial, name)
    except BaseException:
        Path(partial).unlink(missing_ok=True)
        raise


def write_text(path: PathLike, text: str) -> None:
    with replacing(path) as stream:
        # File names that are not UTF-8 keep their bytes.
        stream.write(text.encode("utf-8", "surrogateescape"))


def write_folder(folder: PathLike, files: Mapping[str, bytes]) -> None:
    """No file takes its place until all of them are written."""
    with ExitStack() as stack:
        for name, data in files.items():
            stream = stack.enter_context(replacing(Path(folder, name)))
            stream.write(data)
            stream.flush()
